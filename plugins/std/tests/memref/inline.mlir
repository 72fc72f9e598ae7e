// RUN: tierce opt %s --inline | FileCheck %s

func.func private @use(memref<4xf32>)

func.func private @on_the_stack() {
  %m = memref.alloca() : memref<4xf32>
  call @use(%m) : (memref<4xf32>) -> ()
  return
}

// In the loop, the stack would grow with each iteration.
// CHECK-LABEL: @main
// CHECK: memref.alloca
// CHECK: scf.for
// CHECK-NEXT: call @on_the_stack
func.func @main(%n: index) {
  call @on_the_stack() : () -> ()
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    func.call @on_the_stack() : () -> ()
  }
  return
}
