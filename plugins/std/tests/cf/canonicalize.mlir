// RUN: tierce opt %s --canonicalize | FileCheck %s
// RUN: tierce opt %s --canonicalize | mlir-opt

// CHECK-LABEL: @blocks_merge
// CHECK-NEXT: return %arg1
func.func @blocks_merge(%a: index, %b: index) -> index {
  %true = arith.constant true
  %two = arith.constant 2 : i32
  cf.assert %true, "holds"
  cf.cond_br %true, ^choose, ^exit(%a : index)
^choose:
  cf.switch %two : i32, [default: ^exit(%a : index), 2: ^pass(%b : index)]
^pass(%x: index):
  cf.br ^exit(%x : index)
^exit(%y: index):
  return %y : index
}

// CHECK-LABEL: @endless
// CHECK: ^bb1:
// CHECK-NEXT: cf.br ^bb1
func.func @endless() {
  cf.br ^one
^one:
  cf.br ^other
^other:
  cf.br ^one
}
