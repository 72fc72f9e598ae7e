// RUN: tierce opt %s --affine-expand-index-ops | FileCheck %s
// RUN: tierce opt %s --affine-expand-index-ops | mlir-opt
// RUN: tierce opt %s --affine-expand-index-ops-as-affine | FileCheck %s --check-prefix=AFFINE
// RUN: tierce opt %s --canonicalize | FileCheck %s --check-prefix=FOLD

// CHECK-LABEL: @digits
// CHECK: arith.floordivsi
// CHECK: arith.remsi
// AFFINE-LABEL: @digits
// AFFINE-COUNT-2: affine.apply
func.func @digits(%x: index) -> (index, index) {
  %0:2 = affine.delinearize_index %x into (3, 5) : index, index
  return %0#0, %0#1 : index, index
}

// CHECK-LABEL: @dim_of_an_access
// CHECK: %[[INDEX:.*]] = affine.apply
// CHECK-NEXT: affine.store %arg1, %arg0[%[[INDEX]]]
func.func @dim_of_an_access(%m: memref<16xf32>, %x: f32) {
  affine.for %i = 0 to 3 {
    %0 = affine.linearize_index [%i, %i] by (3, 5) : index
    affine.store %x, %m[%0] : memref<16xf32>
  }
  return
}

// CHECK-LABEL: @no_digits
// CHECK: return %c0
// FOLD-LABEL: @no_digits
// FOLD: return %c0
func.func @no_digits(%x: index) -> index {
  "affine.delinearize_index"(%x) <{static_basis = array<i64>}> : (index) -> ()
  %0 = affine.linearize_index [] by () : index
  return %0 : index
}
