"""The host runtime, on a device with separate memory."""

import re
from collections import Counter

import numpy as np
import pytest

import tierce
from tierce_gpu.device import Limits
from tierce_gpu.runtime.backend import DeviceBackend
from tierce_gpu.runtime.interpreted import InterpretedDevice

DEVICE = "gpu-interp"


def launch(body, threads="%n", memory=""):
    return f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%i, %ty, %tz) in (%sx = {threads}, %sy = %c1, %sz = %c1) {memory} {{
      {body}
      gpu.terminator }}
    """


def main(arguments, body, results="", extra=""):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 4, 8))
    return (
        f"{extra}\nfunc.func @main({arguments}) -> ({results}) {{\n{constants}{body}\n{'' if results else 'return'} }}"
    )


def add(source, target, type="memref<8xi32>", target_type=None):
    return f"""%x = memref.load {source}[%i] : {type}
      %y = memref.load {target}[%i] : {target_type or type}
      %sum = arith.addi %x, %y : i32
      memref.store %sum, {target}[%i] : {target_type or type}"""


def numbers(count=8):
    return np.arange(count, dtype=np.int32)


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()
    for name in ("upload", "download", "compile", "launch"):
        original = getattr(InterpretedDevice, name)

        def counted(*arguments, name=name, method=original):
            counts[name] += 1
            return method(*arguments)

        monkeypatch.setattr(InterpretedDevice, name, counted)
    return counts


@pytest.fixture
def limit(monkeypatch):
    monkeypatch.setattr(DeviceBackend, "_queues", {})
    return lambda **limits: monkeypatch.setattr("tierce_gpu.runtime.interpreted._DEVICES", {"small": Limits(**limits)})


def test_buffers_stay_on_the_device_between_launches(calls):
    loop = f"scf.for %k = %c0 to %c4 step %c1 {{ {launch(add('%a', '%b'), '%c8')} }}"
    a, b = numbers(), numbers()
    tierce.compile(main("%a: memref<8xi32>, %b: memref<8xi32>", loop), DEVICE)(a, b)
    assert list(b) == list(5 * a)
    assert calls == {"compile": 1, "upload": 2, "launch": 4, "download": 1}


def test_host_and_device_take_turns():
    body = f"""scf.for %k = %c0 to %c4 step %c1 {{
      {launch(add("%a", "%a"), "%c8")}
      %v = memref.load %a[%c1] : memref<8xi32>
      func.call @put(%a, %k, %v) : (memref<8xi32>, index, i32) -> () }}"""
    put = "func.func @put(%a: memref<8xi32>, %k: index, %v: i32) { memref.store %v, %a[%k] : memref<8xi32>\n return }"
    function = tierce.compile(main("%a: memref<8xi32>", body, extra=put), DEVICE)
    found, wanted = numbers(), numbers()
    for _ in range(2):
        function(found)
        for k in range(4):
            wanted *= 2
            wanted[k] = wanted[1]
        assert list(found) == list(wanted)


@pytest.mark.parametrize("device", [0, 1])
@pytest.mark.parametrize(
    ("type", "source", "target"),
    [
        ("memref<?xi32>", np.s_[2:8], np.s_[0:6]),
        ("memref<?xi32>", np.s_[1:7], np.s_[3:9]),
        ("memref<?xi32, strided<[?], offset: ?>>", np.s_[0::2], np.s_[1::2]),
        ("memref<?xi32, strided<[?], offset: ?>>", np.s_[11:5:-1], np.s_[4:10]),
    ],
)
def test_views_alias(type, source, target, device):
    body = launch(add("%a", "%b", type).replace("%sum =", "gpu.barrier\n%sum ="))
    found, wanted = numbers(12), numbers(12)
    function = tierce.compile(main(f"%a: {type}, %b: {type}, %n: index", body), DEVICE, device=device)
    function(found[source], found[target], 6)
    wanted[target] += wanted[source].copy()
    assert list(found) == list(wanted)


def test_views_of_a_shifted_argument_move_with_it():
    body = """%square = memref.reinterpret_cast %b to offset: [0], sizes: [2, 4], strides: [4, 1] : memref<8xi32> to memref<2x4xi32>
      %row = memref.subview %square[1, 0] [1, 4] [1, 1] : memref<2x4xi32> to memref<4xi32, strided<[1], offset: 4>>
      """ + add("%a", "%row", target_type="memref<4xi32, strided<[1], offset: 4>>")
    found = numbers(12)
    tierce.compile(main("%a: memref<8xi32>, %b: memref<8xi32>", launch(body, "%c4")), DEVICE)(found[:8], found[3:11])
    assert list(found) == [0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 11]


@pytest.mark.parametrize("backend", ["interp", DEVICE])
def test_globals_and_stack_buffers(backend):
    globals_ = """memref.global "private" constant @step : memref<8xi32> = dense<3>
      memref.global "private" @total : memref<8xi32> = dense<1>"""
    kernel = f"%step = memref.get_global @step : memref<8xi32>\n{add('%step', '%local')}"
    body = f"""%total = memref.get_global @total : memref<8xi32>
      %local = memref.alloca() : memref<8xi32>
      memref.copy %total, %local : memref<8xi32> to memref<8xi32>
      {launch(kernel, "%c8")} {launch(add("%local", "%total"), "%c8")}
      return %total : memref<8xi32>"""
    function = tierce.compile(main("", body, "memref<8xi32>", globals_), backend)
    assert [function()[7], function()[7]] == [5, 13]


@pytest.mark.parametrize("type", ["i1", "i8", "i16", "i64", "f16", "f32", "f64", "index", "vector<2x2xf32>"])
def test_scalar_arguments(type):
    dtype = {"i1": "?", "i8": "i1", "i16": "i2", "i64": "i8", "index": "i8", "f16": "f2", "f64": "f8"}.get(type, "f4")
    given = (np.arange(4).reshape(1, 2, 2) if "vector" in type else np.array([-77.3])).astype(dtype)
    store = launch(f"memref.store %x, %b[%i] : memref<1x{type}>", "%c1")
    text = main(f"%a: memref<1x{type}>, %b: memref<1x{type}>", f"%x = memref.load %a[%c0] : memref<1x{type}>\n{store}")
    tierce.compile(text, DEVICE, device="32-bit")(given, found := np.zeros_like(given))
    assert np.array_equal(found, given)


def test_one_compilation_for_each_workgroup_size(calls):
    function = tierce.compile(main("%a: memref<8xi32>, %n: index", launch(add("%a", "%a"))), DEVICE)
    a = np.ones(8, np.int32)
    for size in (2, 8, 2, 0):
        function(a, size)
    assert list(a) == [8, 8, 2, 2, 2, 2, 2, 2]
    assert calls["compile"] == 2


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"workgroup_size": (4, 4, 4)}, "workgroup of 8x1x1, but the device allows 4x4x4"),
        ({"workgroup_invocations": 4}, "8 invocations"),
        ({"workgroup_memory": 16}, "32 bytes of workgroup memory"),
        ({"buffer_size": 16}, "buffer of 32 bytes"),
    ],
)
def test_limits_are_located_errors(limit, limits, message):
    limit(**limits)
    body = launch(add("%a", "%a"), memory="workgroup(%w : memref<8xi32, #gpu.address_space<workgroup>>)")
    with pytest.raises(tierce.Error, match=message) as raised:
        tierce.compile(main("%a: memref<8xi32>, %n: index", body), DEVICE)(numbers(), 8)
    assert raised.value.location


@pytest.mark.parametrize("backend", ["interp", DEVICE])
def test_printing_and_assertions(backend, capsys):
    body = r"""%x = arith.constant -1.5 : f64
      %m = arith.constant -2 : i8
      gpu.printf "%ld: %5.2f %hhx %d%%\n", %i, %x, %m, %m : index, f64, i8, i8
      %few = arith.cmpi ult, %i, %c2 : index
      cf.assert %few, "too many" """
    function = tierce.compile(main("%n: index", launch(body)), backend)
    with pytest.raises(tierce.Error, match="too many"):
        function(3)
    capsys.readouterr()
    function(2)
    assert capsys.readouterr().out == "0: -1.50 fe -2%\n1: -1.50 fe -2%\n"


@pytest.mark.parametrize("space", ["", ", 1", ", #gpu.address_space<global>"])
@pytest.mark.parametrize("backend", ["cpu", "interp", DEVICE])
def test_host_ops(backend, space):
    type = f"memref<8xi32{space}>"
    kernel = launch(add("%a", "%d", target_type=type), "%c8").replace("gpu.launch", "%t9 = gpu.launch async [%t2]")
    body = f"""%seven = arith.constant 7 : i32
      %t0 = gpu.wait async
      %d, %t1 = gpu.alloc async [%t0] () : {type}
      %t2 = scf.for %k = %c0 to %c2 step %c1 iter_args(%t = %t1) -> !gpu.async.token {{
        %next = gpu.memset async [%t] %d, %seven : {type}, i32
        scf.yield %next : !gpu.async.token }}
      {"" if backend == "cpu" else kernel}
      %t3 = gpu.memcpy async [%t2] %a, %d : memref<8xi32>, {type}
      gpu.wait [%t3]
      gpu.dealloc %d : {type}
      func.call @fillI32Buffer(%b, %seven) : (memref<?xi32>, i32) -> ()"""
    fill = "func.func private @fillI32Buffer(memref<?xi32>, i32)"
    a, b = numbers(), numbers(2)
    tierce.compile(main("%a: memref<8xi32>, %b: memref<?xi32>", body, extra=fill), backend)(a, b)
    assert list(a) == list(7 + numbers() * (backend != "cpu"))
    assert list(b) == [7, 7]


@pytest.mark.parametrize("backend", ["cpu", "interp", DEVICE])
def test_a_program_has_one_device(backend):
    function = tierce.compile(main("%number: i32", "gpu.set_default_device %number"), backend)
    function(0)
    with pytest.raises(tierce.Error, match="one device"):
        function(1)


def test_idle_buffers_are_given_back_when_the_device_is_full(limit, monkeypatch):
    limit()
    held = []

    def allocate(device, size):
        if held:
            raise tierce.Error("the device is full")
        held.append(np.zeros(size, np.uint8))
        return held[0]

    monkeypatch.setattr(InterpretedDevice, "allocate", allocate)
    monkeypatch.setattr(InterpretedDevice, "free", lambda device, buffer: held.clear())
    function = tierce.compile(main("%a: memref<?xi32>, %n: index", launch(add("%a", "%a", "memref<?xi32>"))), DEVICE)
    for count in 4, 40:
        function(found := numbers(count), count)
        assert list(found) == list(2 * numbers(count))


def test_cpu_names_the_back_ends_that_run_kernels():
    with pytest.raises(tierce.Error, match=r"launches a kernel.*interp"):
        tierce.compile(main("%a: memref<8xi32>", launch(add("%a", "%a"), "%c8")))


def test_an_unknown_device_lists_the_known():
    with pytest.raises(tierce.Error, match=re.escape("no device 7; this back end has 0: 32 lanes")):
        tierce.compile(main("", ""), DEVICE, device=7)


@pytest.mark.parametrize("backend", ["interp", DEVICE])
def test_a_kernel_may_call_a_function_with_the_name_that_it_would_get(backend):
    extra = f"func.func @main_kernel(%a: memref<8xi32>, %i: index) {{ {add('%a', '%a')}\n return }}"
    body = launch("func.call @main_kernel(%a, %i) : (memref<8xi32>, index) -> ()", "%c8")
    tierce.compile(main("%a: memref<8xi32>", body, extra=extra), backend)(found := numbers())
    assert list(found) == list(2 * numbers())


def test_the_assembly_has_each_workgroup_size_that_is_constant_or_was_launched():
    body = launch(add("%a", "%a"), "%c2") + launch(add("%a", "%a"))
    function = tierce.compile(main("%a: memref<8xi32>, %n: index", body), DEVICE)
    sizes = re.compile(r"known_block_size = array<i32: (\d+)")
    assert sizes.findall(function.assembly()) == ["2"]
    function(numbers(), 5)
    assert sizes.findall(function.assembly()) == ["2", "5"]
