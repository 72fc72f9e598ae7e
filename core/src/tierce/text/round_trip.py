"""Checks that what is printed of a module reads back as the same module."""

from tierce.ir import Operation
from tierce.text.files import parse
from tierce.text.printer import PrintOptions, to_text


def check_round_trip(module: Operation, allow_unregistered: bool = False) -> list[str]:
    """Gives the custom form and the generic one."""
    forms = {"custom": to_text(module), "generic": to_text(module, PrintOptions(generic=True))}
    for name, text in forms.items():
        again = parse(text, name=f"<printed in the {name} form>", allow_unregistered=allow_unregistered)
        if to_text(again) != forms["custom"] or to_text(again, PrintOptions(generic=True)) != forms["generic"]:
            raise module.error(f"reads back differently from its {name} form")
    return list(forms.values())
