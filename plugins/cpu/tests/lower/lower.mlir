// RUN: tierce opt %s --cpu-outline-tasks | FileCheck %s --check-prefix=TASKS
// RUN: tierce opt %s --cpu-outline-tasks | mlir-opt
// RUN: tierce opt %s --cpu-bound-stack --cpu-lower-assertions | FileCheck %s --check-prefix=STACK
// RUN: tierce opt %s --cpu-bound-stack --cpu-lower-assertions | mlir-opt
// RUN: tierce opt %s --cpu-lower | FileCheck %s --check-prefix=LLVM
// RUN: tierce opt %s --cpu-lower | mlir-translate --mlir-to-llvmir
// RUN: tierce translate %s --to llvm-ir | llvm-as --disable-output
// RUN: tierce run %s | FileCheck %s
// RUN: tierce opt %s --cpu-lower | tierce run - | FileCheck %s

// TASKS: func.func private @fill_tasks({{.*}}tierce.scheduled{{.*}}tierce.tasks = 2
// TASKS: scf.for
// TASKS: memref.alloca
// TASKS-LABEL: func.func @fill(
// TASKS-NOT: scf.forall
// TASKS: call @fill_tasks
// LLVM: llvm.func @fill_tasks(%{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64)
// LLVM: llvm.call @tierce_parallel_for
func.func @fill(%out: memref<400x400xindex>) attributes {tierce.scheduled} {
  scf.forall (%i, %j) = (1, 2) to (8, 9) step (3, 2) {
    %local = memref.alloca() : memref<index>
    %product = arith.muli %i, %j : index
    memref.store %product, %local[] : memref<index>
    %v = memref.load %local[] : memref<index>
    memref.store %v, %out[%i, %j] : memref<400x400xindex>
  }
  return
}

// TASKS-LABEL: func.func @clear(
// TASKS: call @clear_tasks
// TASKS: scf.parallel
// TASKS: scf.forall
func.func @clear(%out: memref<400x400xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c400 = arith.constant 400 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c400, %c400) step (%c1, %c1) {
    memref.store %c1, %out[%i, %j] : memref<400x400xindex>
  }
  // Too little work for threads.
  scf.parallel (%i) = (%c0) to (%c400) step (%c1) {
    memref.store %c0, %out[%i, %i] : memref<400x400xindex>
  }
  // Output stays in order.
  // CHECK: 0
  // CHECK-NEXT: 1
  scf.forall (%i) in (2) {
    vector.print %i : index
  }
  return
}

// STACK-LABEL: func.func @allocas(
// STACK-NEXT: memref.alloca() : memref<4xf32>
// STACK: scf.for
// STACK-NEXT: %[[SIZED:.*]] = memref.alloc(%{{.*}}) : memref<?xf32>
// STACK-NEXT: memref.alloc() : memref<2xf32>
// STACK: scf.if
// STACK: llvm.call @tierce_fail
// STACK: memref.dealloc %[[SIZED]]
// STACK-NEXT: scf.yield
func.func @allocas(%n: index, %good: i1, %first: memref<2xf32>) {
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<2xf32> {
    %fixed = memref.alloca() : memref<4xf32>
    %sized = memref.alloca(%n) : memref<?xf32>
    %carried = memref.alloca() : memref<2xf32>
    cf.assert %good, "bad"
    scf.yield %carried : memref<2xf32>
  }
  return
}

func.func @main() {
  %out = memref.alloca() : memref<400x400xindex>
  call @clear(%out) : (memref<400x400xindex>) -> ()
  call @fill(%out) : (memref<400x400xindex>) -> ()
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %row = vector.load %out[%c7, %c0] : memref<400x400xindex>, vector<11xindex>
  // CHECK-NEXT: ( 1, 1, 14, 1, 28, 1, 42, 0, 56, 1, 1 )
  vector.print %row : vector<11xindex>
  return
}
