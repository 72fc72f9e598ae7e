"""`tierce reference`: writes the pages that `tierce dialects NAME` and `tierce passes NAME` show."""

from pathlib import Path
from typing import Annotated

import typer

from tierce.cli import pages, streams
from tierce.diagnostics import Error


def reference(folder: Annotated[Path, typer.Argument(help="Where to write the pages.")]) -> None:
    """Write a Markdown page for each installed dialect and pass."""
    for path, text in pages.pages():
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Error(f"cannot write in {folder}: {error.strerror}") from None
        streams.write(str(folder / path), text + "\n")
