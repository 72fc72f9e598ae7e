"""Checks that what is printed of a module reads back as the same module."""

from tierce.ir import Operation
from tierce.text.files import parse
from tierce.text.printer import PrintOptions, to_text


def check_round_trip(module: Operation, allow_unregistered: bool = False) -> list[str]:
    """Gives the custom form and the generic one."""
    forms = {"custom": to_text(module), "generic": to_text(module, PrintOptions(generic=True))}
    for name, text in forms.items():
        again = parse(text, name=f"<printed in the {name} form>", allow_unregistered=allow_unregistered)
        if _meaning(again) != _meaning(module):
            raise module.error(f"reads back differently from its {name} form")
    return list(forms.values())


def _meaning(module: Operation) -> str:
    """The generic form, which hides nothing, less the attributes that mean the same as their absence."""
    for op in (copy := module.clone()).walk():
        defaults = op.definition.defaults
        op.attributes = {key: value for key, value in op.attributes.items() if defaults.get(key) is not value}
    return to_text(copy, PrintOptions(generic=True))
