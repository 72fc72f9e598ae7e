// Transfers of vector elements and other types, from before a row, with a passthru, on strided views and of i3.
// RUN: tierce run %s --unchecked --entry-point-result=void | FileCheck %s

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %before = arith.constant -2 : index
  %pad = arith.constant -1 : i32

  %pairs = memref.alloca() : memref<2xvector<2xi32>>
  %tile = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : vector<3x2xi32>
  %pads = arith.constant dense<[8, 9]> : vector<2xi32>
  vector.transfer_write %tile, %pairs[%c0] : vector<3x2xi32>, memref<2xvector<2xi32>>
  %0 = vector.transfer_read %pairs[%c1], %pads : memref<2xvector<2xi32>>, vector<2x2xi32>
  // CHECK: ( ( 3, 4 ), ( 8, 9 ) )
  vector.print %0 : vector<2x2xi32>

  %row = memref.alloca() : memref<4xi32>
  %counts = arith.constant dense<[10, 11, 12, 13]> : vector<4xi32>
  vector.store %counts, %row[%c0] : memref<4xi32>, vector<4xi32>
  %1 = vector.transfer_read %row[%before], %pad : memref<4xi32>, vector<8xi32>
  // CHECK-NEXT: ( -1, -1, 10, 11, 12, 13, -1, -1 )
  vector.print %1 : vector<8xi32>

  %three = vector.constant_mask [3] : vector<4xi1>
  %2 = vector.mask %three, %counts { vector.transfer_read %row[%c2], %pad : memref<4xi32>, vector<4xi32> }
    : vector<4xi1> -> vector<4xi32>
  // CHECK-NEXT: ( 12, 13, -1, 13 )
  vector.print %2 : vector<4xi32>

  %3 = vector.transfer_read %row[%c1], %pad : memref<4xi32>, vector<4xi16>
  // CHECK-NEXT: ( 11, 0, 12, 0 )
  vector.print %3 : vector<4xi16>

  %4 = vector.transfer_read %row[%c2], %pad : memref<4xi32>, vector<i32>
  // CHECK-NEXT: ( 12 )
  vector.print %4 : vector<i32>

  %even = memref.subview %row[0] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2]>>
  %places = arith.constant dense<[1, 0]> : vector<2xi32>
  %both = vector.constant_mask [2] : vector<2xi1>
  vector.scatter %even[%c0][%places], %both, %pads : memref<2xi32, strided<[2]>>, vector<2xi32>, vector<2xi1>, vector<2xi32>
  %5 = vector.load %row[%c0] : memref<4xi32>, vector<4xi32>
  // CHECK-NEXT: ( 9, 11, 8, 13 )
  vector.print %5 : vector<4xi32>

  %narrow = memref.alloca() : memref<4xi3>
  %small = arith.constant dense<[1, -2, 3, -4]> : vector<4xi3>
  %some = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  vector.store %small, %narrow[%c0] : memref<4xi3>, vector<4xi3>
  vector.compressstore %narrow[%c0], %some, %small : memref<4xi3>, vector<4xi1>, vector<4xi3>
  %6 = vector.load %narrow[%c0] : memref<4xi3>, vector<4xi3>
  // CHECK-NEXT: ( -2, -4, 3, -4 )
  vector.print %6 : vector<4xi3>

  // The bits 0x123456789ABC, cut into lanes that straddle each other.
  %halves = arith.constant dense<[0x789ABC, 0x123456]> : vector<2xi24>
  %7 = vector.bitcast %halves : vector<2xi24> to vector<3xui16>
  // CHECK-NEXT: ( 39612, 22136, 4660 )
  vector.print %7 : vector<3xui16>
  %8 = vector.shuffle %7, %7 [0, 1, 2, 0, 1, 2] : vector<3xui16>, vector<3xui16>
  %9 = vector.bitcast %8 : vector<6xui16> to vector<4xui24>
  // CHECK-NEXT: ( 7903932, 1193046, 7903932, 1193046 )
  vector.print %9 : vector<4xui24>
  return
}
