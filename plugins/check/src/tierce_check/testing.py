"""`tierce check` for tests: assertions that name the pass to blame."""

from collections.abc import Collection, Sequence
from typing import Any

from tierce.builtin import Module
from tierce_check.comparison.check import Check
from tierce_check.programs import Program


def assert_keeps_results(
    program: str | Module | Program,
    pipeline: str | None = None,
    *,
    backend: str | None = None,
    arguments: Sequence[Any] | None = None,
    constants: Collection[int] = (),
    **options: Any,
) -> None:
    """The pipeline, the back end, or each if both are given, must agree with interp. `options` are `Check`'s."""
    __tracebackhide__ = True
    if pipeline is None and backend is None:
        raise TypeError("give a pipeline or a backend to check")
    if isinstance(program, Program):
        program = program if arguments is None else program._replace(arguments=arguments)
        check, constants = program.check(**options), constants or program.constants
    else:
        check = Check(program, arguments=arguments, **options)
    finding = check.pipeline(pipeline) if pipeline is not None else None
    if finding := finding or (check.backend(backend, constants) if backend else None):
        raise AssertionError(str(finding))
