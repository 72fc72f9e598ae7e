// RUN: tierce opt %s --convert-to-llvm="allocate=take free=give" | FileCheck %s
// RUN: tierce opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir

// CHECK-LABEL: llvm.func @one_address
// CHECK-SAME: (%{{.*}}: !llvm.ptr, %[[DATA:.*]]: !llvm.ptr {llvm.noalias}, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %[[I:.*]]: i64)
// CHECK-NEXT: %[[AT:.*]] = llvm.getelementptr inbounds %[[DATA]][%[[I]]]
// CHECK-NEXT: llvm.load %[[AT]] {alignment = 4 : i64} : !llvm.ptr -> vector<8xf32>
// CHECK-NEXT: llvm.return
func.func private @one_address(%m: memref<?xf32> {llvm.noalias}, %i: index) -> vector<8xf32> {
  %0 = vector.load %m[%i] : memref<?xf32>, vector<8xf32>
  return %0 : vector<8xf32>
}

// Neither address is sure to be inside: one lacks its constant, and the other is masked.
// CHECK-LABEL: llvm.func @not_inbounds
// CHECK-NEXT: %[[AT:.*]] = llvm.getelementptr %
// CHECK-NEXT: %[[NEXT:.*]] = llvm.getelementptr %[[AT]][8]
// CHECK-NEXT: llvm.load %[[NEXT]]
// CHECK-NEXT: llvm.intr.masked.store %{{.*}}, %[[AT]],
func.func @not_inbounds(%m: memref<?xf32>, %i: index, %mask: vector<8xi1>) {
  %c8 = arith.constant 8 : index
  %j = arith.addi %i, %c8 : index
  %0 = vector.load %m[%j] : memref<?xf32>, vector<8xf32>
  vector.maskedstore %m[%i], %mask, %0 : memref<?xf32>, vector<8xi1>, vector<8xf32>
  return
}

// CHECK-LABEL: llvm.func @no_descriptors
// CHECK-NOT: insertvalue
// CHECK-NOT: extractvalue
// CHECK: ^bb1(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: vector<4xf32>, %{{.*}}: vector<4xf32>):
// CHECK-NOT: extractvalue
// CHECK: llvm.return
func.func @no_descriptors(%m: memref<8x8xf32>, %i: index) {
  %rows = arith.constant dense<1.0> : vector<2x4xf32>
  %0 = memref.subview %m[%i, 4] [1, 4] [1, 1] : memref<8x8xf32> to memref<4xf32, strided<[1], offset: ?>>
  cf.br ^next(%0, %rows : memref<4xf32, strided<[1], offset: ?>>, vector<2x4xf32>)
^next(%view: memref<4xf32, strided<[1], offset: ?>>, %v: vector<2x4xf32>):
  %c0 = arith.constant 0 : index
  %1 = vector.extract %v[1] : vector<4xf32> from vector<2x4xf32>
  vector.store %1, %view[%c0] : memref<4xf32, strided<[1], offset: ?>>, vector<4xf32>
  return
}

// CHECK-LABEL: llvm.func @flags_and_constants
// CHECK-NEXT: llvm.mlir.poison
// CHECK-NEXT: llvm.mlir.constant(2.000000e+00 : f32)
// CHECK-NEXT: llvm.fmul {{.*}}#llvm.fastmath<nnan, contract>
// CHECK-NEXT: llvm.intr.pow
// CHECK-NEXT: llvm.call @erff
// CHECK-NEXT: llvm.add {{.*}} overflow<nsw>
func.func @flags_and_constants(%x: f32, %i: i32) -> (f32, i32) {
  %two = arith.constant 2.0 : f32
  %0 = arith.mulf %x, %two fastmath<nnan, contract> : f32
  %again = arith.constant 2.0 : f32
  %1 = math.powf %0, %again : f32
  %2 = math.erf %1 : f32
  %3 = arith.addi %i, %i overflow<nsw> : i32
  return %2, %3 : f32, i32
}

// CHECK-LABEL: llvm.func @allocation
// CHECK: llvm.intr.smul.with.overflow
// CHECK: %[[BUFFER:.*]] = llvm.call @take
// CHECK-NEXT: llvm.call @give(%[[BUFFER]])
func.func @allocation(%n: index) {
  %0 = memref.alloc(%n) {alignment = 64} : memref<?x3xf32>
  memref.dealloc %0 : memref<?x3xf32>
  return
}

// Only the allocation that is carried round the loop needs new room on each trip.
// CHECK-LABEL: llvm.func @stack
// CHECK: llvm.alloca %{{.*}} x i8
// CHECK: ^bb1({{.*}}):
// CHECK-NEXT: llvm.alloca %{{.*}} x i16
// CHECK: llvm.cond_br %{{.*}} {loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
func.func @stack(%m: memref<i16>, %again: i1, %x: i8) {
  cf.br ^loop(%m : memref<i16>)
^loop(%last: memref<i16>):
  %carried = memref.alloca() : memref<i16>
  %local = memref.alloca() : memref<i8>
  memref.store %x, %local[] : memref<i8>
  cf.cond_br %again, ^loop(%carried : memref<i16>), ^done {llvm.loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
^done:
  return
}

// CHECK-LABEL: llvm.func @wrapped
// CHECK: llvm.func @_mlir_ciface_wrapped(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: i32) {
func.func @wrapped(%m: memref<?xf32>, %x: i32) -> memref<?xf32> attributes {llvm.emit_c_interface} {
  cf.br ^next
^next:
  %true = arith.cmpi eq, %x, %x : i32
  cf.assert %true, "never"
  return %m : memref<?xf32>
}

// CHECK-LABEL: llvm.func @promises
// CHECK: llvm.intr.assume {{.*}}["separate_storage"(
// CHECK: llvm.intr.assume {{.*}}["align"(
func.func @promises(%a: memref<f32>, %b: memref<f32>) {
  %0:2 = memref.distinct_objects %a, %b : memref<f32>, memref<f32>
  %1 = memref.assume_alignment %0#0, 64 : memref<f32>
  return
}

// Casts that keep the rows leave no op.
// CHECK-LABEL: llvm.func @same_rows
// CHECK-NEXT: %[[ROW:.*]] = llvm.load %{{.*}} -> vector<4xf32>
// CHECK-NEXT: llvm.return %[[ROW]]
func.func @same_rows(%m: memref<1x4xf32>) -> vector<4xf32> {
  %0 = vector.type_cast %m : memref<1x4xf32> to memref<vector<1x4xf32>>
  %1 = memref.load %0[] : memref<vector<1x4xf32>>
  %2 = vector.shape_cast %1 : vector<1x4xf32> to vector<4xf32>
  return %2 : vector<4xf32>
}

// CHECK-LABEL: llvm.func @poison_position
// CHECK-NEXT: %[[POISON:.*]] = llvm.mlir.poison : f32
// CHECK-NEXT: llvm.return %[[POISON]]
func.func @poison_position(%v: vector<4xf32>) -> f32 {
  %0 = vector.extract %v[-1] : f32 from vector<4xf32>
  return %0 : f32
}
