"""Run-time checks: a program goes in, and comes out with assertions that turn its faults into errors."""

from tierce_std.transforms.checks.checker import Checker, Checks
from tierce_std.transforms.checks.divisions import DIVISIONS, check_division, may_fault
from tierce_std.transforms.checks.reporting import REPORT_VALUE, require
from tierce_std.transforms.checks.verification import check_op, generate_runtime_verification

__all__ = [
    "DIVISIONS", "REPORT_VALUE", "Checker", "Checks", "check_division", "check_op", "generate_runtime_verification",
    "may_fault", "require",
]  # fmt: skip
