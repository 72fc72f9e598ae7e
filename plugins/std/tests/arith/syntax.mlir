// RUN: round-trip %s
// RUN: tierce opt %s | FileCheck %s
// RUN: tierce opt %s | mlir-opt

// CHECK-LABEL: @constants
func.func @constants() {
  // CHECK-NEXT: %c0 = arith.constant 0 : index
  // CHECK-NEXT: %c-1_i8 = arith.constant -1 : i8
  // CHECK-NEXT: %true = arith.constant true
  // CHECK-NEXT: %cst = arith.constant dense<1.500000e+00> : vector<[4]xf16>
  // CHECK-NEXT: %idx7 = index.constant 7
  // CHECK-NEXT: %false = index.bool.constant false
  // CHECK-NEXT: %f = constant @constants : () -> ()
  // CHECK-NEXT: call_indirect %f() : () -> ()
  // CHECK-NEXT: ub.poison : tensor<?xf32>
  %0 = arith.constant 0 : index
  %1 = arith.constant 255 : i8
  %2 = arith.constant 1 : i1
  %3 = arith.constant dense<1.5> : vector<[4]xf16>
  %4 = index.constant 7
  %5 = index.bool.constant false
  %6 = func.constant @constants : () -> ()
  func.call_indirect %6() : () -> ()
  %7 = ub.poison <#ub.poison> : tensor<?xf32>
  ub.unreachable
}

// CHECK-LABEL: @flags
func.func @flags(%i: i32, %x: vector<2xf32>, %scale: vector<2xf8E8M0FNU>, %n: index) {
  // CHECK-NEXT: arith.shli %arg0, %arg0 overflow<nsw, nuw> : i32
  // CHECK-NEXT: arith.divsi %arg0, %arg0 exact : i32
  // CHECK-NEXT: arith.cmpf uno, %arg1, %arg1 fastmath<nnan,afn> : vector<2xf32>
  // CHECK-NEXT: arith.select %2, %arg1, %arg1 : vector<2xi1>, vector<2xf32>
  // CHECK-NEXT: arith.truncf %arg1 upward fastmath<fast> : vector<2xf32> to vector<2xbf16>
  // CHECK-NEXT: arith.scaling_truncf %arg1, %arg2 : vector<2xf32>, vector<2xf8E8M0FNU> to vector<2xf4E2M1FN>
  // CHECK-NEXT: math.clampf %arg1 to [%3, %arg1] : vector<2xf32>
  // CHECK-NEXT: index.cmp ule(%arg3, %arg3)
  %0 = arith.shli %i, %i overflow<nuw, nsw> : i32
  %1 = arith.divsi %i, %i exact : i32
  %2 = arith.cmpf uno, %x, %x fastmath<afn,nnan> : vector<2xf32>
  %3 = arith.select %2, %x, %x : vector<2xi1>, vector<2xf32>
  %4 = arith.truncf %x upward fastmath<fast> : vector<2xf32> to vector<2xbf16>
  %5 = arith.scaling_truncf %x, %scale : vector<2xf32>, vector<2xf8E8M0FNU> to vector<2xf4E2M1FN>
  %6 = math.clampf %x to [%3, %x] : vector<2xf32>
  %7 = index.cmp ule(%n, %n)
  %8:2 = math.sincos %x : vector<2xf32>
  %9:2 = arith.addui_extended %i, %i : i32, i1
  return
}
