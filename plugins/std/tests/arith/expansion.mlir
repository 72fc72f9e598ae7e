// RUN: tierce opt %s --arith-expand | FileCheck %s --check-prefix=ALL
// RUN: tierce opt %s --arith-expand="include-bf16=false" | FileCheck %s --check-prefix=BF16
// RUN: tierce opt %s --arith-expand="include-f4e2m1=false include-f8e8m0=false" | FileCheck %s --check-prefix=TINY

// ALL-NOT: arith.extf
// BF16: arith.extf %arg0
// BF16-NOT: arith.extf
// TINY-NOT: arith.extf %arg0
// TINY: arith.extf %arg1
// TINY-NEXT: arith.extf %arg2
func.func @widen(%a: bf16, %b: f4E2M1FN, %c: f8E8M0FNU) -> (f32, f32, f32) {
  %0 = arith.extf %a : bf16 to f32
  %1 = arith.extf %b : f4E2M1FN to f32
  %2 = arith.extf %c : f8E8M0FNU to f32
  return %0, %1, %2 : f32, f32, f32
}
