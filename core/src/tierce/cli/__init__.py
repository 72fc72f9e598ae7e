"""The `tierce` command."""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tierce import plugins
from tierce.cli.experiments import LOAD_PLUGIN, loading_plugins
from tierce.cli.interrupts import INTERRUPTED, watch_for_interrupts
from tierce.diagnostics import Error

if TYPE_CHECKING:
    import typer

_ONE_DASH = re.compile(r"-(?!(inf|infinity|nan)$)[a-z]{2}.", re.IGNORECASE)
"""A long option with one dash, as LLVM's tools take them, and not a negative number."""


def application(wanted: str) -> typer.Typer:
    """The commands. Only the one that is wanted is imported; the others are there to be listed."""
    import typer

    app = typer.Typer(
        help=f"MLIR in Python. Every command also takes {LOAD_PLUGIN} FILE.py.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, listed in plugins.listing("commands").items():
        app.command(name, short_help=f"{listed.entry.summary}.")(listed.load() if name == wanted else lambda: None)
    return app


def _gather_passes(words: list[str]) -> list[str]:
    """A plugin's command gets each `--PASS[=options]` as a `--pass-pipeline`, which keeps their order."""
    flags = {f"--{name}" for name in plugins.passes()}
    parts = [word.partition("=") for word in words]
    return [
        f"--pass-pipeline={key[2:]}{{{rest}}}" if key in flags else key + equals + rest for key, equals, rest in parts
    ]


def _dispatch(words: list[str]) -> None:
    wanted = next((word for word in words if not word.startswith("-")), "")
    listed = plugins.listing("commands").get(wanted)
    if wanted and not listed:
        print(Error(f"unknown command '{wanted}'{plugins.missing('commands', wanted)}"), file=sys.stderr)
        sys.exit(2)
    is_added = listed is not None and listed.plugin != "core"
    application("" if wanted == "opt" else wanted)(_gather_passes(words) if is_added else words, prog_name="tierce")


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and give its exit status: 1 for a fault in the input or the run, 2 for wrong usage."""
    try:
        with loading_plugins(arguments) as rest:
            if rest[:1] == ["opt"]:
                from tierce.cli.commands.opt import opt

                return opt(rest[1:])
            _dispatch(["-" + word if _ONE_DASH.match(word) else word for word in rest])
    except SystemExit as exit:
        if not isinstance(exit.code, str):
            return exit.code or 0
        print(exit.code, file=sys.stderr)
        return 1
    except Error as error:
        sys.stdout.flush()
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def main(*leading: str) -> None:
    arguments = [*leading, *sys.argv[1:]]
    if arguments[:1] == ["opt"]:  # nearly all that it allocates lives to the end
        gc.disable()
    else:
        watch_for_interrupts()
    try:
        status = execute(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    if not gc.isenabled():
        gc.freeze()  # or Python would take the IR apart on its way out
    sys.exit(status)


def main_opt() -> None:
    """`tierce-opt`, which is `tierce opt` as one word."""
    main("opt")
