"""The formulas that stand in for the C library on f64, against numpy's in extended precision."""

import math

import numpy as np
import pytest

import tierce

COUNT = 1 << 16
RANDOM = np.random.default_rng(0)
SPECIAL = [0.0, 1.0, 0.5, 2.0, 3.0, 5e-324, 1e-310, 1.7e308, 710.3, math.inf, math.nan, 6381956970095103 * 2.0**797]
SPECIAL += [-each for each in SPECIAL]
REFERENCES = {name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "log10", "cbrt")}
REFERENCES |= {
    name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")
}
REFERENCES |= {"powf": np.power, "erfc": np.vectorize(math.erfc)}


def samples():
    anything = RANDOM.integers(0, 1 << 64, COUNT, np.uint64).view(np.float64)
    ranges = [RANDOM.uniform(-limit, limit, COUNT) for limit in (1, 3, 30, 720)]
    return np.concatenate([anything, *ranges, 1 + RANDOM.normal(0, 1e-6, COUNT), np.arange(COUNT) * (math.pi / 2)])


@pytest.mark.parametrize("name", REFERENCES)
def test_within_four_ulp(name):
    arguments = [np.append(samples(), np.repeat(SPECIAL, len(SPECIAL)))]
    with np.errstate(all="ignore"):
        if name in ("powf", "atan2"):
            second = RANDOM.permutation(samples())
            if name == "powf":  # every other result is spread over the whole range of floats
                second[::2] = RANDOM.uniform(-750, 720, len(second[::2])) / np.log(abs(arguments[0][: len(second) : 2]))
            arguments.append(np.append(second, np.tile(SPECIAL, len(SPECIAL))))
        arguments = [np.where(np.isnan(each), np.nan, each) for each in arguments]
        exact = REFERENCES[name](*(each.astype(np.float64 if name == "erfc" else np.longdouble) for each in arguments))
        wanted = exact.astype(np.float64)
    names, type = [f"%x{i}" for i in range(len(arguments))], "tensor<?xf64>"
    module = tierce.parse(f"""func.func @main({", ".join(f"{each}: {type}" for each in names)}) -> {type} {{
      %y = math.{name} {", ".join(names)} : {type}
      return %y : {type} }}""")
    tierce.run_pipeline(module, "convert-elementwise-to-linalg,math-polynomial-approximation{all-doubles outline}")
    assert f"math.{name} " not in str(module)
    found = tierce.compile(module, strict_fp=True)(*arguments)
    ordinary = np.isfinite(wanted) & (abs(wanted) < 1.7e308)
    np.testing.assert_array_equal(found[~np.isfinite(wanted)], wanted[~np.isfinite(wanted)])
    assert (np.signbit(found) == np.signbit(wanted))[ordinary].all()
    errors = abs(found[ordinary] - exact[ordinary]) / np.spacing(abs(wanted[ordinary]))
    # The C library's erfc is itself up to 3 ULP off.
    assert errors.max() <= (7 if name == "erfc" else 4), [each[ordinary][errors.argmax()] for each in arguments]
