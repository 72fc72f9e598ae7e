"""`tierce translate`: lowers a program as far as needed and writes target code."""

from typing import Annotated

import typer

import tierce
from tierce.backend.translation import find_target
from tierce.cli import parameters, streams
from tierce.diagnostics import Error


def translate(
    to: Annotated[str, typer.Option(metavar="TARGET", help="What to write, such as llvm-ir.")],
    file: parameters.InputFile = "-",
    chip: parameters.Chip = None,
    output: parameters.OutputFile = "-",
) -> None:
    """Lower a program as far as needed and write target code."""
    try:
        find_target(to)
    except Error as error:
        raise typer.BadParameter(error.message, param_hint="--to") from None
    text, name = streams.read_text(file)
    streams.write(output, tierce.translate(tierce.parse(text, name=name), to, chip))
