// RUN: round-trip %s
// RUN: tierce opt %s | mlir-translate --mlir-to-llvmir

!pair = !llvm.struct<(i32, array<4 x ptr<1>>)>

llvm.comdat @groups {
  llvm.comdat_selector @one any
}
llvm.mlir.global internal thread_local unnamed_addr constant @text("a\00\FF") {alignment = 4}
llvm.mlir.global hidden @outside() : i32
llvm.mlir.global linkonce_odr @grid(dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>) comdat(@groups::@one) : !llvm.array<2 x array<2 x f32>>
llvm.mlir.global private @table() : !llvm.struct<packed (i8, ptr)> {
  %0 = llvm.mlir.zero : !llvm.struct<packed (i8, ptr)>
  %1 = llvm.mlir.addressof @grid : !llvm.ptr
  %2 = llvm.getelementptr %1[1] : (!llvm.ptr) -> !llvm.ptr, f32
  %3 = llvm.insertvalue %2, %0[1] : !llvm.struct<packed (i8, ptr)>
  llvm.return %3 : !llvm.struct<packed (i8, ptr)>
}
llvm.mlir.alias private @"other name" : i32 {
  %0 = llvm.mlir.addressof @table : !llvm.ptr
  llvm.return %0 : !llvm.ptr
}
llvm.mlir.global_ctors ctors = [@start], priorities = [0 : i32], data = [#llvm.zero]
llvm.mlir.global_dtors dtors = [@start], priorities = [7 : i32], data = [#llvm.zero]

llvm.mlir.global internal @anything(#llvm.undef) : i32
llvm.func @bounded(i32 {llvm.range = #llvm.constant_range<i32, 0, 8>}, !llvm.ptr<3> {llvm.workgroup_attribution = #llvm.mlir.workgroup_attribution<4 : i64, f32>})
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func internal @start() attributes {no_inline, passthrough = ["cold", ["key", "value"]], target_features = #llvm.target_features<["+avx"]>} {
  llvm.return
}

llvm.func @arithmetic(%i: i64, %x: f32, %v: vector<4xf32>) -> (i1 {llvm.zeroext}) {
  %0 = llvm.add %i, %i overflow<nsw, nuw> : i64
  %1 = llvm.sdiv exact %0, %i : i64
  %2 = llvm.or disjoint %1, %i : i64
  %3 = llvm.trunc %2 overflow<nsw> : i64 to i32
  %4 = llvm.uitofp nneg %3 : i32 to f32
  %5 = llvm.fmul %4, %x {fastmathFlags = #llvm.fastmath<nnan, contract>} : f32
  %6 = llvm.fneg %5 : f32
  %7 = llvm.insertelement %6, %v[%i : i64] : vector<4xf32>
  %8 = llvm.shufflevector %7, %v [0, -1, 7] : vector<4xf32>
  %9 = llvm.extractelement %8[%3 : i32] : vector<3xf32>
  %10 = llvm.freeze %9 : f32
  %11 = llvm.fcmp "ult" %10, %x : f32
  %12 = llvm.icmp "sge" %i, %2 : i64
  %13 = llvm.select %11, %12, %11 : i1, i1
  llvm.return %13 : i1
}

llvm.func fastcc @memory(%p: !llvm.ptr {llvm.noalias, llvm.align = 8}, %i: i64, %x: i32) {
  %0 = llvm.getelementptr inbounds|nuw %p[%i, 1, 2] : (!llvm.ptr, i64) -> !llvm.ptr, !pair
  %1 = llvm.alloca %i x !pair {alignment = 16} : (i64) -> !llvm.ptr
  llvm.intr.lifetime.start %1 : !llvm.ptr
  %2 = llvm.load volatile %0 atomic syncscope("singlethread") acquire {alignment = 4} : !llvm.ptr -> i32
  llvm.store %2, %1 {nontemporal} : i32, !llvm.ptr
  %3 = llvm.atomicrmw _xor %p, %x acq_rel : !llvm.ptr, i32
  %4 = llvm.cmpxchg weak %p, %3, %x seq_cst monotonic : !llvm.ptr, i32
  %5 = llvm.extractvalue %4[1] : !llvm.struct<(i32, i1)>
  llvm.fence release
  llvm.intr.assume %5 : i1
  %true = llvm.mlir.constant(true) : i1
  llvm.intr.assume %true ["align"(%p, %i : !llvm.ptr, i64)] : i1
  "llvm.intr.memcpy"(%1, %p, %i) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.prefetch"(%p) <{rw = 0 : i32, hint = 3 : i32, cache = 1 : i32}> : (!llvm.ptr) -> ()
  llvm.return
}

llvm.func @intrinsics(%p: !llvm.ptr, %ps: vector<4x!llvm.ptr>, %m: vector<4xi1>, %v: vector<4xf32>, %x: i32) {
  %0 = llvm.intr.masked.load %p, %m {alignment = 4 : i32} : (!llvm.ptr, vector<4xi1>) -> vector<4xf32>
  %1 = llvm.intr.masked.gather %ps, %m, %0 {alignment = 4 : i32} : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
  %2 = llvm.intr.fmuladd(%0, %1, %v) : (vector<4xf32>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  llvm.intr.masked.store %2, %p, %m {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into !llvm.ptr
  %3 = llvm.intr.vector.reduce.fmaximum(%2) : (vector<4xf32>) -> f32
  %4 = "llvm.intr.ctlz"(%x) <{is_zero_poison = true}> : (i32) -> i32
  %5 = "llvm.intr.smul.with.overflow"(%4, %x) : (i32, i32) -> !llvm.struct<(i32, i1)>
  %6 = llvm.intr.expect.with.probability %4, %x, 0.25 : i32
  %7 = llvm.intr.stacksave : !llvm.ptr
  llvm.intr.stackrestore %7 : !llvm.ptr
  %8 = llvm.call_intrinsic "llvm.sqrt"(%v) {fastmathFlags = #llvm.fastmath<fast>} : (vector<4xf32>) -> vector<4xf32>
  %9 = "llvm.intr.vp.fadd"(%8, %v, %m, %x) : (vector<4xf32>, vector<4xf32>, vector<4xi1>, i32) -> vector<4xf32>
  llvm.return
}

llvm.func @control(%p: !llvm.ptr, %x: i32, %c: i1) {
  %0 = llvm.call tail @printf(%p, %x) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32 {llvm.noundef}) -> i32
  llvm.call fastcc %p(%x) : !llvm.ptr, (i32) -> ()
  %1 = llvm.inline_asm has_side_effects "", "=r,0" %x : (i32) -> i32
  llvm.switch %x : i32, ^never [
    -1: ^loop(%0 : i32),
    2: ^loop(%1 : i32)
  ]
^loop(%n: i32):
  llvm.cond_br %c weights([9, 1]), ^loop(%n : i32), ^done {loop_annotation = #llvm.loop_annotation<unroll = <count = 4 : i32>, mustProgress = true>}
^never:
  llvm.unreachable
^done:
  llvm.return
}
