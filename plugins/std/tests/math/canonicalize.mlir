// RUN: tierce opt %s --canonicalize | FileCheck %s
// RUN: tierce opt %s --canonicalize | mlir-opt

// CHECK-LABEL: @math
// CHECK-DAG: dense<[-0.000000e+00, 3.000000e+00]> : vector<2xf16>
// CHECK-DAG: arith.constant -8.000000e+00 : f32
// CHECK-DAG: arith.constant 5 : i7
// CHECK-NOT: math.
func.func @math() -> (vector<2xf16>, f32, i7) {
  %v = arith.constant dense<[-0.25, 2.5]> : vector<2xf16>
  %base = arith.constant -2.0 : f32
  %three = arith.constant 3.0 : f32
  %bits = arith.constant 3 : i7
  %0 = math.round %v : vector<2xf16>
  %1 = math.powf %base, %three : f32
  %2 = math.ctlz %bits : i7
  return %0, %1, %2 : vector<2xf16>, f32, i7
}
