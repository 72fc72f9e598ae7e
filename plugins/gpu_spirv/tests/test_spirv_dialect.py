"""Text of the spirv dialect, and the target environments that `spirv-attach-target` writes."""

import re
from pathlib import Path

import pytest

import tierce
from tierce_gpu_spirv.binary.reader import read
from tierce_gpu_spirv.binary.writer import write
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.testing import assert_valid


@pytest.mark.parametrize("rest", ["", "> : i32", "[1] : i32"])
def test_a_dense_constant_without_its_bracket_is_an_error(rest):
    with pytest.raises(tierce.Error, match="expected '<'"):
        tierce.parse(f"%0 = spirv.Constant dense {rest}")


@pytest.mark.parametrize("number", ["i1", '"7"', "1.5", "[7]"])
def test_a_spec_id_must_be_an_integer(number):
    with pytest.raises(tierce.Error, match="SpecId must be an integer"):
        tierce.parse(f"spirv.module Logical GLSL450 {{ spirv.SpecConstant @c spec_id({number}) = 1 : i32 }}")


def attached(options):
    module = tierce.parse("gpu.module @kernels {}")
    tierce.run_pipeline(module, f"spirv-attach-target{{{options}}}")
    return str(module)


@pytest.mark.parametrize(
    ("options", "spelled"),
    [
        ("ver=v1.3 caps=Shader,Int8 exts=SPV_KHR_8bit_storage", "<v1.3, [Shader, Int8], [SPV_KHR_8bit_storage]>"),
        ("client-api=Vulkan vendor=AMD", "api=Vulkan, AMD, "),
        ("device-type=CPU", " Unknown:CPU, "),
        ("vendor=Intel device-id=3", " Intel:Unknown:3, "),
    ],
)
def test_an_attached_target_keeps_each_option(options, spelled):
    assert spelled in (text := attached(options))
    assert str(tierce.parse(text)) == text


@pytest.mark.parametrize(
    "options", ["ver=1.3", "caps=Shadr", "client-api=Vulkn", "vendor=x", "device-type=x", "module=*"]
)
def test_a_target_that_does_not_exist_is_refused(options):
    with pytest.raises(tierce.Error, match=re.escape(options.partition("=")[2])):
        attached(options)


def test_handwritten_text_survives_the_binary_form():
    (module,) = tierce.parse(Path(__file__).with_name("syntax.mlir").read_text()).walk(spirv.Module)
    assert_valid(binary := write(module))
    assert str(read(binary)) == str(module)
