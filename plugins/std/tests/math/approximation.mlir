// RUN: tierce opt %s --math-polynomial-approximation | FileCheck %s
// RUN: tierce opt %s --math-polynomial-approximation="outline=true ldexp=true" | FileCheck %s --check-prefix=OUTLINE
// RUN: tierce opt %s --math-polynomial-approximation="outline=true ldexp=true" --arith-expand | mlir-opt

// OUTLINE: func.func private @llvm.ldexp.v16f32.v16i32(vector<16xf32>, vector<16xi32>) -> vector<16xf32>
// OUTLINE: func.func private @tierce_exp_v16f32
// OUTLINE-NOT: func.func private @tierce_exp
// OUTLINE-LABEL: @twice
// OUTLINE-COUNT-2: call @tierce_exp_v16f32
// CHECK-LABEL: @twice
// CHECK-NOT: math.exp
// CHECK: math.fma
// CHECK-NOT: math.exp
func.func @twice(%x: vector<16xf32>) -> vector<16xf32> {
  %0 = math.exp %x : vector<16xf32>
  %1 = math.exp %0 : vector<16xf32>
  return %1 : vector<16xf32>
}

// CHECK-LABEL: @cube
// CHECK: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: arith.mulf %[[SQUARE]], %arg0
func.func @cube(%x: f64) -> f64 {
  %three = arith.constant 3 : i32
  %0 = math.fpowi %x, %three : f64, i32
  return %0 : f64
}

// CHECK-LABEL: @through_f32
// CHECK-NEXT: arith.extf %arg0 : vector<2x3xbf16> to vector<2x3xf32>
// CHECK: arith.truncf
func.func @through_f32(%x: vector<2x3xbf16>) -> vector<2x3xbf16> {
  %0 = math.tanh %x : vector<2x3xbf16>
  return %0 : vector<2x3xbf16>
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT: math.sin %arg0 : f64
// CHECK-NEXT: math.exp %arg1 : tensor<?xf32>
func.func @left_alone(%x: f64, %t: tensor<?xf32>) -> (f64, tensor<?xf32>) {
  %0 = math.sin %x : f64
  %1 = math.exp %t : tensor<?xf32>
  return %0, %1 : f64, tensor<?xf32>
}
