"""For tests that need a back end which may not be able to run here."""

import pytest

from tierce import plugins
from tierce.backend import find_backend
from tierce.diagnostics import Error


def require_backend(name: str) -> None:
    """Skip the test, with the reason, if the back end is not installed or has no device. A mistyped name fails it."""
    try:
        find_backend(name)
    except Error as error:
        if name in plugins.listing("backends") or plugins.absent_package("backends", name):
            pytest.skip(error.message)
        pytest.fail(error.message, pytrace=False)
