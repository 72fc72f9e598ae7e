// RUN: tierce opt %s --lower-vector | FileCheck %s
// RUN: tierce opt %s --lower-vector | mlir-opt
// RUN: tierce opt %s --convert-vector-to-scf | FileCheck %s --check-prefix=SCF
// RUN: tierce opt %s --lower-vector=unroll-elementwise=true | FileCheck %s --check-prefix=ROWS
// RUN: tierce opt %s --test-vector-scan-lowering | FileCheck %s --check-prefix=SCAN

// CHECK-LABEL: @matmul
// CHECK-NOT: vector.shuffle
// CHECK-COUNT-6: vector.fma {{.*}} : vector<8xf32>
// CHECK-NOT: vector.fma
// SCF: vector.contract
func.func @matmul(%a: vector<2x3xf32>, %b: vector<3x8xf32>, %c: vector<2x8xf32>) -> vector<2x8xf32> {
  %0 = vector.contract {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } %a, %b, %c : vector<2x3xf32>, vector<3x8xf32> into vector<2x8xf32>
  return %0 : vector<2x8xf32>
}

// CHECK-LABEL: @network
// CHECK-COUNT-8: vector.shuffle
// CHECK-NOT: vector.shuffle
func.func @network(%v: vector<4x4xf32>) -> vector<4x4xf32> {
  %0 = vector.transpose %v, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
  return %0 : vector<4x4xf32>
}

// CHECK-LABEL: @copy
// CHECK-COUNT-2: vector.load
// CHECK-NOT: vector.insert
// CHECK-COUNT-2: vector.maskedstore
// SCF-LABEL: @copy
// SCF-NOT: vector.transfer
func.func @copy(%from: memref<4x8xf32>, %to: memref<?x?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_read %from[%c0, %c0], %x : memref<4x8xf32>, vector<2x8xf32>
  vector.transfer_write %0, %to[%c0, %c0] : vector<2x8xf32>, memref<?x?xf32>
  return
}

// CHECK-LABEL: @elementwise
// CHECK-NEXT: arith.addf {{.*}} : vector<2x4xf32>
// ROWS-LABEL: @elementwise
// ROWS-COUNT-2: arith.addf {{.*}} : vector<4xf32>
func.func @elementwise(%v: vector<2x4xf32>) -> vector<2x4xf32> {
  %0 = arith.addf %v, %v : vector<2x4xf32>
  return %0 : vector<2x4xf32>
}

// CHECK-LABEL: @column
// CHECK-NOT: vector.shuffle
// CHECK: return
func.func @column(%v: vector<4xf32>) -> vector<4x8xf32> {
  %0 = vector.broadcast %v : vector<4xf32> to vector<8x4xf32>
  %1 = vector.transpose %0, [1, 0] : vector<8x4xf32> to vector<4x8xf32>
  return %1 : vector<4x8xf32>
}

// CHECK-LABEL: @masked_gather
// CHECK-NEXT: %[[BOTH:.*]] = arith.andi %arg3, %arg4
// CHECK-NEXT: vector.gather %arg0[%arg1] [%arg2], %[[BOTH]]
func.func @masked_gather(%m: memref<?xi32>, %i: index, %at: vector<4xi32>, %own: vector<4xi1>, %outer: vector<4xi1>) -> vector<4xi32> {
  %0 = vector.mask %outer {
    vector.gather %m[%i][%at], %own, %at : memref<?xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  } : vector<4xi1> -> vector<4xi32>
  return %0 : vector<4xi32>
}

// SCAN: vector.contract
// SCAN-LABEL: @running_sum
// SCAN-COUNT-2: arith.addf {{.*}} : vector<4xf32>
// SCAN-NOT: vector.scan
func.func @running_sum(%v: vector<3x4xf32>, %start: vector<4xf32>) -> vector<3x4xf32> {
  %0:2 = vector.scan <add>, %v, %start {inclusive = true, reduction_dim = 0} : vector<3x4xf32>, vector<4xf32>
  return %0#0 : vector<3x4xf32>
}
