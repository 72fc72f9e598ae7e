// RUN: tierce opt %s --split-input-file --mlir-print-local-scope | FileCheck %s
// RUN: tierce opt %s --split-input-file | mlir-opt --split-input-file

// CHECK-LABEL: func.func @moves
// CHECK: arith.constant 1 : i32
// CHECK: arith.divsi
// CHECK: arith.cmpi slt
// CHECK: arith.extsi
// CHECK: arith.select {{.*}} : vector<4xi1>, vector<4xf32>
// CHECK: math.ceil
// CHECK: %[[ZERO:.*]] = arith.constant 0 : index
// CHECK: memref.dim %arg0, %[[ZERO]]
// CHECK: tensor.dim
// CHECK: tensor.rank
// CHECK: tensor.extract
// CHECK: vector.broadcast
// CHECK: tensor.splat
// CHECK: constant @external
// CHECK: cf.cond_br
// CHECK: func.func private @external
func @moves(%m: memref<?xf32>, %t: tensor<?xf32>, %f: f32, %k: vector<4xi1>, %v: vector<4xf32>) {
  %one = constant 1 : i32
  %0 = divis %one, %one : i32
  %c = cmpi "slt", %0, %one : i32
  %1 = "std.sexti"(%0) : (i32) -> i64
  %2 = select %k, %v, %v : vector<4xf32>
  %3 = ceilf %f : f32
  %n = dim %m, 0 : memref<?xf32>
  %4 = dim %t, %n : tensor<?xf32>
  %5 = rank %t : tensor<?xf32>
  %6 = extract_element %t[%n] : tensor<?xf32>
  %7 = splat %f : vector<4xf32>
  %8 = splat %f : tensor<4xf32>
  %9 = constant @external : (f32) -> ()
  call_indirect %9(%f) : (f32) -> ()
  cond_br %c, ^end, ^end
^end:
  return
}
func @external(f32)

// -----

// CHECK-LABEL: func.func @affine
// CHECK: affine.apply affine_map<(d0)[s0] -> (d0 + s0)>
// CHECK: affine.for %{{.*}} = max affine_map<(d0) -> (d0, 1)>
// CHECK: affine.if affine_set<(d0) : (d0 - 2 >= 0)>
// CHECK: scf.for
// CHECK: func.call @affine
#sum = (i0)[s0] -> (i0 + s0)
#late = (d0) : (d0 - 2 >= 0)
func @affine(%n: index) {
  %0 = affine.apply #sum(%n)[%n]
  affine.for %i = max (d0) -> (d0, 1)(%n) to 8 {
    affine.if #late(%i) {
      %1 = affine.apply (d0) -> (d0 * 2)(%i)
    }
    "affine.terminator"() : () -> ()
  }
  loop.for %i = %n to %n step %n {
    call @affine(%i) : (index) -> ()
  }
  return
}

// -----

// CHECK-LABEL: func.func @views
// CHECK-SAME: memref<?x?xf32, strided<[?, 1], offset: ?>>
// CHECK-SAME: memref<?x?xf32, strided<[?, 1], offset: ?>>
// CHECK: memref.view %arg0[%c0][%arg1]
// CHECK: memref.view %arg0[%arg2][%arg1, %arg1]
// CHECK: memref.view %arg0[%arg2][%arg1, %arg1]
// CHECK: %[[BYTES:.*]] = arith.muli %arg2, %c4
// CHECK: memref.view %arg0[%[[BYTES]]][%arg1]
// CHECK: memref.subview %{{.*}}[1, 2] [2, 2] [1, 1]
// CHECK: memref.subview %{{.*}}[%arg1, %arg1] [4, 4] [1, 1]
// CHECK-NEXT: memref.cast
// CHECK: memref.subview %{{.*}}[%arg1, 0] [2, 8] [1, 1]
// CHECK: memref.subview %arg3{{.*}} to memref<?xf32, strided<[?], offset: ?>>
// CHECK: memref.transpose
!matrix = type memref<?x?xf32, offset: ?, strides: [?, 1]>
func @views(%b: memref<?xi8>, %n: index, %o: index, %m: !matrix, %same: memref<?x?xf32, (d0, d1)[s0, s1] -> (d0 * s1 + s0 + d1)>) {
  %0 = view %b[%n][] : memref<?xi8> to memref<?xf32>
  %1 = view %b[%n, %n][%o] : memref<?xi8> to memref<?x?xf32>
  %2 = view %b[%o][%n, %n] : memref<?xi8> to memref<?x?xf32>
  %3 = view %b[%o][%n] : memref<?xi8> to memref<?xf32, offset: ?, strides: [1]>
  %a = alloc() : memref<8x8xf32>
  %4 = subview %a[][][] : memref<8x8xf32> to memref<2x2xf32, offset: 10, strides: [8, 1]>
  %5 = subview %a[%n, %n][4, 4][1, 1] : memref<8x8xf32> to memref<?x?xf32, offset: ?, strides: [?, ?]>
  %6 = subview %a[%n][2][1] : memref<8x8xf32> to memref<2x8xf32, offset: ?, strides: [8, 1]>
  %r = linalg.range %o:%n:%n : !linalg.range
  %7 = linalg.slice %m[%r, %o] : !matrix, !linalg.range, index, memref<?xf32, offset: ?, strides: [?]>
  %8 = linalg.transpose %m (i, j) -> (j, i) : !matrix
  return
}

// -----

// CHECK-LABEL: func.func @tensors
// CHECK: bufferization.to_tensor %arg0 : memref<?x4xf32> to tensor<?x4xf32>
// CHECK: tensor.extract_slice
// CHECK: tensor.insert_slice
// CHECK: tensor.collapse_shape %{{.*}} {{\[\[}}0, 1]]
// CHECK: %[[HALF:.*]] = arith.divui %{{.*}}, %c2
// CHECK: tensor.expand_shape {{.*}} output_shape [%[[HALF]], 2]
// CHECK: bufferization.to_buffer
// CHECK: bufferization.materialize_in_destination %{{.*}} in writable %arg0
func @tensors(%m: memref<?x4xf32>) {
  %t = tensor_load %m : memref<?x4xf32>
  %0 = subtensor %t[0, 0][1, 4][1, 1] : tensor<?x4xf32> to tensor<1x4xf32>
  %1 = subtensor_insert %0 into %t[1, 0][1, 4][1, 1] : tensor<1x4xf32> into tensor<?x4xf32>
  %2 = linalg.tensor_reshape %1 [affine_map<(i, j) -> (i, j)>] : tensor<?x4xf32> into tensor<?xf32>
  %3 = linalg.tensor_reshape %2 [[0, 1]] : tensor<?xf32> into tensor<?x2xf32>
  %4 = tensor_to_memref %3 : memref<?x2xf32>
  tensor_store %1, %m : memref<?x4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @reductions
// CHECK: scf.parallel
// CHECK: scf.reduce(%arg1, %arg0 : f32, index)
// CHECK: call @printMemrefF32
// CHECK: call @printNewline
func @reductions(%n: index, %f: f32, %m: memref<*xf32>) {
  %0:2 = loop.parallel (%i) = (%n) to (%n) step (%n) init (%f, %n) -> (f32, index) {
    loop.reduce(%f) : f32 {
    ^bb0(%a: f32, %b: f32):
      loop.reduce.return %a : f32
    }
    loop.reduce(%n) {
    ^bb0(%a: index, %b: index):
      loop.reduce.return %a : index
    } : index
  }
  call @print_memref_f32(%m) : (memref<*xf32>) -> ()
  call @print_newline() : () -> ()
  return
}
func @print_memref_f32(memref<*xf32>)
func @print_newline() attributes {sym_visibility = "private"}

// -----

// CHECK-LABEL: func.func @threads
// CHECK: scf.forall (%{{.*}}) in (%arg1) shared_outs(%[[OUT:.*]] = %arg0)
// CHECK: tensor.parallel_insert_slice %{{.*}} into %[[OUT]]
func.func @threads(%t: tensor<4xf32>, %n: index, %s: tensor<1xf32>) -> tensor<4xf32> {
  %0 = scf.foreach_thread (%i) in (%n) -> (tensor<4xf32>) {
    scf.foreach_thread.perform_concurrently {
      tensor.parallel_insert_slice %s into %t[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: func.func @elements
// CHECK: tensor.from_elements %arg0, %arg0 : tensor<2xf32>
func @elements(%f: f32) {
  %0 = tensor_from_elements(%f, %f) : tensor<2xf32>
  return
}

// -----

// CHECK-LABEL: func.func @cases
// CHECK: 3: ^bb1(%arg0 : i32)
// CHECK-NEXT: 5: ^bb2(%arg0, %arg0 : i32, i32)
func @cases(%n: i32) {
  "std.switch"(%n, %n, %n, %n)[^default, ^one, ^two] {
    case_operand_offsets = dense<[0, 1]> : vector<2xi32>, case_values = dense<[3, 5]> : vector<2xi32>,
    operand_segment_sizes = dense<[1, 0, 3]> : vector<3xi32>} : (i32, i32, i32, i32) -> ()
^one(%a: i32):
  return
^two(%b: i32, %c: i32):
  return
^default:
  return
}

// -----

// CHECK-LABEL: func.func @buffers
// CHECK: = memref.assume_alignment %arg0, 16
// CHECK: bufferization.alloc_tensor(%arg1) : tensor<?xf32>
func.func @buffers(%m: memref<4xf32>, %n: index) {
  "memref.assume_alignment"(%m) {alignment = 16 : i32} : (memref<4xf32>) -> ()
  %0 = "bufferization.alloc_tensor"(%n) {operand_segment_sizes = array<i32: 1, 0>} : (index) -> tensor<?xf32>
  return
}
