"""Runs programs with CHECK lines on back ends: as written, and after each optimising pass alone.

python -m tests.backends.hazards FOLDER BACKEND...
"""

import sys
from functools import partial
from pathlib import Path

import tierce
from tierce.isolation import isolated
from tierce.testing.commands import run_command
from tierce_check.fuzzing.targets import OPTIMISING


def variants(path):
    """Each distinct text, with the passes that give it."""
    module = tierce.parse(path.read_text(), name=str(path))
    texts = {}
    for name in ("", *OPTIMISING):
        tierce.run_pipeline(copy := module.clone(), name.replace("2,3", "61,45"))  # small tiles take interp minutes
        texts.setdefault(str(copy), []).append(name or "no pass")
    return texts


def fault(path, text, backend):
    done = run_command(["tierce", "run", "-", "--backend", backend, "--entry-point-result=void"], text)
    done = done if done.status else run_command(["FileCheck", str(path)], done.output)
    return (done.errors or done.output)[:300] if done.status else None


def faults(path, backend):
    found = ((names, fault(path, text, backend)) for text, names in variants(path).items())
    return [f"{', '.join(names[:3])}: {why}" for names, why in found if why]


def main(folder, *backends):
    failed = False
    for backend in backends:
        for path in sorted(Path(folder).rglob("*.mlir")):
            ending = isolated(partial(faults, path, backend))
            for why in [f"it {ending.death}\n{ending.errors}"] if ending.death else ending.value:
                print(f"{path} on {backend}, {why}")
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
