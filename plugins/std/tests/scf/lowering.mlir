// RUN: tierce opt %s --convert-scf-to-cf | FileCheck %s
// RUN: tierce opt %s --convert-scf-to-cf | mlir-opt
// RUN: tierce opt %s --scf-forall-to-for | FileCheck %s --check-prefix=FOR
// RUN: tierce opt %s --scf-forall-to-parallel | FileCheck %s --check-prefix=PARALLEL

// CHECK-LABEL: @loop
// CHECK-NEXT:   cf.br ^bb1(%arg0, %arg2 : index, f32)
// CHECK-NEXT: ^bb1(%[[I:.*]]: index, %[[X:.*]]: f32):
// CHECK-NEXT:   %[[MORE:.*]] = arith.cmpi slt, %[[I]], %arg1
// CHECK-NEXT:   cf.cond_br %[[MORE]], ^bb2, ^bb3
// CHECK-NEXT: ^bb2:
// CHECK-NEXT:   %[[Y:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK-NEXT:   %[[NEXT:.*]] = arith.addi %[[I]], %arg0
// CHECK-NEXT:   cf.br ^bb1(%[[NEXT]], %[[Y]] : index, f32)
// CHECK-NEXT: ^bb3:
// CHECK-NEXT:   return %[[X]]
func.func @loop(%a: index, %b: index, %init: f32) -> f32 {
  %0 = scf.for %i = %a to %b step %a iter_args(%x = %init) -> f32 {
    %y = arith.mulf %x, %x : f32
    scf.yield %y : f32
  }
  return %0 : f32
}

// CHECK-LABEL: @grid
// CHECK: cf.switch %{{.*}} : i64, [
// CHECK: 4294967296: ^bb
// FOR-LABEL: @grid
// FOR: scf.for %{{.*}} to %arg0
// FOR-NEXT: scf.for %{{.*}} to %c4
// PARALLEL: scf.parallel (%{{.*}}) = (%{{.*}}) to (%arg0, %c4)
func.func @grid(%n: index, %c: i1) {
  scf.forall (%i, %j) in (%n, 4) {
    scf.index_switch %i
    case 4294967296 { cf.assert %c, "reached" }
    default {}
  }
  return
}
