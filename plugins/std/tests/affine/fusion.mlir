// RUN: tierce opt %s --affine-loop-fusion | FileCheck %s --check-prefix=GREEDY
// RUN: tierce opt %s --affine-loop-fusion=mode=producer | FileCheck %s --check-prefix=PRODUCER
// RUN: tierce opt %s --affine-loop-fusion=mode=sibling | FileCheck %s --check-prefix=SIBLING

// GREEDY-LABEL: @producer_and_consumer
// GREEDY: affine.store
// GREEDY-NEXT: affine.load
// PRODUCER-LABEL: @producer_and_consumer
// PRODUCER: affine.store
// PRODUCER-NEXT: affine.load
// SIBLING-LABEL: @producer_and_consumer
// SIBLING: affine.store
// SIBLING-NEXT: }
func.func @producer_and_consumer(%m: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 8 { affine.store %x, %m[%i] : memref<8xf32> }
  affine.for %i = 0 to 8 { %y = affine.load %m[%i] : memref<8xf32> }
  return
}

// GREEDY-LABEL: @siblings
// GREEDY: affine.load
// GREEDY-NEXT: affine.load
// PRODUCER-LABEL: @siblings
// PRODUCER: affine.load
// PRODUCER-NEXT: }
// SIBLING-LABEL: @siblings
// SIBLING: affine.load
// SIBLING-NEXT: affine.load
func.func @siblings(%m: memref<8xf32>) {
  affine.for %i = 0 to 8 { %x = affine.load %m[%i] : memref<8xf32> }
  affine.for %i = 0 to 8 { %y = affine.load %m[%i] : memref<8xf32> }
  return
}
