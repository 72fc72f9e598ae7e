"""`symbol-privatize` and `symbol-dce`: make symbols private, and remove the private ones that nothing refers to."""

from tierce.declare.traits import Symbol, SymbolTable
from tierce.ir import Operation, StringAttr, SymbolRefAttr
from tierce.ir.symbols import cached_symbols, is_public, lookup, references, symbol_name, symbols_of


def drop_dead_symbols(op: Operation) -> None:
    """A symbol is live if it is public, or if a live op refers to it or to something inside it."""
    if SymbolTable not in op.traits:
        raise op.error("is not a symbol table, which symbol-dce needs")
    members = [inner for inner in op.walk()[1:] if inner.parent_op and SymbolTable in inner.parent_op.traits]
    live: set[Operation] = set()
    pending = [op]
    with cached_symbols():
        while pending:
            current = pending.pop()
            if current in live:
                continue
            live.add(current)
            is_table = SymbolTable in current.traits
            if is_table:
                pending += [inner for inner in current.regions[0].block.ops if not _is_discardable(inner)]
            for user in [current] if is_table else current.walk():
                if SymbolTable in user.traits:
                    pending.append(user)
                for reference in references(user):
                    prefixes = (
                        SymbolRefAttr(reference.root, reference.nested[:i]) for i in range(len(reference.nested) + 1)
                    )
                    pending += filter(None, (lookup(user, prefix) for prefix in prefixes))
    for member in members:
        if member not in live and member.parent:
            member.erase()


def _is_discardable(op: Operation) -> bool:
    return Symbol in op.traits and symbol_name(op) is not None and not is_public(op)


def privatize_symbols(op: Operation, *, exclude: tuple[str, ...] = ()) -> None:
    """`exclude` names the symbols to leave as they are."""
    for name, symbol in symbols_of(op).items():
        if name not in exclude:
            symbol.attributes["sym_visibility"] = StringAttr("private")
