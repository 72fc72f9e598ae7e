"""`tierce new`: a name in; a plugin's package, made from the templates in `scaffold`, out."""

import keyword
import re
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from tierce import plugins
from tierce.diagnostics import Error
from tierce.manifest import API_VERSION
from tierce.plugins.catalog import is_first_party, package_of

_FILES = (
    "README.md",
    "pyproject.toml",
    "src/tierce_NAME/__init__.py",
    "src/tierce_NAME/manifest.py",
    "src/tierce_NAME/dialect.py",
    "src/tierce_NAME/lowering.py",
    "src/tierce_NAME/evaluation.py",
    "tests/square.mlir",
    "tests/kernel.mlir",
    "tests/test_results.py",
)


class _Template(Template):
    delimiter = "@@"  # `$` is taken, by assembly formats


def new(
    name: Annotated[str, typer.Argument(help="The name of the plugin and of its dialect.")],
    folder: Annotated[Path | None, typer.Option(help="Where to write it; by default tierce-NAME.")] = None,
) -> None:
    """Write a new plugin: a dialect with one op, its lowering, and tests."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or keyword.iskeyword(name):
        raise typer.BadParameter(f"'{name}' cannot name a dialect; use lower-case letters and digits, as in my_ops2")
    passes = plugins.passes()
    is_listed = name in plugins.listing("dialects") or f"lower-{name}" in passes or plugins.manager().has_plugin(name)
    if is_listed or package_of("dialects", name) or is_first_party(f"tierce-{name}"):
        raise Error(f"the name '{name}' is taken by another plugin, dialect or lowering")
    root = folder or Path(f"tierce-{name.replace('_', '-')}")
    try:
        if root.exists() and any(root.iterdir()):
            raise Error(f"{root} already holds files; name another place with --folder")
        for path in _FILES:
            template = files("tierce.cli").joinpath("scaffold", f"{Path(path).name}.in").read_text(encoding="utf-8")
            target = root / path.replace("NAME", name)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(_Template(template).substitute(name=name, api=API_VERSION), encoding="utf-8")
        (root / "src" / f"tierce_{name}" / "py.typed").touch()
    except OSError as error:
        raise Error(f"cannot write in {root}: {error.strerror}") from None
    print(f"Wrote {root}. Install and test it with:\n  cd {root} && pip install -e '.[test]' && pytest")
