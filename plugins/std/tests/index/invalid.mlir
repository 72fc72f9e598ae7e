// RUN: tierce opt %s --verify-diagnostics

func.func @f(%a: i32) {
  // expected-error @+1 {{exactly one must be index}}
  %0 = index.casts %a : i32 to i64
  return
}
