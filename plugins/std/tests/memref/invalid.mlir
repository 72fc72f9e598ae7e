// RUN: tierce opt %s --split-input-file --verify-diagnostics

func.func @f(%m: memref<4x4xf32>, %i: index) {
  // expected-error @+1 {{expected 2, but got 1}}
  %0 = memref.load %m[%i] : memref<4x4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{has 0 dynamic sizes, but its result type has 1 dynamic dimensions}}
  %0 = memref.alloc() : memref<?xf32>
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  // expected-error @+1 {{runs out-of-bounds: 9 >= 8}}
  %0 = memref.subview %m[3][4][2] : memref<8xf32> to memref<4xf32, strided<[2], offset: 3>>
  return
}

// -----

func.func @f(%m: memref<8x8xf32>) {
  // expected-error @+1 {{expected result type to be 'memref<2x2xf32, strided<[8, 1], offset: 9>>'}}
  %0 = memref.subview %m[1, 1][2, 2][1, 1] : memref<8x8xf32> to memref<2x2xf32>
  return
}

// -----

func.func @f(%m: memref<2x2xf32, strided<[8, 1]>>) {
  // expected-error @+1 {{collapsing non-contiguous dims}}
  %0 = memref.collapse_shape %m [[0, 1]] : memref<2x2xf32, strided<[8, 1]>> into memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @+1 {{are cast incompatible}}
  %0 = memref.cast %m : memref<4xf32> to memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'missing' does not reference a valid global memref}}
  %0 = memref.get_global @missing : memref<4xf32>
  return
}
