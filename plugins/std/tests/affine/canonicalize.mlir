// RUN: tierce opt %s --canonicalize --mlir-print-local-scope | FileCheck %s
// RUN: tierce opt %s --canonicalize | mlir-opt
// RUN: tierce opt %s --inline | mlir-opt

func.func private @use(index)

// CHECK-LABEL: @tiles
// CHECK: scf.for
// CHECK-NEXT: call @use(%c32)
// CHECK-NEXT: }
// CHECK: scf.for
// CHECK-NEXT: affine.min
// CHECK: scf.for
// CHECK-NEXT: call @use(%c32)
func.func @tiles(%n: index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c96 = arith.constant 96 : index
  %c100 = arith.constant 100 : index
  scf.for %i = %c0 to %c96 step %c32 {
    %size = affine.min affine_map<(i)[n] -> (32, n - i)>(%i)[%c96]
    func.call @use(%size) : (index) -> ()
  }
  scf.for %i = %c0 to %c100 step %c32 {
    %size = affine.min affine_map<(i)[n] -> (32, n - i)>(%i)[%c100]
    func.call @use(%size) : (index) -> ()
  }
  %whole = affine.apply affine_map<()[n] -> (n - n mod 32)>()[%n]
  scf.for %i = %c0 to %whole step %c32 {
    %size = affine.min affine_map<(i)[n] -> (32, n - i)>(%i)[%n]
    func.call @use(%size) : (index) -> ()
  }
  return
}

// CHECK-LABEL: @composition
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 4
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]] * 2 + 2]
func.func @composition(%m: memref<16xf32>, %x: f32) {
  affine.for %i = 0 to 4 {
    %j = affine.apply affine_map<(d) -> (d mod 4 + 1)>(%i)
    affine.if affine_set<(d) : (d - 1 >= 0)>(%j) {
      affine.store %x, %m[%j * 2] : memref<16xf32>
    }
  }
  return
}

// CHECK-LABEL: @short_loops
// CHECK-NEXT: call @use(%arg0)
// CHECK-NEXT: return
func.func @short_loops(%n: index) {
  affine.for %i = 5 to 5 {
    func.call @use(%i) : (index) -> ()
  }
  affine.for %i = %n to affine_map<()[n] -> (n + 3)>()[%n] step 4 {
    func.call @use(%i) : (index) -> ()
  }
  return
}

// CHECK-LABEL: @negative_digits
// CHECK-DAG: %[[HIGH:.*]] = arith.constant -2
// CHECK-DAG: %[[LOW:.*]] = arith.constant 3
// CHECK: return %[[HIGH]], %[[LOW]]
func.func @negative_digits() -> (index, index) {
  %x = arith.constant -7 : index
  %0:2 = affine.delinearize_index %x into (5) : index, index
  return %0#0, %0#1 : index, index
}

// CHECK-LABEL: @digits_and_back
// CHECK-NEXT: return %arg0, %arg0, %arg1
func.func @digits_and_back(%a: index, %b: index) -> (index, index, index) {
  %c5 = arith.constant 5 : index
  %0:2 = affine.delinearize_index %a into (%c5) : index, index
  %1 = affine.linearize_index [%0#0, %0#1] by (5) : index
  %2 = affine.linearize_index disjoint [%a, %b] by (3, 5) : index
  %3:2 = affine.delinearize_index %2 into (3, 5) : index, index
  return %1, %3#0, %3#1 : index, index, index
}

// CHECK-LABEL: @constants_reach_bounds_and_sets
// CHECK-NEXT: affine.parallel (%[[I:.*]]) = (0) to (8)
// CHECK-NEXT: affine.if affine_set<(d0) : (d0 - 3 >= 0)>(%[[I]])
func.func @constants_reach_bounds_and_sets() {
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  affine.parallel (%i) = (0) to (symbol(%c8)) {
    affine.if affine_set<(d)[s] : (d >= 0, d - s >= 0)>(%i)[%c3] {
      func.call @use(%i) : (index) -> ()
    }
  }
  return
}

// Inlined here, the bound of the callee's loop would be no symbol.
func.func @caller() {
  affine.for %i = 0 to 4 {
    func.call @count(%i) : (index) -> ()
  }
  return
}

func.func private @count(%n: index) {
  affine.for %i = 0 to %n {
    func.call @use(%i) : (index) -> ()
  }
  return
}
