// RUN: round-trip %s
// RUN: tierce opt %s | FileCheck %s
// RUN: tierce opt %s | mlir-opt

// CHECK-LABEL: @loops
func.func @loops(%n: index, %k: i16, %t: tensor<?xf32>) {
  // CHECK-NEXT: scf.for unsigned %arg3 = %arg1 to %arg1 step %arg1 : i16 {
  // CHECK-NEXT: } {note}
  scf.for unsigned %i = %k to %k step %k : i16 {} {note}
  // CHECK-NEXT: scf.forall (%arg3, %arg4) in (4, %arg0) {
  // CHECK-NEXT: }
  scf.forall (%i, %j) = (0, 0) to (4, %n) step (1, 1) {}
  // CHECK-NEXT: scf.forall (%arg3) = (%arg0) to (8) step (2) shared_outs(%arg4 = %arg2) -> (tensor<?xf32>) {
  // CHECK-NEXT:   scf.forall.in_parallel {
  %0 = scf.forall (%i) = (%n) to (8) step (2) shared_outs(%out = %t) -> tensor<?xf32> {
    scf.forall.in_parallel {}
  }
  // CHECK: scf.execute_region -> index no_inline {
  %1 = scf.execute_region -> index no_inline { scf.yield %n : index }
  return
}
