// RUN: tierce opt %s --buffer-results-to-out-params=hoist-dynamic-allocs | FileCheck %s --check-prefixes=CHECK,COPY
// RUN: tierce opt %s --buffer-results-to-out-params="hoist-dynamic-allocs hoist-static-allocs" | FileCheck %s --check-prefixes=CHECK,HOIST
// RUN: tierce opt %s --buffer-results-to-out-params=hoist-dynamic-allocs | mlir-opt
// RUN: tierce opt %s --drop-equivalent-buffer-results | FileCheck %s --check-prefix=DROP

// CHECK: func.func private @fixed(%arg0: memref<4xf32>)
// COPY-NEXT: %[[NEW:.*]] = memref.alloc()
// COPY-NEXT: memref.copy %[[NEW]], %arg0
// HOIST-NEXT: return
func.func private @fixed() -> memref<4xf32> {
  %new = memref.alloc() : memref<4xf32>
  return %new : memref<4xf32>
}

// CHECK: func.func private @sized(%arg0: f32, %arg1: index, %arg2: memref<2x?xf32>) -> f32
// CHECK-NEXT: return %arg0
func.func private @sized(%x: f32, %n: index) -> (memref<2x?xf32>, f32) {
  %new = memref.alloc(%n) : memref<2x?xf32>
  return %new, %x : memref<2x?xf32>, f32
}

// DROP: func.func private @second(%arg0: memref<4xf32>, %arg1: memref<4xf32>) {
func.func private @second(%first: memref<4xf32>, %second: memref<4xf32>) -> memref<4xf32> {
  return %second : memref<4xf32>
}

// CHECK-LABEL: @caller
// CHECK: %[[SIZED:.*]] = memref.alloc(%arg0) : memref<2x?xf32>
// CHECK-NEXT: call @sized(%arg1, %arg0, %[[SIZED]])
// CHECK: return %[[SIZED]]
// DROP-LABEL: @caller
// DROP: return %{{.*}}, %arg2
func.func @caller(%n: index, %x: f32, %m: memref<4xf32>) -> (memref<2x?xf32>, memref<4xf32>) {
  %fixed = call @fixed() : () -> memref<4xf32>
  %sized, %y = call @sized(%x, %n) : (f32, index) -> (memref<2x?xf32>, f32)
  %same = call @second(%fixed, %m) : (memref<4xf32>, memref<4xf32>) -> memref<4xf32>
  return %sized, %same : memref<2x?xf32>, memref<4xf32>
}
