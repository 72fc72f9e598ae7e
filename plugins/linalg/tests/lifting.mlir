// RUN: tierce opt %s --linalg-generalize-named-ops --linalg-lift-to-tensors | mlir-opt | FileCheck %s

// CHECK-LABEL: @may_overlap
// CHECK: scf.if
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<?xf32>)
// CHECK: } else {
// CHECK-NEXT: linalg.generic {{.*}} outs(%arg1 : memref<?xf32>)
func.func @may_overlap(%a: memref<?xf32>, %b: memref<?xf32>) {
  linalg.exp ins(%a : memref<?xf32>) outs(%b : memref<?xf32>)
  return
}

// Where an unranked memref ends cannot be tested.
// CHECK-LABEL: @captures_unranked
// CHECK-NEXT: linalg.generic {{.*}} outs(%arg1 : memref<?xi64>)
func.func @captures_unranked(%a: memref<*xf32>, %b: memref<?xi64>) {
  linalg.map outs(%b : memref<?xi64>) (%old: i64) {
    %rank = memref.rank %a : memref<*xf32>
    %new = arith.index_cast %rank : index to i64
    linalg.yield %new : i64
  }
  return
}
