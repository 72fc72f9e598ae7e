// RUN: tierce opt %s --scf-for-loop-peeling | FileCheck %s --check-prefix=SKIP
// RUN: tierce opt %s --scf-for-loop-peeling=skip-partial=false | FileCheck %s --check-prefix=ALL

// SKIP-COUNT-5: scf.for
// SKIP-NOT: scf.for
// ALL-COUNT-6: scf.for
// ALL-NOT: scf.for
func.func @nest(%n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    scf.for %j = %step to %n step %step {
    }
  }
  return
}
