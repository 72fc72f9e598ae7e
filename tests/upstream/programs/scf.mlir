// RUN: tierce run %s --backend interp | FileCheck %s
// RUN: tierce run %s --backend cpu | FileCheck %s

// Loops and branches of every kind, on facts of arithmetic that are well known.

func.func @collatz_steps(%start: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %r:2 = scf.while (%n = %start, %steps = %zero) : (i64, i64) -> (i64, i64) {
    %again = arith.cmpi ne, %n, %one : i64
    scf.condition(%again) %steps, %n : i64, i64
  } do {
  ^bb0(%steps: i64, %n: i64):
    %odd = arith.trunci %n : i64 to i1
    %next = scf.if %odd -> i64 {
      %triple = arith.muli %n, %three : i64
      %up = arith.addi %triple, %one : i64
      scf.yield %up : i64
    } else {
      %half = arith.shrui %n, %one : i64
      scf.yield %half : i64
    }
    %more = arith.addi %steps, %one : i64
    scf.yield %next, %more : i64, i64
  }
  return %r#0 : i64
}

func.func @gcd(%a: i32, %b: i32) -> i32 {
  cf.switch %b : i32, [default: ^divide, 0: ^done(%a : i32)]
^divide:
  %rest = arith.remui %a, %b : i32
  %inner = call @gcd(%b, %rest) : (i32, i32) -> i32
  cf.br ^done(%inner : i32)
^done(%r: i32):
  return %r : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c11 = arith.constant 11 : index
  %c100 = arith.constant 100 : index

  // CHECK: {{^}}111{{$}}
  %start = arith.constant 27 : i64
  %steps = call @collatz_steps(%start) : (i64) -> i64
  vector.print %steps : i64

  // CHECK-NEXT: {{^}}21{{$}}
  %a = arith.constant 1071 : i32
  %b = arith.constant 462 : i32
  %function = func.constant @gcd : (i32, i32) -> i32
  %gcd = func.call_indirect %function(%a, %b) : (i32, i32) -> i32
  vector.print %gcd : i32

  // The 100th Fibonacci number, 354224848179261915075, is 19 * 2^64 + 3736710778780434371.
  // CHECK-NEXT: {{^}}19{{$}}
  // CHECK-NEXT: 3736710778780434371
  %f0 = arith.constant 0 : i128
  %f1 = arith.constant 1 : i128
  %f:2 = scf.for %i = %c0 to %c100 step %c1 iter_args(%x = %f0, %y = %f1) -> (i128, i128) {
    %z = arith.addi %x, %y : i128
    scf.yield %y, %z : i128, i128
  }
  %word = arith.constant 64 : i128
  %upper = arith.shrui %f#0, %word : i128
  %high = arith.trunci %upper : i128 to i64
  %low = arith.trunci %f#0 : i128 to i64
  vector.print %high : i64
  vector.print %low : i64

  // An unsigned loop crosses the sign bit: it takes 100, 125, 150 and 175.
  // CHECK-NEXT: {{^}}550{{$}}
  %from = arith.constant 100 : i8
  %to = arith.constant 200 : i8
  %by = arith.constant 25 : i8
  %sum = scf.for unsigned %i = %from to %to step %by iter_args(%total = %c0) -> index : i8 {
    %wide = arith.index_castui %i : i8 to index
    %next = arith.addi %total, %wide : index
    scf.yield %next : index
  }
  vector.print %sum : index

  // Over i in 1..10 and j in {0, 3, 6, 9}: the sum of i * j is 55 * 18, and the greatest is 90.
  // CHECK-NEXT: {{^}}990{{$}}
  // CHECK-NEXT: {{^}}90{{$}}
  %p:2 = scf.parallel (%i, %j) = (%c1, %c0) to (%c11, %c11) step (%c1, %c3) init (%c0, %c0) -> (index, index) {
    %product = arith.muli %i, %j : index
    scf.reduce(%product, %product : index, index) {
    ^bb0(%x: index, %y: index):
      %z = arith.addi %x, %y : index
      scf.reduce.return %z : index
    }, {
    ^bb0(%x: index, %y: index):
      %z = arith.maxsi %x, %y : index
      scf.reduce.return %z : index
    }
  }
  vector.print %p#0 : index
  vector.print %p#1 : index

  // CHECK-NEXT: {{^}}11{{$}}
  // CHECK-NEXT: {{^}}100{{$}}
  // CHECK-NEXT: {{^}}3{{$}}
  scf.for %i = %c0 to %c3 step %c1 {
    %chosen = scf.index_switch %i -> index
    case 2 { scf.yield %c3 : index }
    case 0 { scf.yield %c11 : index }
    default { scf.yield %c100 : index }
    vector.print %chosen : index
  }
  return
}
