// RUN: tierce opt %s --affine-loop-tile="tile-size=4 separate" --mlir-print-local-scope | FileCheck %s --check-prefix=SEPARATE
// RUN: tierce opt %s --affine-loop-tile="tile-size=4 separate" | mlir-opt
// RUN: tierce opt %s --affine-loop-tile=cache-size=1 | FileCheck %s --check-prefix=SMALL
// RUN: tierce opt %s --affine-loop-tile=cache-size=16 | FileCheck %s --check-prefix=LARGE
// RUN: not tierce opt %s --affine-loop-tile=tile-size=9223372036854775808 2>&1 | FileCheck %s --check-prefix=HUGE

// SEPARATE: affine.if affine_set<(d0)[s0] : ({{.*}} >= 0)>
// SEPARATE-NOT: min
// SEPARATE: } else {
// SEPARATE-NEXT: affine.for {{.*}} to min
// SMALL-COUNT-2: step 16
// LARGE-COUNT-2: step 64
// HUGE: 'affine.for' op cannot be tiled by
func.func @fill(%m: memref<?x256xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 256 {
      affine.store %x, %m[%i, %j] : memref<?x256xf32>
    }
  }
  return
}
