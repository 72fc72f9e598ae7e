"""Fuses one named producer into one named op, as a schedule asks."""

from tierce import ir
from tierce.effects import effects_of
from tierce.rewrite import Rewriter
from tierce_linalg.transforms.fusion.producers import fuse_producers


def require_unnested(producer: ir.Operation, container: ir.Operation) -> None:
    if container.contains(producer) or producer.contains(container):
        raise producer.error(f"cannot be fused into '{container.name}': one holds the other")


def fuse_into_containing_op(producer: ir.Operation, container: ir.Operation, rewriter: Rewriter) -> list[ir.Operation]:
    """Compute inside `container` what it uses of a producer: tiles where it takes slices, and otherwise a copy."""
    require_unnested(producer, container)
    reasons: list[str] = []
    if tiles := fuse_producers(container, rewriter, lambda op: op is producer, lambda _, why: reasons.append(why)):
        return tiles
    users = [op for value in producer.results for op in value.users if op is not container and container.contains(op)]
    if not users:
        reasons.append("it has no use there")
    elif effects_of(producer) != []:
        reasons.append("it has side effects")
    if reasons:
        raise producer.error(f"cannot be fused into '{container.name}': {reasons[0]}")
    copies = []
    for block in (block for region in container.regions for block in region.blocks):
        ancestors = {user: ancestor for user in users if (ancestor := user.ancestor_in(block))}
        if ancestors:
            with rewriter.before(next(filter(set(ancestors.values()).__contains__, block.ops))):
                copies.append(rewriter.clone(producer))
            for old, new in zip(producer.results, copies[-1].results, strict=True):
                old.replace_uses(new, ancestors.__contains__)
    rewriter.erase_if_dead(producer)
    return copies
