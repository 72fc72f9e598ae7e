// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Structured ops on tensors and on buffers, with results that have a closed form.

func.func private @printMemrefI32(tensor<*xi32>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %none = arith.constant 0.0 : f32

  // With a[i, k] = i + k, (a * transpose(a))[i, j] = 37 i j + 666 (i + j) + 16206.
  // CHECK: ( 98568, 100455, 102342 )
  %a_empty = tensor.empty() : tensor<35x37xf32>
  %a = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i, k)>], iterator_types = ["parallel", "parallel"]}
      outs(%a_empty : tensor<35x37xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %k = linalg.index 1 : index
    %n = arith.addi %i, %k : index
    %whole = arith.index_cast %n : index to i32
    %x = arith.sitofp %whole : i32 to f32
    linalg.yield %x : f32
  } -> tensor<35x37xf32>
  %gram_empty = tensor.empty() : tensor<35x35xf32>
  %cleared = linalg.fill ins(%none : f32) outs(%gram_empty : tensor<35x35xf32>) -> tensor<35x35xf32>
  %gram = linalg.matmul indexing_maps = [
      affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%a, %a : tensor<35x37xf32>, tensor<35x37xf32>) outs(%cleared : tensor<35x35xf32>) -> tensor<35x35xf32>
  %row = arith.constant 33 : index
  %column = arith.constant 32 : index
  %corner = vector.transfer_read %gram[%row, %column], %none : tensor<35x35xf32>, vector<3xf32>
  vector.print %corner : vector<3xf32>

  // Horner's rule is a reduction whose order matters.
  // CHECK: [1234, 9075]
  %digits = arith.constant dense<[[1, 2, 3, 4], [9, 0, 7, 5]]> : tensor<2x4xi32>
  %zeros = arith.constant dense<0> : tensor<2xi32>
  %ten = arith.constant 10 : i32
  %numbers = linalg.reduce ins(%digits : tensor<2x4xi32>) outs(%zeros : tensor<2xi32>) dimensions = [1]
    (%digit: i32, %number: i32) {
      %shifted = arith.muli %number, %ten : i32
      %next = arith.addi %shifted, %digit : i32
      linalg.yield %next : i32
    }
  %numbers_any = tensor.cast %numbers : tensor<2xi32> to tensor<*xi32>
  call @printMemrefI32(%numbers_any) : (tensor<*xi32>) -> ()

  // Second differences of the squares are 2.
  // CHECK: [2, 2, 2, 2, 2]
  %squares = arith.constant dense<[0, 1, 4, 9, 16, 25, 36]> : tensor<7xi8>
  %stencil = arith.constant dense<[1, -2, 1]> : tensor<3xi8>
  %five = arith.constant dense<0> : tensor<5xi32>
  %curvature = linalg.conv_1d ins(%squares, %stencil : tensor<7xi8>, tensor<3xi8>) outs(%five : tensor<5xi32>) -> tensor<5xi32>
  %curvature_any = tensor.cast %curvature : tensor<5xi32> to tensor<*xi32>
  call @printMemrefI32(%curvature_any) : (tensor<*xi32>) -> ()

  // CHECK: [1, 2, 3],
  // CHECK-NEXT: [9, 0, 7]],
  // CHECK-NEXT: [4, 10, 10],
  // CHECK-NEXT: [5, 10, 10]]]
  %tiles_empty = tensor.empty() : tensor<2x2x3xi32>
  %tiles = linalg.pack %digits padding_value(%ten : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [3]
    into %tiles_empty : tensor<2x4xi32> -> tensor<2x2x3xi32>
  %tiles_any = tensor.cast %tiles : tensor<2x2x3xi32> to tensor<*xi32>
  call @printMemrefI32(%tiles_any) : (tensor<*xi32>) -> ()

  // CHECK-NEXT: ( 0.25, 0.25, 0, 0.25, 0.25 )
  %scores = arith.constant dense<[500.0, 500.0, -500.0, 500.0, 500.0]> : tensor<5xf32>
  %shares_empty = tensor.empty() : tensor<5xf32>
  %shares = linalg.softmax dimension(0) ins(%scores : tensor<5xf32>) outs(%shares_empty : tensor<5xf32>) -> tensor<5xf32>
  %lanes = vector.transfer_read %shares[%c0], %none : tensor<5xf32>, vector<5xf32>
  vector.print %lanes : vector<5xf32>

  // On buffers, a body with a branch and a store counts the digits above 3 by their parity.
  // CHECK-NEXT: ( 1, 3 )
  %counts = memref.alloca() : memref<2xi32>
  linalg.fill ins(%zero : i32) outs(%counts : memref<2xi32>)
  %buffer = memref.alloca() : memref<2x4xi32>
  bufferization.materialize_in_destination %digits in writable %buffer : (tensor<2x4xi32>, memref<2x4xi32>) -> ()
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%buffer : memref<2x4xi32>) {
  ^bb0(%digit: i32):
    %large = arith.cmpi sgt, %digit, %three : i32
    scf.if %large {
      %parity = arith.andi %digit, %one : i32
      %bin = arith.index_cast %parity : i32 to index
      %old = memref.atomic_rmw addi %one, %counts[%bin] : (i32, memref<2xi32>) -> i32
    }
    linalg.yield %digit : i32
  }
  %histogram = vector.load %counts[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %histogram : vector<2xi32>
  return
}
