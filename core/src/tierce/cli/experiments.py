"""`--load-plugin FILE`, which every command takes: a Python file with a manifest's hooks becomes a plugin."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from tierce import plugins
from tierce.diagnostics import Error

LOAD_PLUGIN = "--load-plugin"


@contextmanager
def loading_plugins(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Load the files that a command line names, for the length of the block. Gives the rest of the line."""
    rest, words, paths = [], iter(arguments), {}
    with ExitStack() as stack:
        for word in words:
            flag, equals, path = word.partition("=")
            if flag not in (LOAD_PLUGIN, LOAD_PLUGIN[1:]):
                rest.append(word)
            elif path := path if equals else next(words, ""):
                paths[stack.enter_context(_loaded(path))] = path
            else:
                print(Error(f"{LOAD_PLUGIN} needs a Python file"), file=sys.stderr)
                sys.exit(2)
        for name, path in paths.items():  # only now, as one may name another's dialect
            _check(name, path)
        yield rest


def _check(name: str, path: str) -> None:
    from tierce.plugins.problems import doubts_about, problems_of

    if problems := problems_of(name):
        raise Error(f"cannot load the plugin {path}: it {problems[0]}")
    for doubt in doubts_about(name):
        print(f"warning: the plugin {path} {doubt}", file=sys.stderr)


@contextmanager
def _loaded(path: str) -> Iterator[str]:
    """The file is a module, and a plugin, for the length of the block. Gives the plugin's name."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read the plugin {path}: {error.strerror}") from None
    stem = Path(path).stem.replace(".", "_")
    module = ModuleType(f"_tierce_plugin_{stem}")
    if module.__name__ in sys.modules or plugins.manager().has_plugin(stem):
        raise Error(f"cannot load the plugin {path}: there is already a plugin named '{stem}'")
    module.__file__, sys.modules[module.__name__] = path, module
    try:
        try:
            exec(compile(source, path, "exec"), vars(module))
        except Exception as error:
            raise Error(f"cannot load the plugin {path}: {plugins.describe(error)}") from None
        if not any(name.startswith("tierce_") and hasattr(item, "tierce_impl") for name, item in vars(module).items()):
            raise Error(f"{path} has no hooks; mark functions such as tierce_dialects with tierce.manifest.hookimpl")
        with plugins.registered(module, stem):
            yield stem
    finally:
        del sys.modules[module.__name__]
