"""The hints of `affine.prefetch`, and of the `memref.prefetch` that it is lowered to."""

from tierce import ir
from tierce.dialect import I32, Bool, Directive, attribute, template


def _choice(name: str, when_true: str, when_false: str) -> Directive:
    return Directive(
        name,
        lambda parser: parser.one_of((when_false, when_true)) == when_true,
        lambda printer, value: printer.write(when_true if value else when_false),
    )


PREFETCH_HINTS = """`,` custom<Intent>($is_write) `,` `locality` `<` $locality_hint `>` `,`
    custom<Cache>($is_data_cache) attr-dict `:` type($memref)"""


@template(directives=[_choice("Intent", "write", "read"), _choice("Cache", "data", "instr")])
class PrefetchHints(ir.Operation):
    """The attributes of a prefetch, which `PREFETCH_HINTS` spells."""

    is_write = attribute(Bool, key="isWrite")
    locality_hint = attribute(I32.where("from 0 to 3", range(4).__contains__), key="localityHint")
    is_data_cache = attribute(Bool, key="isDataCache")
