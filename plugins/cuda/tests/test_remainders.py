"""The expansion of `arith.remf`, run on the CPU."""

import numpy as np
import pytest

import tierce
from tierce_cuda.transforms.floats import expand_floats


@pytest.mark.parametrize(("type", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_remainders_are_exact(type, dtype):
    module = tierce.parse(f"""func.func @main(%x: {type}, %y: {type}) -> {type} {{
      %r = arith.remf %x, %y : {type}
      return %r : {type} }}""")
    expand_floats(module)
    assert "remf" not in str(module)
    function, facts = tierce.compile(module), np.finfo(dtype)
    values = dtype([0, -0.0, 1, -3, 0.1, 7e20, facts.max, 3 * facts.smallest_subnormal, np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert [repr(function(x, y)) for x in values for y in values] == [
            repr(np.fmod(x, y)) for x in values for y in values
        ]
