// RUN: tierce opt %s --mem2reg | FileCheck %s

// A slot that is read as another type stays in memory.
// CHECK-LABEL: llvm.func @slots
// CHECK-SAME: (%[[X:.*]]: i32)
// CHECK-NOT: llvm.load
// CHECK: llvm.store %[[X]], %[[KEPT:.*]] : i32
// CHECK-NEXT: llvm.load %[[KEPT]] : !llvm.ptr -> f32
llvm.func @slots(%x: i32) -> f32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %promoted = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  %kept = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.store %x, %promoted : i32, !llvm.ptr
  %0 = llvm.load %promoted : !llvm.ptr -> i32
  llvm.store %0, %kept : i32, !llvm.ptr
  %1 = llvm.load %kept : !llvm.ptr -> f32
  llvm.return %1 : f32
}
