"""Object code in, addresses out. Every symbol that the code needs is named and bound here, never searched for."""

import struct
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from llvmlite import binding

from tierce.diagnostics import Error

_SYMBOL_TABLE = 2
_LOCAL = 0
_VISIBILITY = 3
"""The bits of a symbol's `st_other` that are zero unless it is hidden from other objects."""


@cache
def _target(triple: str) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    return binding.Target.from_triple(triple)


def target_machine(triple: str, cpu: str = "", features: str = "", level: int = 2) -> Any:
    """A code generator whose output can be loaded anywhere in memory."""
    return _target(triple).create_target_machine(cpu, features, level, reloc="pic", codemodel="small")


def _symbols(image: bytes) -> Iterable[tuple[str, bool]]:
    """The global symbols of a 64-bit little-endian ELF object, and whether it defines each."""
    # The header's e_shoff, e_shentsize and e_shnum; then each section's type, offset, size and link.
    start, size, count = struct.unpack_from("<Q10xHH", image, 40)
    sections = [struct.unpack_from("<4xI16xQQI", image, start + i * size) for i in range(count)]
    for kind, offset, length, link in sections:
        if kind == _SYMBOL_TABLE:
            names = sections[link][1]
            for name, info, visibility, section in struct.iter_unpack("<IBBH16x", image[offset : offset + length]):
                if info >> 4 != _LOCAL and not (section and visibility & _VISIBILITY):
                    text = image[names + name : image.index(0, names + name)].decode(errors="replace")
                    yield text, section != 0


class Library:
    """Loaded code. `resolve` gives the address of each symbol that it lacks."""

    def __init__(self, image: bytes, resolve: Callable[[str], int]) -> None:
        builder = binding.JITLibraryBuilder().add_object_img(image)
        for name, defined in _symbols(image):
            if defined:
                builder.export_symbol(name)
            elif name != "_GLOBAL_OFFSET_TABLE_":
                builder.import_symbol(name, resolve(name))
        _target(binding.get_process_triple())
        self._jit = binding.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        try:
            self._tracker = builder.link(self._jit, "tierce")
        except RuntimeError as error:
            raise Error(f"cannot link the program: {error}") from None

    def __getitem__(self, name: str) -> int:
        address: int = self._tracker[name]
        return address

    def close(self) -> None:
        self._tracker.close()
        self._jit.close()

    def keep_forever(self) -> None:
        """Leave the code in place even while the interpreter shuts down, as other threads may be running it."""
        self._tracker.detach()
        self._jit.detach()
