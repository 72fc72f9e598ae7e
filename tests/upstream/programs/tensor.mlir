// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Tensors are values: no update shows in what it was made from.

func.func private @printMemrefI32(tensor<*xi32>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %table = tensor.generate %c2 {
  ^bb0(%i: index, %j: index):
    %n = affine.apply affine_map<(i, j) -> (10 * i + j + 1)>(%i, %j)
    %x = arith.index_cast %n : index to i32
    tensor.yield %x : i32
  } : tensor<?x3xi32>

  // The border holds minus the number of its column.
  // CHECK: [0, -1, -2, -3, -4],
  // CHECK-NEXT: [0, 1, 2, 3, -4],
  // CHECK-NEXT: [0, 11, 12, 13, -4]]
  %padded = tensor.pad %table low[%c1, 1] high[0, 1] {
  ^bb0(%i: index, %j: index):
    %n = arith.subi %c0, %j : index
    %x = arith.index_cast %n : index to i32
    tensor.yield %x : i32
  } : tensor<?x3xi32> to tensor<?x5xi32>
  %padded_any = tensor.cast %padded : tensor<?x5xi32> to tensor<*xi32>
  call @printMemrefI32(%padded_any) : (tensor<*xi32>) -> ()

  // Swapping the rows reads the old value twice; the original follows it.
  // CHECK: [11, 12, 13, 1, 2, 3],
  // CHECK-NEXT: [1, 2, 3, 11, 12, 13]]
  %swapped = scf.forall (%i) in (2) shared_outs(%out = %table) -> tensor<?x3xi32> {
    %other = arith.subi %c1, %i : index
    %row = tensor.extract_slice %table[%other, 0] [1, 3] [1, 1] : tensor<?x3xi32> to tensor<3xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i, 0] [1, 3] [1, 1] : tensor<3xi32> into tensor<?x3xi32>
    }
  }
  %both = tensor.concat dim(1) %swapped, %table : (tensor<?x3xi32>, tensor<?x3xi32>) -> tensor<?x6xi32>
  %both_any = tensor.cast %both : tensor<?x6xi32> to tensor<*xi32>
  call @printMemrefI32(%both_any) : (tensor<*xi32>) -> ()

  // Running sums, less the values that they were made from.
  // CHECK: [0, 1, 3, 6, 17, 29]
  %flat = tensor.collapse_shape %table [[0, 1]] : tensor<?x3xi32> into tensor<?xi32>
  %count = tensor.dim %flat, %c0 : tensor<?xi32>
  %sums = scf.for %i = %c1 to %count step %c1 iter_args(%t = %flat) -> tensor<?xi32> {
    %before = arith.subi %i, %c1 : index
    %x = tensor.extract %t[%before] : tensor<?xi32>
    %y = tensor.extract %flat[%i] : tensor<?xi32>
    %z = arith.addi %x, %y : i32
    %next = tensor.insert %z into %t[%i] : tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  %exclusive = arith.subi %sums, %flat : tensor<?xi32>
  %exclusive_any = tensor.cast %exclusive : tensor<?xi32> to tensor<*xi32>
  call @printMemrefI32(%exclusive_any) : (tensor<*xi32>) -> ()

  // CHECK: [3, 1],
  // CHECK-NEXT: [13, 11]]
  %columns = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
  %static = tensor.cast %table : tensor<?x3xi32> to tensor<2x3xi32>
  %picked = tensor.gather %static[%columns] gather_dims([1]) : (tensor<2x3xi32>, tensor<2x1xindex>) -> tensor<2x2xi32>
  %empty = tensor.empty() : tensor<2x2xi32>
  %upright = linalg.transpose ins(%picked : tensor<2x2xi32>) outs(%empty : tensor<2x2xi32>) permutation = [1, 0]
  %upright_any = tensor.cast %upright : tensor<2x2xi32> to tensor<*xi32>
  call @printMemrefI32(%upright_any) : (tensor<*xi32>) -> ()
  return
}
