"""What users hand to `tierce.compile` and `tierce run`, on every back end that needs no device."""

import ctypes

import ml_dtypes
import numpy as np
import pytest

import tierce
from tierce.testing.commands import run_command

backends = pytest.mark.parametrize("backend", ["cpu", "interp"])


def doubling(type, name="main"):
    return f'func.func @"{name}"(%x: {type}) -> {type} {{\n %y = arith.addf %x, %x : {type}\n return %y : {type}\n}}'


class Exported:
    """An array that is only reachable through DLPack."""

    def __init__(self, array):
        self.array, self.ndim = array, array.ndim

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class ExportedBfloat(Exported):
    def __dlpack__(self, **options):
        capsule = self.array.view(np.uint16).__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(address + 20).value = 4  # dtype.code = kDLBfloat
        return capsule


@backends
def test_bf16_through_dlpack(backend):
    x = np.arange(12).astype(ml_dtypes.bfloat16).reshape(3, 4).T
    found = tierce.compile(doubling("tensor<4x3xbf16>"), backend)(ExportedBfloat(x))
    assert found.dtype == x.dtype and found.tolist() == (x + x).tolist()


@backends
def test_scalars(backend):
    function = tierce.compile(doubling("f32"), backend)
    assert function(Exported(np.array(1.5, np.float32))) == 3
    assert function(2**70) == 2.0**71
    with pytest.raises(tierce.Error, match="too large"):
        function(10**400)
    with pytest.raises(tierce.Error, match="by position"):
        function(x=1.0)


def test_a_lazily_negated_tensor_is_refused():
    x = Exported(np.ones(2, np.float32))
    x.is_neg = lambda: True
    with pytest.raises(tierce.Error, match="resolve_neg"):
        tierce.compile(doubling("tensor<2xf32>"), "interp")(x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constants": [1.0]}, "map positions"),
        ({"constants": np.ones(2)}, "map positions"),
        ({"backend": {0: 1.0}}, "backend must be a name"),
        ({"entry": None}, "entry must be a name"),
        ({"shared_libs": "absent.so"}, "absent.so"),
    ],
)
def test_options_of_the_wrong_kind(options, message):
    with pytest.raises(tierce.Error, match=message):
        tierce.compile(doubling("f32"), **options)


def test_a_file_name_is_not_text():
    with pytest.raises(tierce.Error, match="file name"):
        tierce.compile("models/net.mlir")


def test_numpy_integers_are_integers():
    assert tierce.compile(doubling("f32"), constants={np.int64(0): 2.0}, threads=np.int32(1))() == 4


def test_pipelines_of_the_wrong_kind():
    with pytest.raises(tierce.Error, match=r"tierce\.parse"):
        tierce.run_pipeline(doubling("f32"), "cse")
    with pytest.raises(tierce.Error, match="one str"):
        tierce.run_pipeline(tierce.parse(doubling("f32")), ["cse"])


@pytest.mark.parametrize("name", ['a"b', "a'b", "a, b}"])
def test_odd_entry_names(name):
    function = tierce.compile(doubling("tensor<2xf32>", name.replace('"', "\\22")), entry=name)
    assert function(np.ones(2, np.float32)).tolist() == [2, 2]


def test_a_carriage_return_ends_a_comment():
    assert tierce.compile(("// twice\n" + doubling("f32")).replace("\n", "\r"), "interp")(1) == 2


@pytest.mark.parametrize("data", ["0x4901", "0x010000010000010001"], ids=["bits", "bytes"])
def test_hexadecimal_booleans(data):
    type = "tensor<9xi1>"
    text = f'func.func @main() -> {type} {{\n %c = arith.constant dense<"{data}"> : {type}\n return %c : {type}\n}}'
    assert tierce.compile(text, "interp")().tolist() == [1, 0, 0, 1, 0, 0, 1, 0, 1]


def run(type, *words):
    return run_command(["tierce", "run", "--backend", "interp", *map(str, words)], doubling(type))


def test_a_saved_bf16_result_can_be_read_again(tmp_path):
    np.save(path := tmp_path / "x.npy", np.array([1, 2.5], ml_dtypes.bfloat16))
    for _ in range(2):
        assert run("tensor<2xbf16>", "--input", path, "--output", path).status == 0
    assert np.load(path).view(ml_dtypes.bfloat16).tolist() == [4, 10]


def test_a_damaged_array_header(tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones(2, np.float32))
    path.write_bytes(path.read_bytes().replace(b"}", b"{"))
    outcome = run("tensor<2xf32>", "--input", path)
    assert outcome.status == 1 and "as a .npy file" in outcome.errors


def test_long_results_are_printed_whole(tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones(2000, np.float32))
    assert run("tensor<?xf32>", "--input", path).output.count("2.") == 2000


def test_a_negative_infinity_is_an_input_and_no_flag():
    text = "func.func @main(%x: f32) -> f32 { return %x : f32 }"
    assert run_command(["tierce", "run", "-input", "-inf"], text).output == "-inf\n"
