// RUN: tierce opt %s --canonicalize | FileCheck %s
// RUN: tierce opt %s --canonicalize | mlir-opt

func.func private @use(index) -> i1

// CHECK-LABEL: @carries_only_what_is_needed
// CHECK-NEXT: %[[SUM:.*]] = scf.for %[[I:.*]] = %arg0 to %arg1 step %arg0 iter_args(%[[TOTAL:.*]] = %arg0) -> (index)
// CHECK-NEXT:   arith.addi %[[TOTAL]], %arg1
// CHECK-NEXT:   scf.yield
// CHECK: return %arg1, %[[SUM]]
func.func @carries_only_what_is_needed(%a: index, %b: index) -> (index, index) {
  %0:3 = scf.for %i = %a to %b step %a iter_args(%same = %b, %sum = %a, %unused = %a) -> (index, index, index) {
    %1 = arith.addi %sum, %same : index
    %2 = arith.muli %unused, %i : index
    scf.yield %same, %1, %2 : index, index, index
  }
  return %0#0, %0#1 : index, index
}

// CHECK-LABEL: @short_loops
// CHECK-NEXT: %c2 = arith.constant
// CHECK-NEXT: call @use(%c2)
// CHECK-NEXT: scf.forall (%[[J:.*]]) in (%arg0) {
// CHECK-NEXT:   func.call @use(%c2)
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @short_loops(%n: index) {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c2 to %c4 step %c4 { func.call @use(%i) : (index) -> i1 }
  scf.for %i = %c4 to %c2 step %n { func.call @use(%i) : (index) -> i1 }
  scf.forall (%i, %j) = (%c2, 0) to (%c4, %n) step (%c2, 1) { func.call @use(%i) : (index) -> i1 }
  scf.parallel (%i) = (%n) to (%n) step (%c2) { func.call @use(%i) : (index) -> i1 }
  return
}

// CHECK-LABEL: @conditionals
// CHECK-NEXT: %[[CHOSEN:.*]] = arith.select %arg0, %arg1, %arg2
// CHECK-NEXT: scf.if %arg0 {
// CHECK-NEXT:   func.call @use(%arg1)
// CHECK-NEXT:   func.call @use(%arg2)
// CHECK-NEXT: }
// CHECK-NEXT: return %[[CHOSEN]]
func.func @conditionals(%c: i1, %a: index, %b: index) -> index {
  %0 = scf.if %c -> index { scf.yield %a : index } else { scf.yield %b : index }
  scf.if %c { func.call @use(%a) : (index) -> i1 } else {}
  scf.if %c {
    scf.if %c { func.call @use(%b) : (index) -> i1 }
  }
  return %0 : index
}

// CHECK-LABEL: @invariant_while
// CHECK-NEXT: scf.while : () -> () {
// CHECK-NEXT:   func.call @use(%arg0)
// CHECK: return %arg0
func.func @invariant_while(%n: index) -> index {
  %0 = scf.while (%x = %n) : (index) -> index {
    %more = func.call @use(%x) : (index) -> i1
    scf.condition(%more) %x : index
  } do {
  ^bb0(%y: index):
    scf.yield %y : index
  }
  return %0 : index
}

// CHECK-LABEL: @nested_parallel_loops
// CHECK-NEXT: scf.parallel (%{{.*}}, %[[J:.*]]) = (%arg0, %arg0) to (%arg1, %arg1)
// CHECK-NEXT:   func.call @use(%[[J]])
func.func @nested_parallel_loops(%a: index, %b: index) {
  scf.parallel (%i) = (%a) to (%b) step (%a) {
    scf.parallel (%j) = (%a) to (%b) step (%a) { func.call @use(%j) : (index) -> i1 }
  }
  return
}

// CHECK-LABEL: @output_that_nothing_writes
// CHECK-NEXT: scf.forall (%{{.*}}) in (4) {
// CHECK: return %arg0
func.func @output_that_nothing_writes(%t: tensor<4xf32>) -> tensor<4xf32> {
  %0 = scf.forall (%i) in (4) shared_outs(%out = %t) -> tensor<4xf32> {
    func.call @use(%i) : (index) -> i1
    scf.forall.in_parallel {}
  }
  return %0 : tensor<4xf32>
}
