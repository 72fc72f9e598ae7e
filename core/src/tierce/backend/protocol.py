"""The back-end protocol: a pipeline, and a loader for what the pipeline leaves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tierce import plugins
from tierce.declare.functions import FunctionLike
from tierce.diagnostics import Error, Location, suggestion
from tierce.ir.symbols import symbols_of

if TYPE_CHECKING:
    from tierce.builtin import Module
    from tierce.ir import FunctionType, Operation

CONSTANT_ARGUMENT = "tierce.constant"
"""The argument attribute that marks what `constants` binds, for passes to work on early. It holds the shape."""
PREPARE = "tierce.prepare"
"""On the entry function: names the function that turns its constants into its last arguments, once, at load."""
COLD = "tierce.cold"
"""On a function that runs once, and so should compile as quickly as possible."""


class Options(NamedTuple):
    """What the user may choose about a compilation."""

    strict_fp: bool = False
    """Neither fuse multiplies with adds nor reorder sums."""
    unchecked: bool = False
    """Leave out the run-time checks."""
    threads: int | None = None
    """By default, as many as the CPUs that this process may use."""
    cpu: str | None = None
    """LLVM's name of the processor to compile for; by default the host."""
    shared_libs: tuple[str, ...] = ()
    """Libraries whose functions the program may call."""
    device: int | str | None = None
    """A position among the back end's devices, or a part of a device's name; by default the first."""
    precision: str = "f32"
    """With "bf16", f32 contractions may round their inputs to that, where it is quicker."""
    pipeline: str | None = None
    """Passes to run in place of the plugins' lowerings and the back end's own pipeline."""


class EntryPoint(NamedTuple):
    """The function to run, as the user wrote it."""

    name: str
    signature: FunctionType
    constants: Mapping[int, Any]
    """Values for some arguments, by position: private, contiguous, and checked against the signature."""
    location: Location | None


class Backend(ABC):
    """A way to run programs. Plugins list subclasses through `tierce_backends`."""

    def unavailable(self) -> str | None:
        """Why this back end cannot run here, if it cannot."""
        return None

    def devices(self) -> list[str]:
        """What it would run on."""
        return []

    def find_device(self, wanted: int | str | None) -> int:
        """The position in `devices` of the one that the user means."""
        if wanted is None:
            return 0
        names, text = self.devices(), str(wanted).lower()
        for position, name in enumerate(names):
            if text == str(position) if text.lstrip("-").isdigit() else text in name.lower():
                return position
        listed = "; ".join(f"{position}: {name}" for position, name in enumerate(names))
        raise Error(f"there is no device {wanted!r}; this back end has {listed or 'none'}")

    def keeps(self, op: Operation) -> bool:
        """Whether to take an op as it is, though a plugin has a `Lowering` for it."""
        return False

    def pipeline(self, entry: str, options: Options) -> str:
        """The passes that take a verified module, at any level, to what `load` takes."""
        return ""

    @abstractmethod
    def load(self, module: Module, entry: EntryPoint, options: Options) -> Callable[..., Any]:
        """The callable that `tierce.compile` returns. `tierce.backend.arguments` helps it to check what it is given."""


class Artifact(NamedTuple):
    """A compiled program, in a form that can be kept on disk."""

    facts: Any
    """Anything that JSON gives back as it was."""
    blobs: Sequence[bytes]
    locations: Mapping[str, Location | None]
    """Locations of the program's ops, under names of the back end's choosing, for errors at run time."""


class CachingBackend(Backend):
    """A back end that loads in two steps, so that the compile cache can stand in for the first.

    Its constants are not private: they are the caller's own, with any strides, and `link` copies what it keeps.
    """

    @abstractmethod
    def identity(self, options: Options) -> str:
        """All that `build` depends on besides the program, the options and the plugins: the device, its tools."""

    @abstractmethod
    def build(self, module: Module, entry: EntryPoint, options: Options) -> Artifact:
        """Generate code for what the pipeline left. It may use the constants' shapes, but not their values."""

    @abstractmethod
    def link(self, artifact: Artifact, entry: EntryPoint, options: Options) -> Callable[..., Any]:
        """The callable, with the constants bound. The artifact may come from another process."""

    def load(self, module: Module, entry: EntryPoint, options: Options) -> Callable[..., Any]:
        return self.link(self.build(module, entry, options), entry, options)


def find_backend(name: str) -> Backend:
    """The back end of this name, which is able to run."""
    backend: Backend = plugins.find("backends", name, "back end").load()()
    if reason := backend.unavailable():
        raise Error(f"the back end '{name}' cannot run: {reason}")
    return backend


def find_function(module: Module, name: str) -> FunctionLike:
    """The function with a body that has this name."""
    symbols = symbols_of(module).items()
    functions = {key: op for key, op in symbols if isinstance(op, FunctionLike) and not op.is_declaration}
    if name not in functions:
        listed = f"; it has {', '.join('@' + each for each in list(functions)[:10])}" if functions else ""
        raise Error(f"the program has no function @{name} to run{suggestion(name, functions) or listed}")
    return functions[name]
