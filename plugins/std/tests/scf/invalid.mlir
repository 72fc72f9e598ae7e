// RUN: tierce opt %s --split-input-file --verify-diagnostics

func.func @f(%a: i1) {
  // expected-error @+1 {{must have an else block}}
  %0 = scf.if %a -> i1 { scf.yield %a : i1 }
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{mismatch in number of values between the yielded values}}
  %0 = scf.for %i = %a to %a step %a iter_args(%x = %a) -> index { scf.yield }
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{duplicate case value: 1}}
  scf.index_switch %a case 1 {} case 1 {} default {}
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{expected 2 operands}}
  scf.forall (%i, %j) in (%a) {}
  return
}

// -----

func.func @f(%a: i1) {
  // expected-error @+1 {{terminate with 'scf.condition'}}
  scf.while : () -> () { scf.yield } do { scf.yield }
  return
}
