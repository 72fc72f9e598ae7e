// RUN: tierce opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants_reach_types
// CHECK-NEXT: %[[S:.*]] = tensor.extract_slice %arg0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
// CHECK-NEXT: %[[R:.*]] = tensor.insert_slice %[[S]] into %arg0[0] [2] [1] : tensor<2xf32> into tensor<8xf32>
// CHECK-NEXT: return %[[R]]
func.func @constants_reach_types(%t: tensor<8xf32>) -> tensor<8xf32> {
  %two = arith.constant 2 : index
  %vague = tensor.cast %t : tensor<8xf32> to tensor<?xf32>
  %piece = tensor.extract_slice %vague[%two] [%two] [1] : tensor<?xf32> to tensor<?xf32>
  %whole = tensor.insert_slice %piece into %vague[0] [%two] [1] : tensor<?xf32> into tensor<?xf32>
  %exact = tensor.cast %whole : tensor<?xf32> to tensor<8xf32>
  return %exact : tensor<8xf32>
}

// CHECK-LABEL: @checking_cast_stays
// CHECK: to tensor<4x?xf32>
func.func @checking_cast_stays(%t: tensor<?x?xf32>) -> tensor<?x3xf32> {
  %0 = tensor.cast %t : tensor<?x?xf32> to tensor<4x?xf32>
  %1 = tensor.cast %0 : tensor<4x?xf32> to tensor<?x3xf32>
  return %1 : tensor<?x3xf32>
}

// CHECK-LABEL: @size_through_loop
// CHECK-NEXT: return %arg0
func.func @size_through_loop(%n: index, %x: f32) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  %filled = scf.for %i = %zero to %n step %one iter_args(%t = %empty) -> tensor<?xf32> {
    %next = tensor.insert %x into %t[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %size = tensor.dim %filled, %zero : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @size_of_growing_tensor
// CHECK: %[[R:.*]] = scf.for
// CHECK: tensor.dim %[[R]]
func.func @size_of_growing_tensor(%n: index, %init: tensor<?xf32>) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %grown = scf.for %i = %zero to %n step %one iter_args(%t = %init) -> tensor<?xf32> {
    %next = tensor.concat dim(0) %t, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %size = tensor.dim %grown, %zero : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @nested_slices
// CHECK-NEXT: tensor.extract_slice %arg0[3, 4] [1, 2] [1, 6] : tensor<8x16xf32> to tensor<2xf32>
func.func @nested_slices(%t: tensor<8x16xf32>) -> tensor<2xf32> {
  %row = tensor.extract_slice %t[3, 2] [1, 6] [1, 2] : tensor<8x16xf32> to tensor<6xf32>
  %pair = tensor.extract_slice %row[1] [2] [3] : tensor<6xf32> to tensor<2xf32>
  return %pair : tensor<2xf32>
}

// CHECK-LABEL: @reshape_pairs
// CHECK-NEXT: tensor.collapse_shape %arg0 {{\[}}[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
// CHECK-NEXT: tensor.collapse_shape %arg1
// CHECK-NEXT: tensor.expand_shape
func.func @reshape_pairs(%t: tensor<2x3x4xf32>, %u: tensor<?x?xf32>, %n: index) -> (tensor<6x4xf32>, tensor<?x?xf32>) {
  %flat = tensor.collapse_shape %t [[0, 1, 2]] : tensor<2x3x4xf32> into tensor<24xf32>
  %rows = tensor.expand_shape %flat [[0, 1]] output_shape [6, 4] : tensor<24xf32> into tensor<6x4xf32>
  // Two dynamic sizes may share their product in another way, so this pair stays.
  %line = tensor.collapse_shape %u [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %square = tensor.expand_shape %line [[0, 1]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %rows, %square : tensor<6x4xf32>, tensor<?x?xf32>
}

// CHECK-LABEL: @uniform
// CHECK-DAG: arith.constant dense<5> : tensor<3xi8>
// CHECK-DAG: tensor.empty() : tensor<6xi8>
// CHECK-NEXT: return
func.func @uniform() -> (tensor<3xi8>, tensor<6xi8>) {
  %fives = arith.constant dense<5> : tensor<9xi8>
  %some = tensor.extract_slice %fives[1] [3] [1] : tensor<9xi8> to tensor<3xi8>
  %empty = tensor.empty() : tensor<2x3xi8>
  %flat = tensor.collapse_shape %empty [[0, 1]] : tensor<2x3xi8> into tensor<6xi8>
  return %some, %flat : tensor<3xi8>, tensor<6xi8>
}

// CHECK-LABEL: @idle
// CHECK-NEXT: return %arg0
func.func @idle(%t: tensor<8xf32>, %i: index, %x: f32) -> tensor<8xf32> {
  %piece = tensor.extract_slice %t[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %back = tensor.insert_slice %piece into %t[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %padded = tensor.pad %back low[0] high[0] {
  ^bb0(%j: index):
    tensor.yield %x : f32
  } : tensor<8xf32> to tensor<8xf32>
  return %padded : tensor<8xf32>
}

// CHECK-LABEL: @known_without_running
// CHECK-DAG: %[[RANK:.*]] = arith.constant 1 : index
// CHECK-DAG: %[[PAIR:.*]] = arith.constant dense<[3, 4]> : tensor<2xi8>
// CHECK: return %[[RANK]], %arg0, %[[PAIR]]
func.func @known_without_running(%n: index) -> (index, index, tensor<2xi8>) {
  %zero = arith.constant 0 : index
  %three = arith.constant 3 : i8
  %four = arith.constant 4 : i8
  %new = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %rank = tensor.rank %new : tensor<?xf32>
  %size = tensor.dim %new, %zero : tensor<?xf32>
  %pair = tensor.from_elements %three, %four : tensor<2xi8>
  return %rank, %size, %pair : index, index, tensor<2xi8>
}

// CHECK-LABEL: @two_bitcasts
// CHECK-NEXT: tensor.bitcast %arg0 : tensor<4xf32> to tensor<4xui32>
// CHECK-NEXT: return
func.func @two_bitcasts(%t: tensor<4xf32>) -> tensor<4xui32> {
  %0 = tensor.bitcast %t : tensor<4xf32> to tensor<4xi32>
  %1 = tensor.bitcast %0 : tensor<4xi32> to tensor<4xui32>
  return %1 : tensor<4xui32>
}

// CHECK-LABEL: @dynamic_slice_of_splat
// CHECK: tensor.splat %{{.*}}[%arg0] : tensor<?xi8>
func.func @dynamic_slice_of_splat(%n: index) -> tensor<?xi8> {
  %fives = arith.constant dense<5> : tensor<9xi8>
  %some = tensor.extract_slice %fives[1] [%n] [1] : tensor<9xi8> to tensor<?xi8>
  return %some : tensor<?xi8>
}

// CHECK-LABEL: @one_thread
// CHECK-NEXT: %[[NEW:.*]] = tensor.insert_slice %arg1 into %arg0[0] [1] [1]
// CHECK-NEXT: return %[[NEW]]
func.func @one_thread(%t: tensor<4xf32>, %one: tensor<1xf32>) -> tensor<4xf32> {
  %0 = scf.forall (%i) in (1) shared_outs(%out = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %0 : tensor<4xf32>
}
