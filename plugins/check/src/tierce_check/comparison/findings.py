"""A result that a pass changed, as it is shown to the user and as it is saved."""

import difflib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tierce import Error
from tierce.cli.streams import write
from tierce_check.comparison.differences import Difference


class Finding(NamedTuple):
    """A changed result."""

    passes: tuple[str, ...]
    """The pass to blame; several if the IR between them cannot be run; none if it is the back end's loader."""
    where: str
    difference: Difference
    arguments: Sequence[Any]
    before: str
    after: str

    def summary(self) -> str:
        return f"{self.where} changes the result: {self.difference.description}"

    def changes(self) -> str:
        """The IR on both sides as a diff, or just the IR if no pass changed it."""
        sides = self.before.splitlines(), self.after.splitlines()
        return "\n".join(difflib.unified_diff(*sides, "before", "after", n=8, lineterm="")) or self.before

    def __str__(self) -> str:
        return f"{self.summary()}\n{self.changes()}"

    def save(self, folder: Path) -> None:
        save_file(folder / "before.mlir", f"{self.before}\n")
        save_file(folder / "after.mlir", f"{self.after}\n")
        for position, value in enumerate(self.arguments):
            np.save(stream := io.BytesIO(), value, allow_pickle=False)
            save_file(folder / f"input{position}.npy", stream.getvalue())


def save_file(path: Path, content: str | bytes) -> None:
    """Write a file into a folder that may not exist yet."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make {path.parent}: {error.strerror}") from None
    write(str(path), content)
