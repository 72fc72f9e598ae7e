"""Compares what a back end gives with what the interpreter does."""

import numpy as np

import tierce


def as_tuple(returned):
    return returned if isinstance(returned, tuple) else () if returned is None else (returned,)


def assert_close(found, wanted, tolerance, context=""):
    """Of two lists of arrays. `tolerance` is a share of the largest magnitude in each wanted array."""
    for one, other in zip(found, wanted, strict=True):
        if tolerance:
            allowed = tolerance * np.abs(other).max(initial=0)
            np.testing.assert_allclose(one, other, rtol=0, atol=allowed, err_msg=context, strict=True)
        else:
            np.testing.assert_array_equal(one, other, err_msg=context, strict=True)


def assert_agrees(compile, text, *arguments, tolerance=0, **options):
    """On the results, and on the arguments as the call leaves them."""
    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    wanted = as_tuple(tierce.compile(text, "interp", **options)(*copies))
    found = as_tuple(compile(text, **options)(*arguments))
    assert_close([*found, *arguments], [*wanted, *copies], tolerance)
