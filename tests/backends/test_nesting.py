"""Programs that are deeper or longer than Python's own recursion allows."""

import numpy as np
import pytest

import tierce
from tierce_check.fuzzing.targets import OPTIMISING
from tierce_check.testing import assert_keeps_results


def nest(opening, closing, depth=1000):
    head = "func.func @main(%b: i1, %n: index, %m: memref<4xindex>) { %c0 = arith.constant 0 : index %c1 = arith.constant 1 : index\n"
    body = "%x = affine.load %m[symbol(%n)] : memref<4xindex> %y = arith.addi %x, %c1 : index affine.store %y, %m[symbol(%n)] : memref<4xindex>"
    return head + "".join(map(opening.format, range(depth))) + body + closing * depth + "return }"


NESTS = ["scf.if %b {{\n", "scf.for %i{} = %c0 to %n step %c1 {{\n", "affine.for %i{} = 0 to %n {{\n"]


@pytest.mark.parametrize("opening", NESTS[:2])
def test_regions_a_thousand_deep(opening):
    arguments = [True, 1, np.zeros(4, np.int64)]
    assert_keeps_results(nest(opening, "}"), backend="cpu", arguments=arguments)


@pytest.mark.parametrize("opening", NESTS)
def test_every_pass_takes_deep_regions(opening):
    module = tierce.parse(nest(opening, "}", 60))
    tierce.run_pipeline(module, ",".join(OPTIMISING))
    tierce.compile(module, "interp")(True, 1, counts := np.zeros(4, np.int64))
    assert counts.tolist() == [0, 1, 0, 0]


def test_a_long_chain_of_blocks(command):
    chain = "".join(f"cf.br ^b{i} ^b{i}:\n" for i in range(31_000))
    assert command(f"func.func @main() {{ {chain} return }}", "opt", "--cse").value == 0


def test_a_long_chain_of_calls_is_within_the_allowance_for_inlining():
    link = "func.func private @f{0}(%a: i8) -> i8 {{ %r = call @f{1}(%a) : (i8) -> i8 return %r : i8 }}"
    links = [link.format(number + 1, number) for number in range(600)]
    module = tierce.parse("\n".join(["func.func private @f0(%a: i8) -> i8 { return %a : i8 }", *links]))
    tierce.run_pipeline(module, "inline")
    assert "call" not in str(module)
