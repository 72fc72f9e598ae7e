// RUN: tierce opt %s --split-input-file --verify-diagnostics

// The size of a buffer that is allocated in a loop is a symbol only if what it was allocated with is one.
func.func @fixed(%n: index) {
  affine.for %i = 0 to 4 {
    %m = memref.alloc(%i, %n) : memref<?x?xf32>
    %c1 = arith.constant 1 : index
    %size = memref.dim %m, %c1 : memref<?x?xf32>
    affine.for %j = 0 to %size {}
  }
  return
}

// -----

func.func @varying(%n: index) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 4 {
    %m = memref.alloc(%i, %n) : memref<?x?xf32>
    %size = memref.dim %m, %c0 : memref<?x?xf32>
    // expected-error @+1 {{cannot be used as a symbol}}
    affine.for %j = 0 to %size {}
  }
  return
}
