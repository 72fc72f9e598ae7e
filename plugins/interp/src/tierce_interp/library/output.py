"""The values that programs show: those that they print, and those in the message of a failed assertion."""

from __future__ import annotations

from typing import Any

from tierce_interp.evaluation import Frame
from tierce_interp.library.registry import provides

_REPORTED = "values for the next failed assertion"


def printable(frame: Frame, value: Any) -> Any:
    return frame.observe(value, "prints a value that")


@provides("tierce_report_value", r"\(i64\) -> \(\)")
def _report_value(frame: Frame, value: int) -> None:
    frame.context.setdefault(_REPORTED, []).append(int(value))


def with_reported_values(frame: Frame, message: str) -> str:
    """An assertion's message, with the values that generated checks reported in place of each `{}`."""
    for value in frame.context.pop(_REPORTED, ()):
        message = message.replace("{}", str(value), 1)
    return message
