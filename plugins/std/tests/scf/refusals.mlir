// RUN: tierce opt %s --scf-forall-to-parallel --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  %zero = arith.constant 0 : index
  // expected-error @+1 {{has the step 0, which is not positive}}
  scf.forall (%i) = (0) to (%n) step (%zero) {}
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{must be bufferized first}}
  %0 = scf.forall (%i) in (4) shared_outs(%out = %t) -> tensor<4xf32> { scf.forall.in_parallel {} }
  return
}
