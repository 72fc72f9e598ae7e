"""`cpu-pipeline`: the whole way from any level to the llvm dialect."""

from tierce.pipeline import quoted


def spell_options(
    entry: str = "", cpu: str = "", strict_fp: bool = False, unchecked: bool = False, precision: str = ""
) -> str:
    """The options that the CPU pipelines share, as pipeline text."""
    named = [
        f"{key}={quoted(value)}" for key, value in (("entry", entry), ("cpu", cpu), ("precision", precision)) if value
    ]
    return f"{{{' '.join(named + ['strict-fp'] * strict_fp + ['unchecked'] * unchecked)}}}"


def schedule_and_lower(
    *, entry: str = "", cpu: str = "", strict_fp: bool = False, unchecked: bool = False, precision: str = ""
) -> str:
    options = spell_options(entry, cpu, strict_fp, unchecked, precision)
    return f"cpu-prepare,cpu-schedule{options},cpu-lower{spell_options(cpu=cpu)}"
