"""`tierce completion`: a script for a shell; or, asked by that script, the words that could end a command line."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import typer

from tierce import plugins
from tierce.cli import application
from tierce.cli.commands import opt
from tierce.cli.experiments import LOAD_PLUGIN
from tierce.diagnostics import Error
from tierce.pipeline.options import options_of

_SCRIPTS = {
    "bash": """_tierce() { mapfile -t COMPREPLY < <(tierce completion --line="${COMP_LINE:0:COMP_POINT}"); }
complete -o default -F _tierce tierce tierce-opt""",
    "zsh": """_tierce() {
  local -a found=(${(f)"$(tierce completion --line="${words[1,CURRENT-1]} $PREFIX")"})
  if (( $#found )); then compset -P '*='; compadd -- $found; else _files; fi
}
compdef _tierce tierce tierce-opt""",
    "fish": """function __tierce
  set -l option (string match -r '^.*=' -- (commandline -ct))
  for word in (tierce completion --line=(commandline -cp)); echo "$option$word"; end
end
complete -c tierce -a '(__tierce)'
complete -c tierce-opt -a '(__tierce)'""",
}


def completion(
    shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(help="The shell to write for.")] = "bash",
    line: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Print the script that completes commands, flags, passes and their options.

    For bash, put this in ~/.bashrc: eval "$(tierce completion bash)"
    """
    if line is None:
        print(_SCRIPTS[shell])
        return
    program, *words = re.split(r"\s+", line.lstrip())
    *before, last = ["opt"] * program.endswith("-opt") + words or [""]
    if last.startswith("-") and "=" in last:
        flag, _, last = last.partition("=")
        before.append(flag + "=")
    try:
        print(*sorted({word for word in _choices(before, last) if word.startswith(last)}), sep="\n")
    except Error:  # a plugin that cannot be loaded offers nothing; `tierce plugins` says why
        return


def _choices(before: list[str], last: str) -> Iterable[str]:
    if not before:
        return plugins.listing("commands")
    passes = plugins.passes()
    command, previous = before[0], before[-1]
    values: dict[str, Iterable[str]] = {
        "--backend": plugins.listing("backends"),
        "--to": plugins.listing("targets"),
        "--lower-to": plugins.levels(),
        "--dialect": plugins.listing("dialects"),
        "--plugin": [name for name, _ in plugins.manager().list_name_plugin()],
        "--pass-pipeline": passes,
    }
    if previous.removesuffix("=") in values:
        return values[previous.removesuffix("=")]
    if previous.endswith("="):
        listed = passes.get(previous.strip("-="))
        return options_of(listed.load()) if listed else ()
    if command == "dialects" and "." in last:
        return getattr(plugins.find_dialect(last.partition(".")[0]), "ops", ())
    if not last.startswith("-"):
        return {"passes": passes, "dialects": values["--dialect"], "completion": _SCRIPTS}.get(command, ())
    if command == "opt":
        flags = [name for name, flag in opt.FLAGS.items() if flag.help]
        return [LOAD_PLUGIN, *("-" * min(len(name), 2) + name for name in (*flags, *passes))]
    group: Any = typer.main.get_command(application(command))
    shown = [each for each in getattr(group.commands.get(command), "params", ()) if not getattr(each, "hidden", False)]
    own = [flag for each in shown for flag in each.opts]
    takes_passes = "--pass-pipeline" in own and plugins.listing("commands")[command].plugin != "core"
    return [LOAD_PLUGIN, "--help", *own, *(f"--{name}" for name in passes if takes_passes)]
