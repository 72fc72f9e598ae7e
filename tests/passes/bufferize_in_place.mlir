// RUN: tierce opt %s --eliminate-empty-tensors --one-shot-bufferize=protect-arguments | FileCheck %s
// RUN: tierce opt %s --canonicalize --eliminate-empty-tensors --one-shot-bufferize=protect-arguments | FileCheck %s
// RUN: tierce opt %s --eliminate-empty-tensors --one-shot-bufferize=protect-arguments | FileCheck %s --check-prefix=MEMORY
// RUN: tierce opt %s --canonicalize --eliminate-empty-tensors --one-shot-bufferize=protect-arguments | FileCheck %s --check-prefix=MEMORY

// Each function allocates its result, and the first also a tile. Nothing is copied.
// MEMORY-NOT: memref.copy
// MEMORY: memref.alloc
// MEMORY-NOT: memref.copy
// MEMORY: memref.alloc
// MEMORY-NOT: memref.copy
// MEMORY: memref.alloc
// MEMORY-NOT: memref.copy
// MEMORY: memref.alloc
// MEMORY-NOT: memref.copy
// MEMORY: memref.alloc
// MEMORY-NOT: memref.copy
// MEMORY: memref.alloc
// MEMORY-NOT: {{memref.copy|memref.alloc}}

// One empty tensor is both the result and, by slices, a temporary of each tile.
// CHECK-LABEL: @tiles
// CHECK: memref.alloc() {alignment = 64 : i64} : memref<64x64xf32>
// CHECK: scf.forall
// CHECK: scf.for
// CHECK: memref.alloc() {alignment = 64 : i64} : memref<8x16xf32>
// CHECK: linalg.matmul {note}
// CHECK: linalg.exp {{.*}} outs({{.*}} : memref<8x16xf32, strided<[64, 1], offset: ?>>)
// CHECK: } {inner}
// CHECK: } {outer}
func.func @tiles(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>) -> tensor<64x64xf32> {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %empty = tensor.empty() : tensor<64x64xf32>
  %r = scf.forall (%i) = (0) to (64) step (8) shared_outs(%out = %empty) -> tensor<64x64xf32> {
    %rows = tensor.extract_slice %out[%i, 0] [8, 64] [1, 1] : tensor<64x64xf32> to tensor<8x64xf32>
    %done = scf.for %j = %c0 to %c64 step %c16 iter_args(%band = %rows) -> tensor<8x64xf32> {
      %left = tensor.extract_slice %a[%i, 0] [8, 32] [1, 1] : tensor<64x32xf32> to tensor<8x32xf32>
      %right = tensor.extract_slice %b[0, %j] [32, 16] [1, 1] : tensor<32x64xf32> to tensor<32x16xf32>
      %scratch = tensor.extract_slice %empty[%i, %j] [8, 16] [1, 1] : tensor<64x64xf32> to tensor<8x16xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%scratch : tensor<8x16xf32>) -> tensor<8x16xf32>
      %product = linalg.matmul {note} ins(%left, %right : tensor<8x32xf32>, tensor<32x16xf32>)
          outs(%zeros : tensor<8x16xf32>) -> tensor<8x16xf32>
      %tile = tensor.extract_slice %band[0, %j] [8, 16] [1, 1] : tensor<8x64xf32> to tensor<8x16xf32>
      %exp = linalg.exp ins(%product : tensor<8x16xf32>) outs(%tile : tensor<8x16xf32>) -> tensor<8x16xf32>
      %next = tensor.insert_slice %exp into %band[0, %j] [8, 16] [1, 1] : tensor<8x16xf32> into tensor<8x64xf32>
      scf.yield %next : tensor<8x64xf32>
    } {inner}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %out[%i, 0] [8, 64] [1, 1] : tensor<8x64xf32> into tensor<64x64xf32>
    }
  } {outer}
  return %r : tensor<64x64xf32>
}

// The first init is an argument that is not read; the second is a dying input.
// CHECK-LABEL: @inits
// CHECK: memref.alloc
func.func @inits(%t: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.exp ins(%t : tensor<?xf32>) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %1 = linalg.log ins(%0 : tensor<?xf32>) outs(%0 : tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @joined
// CHECK: memref.alloc() {alignment = 64 : i64} : memref<8xf32>
func.func @joined(%t: tensor<4xf32>) -> tensor<8xf32> {
  %half = tensor.empty() : tensor<4xf32>
  %a = linalg.exp ins(%t : tensor<4xf32>) outs(%half : tensor<4xf32>) -> tensor<4xf32>
  %b = linalg.log ins(%t : tensor<4xf32>) outs(%half : tensor<4xf32>) -> tensor<4xf32>
  %whole = tensor.empty() : tensor<8xf32>
  %0 = tensor.insert_slice %a into %whole[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  %1 = tensor.insert_slice %b into %0[4] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @padded
// CHECK: memref.alloc() {alignment = 64 : i64} : memref<8xf32>
func.func @padded(%t: tensor<4xf32>, %x: f32) -> tensor<8xf32> {
  %inner = tensor.empty() : tensor<4xf32>
  %a = linalg.exp ins(%t : tensor<4xf32>) outs(%inner : tensor<4xf32>) -> tensor<4xf32>
  %whole = tensor.empty() : tensor<8xf32>
  %border = linalg.fill ins(%x : f32) outs(%whole : tensor<8xf32>) -> tensor<8xf32>
  %0 = tensor.insert_slice %a into %border[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @masked
// CHECK: %[[NEW:.*]] = memref.alloc
// CHECK-NEXT: vector.mask %arg1 { vector.transfer_write %arg0, %[[NEW]]
func.func @masked(%v: vector<4xf32>, %mask: vector<4xi1>, %i: index) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %0 = vector.mask %mask { vector.transfer_write %v, %empty[%i] : vector<4xf32>, tensor<8xf32> }
      : vector<4xi1> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
