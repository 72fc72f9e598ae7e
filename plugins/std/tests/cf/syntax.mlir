// RUN: round-trip %s
// RUN: tierce opt %s | FileCheck %s
// RUN: tierce opt %s | mlir-opt

// CHECK-LABEL: @branches
func.func @branches(%flag: i8, %c: i1) {
  // CHECK-NEXT: cf.switch %arg0 : i8, [
  // CHECK-NEXT:   default: ^bb2,
  // CHECK-NEXT:   -3: ^bb1(%arg1 : i1)
  // CHECK-NEXT: ]
  cf.switch %flag : i8, [default: ^exit, -3: ^next(%c : i1)]
^next(%d: i1):
  cf.assert %d, "must hold"
  // CHECK: cf.cond_br %0 weights([9, 1]), ^bb1(%arg1 : i1), ^bb2
  cf.cond_br %d weights([9, 1]), ^next(%c : i1), ^exit
^exit:
  return
}
