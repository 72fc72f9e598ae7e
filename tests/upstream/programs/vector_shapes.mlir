// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Ops that rearrange and combine the lanes of vectors.

func.func @main() {
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %zeros = arith.constant dense<0> : vector<2xi32>

  // CHECK: ( ( 1, 4 ), ( 2, 5 ), ( 3, 6 ) )
  %t = vector.transpose %m, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  vector.print %t : vector<3x2xi32>

  // CHECK-NEXT: ( 1, 2, 3, 5, 6, 4 )
  %flat = vector.shape_cast %t : vector<3x2xi32> to vector<6xi32>
  %even, %odd = vector.deinterleave %flat : vector<6xi32> -> vector<3xi32>
  %mixed = vector.shuffle %even, %odd [0, 1, 2, 4, 5, 3] : vector<3xi32>, vector<3xi32>
  vector.print %mixed : vector<6xi32>

  // CHECK-NEXT: ( ( 1, 2, 3 ), ( 2, 3, 6 ) )
  %part = vector.extract_strided_slice %even {offsets = [1], sizes = [2], strides = [1]} : vector<3xi32> to vector<2xi32>
  %patched = vector.insert_strided_slice %part, %m {offsets = [1, 0], strides = [1]} : vector<2xi32> into vector<2x3xi32>
  vector.print %patched : vector<2x3xi32>

  // The matrix times its transpose, plus 100.
  // CHECK-NEXT: ( ( 114, 132 ), ( 132, 177 ) )
  %start = arith.constant dense<100> : vector<2x2xi32>
  %gram = vector.contract {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
    affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]}
    %m, %t, %start : vector<2x3xi32>, vector<3x2xi32> into vector<2x2xi32>
  vector.print %gram : vector<2x2xi32>

  // CHECK-NEXT: ( ( 3, 5, 7 ), ( 10, 14, 18 ) )
  %stepped = arith.constant dense<[2, 3, 4]> : vector<3xi32>
  %scales = arith.constant dense<[1, 3]> : vector<2xi32>
  %outer = vector.outerproduct %scales, %stepped, %m : vector<2xi32>, vector<3xi32>
  vector.print %outer : vector<2x3xi32>

  // CHECK-NEXT: ( ( 1, 3, 6 ), ( 4, 9, 15 ) )
  // CHECK-NEXT: ( 6, 15 )
  %sums, %last = vector.scan <add>, %m, %zeros {inclusive = true, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  vector.print %sums : vector<2x3xi32>
  vector.print %last : vector<2xi32>

  // Only the first two columns count.
  // CHECK-NEXT: ( 2, 60 )
  %left = vector.constant_mask [2, 2] : vector<2x3xi1>
  %products = vector.mask %left {
    vector.multi_reduction <mul>, %m, %scales [1] : vector<2x3xi32> to vector<2xi32>
  } : vector<2x3xi1> -> vector<2xi32>
  vector.print %products : vector<2xi32>

  // CHECK-NEXT: ( 4, 3, 2, 1 )
  %word = arith.constant dense<0x1234> : vector<1xi16>
  %nibbles = vector.bitcast %word : vector<1xi16> to vector<4xi4>
  vector.print %nibbles : vector<4xi4>

  // CHECK-NEXT: {{^}}-0{{$}}
  // CHECK-NEXT: {{^}}2.5{{$}}
  %signed = arith.constant dense<[0.0, -0.0, 2.5]> : vector<3xf32>
  %least = vector.reduction <minimumf>, %signed : vector<3xf32> into f32
  vector.print %least : f32
  %nan = arith.constant 0x7FC00000 : f32
  %greatest = vector.reduction <maxnumf>, %signed, %nan : vector<3xf32> into f32
  vector.print %greatest : f32
  return
}
