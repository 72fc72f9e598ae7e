"""How intermediates share a workspace."""

from tierce_cuda.runtime.card.device import Block
from tierce_cuda.runtime.plans.workspace import Lifetime, pack


def test_only_blocks_that_are_in_use_together_lie_apart():
    first, second, third = Block(1000), Block(100), Block(600)
    offsets, size = pack({first: Lifetime(0, 1), second: Lifetime(1, 2), third: Lifetime(2, 3)})
    assert (offsets, size) == ({first: 0, second: 1024, third: 0}, 1536)
