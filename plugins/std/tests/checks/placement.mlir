// RUN: tierce opt %s --generate-runtime-verification | FileCheck %s
// RUN: tierce opt %s --generate-runtime-verification | mlir-opt

memref.global "private" constant @table : memref<2xf32> = dense<1.0>
func.func private @observe()

// CHECK-LABEL: @all_proven
// CHECK-NOT: cf.assert
// CHECK: return
func.func @all_proven(%m: memref<?xf32>, %ring: memref<16xf32>, %x: f32, %any: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  scf.for %i = %c0 to %n step %c16 {
    %size = affine.min affine_map<(i)[n] -> (16, n - i)>(%i)[%n]
    %tile = memref.subview %m[%i][%size][1] : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
    scf.for %j = %c0 to %size step %c1 {
      memref.store %x, %tile[%j] : memref<?xf32, strided<[1], offset: ?>>
      %mean = arith.divsi %any, %size : index
    }
  }
  %digits:2 = affine.delinearize_index %any into (16) : index, index
  memref.store %x, %ring[%digits#1] : memref<16xf32>
  %slot = arith.remui %any, %c16 : index
  memref.store %x, %ring[%slot] : memref<16xf32>
  %inside = arith.cmpi ult, %any, %n : index
  scf.if %inside {
    memref.store %x, %m[%any] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @once_before_both_loops
// CHECK: cf.assert %false, "'affine.load' op index {} is out of bounds for dimension 0 of size {}"
// CHECK: affine.for
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load
// CHECK-NEXT: affine.store
func.func @once_before_both_loops(%m: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 8 {
      %x = affine.load %m[%i * 8 + %j] : memref<?xf32>
      affine.store %x, %m[%i * 8 + %j] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @after_what_can_be_observed
// CHECK-NEXT: affine.for
// CHECK-NEXT: call @observe
// CHECK: cf.assert
func.func @after_what_can_be_observed(%m: memref<4xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    func.call @observe() : () -> ()
    affine.store %x, %m[%i] : memref<4xf32>
  }
  return
}

// CHECK-LABEL: @read_only
// CHECK: "'affine.store' op writes to the constant global @table"
func.func @read_only(%x: f32) {
  %table = memref.get_global @table : memref<2xf32>
  affine.store %x, %table[0] : memref<2xf32>
  return
}

// CHECK-LABEL: @read_only_under_any_view
// CHECK: "'affine.store' op writes to the constant global @table"
// CHECK: "'memref.copy' op writes to the constant global @table"
func.func @read_only_under_any_view(%m: memref<2xf32>, %x: f32) {
  %table = memref.get_global @table : memref<2xf32>
  %aligned = memref.assume_alignment %table, 4 : memref<2xf32>
  %own, %apart = memref.distinct_objects %m, %aligned : memref<2xf32>, memref<2xf32>
  affine.store %x, %apart[0] : memref<2xf32>
  %any = memref.cast %table : memref<2xf32> to memref<*xf32>
  memref.copy %any, %any : memref<*xf32> to memref<*xf32>
  return
}

// CHECK: func.func private @tierce_report_value(i64)
