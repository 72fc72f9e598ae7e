// RUN: tierce run %s --backend interp --entry-point-result=void | FileCheck %s

llvm.mlir.global internal constant @word("tierce\00")
llvm.mlir.global_ctors ctors = [@start], priorities = [0 : i32], data = [#llvm.zero]
llvm.func @puts(!llvm.ptr) -> i32
llvm.func @calloc(i64, i64) -> !llvm.ptr
llvm.func @realloc(!llvm.ptr, i64) -> !llvm.ptr
llvm.func @memcpy(!llvm.ptr, !llvm.ptr, i64) -> !llvm.ptr
llvm.func @memset(!llvm.ptr, i32, i64) -> !llvm.ptr
func.func private @hypotf(f32, f32) -> f32
func.func private @rtsrand(i64) -> !llvm.ptr
func.func private @rtrand(!llvm.ptr, i64) -> i64
func.func private @shuffle(memref<5xi64>, !llvm.ptr)
func.func private @stdSortI64(i64, memref<5xi64>)

// CHECK: tierce
llvm.func @start() {
  %word = llvm.mlir.addressof @word : !llvm.ptr
  llvm.call @puts(%word) : (!llvm.ptr) -> i32
  llvm.return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %five = arith.constant 5 : i64
  %all = arith.constant -1 : i64

  // CHECK-NEXT: {{^}}pier{{$}}
  %word = llvm.mlir.addressof @word : !llvm.ptr
  %letter = arith.constant 112 : i32
  %zeros = llvm.call @calloc(%five, %one) : (i64, i64) -> !llvm.ptr
  llvm.call @memcpy(%zeros, %word, %four) : (!llvm.ptr, !llvm.ptr, i64) -> !llvm.ptr
  %moved = llvm.call @realloc(%zeros, %five) : (!llvm.ptr, i64) -> !llvm.ptr
  llvm.call @memset(%moved, %letter, %one) : (!llvm.ptr, i32, i64) -> !llvm.ptr
  llvm.call @puts(%moved) : (!llvm.ptr) -> i32

  // CHECK-NEXT: {{^}}13{{$}}
  %a = arith.constant 5.0 : f32
  %b = arith.constant 12.0 : f32
  %c = call @hypotf(%a, %b) : (f32, f32) -> f32
  vector.print %c : f32

  // The bound of a draw is inclusive, and unsigned.
  // CHECK-NEXT: {{^}}0{{$}}
  %generator = call @rtsrand(%four) : (i64) -> !llvm.ptr
  %any = call @rtrand(%generator, %all) : (!llvm.ptr, i64) -> i64
  %only = call @rtrand(%generator, %zero) : (!llvm.ptr, i64) -> i64
  vector.print %only : i64

  // CHECK-NEXT: ( 0, 1, 2, 3, 4 )
  %deck = memref.alloca() : memref<5xi64>
  call @shuffle(%deck, %generator) : (memref<5xi64>, !llvm.ptr) -> ()
  call @stdSortI64(%five, %deck) : (i64, memref<5xi64>) -> ()
  %sorted = vector.load %deck[%c0] : memref<5xi64>, vector<5xi64>
  vector.print %sorted : vector<5xi64>
  return
}
