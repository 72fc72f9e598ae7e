"""Generated programs in; those on which a back end, a pipeline or `mlir-runner` disagrees with interp out."""

import random
import traceback
from collections.abc import Iterator, Sequence

from tierce import Error, plugins
from tierce.diagnostics import handle_remarks
from tierce_check.comparison.check import Check
from tierce_check.fuzzing.campaign import Failure
from tierce_check.programs import Program, generate, joined

OPTIMISING = (
    "canonicalize", "cse", "inline", "sccp", "symbol-dce", "loop-invariant-code-motion", "scf-for-loop-peeling",
    "affine-loop-fusion", "affine-loop-invariant-code-motion", "affine-loop-tile{tile-size=3}", "affine-loop-unroll",
    "affine-parallelize", "affine-scalrep", "lower-affine", "fold-memref-alias-ops", "expand-strided-metadata",
    "arith-expand", "buffer-loop-hoisting", "promote-buffers-to-stack", "eliminate-empty-tensors",
    "fold-tensor-subset-ops", "linalg-fuse-elementwise-ops", "linalg-raise-extracts", "linalg-fold-unit-extent-dims",
    "linalg-choose-layouts", "linalg-assemble-in-place", "linalg-generalize-named-ops", "linalg-specialize-generic-ops",
    "linalg-decompose", "linalg-lift-to-tensors", "linalg-greedy-fusion", "linalg-tile-and-fuse{tile-sizes=2,3}",
)  # fmt: skip
"""First-party passes that may be applied to any program, in any order."""
RANDOM_PASSES, UPSTREAM = "passes", "mlir-runner"
_PASSES_IN_A_ROW = 6


def _pipeline_for(seed: int) -> str:
    installed = [each for each in OPTIMISING if each.partition("{")[0] in plugins.listing("passes")]
    return ",".join(random.Random(seed).sample(installed, min(_PASSES_IN_A_ROW, len(installed))))


def _report(program: Program, check: Check, target: str) -> str | None:
    if target in plugins.listing("backends"):
        finding = check.backend(target, program.constants)
    elif program.may_fault:
        return None  # a pass may drop a fault with the dead code that holds it, and upstream checks nothing
    elif target == UPSTREAM:
        from tierce_check.fuzzing.upstream import disagreement

        return disagreement(program, check.trials[0].wanted)
    else:
        finding = check.pipeline(target)
    return finding.summary() if finding else None


def _reports(program: Program, targets: Sequence[str], seed: int) -> Iterator[tuple[str, str]]:
    check = None
    for target in targets:
        target = _pipeline_for(seed) if target == RANDOM_PASSES else target
        try:
            check = check or program.check(seconds=None)
            if program.may_fault and not check.trials[0].wanted.fault:
                return  # a back end may refuse an index out of bounds even where no lane uses it
            report = _report(program, check, target)
        except Error as error:
            report = str(error)
        except Exception:
            report = traceback.format_exc(-3)
        if report:
            yield target, report


def try_programs(kind: str, seeds: Sequence[int], targets: Sequence[str]) -> list[Failure]:
    """A target is a back end, a pipeline, `passes` for a random one, or `mlir-runner`.

    The programs are compiled as one, and again one by one only if that fails.
    """
    with handle_remarks(lambda message, location: None):
        return _try(kind, seeds, targets)


def _try(kind: str, seeds: Sequence[int], targets: Sequence[str]) -> list[Failure]:
    programs = [generate(kind, seed) for seed in seeds]
    if len(programs) == 1 or programs[0].may_fault:
        pairs = zip(seeds, programs)
        return [Failure(kind, seed, *each, one.text) for seed, one in pairs for each in _reports(one, targets, seed)]
    failures = []
    for target, report in _reports(whole := joined(programs), targets, seeds[0]):
        alone = [failure for seed in seeds for failure in _try(kind, [seed], [target])]
        failures += alone or [Failure(kind, seeds[0], target, f"with {len(seeds) - 1} more: {report}", whole.text)]
    return failures
