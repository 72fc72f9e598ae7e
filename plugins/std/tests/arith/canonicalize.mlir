// RUN: tierce opt %s --canonicalize | FileCheck %s
// RUN: tierce opt %s --canonicalize | mlir-opt

// CHECK-LABEL: @undefined_behaviour_stays
// CHECK: arith.divsi
// CHECK: arith.remui
// CHECK: arith.floordivsi
// CHECK: arith.shli
// CHECK: arith.fptosi
func.func @undefined_behaviour_stays() -> (i8, i8, i8, i8, i8) {
  %zero = arith.constant 0 : i8
  %minus = arith.constant -1 : i8
  %eight = arith.constant 8 : i8
  %least = arith.constant -128 : i8
  %large = arith.constant 128.0 : f32
  %0 = arith.divsi %eight, %zero : i8
  %1 = arith.remui %zero, %zero : i8
  %2 = arith.floordivsi %least, %minus : i8
  %3 = arith.shli %minus, %eight : i8
  %4 = arith.fptosi %large : f32 to i8
  return %0, %1, %2, %3, %4 : i8, i8, i8, i8, i8
}

// CHECK-LABEL: @signed_zeros
// CHECK: %[[SUM:.*]] = arith.addf %arg0
// CHECK: %[[PRODUCT:.*]] = arith.mulf %arg0
// CHECK: return %[[SUM]], %arg0, %[[PRODUCT]], %arg0
func.func @signed_zeros(%x: f32) -> (f32, f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %negative = arith.constant -0.0 : f32
  %0 = arith.addf %zero, %x : f32
  %1 = arith.addf %negative, %x : f32
  %2 = arith.mulf %x, %zero : f32
  %3 = arith.addf %x, %zero fastmath<nsz> : f32
  return %0, %1, %2, %3 : f32, f32, f32, f32
}

// 2^60 + 2^36 + 1 is just above a tie in f32, and exactly on it once rounded to f64.
// CHECK-LABEL: @one_rounding
// CHECK-NEXT: arith.constant 1568669697 : i32
func.func @one_rounding() -> i32 {
  %0 = arith.constant 0x1000001000000001 : i64
  %1 = arith.sitofp %0 : i64 to f32
  %2 = arith.bitcast %1 : f32 to i32
  return %2 : i32
}

// CHECK-LABEL: @only_lossless_round_trips
// CHECK: %[[NARROW:.*]] = arith.index_cast %arg1 : index to i32
// CHECK: %[[BACK:.*]] = arith.index_cast %[[NARROW]]
// CHECK: return %arg0, %[[BACK]]
func.func @only_lossless_round_trips(%i: i32, %n: index) -> (i32, index) {
  %0 = arith.index_cast %i : i32 to index
  %1 = arith.index_cast %0 : index to i32
  %2 = arith.index_cast %n : index to i32
  %3 = arith.index_cast %2 : i32 to index
  return %1, %3 : i32, index
}

// CHECK-LABEL: @constants_merge_on_the_right
// CHECK: %[[SUM:.*]] = arith.addi %arg0, %c-2
// CHECK: arith.cmpi sle, %[[SUM]], %c5
// CHECK: index.mul %arg0, %idx15
func.func @constants_merge_on_the_right(%n: index) -> (i1, index) {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %true = arith.constant true
  %0 = arith.addi %c3, %n : index
  %1 = arith.subi %0, %c5 : index
  %2 = arith.cmpi slt, %c5, %1 : index
  %3 = arith.xori %2, %true : i1
  %4 = index.mul %c3, %n
  %5 = index.mul %4, %c5
  return %3, %5 : i1, index
}

// Only a cast to a type with room for every exponent is known to lose nothing.
// CHECK-LABEL: @float_round_trips
// CHECK: %[[BACK:.*]] = arith.truncf %{{.*}} : bf16 to f8E8M0FNU
// CHECK: return %arg0, %[[BACK]]
func.func @float_round_trips(%x: f16, %scale: f8E8M0FNU) -> (f16, f8E8M0FNU) {
  %0 = arith.extf %x : f16 to f32
  %1 = arith.truncf %0 : f32 to f16
  %2 = arith.extf %scale : f8E8M0FNU to bf16
  %3 = arith.truncf %2 : bf16 to f8E8M0FNU
  return %1, %3 : f16, f8E8M0FNU
}
