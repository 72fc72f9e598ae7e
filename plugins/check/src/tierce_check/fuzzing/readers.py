"""Damaged files in; those out on which a reader raises anything but `tierce.Error`, or prints what it cannot read."""

import random
import re
import traceback
from collections.abc import Sequence
from pathlib import Path

import tierce
from tierce import Error, plugins
from tierce.text.printer import PrintOptions, to_text
from tierce_check.fuzzing.campaign import Failure

_TOKEN = re.compile(r'"[^"\n]*"|[%@^#!]?[A-Za-z_][\w.$]*|[%^]?\d+|->|\s+|.')
_ODD = (
    *'()[]{}<>,:=?*x-+"\\%@^#!\0\r\u00a0\u0663\ufeff', "->", "()", "[]", "0", "1", "-1", "64", "65", "0x",
    "1e999", "0.5", str(2**63 - 1), str(-(2**63)), str(10**20), "i0", "i1", "f32", "index", "none",
    "tensor<*xf32>", "vector<f32>",
)  # fmt: skip
_SPIRV = b"\x03\x02\x23\x07"
_LONGEST = 3000


def read_corpus(paths: Sequence[Path]) -> list[bytes]:
    """Short samples from files, and from the .mlir and .spv files under folders."""
    samples = []
    for path in paths:
        for file in sorted([*path.rglob("*.mlir"), *path.rglob("*.spv")]) if path.is_dir() else [path]:
            try:
                data = file.read_bytes()
            except OSError as error:
                raise Error(f"cannot read {file}: {error.strerror}") from None
            if file.suffix == ".spv":
                samples.append(data)
            else:
                parts = (re.sub(rb"(?m)^\s*//.*\n", b"", part).strip() for part in data.split(b"// -----"))
                samples += [part for part in parts if 0 < len(part) < _LONGEST]
    if not samples:
        raise Error("there is no short .mlir text and no .spv file to damage")
    return samples


def _damage_text(text: str, other: str, chooser: random.Random) -> str:
    tokens = _TOKEN.findall(text)
    for _ in range(chooser.choice([1, 1, 1, 2, 4])):
        at = chooser.choice([i for i, token in enumerate(tokens) if not token.isspace()] or [0])
        token = "".join(tokens[at : at + 1])
        # Most changes keep a token's kind, so that the parser gets far enough for the verifier to be tried too.
        pool = chooser.choice([tokens, _TOKEN.findall(other)])
        kin = [each for each in pool if each[:1] == token[:1] or (each[:1].isdigit() and token[:1].isdigit())] or [""]
        width = chooser.choice([1, 2, 3, 4, 8])
        changes = [[chooser.choice(kin)]] * 3 + [[chooser.choice(_ODD)], [chooser.choice(_ODD), token]]
        if chooser.random() < 0.7:
            tokens[at : at + 1] = chooser.choice(changes)
        else:
            tokens[at : at + width] = tokens[at : at + width] * chooser.choice([0, 0, 2])
    return "".join(tokens)


def _damage_words(data: bytes, chooser: random.Random) -> bytes:
    words = [data[i : i + 4] for i in range(0, len(data), 4)]
    for _ in range(chooser.choice([1, 1, 2, 4])):
        at = chooser.randrange(1, max(len(words), 2))
        old = int.from_bytes(b"".join(words[at : at + 1]), "little")
        numbers = [0, old + 1, old - 1, old ^ 1 << chooser.randrange(32), -1, chooser.randrange(64), old + (1 << 16)]
        new = (chooser.choice(numbers) % 2**32).to_bytes(4, "little")
        words[at : at + 1] = chooser.choice([[new], [new], [new], [chooser.choice(words)], []])
    return b"".join(words)[: None if chooser.random() < 0.95 else chooser.randrange(4, len(data) + 1)]


def _damaged(corpus: Sequence[bytes], seed: int) -> bytes:
    chooser = random.Random(seed)
    sample, other = chooser.choice(corpus), chooser.choice(corpus)
    if sample.startswith(_SPIRV):
        return _damage_words(sample, chooser)
    return _damage_text(sample.decode(errors="replace"), other.decode(errors="replace"), chooser).encode()


def _complaint(data: bytes) -> str | None:
    """What is wrong with how a file is read, if anything is."""
    try:
        try:
            decoded = plugins.manager().hook.tierce_decode(data=data)
            module = tierce.parse(decoded[0] if decoded else data.decode(), allow_unregistered=True)
        except Error as error:
            str(error)
            return None
        for generic in (False, True):
            tierce.parse(to_text(module, PrintOptions(generic=generic)), allow_unregistered=True)
    except Error as error:
        return f"what it prints does not read back: {error}"
    except Exception:
        return traceback.format_exc(-2)
    return None


def try_readers(corpus: Sequence[bytes], seeds: Sequence[int]) -> list[Failure]:
    files = ((seed, _damaged(corpus, seed)) for seed in seeds)
    return [Failure("damaged", seed, "reading", report, data) for seed, data in files if (report := _complaint(data))]
