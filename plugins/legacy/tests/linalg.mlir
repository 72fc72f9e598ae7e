// RUN: tierce opt %s --split-input-file --mlir-print-local-scope | FileCheck %s
// RUN: tierce opt %s --split-input-file | mlir-opt --split-input-file

// CHECK-LABEL: func.func @positional
// CHECK: linalg.fill ins(%arg2 : f32) outs(%arg0
// CHECK: linalg.fill ins(%arg2 : f32) outs(%arg0
// CHECK: linalg.copy ins(%arg0 {{.*}} outs(%arg1
// CHECK: linalg.matmul ins(%arg0, %arg0 {{.*}} outs(%arg1
// CHECK: linalg.matmul ins(%arg0, %arg0 {{.*}} outs(%arg1
func @positional(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %f: f32) {
  linalg.fill(%a, %f) : memref<?x?xf32>, f32
  linalg.fill(%f, %a) : f32, memref<?x?xf32>
  linalg.copy(%a, %b) : memref<?x?xf32>, memref<?x?xf32>
  linalg.matmul(%a, %a, %b) : memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>
  linalg.matmul %a, %a, %b : (memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>)
  return
}

// -----

// CHECK-LABEL: func.func @traits
// CHECK: linalg.generic {{.*}} ins(%arg0 : memref<?xf32>) outs(%arg1
// CHECK-NEXT: ^bb0(%{{.*}}: f32, %{{.*}}: f32):
// CHECK-NEXT: linalg.index 0
// CHECK: iterator_types = ["parallel"]
// CHECK: func.call @combine
// CHECK: %[[SIZE:.*]] = tensor.dim %arg2
// CHECK: %[[EMPTY:.*]] = tensor.empty(%[[SIZE]])
// CHECK: linalg.generic {{.*}} ins(%arg2 : tensor<?xf32>) outs(%[[EMPTY]]
#maps = [(i) -> (i), (i) -> (i)]
#trait = {args_in = 1, args_out = 1, indexing_maps = #maps, iterator_types = ["parallel"]}
func @combine(f32, f32) -> f32
func @traits(%a: memref<?xf32>, %b: memref<?xf32>, %t: tensor<?xf32>) {
  linalg.indexed_generic #trait %a, %b {
  ^bb0(%i: index, %x: f32, %y: f32):
    %0 = index_cast %i : index to i32
    linalg.yield %x : f32
  } : memref<?xf32>, memref<?xf32>
  linalg.generic {fun = @combine, indexing_maps = #maps, n_views = [1, 1], n_loop_types = [1, 0, 0]} %a, %b : memref<?xf32>, memref<?xf32>
  %1 = linalg.generic #trait %t {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @inits
// CHECK: linalg.matmul ins(%arg0, %arg0 {{.*}} outs(%arg0
// CHECK: linalg.generic {{.*}} outs(%arg1
// CHECK: tensor.empty() : tensor<2x2xf32>
#same = affine_map<(i, j) -> (i, j)>
func @inits(%t: tensor<2x2xf32>, %v: tensor<2xf32>) {
  %0 = linalg.matmul ins(%t, %t : tensor<2x2xf32>, tensor<2x2xf32>) init(%t : tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = linalg.generic {indexing_maps = [#same, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%t : tensor<2x2xf32>) init(%v : tensor<2xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<2xf32>
  %2 = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]} ins(%t : tensor<2x2xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } -> tensor<2x2xf32>
  return
}

// -----

// CHECK-LABEL: func.func @unknown_sizes_take_the_documented_layout
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}} ins(%arg1, %arg0
func @unknown_sizes_take_the_documented_layout(%f: memref<?x?x?x?xf32>, %i: memref<?x?x?x?xf32>, %o: memref<?x?x?x?xf32>) {
  linalg.conv(%f, %i, %o) {strides = [2, 1]} : memref<?x?x?x?xf32>, memref<?x?x?x?xf32>, memref<?x?x?x?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @recent
// CHECK: linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0, d1, d2) -> (d2, d1)>
// CHECK: linalg.batch_matmul indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d2, d3)>
// CHECK: affine_map<(d0, d1) -> ()>
// CHECK: arith.sitofp
// CHECK: arith.mulf
// CHECK: math.exp
// CHECK: linalg.pack
// CHECK: linalg.map
func.func @recent(%t: tensor<2x2xf32>, %b: tensor<1x2x2xf32>, %i: i32) {
  %0 = linalg.matmul_transpose_a ins(%t, %t : tensor<2x2xf32>, tensor<2x2xf32>) outs(%t : tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = linalg.batch_matmul_transpose_b ins(%b, %b : tensor<1x2x2xf32>, tensor<1x2x2xf32>) outs(%b : tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %2 = linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%t, %i : tensor<2x2xf32>, i32) outs(%t : tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = linalg.elemwise_unary ins(%t : tensor<2x2xf32>) outs(%t : tensor<2x2xf32>) -> tensor<2x2xf32>
  %4 = tensor.pack %t inner_dims_pos = [0] inner_tiles = [2] into %b : tensor<2x2xf32> -> tensor<1x2x2xf32>
  %5 = linalg.map ins(%t : tensor<2x2xf32>) outs(%t : tensor<2x2xf32>) (%x: f32) {
    linalg.yield %x : f32
  }
  return
}

// -----

// CHECK-LABEL: func.func @unsigned
// CHECK: linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
func.func @unsigned(%a: memref<2x2xi8>, %c: memref<2x2xi32>) {
  linalg.matmul_unsigned ins(%a, %a : memref<2x2xi8>, memref<2x2xi8>) outs(%c : memref<2x2xi32>)
  return
}
