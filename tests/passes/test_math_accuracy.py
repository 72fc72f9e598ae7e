"""The math library is within 4 ULP on sweeps of the whole range, and right at every special value."""

import math

import ml_dtypes
import numpy as np
import pytest

import tierce

LANES = 16
REFERENCES = {
    "exp": np.exp, "exp2": np.exp2, "expm1": np.expm1, "log": np.log, "log2": np.log2, "log1p": np.log1p,
    "tanh": np.tanh, "rsqrt": lambda x: 1 / np.sqrt(x), "erf": np.vectorize(math.erf), "erfc": np.vectorize(math.erfc),
    "log10": np.log10, "sinh": np.sinh, "cosh": np.cosh, "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "cbrt": np.cbrt, "sin": np.sin, "cos": np.cos, "tan": np.tan, "atan": np.arctan, "asin": np.arcsin, "acos": np.arccos,
}  # fmt: skip
DOUBLE = list(REFERENCES)[:9]
TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64, "i32": np.int32}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
# The last is the f32 nearest to a multiple of pi / 2.
SPECIALS = [0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, math.inf, -math.inf, math.nan, 1e-45, -3.4e38, 16367173 * 2.0**72]  # fmt: skip


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def sweep(name, seed=0, count=1 << 15):
    """Bit patterns from the whole range, then more and more of the range where functions bend."""
    dtype, generator = np.dtype(TYPES[name]), np.random.default_rng(seed)
    if dtype.itemsize == 2:
        return np.arange(1 << 16, dtype=np.uint16).view(dtype)
    patterns = np.frombuffer(generator.bytes(count * dtype.itemsize), dtype)
    spans = [generator.uniform(-reach, reach, count) for reach in (1, 4, 20, 160 if name == "f32" else 1100)]
    specials = (np.repeat if seed else np.tile)(SPECIALS, len(SPECIALS))
    return np.concatenate([specials.astype(dtype), patterns, *(span.astype(dtype) for span in spans)])


def compute(body, *arrays, options=""):
    """Compile `body`, which makes %r of %x0 and %x1 and has T0 and T1 for their types, and map it over arrays."""
    elements = [NAMES[array.dtype] for array in arrays]
    buffers, vectors = ([f"{kind}x{element}>" for element in elements] for kind in ("memref<?", f"vector<{LANES}"))
    loads = [f"%x{i} = vector.load %in{i}[%i] : {buffers[i]}, {vectors[i]}" for i in range(len(arrays))]
    module = tierce.parse(f"""
        func.func @main({", ".join(f"%in{i}: {buffer}" for i, buffer in enumerate(buffers))}, %out: {buffers[0]}) {{
          %zero = arith.constant 0 : index
          %lanes = arith.constant {LANES} : index
          %size = memref.dim %out, %zero : {buffers[0]}
          scf.for %i = %zero to %size step %lanes {{
            {" ".join(loads)}
            {body.replace("T0", vectors[0]).replace("T1", vectors[-1])}
            vector.store %r, %out[%i] : {buffers[0]}, {vectors[0]}
          }}
          return
        }}""")
    if options is not None:
        tierce.run_pipeline(module, f"math-polynomial-approximation{{{options}}}")
        assert not [op for op in module.walk() if op.name.removeprefix("math.") in (*REFERENCES, "atan2", "ipowi")]
    out = np.empty_like(arrays[0])
    tierce.compile(module, entry="main")(*arrays, out)
    return out


def assert_accurate(found, reference, *arrays):
    wide = np.longdouble if found.dtype == np.float64 else np.float64
    exact, info = reference(*(array.astype(wide) for array in arrays)), ml_dtypes.finfo(found.dtype)
    nearest, found = exact.astype(found.dtype).astype(wide), found.astype(wide)
    special = ~np.isfinite(nearest) | (exact == 0)
    np.testing.assert_array_equal(found[special], nearest[special])
    assert (np.signbit(found) == np.signbit(exact))[~np.isnan(exact)].all()
    unit = np.ldexp(wide(1), np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
    errors = np.where(special, 0, abs(found - exact) / unit)
    worst = errors.argmax()
    assert errors[worst] <= 4, f"{errors[worst]:.2f} ULP at {[array[worst] for array in arrays]}"


CASES = [(name, "f32") for name in REFERENCES] + [(name, "f64") for name in DOUBLE]
CASES += [(name, type) for name in ("exp", "log", "tanh", "erf", "sin") for type in ("f16", "bf16")]


@pytest.mark.parametrize(("name", "type"), CASES)
def test_functions_of_one_argument(name, type):
    x = sweep(type)
    assert_accurate(compute(f"%r = math.{name} %x0 : T0", x), REFERENCES[name], x)


@pytest.mark.parametrize("options", ["outline=true ldexp=true", None])
@pytest.mark.parametrize("type", ["f32", "f64"])
def test_exp_with_options_and_as_the_back_end_chooses(type, options):
    x = sweep(type)
    assert_accurate(compute("%r = math.exp %x0 : T0", x, options=options), np.exp, x)


@pytest.mark.parametrize(("name", "reference"), [("powf", np.power), ("atan2", np.arctan2)])
def test_functions_of_two_arguments(name, reference):
    x, y = sweep("f32"), sweep("f32", seed=1)
    y[1000::2] = np.round(y[1000::2])
    assert_accurate(compute(f"%r = math.{name} %x0, %x1 : T0", x, y), reference, x, y)


@pytest.mark.parametrize("exponent", [-7.0, -2.0, -1.0, 0.0, 0.5, 2.0, 3.0, 4.0, 37.0])
def test_constant_exponents(exponent):
    x, body = sweep("f32"), f"%n = arith.constant dense<{exponent}> : T0 %r = math.powf %x0, %n : T0"
    assert_accurate(compute(body, x), np.power, x, np.full_like(x, exponent))


@pytest.mark.parametrize(("type", "options"), [("f32", ""), ("f64", ""), ("f64", "all-doubles")])
def test_integer_exponents(type, options):
    x = sweep(type) * 1  # makes signalling NaNs quiet, whose power 0 the C library takes for an error
    n = np.resize(np.array([*range(-40, 41), 1000, 2**31 - 1, -(2**31)], np.int32), x.size)
    assert_accurate(compute("%r = math.fpowi %x0, %x1 : T0, T1", x, n, options=options), np.power, x, n)


def test_exact_powers_are_exact():
    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(-8, 8, dtype=np.float32), np.arange(9, dtype=np.float32)))
    np.testing.assert_array_equal(compute("%r = math.powf %x0, %x1 : T0", x, y), x.astype(int) ** y.astype(int))


def test_integer_powers():
    pairs = [(base, n) for base in range(-8, 9) if base for n in (-3, -2, 0, 1, 2, 7, 31, 2**31 - 1)]
    expected = [pow(base, abs(n), 1 << 32) if n >= 0 or abs(base) == 1 else 0 for base, n in pairs]
    found = compute("%r = math.ipowi %x0, %x1 : T0", *np.array(pairs, np.int32).T.copy())
    np.testing.assert_array_equal(found.view(np.uint32), expected)
