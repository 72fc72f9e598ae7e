// RUN: tierce opt %s --split-input-file --verify-diagnostics

func.func @f(%a: i1) {
  // expected-error @+1 {{number of branch weights}}
  cf.cond_br %a weights([1]), ^next, ^next ^next:
  return
}
