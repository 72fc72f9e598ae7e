// RUN: tierce opt %s --split-input-file --verify-diagnostics

func.func @f(%a: i32) {
  // expected-error @+1 {{does not reference a valid function}}
  func.call @missing() : () -> ()
  return
}

// -----

func.func @f(%a: i64, %x: i32) {
  // expected-error @+1 {{operand #1 is 'i64', where the callee has 'i32'}}
  func.call @f(%a, %a) : (i64, i64) -> ()
  return
}
