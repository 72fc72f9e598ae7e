"""The pytest plugin: it makes tests of the `// RUN:` lines of .mlir files, and has the fixture `same_results`."""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return MlirFile.from_parent(parent, path=file_path) if file_path.suffix == ".mlir" else None


@pytest.fixture
def same_results() -> Callable[..., None]:
    """`same_results(text, "passes")` or `same_results(text, backend="cpu")`: `tierce check`, as an assertion."""
    check = pytest.importorskip("tierce_check.testing", reason="the same-result check needs the package tierce-check")
    function: Callable[..., None] = check.assert_keeps_results
    return function


def _directives(text: str, keyword: str) -> list[str]:
    """What follows each `// KEYWORD:`. One that ends in a backslash goes on in the next."""
    found = re.findall(rf"^\s*//\s*{keyword}:(.*)$", text, re.MULTILINE)
    return [line.strip() for line in "\n".join(found).replace("\\\n", " ").splitlines()]


class MlirFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        text = self.path.read_text(encoding="utf-8-sig")
        lines = _directives(text, "RUN")
        backends = [name.strip() for line in _directives(text, "REQUIRES") for name in line.split(",")]
        # Lines that share a scratch file depend on each other, so they are one test.
        groups = [lines] if any("%t" in line for line in lines) else [[line] for line in lines]
        for number, group in enumerate(groups, 1):
            yield RunLines.from_parent(self, name=f"run{number}", lines=group, backends=backends)


class RunLines(pytest.Item):
    def __init__(self, *, lines: list[str], backends: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.lines, self.backends = lines, backends

    def runtest(self) -> None:
        # Every user of pytest imports this module, so it imports little of tierce.
        from tierce.testing.backends import require_backend
        from tierce.testing.run_lines import run_line

        for backend in self.backends:
            require_backend(backend)
        with tempfile.TemporaryDirectory() as scratch:
            paths = {"%s": str(self.path), "%S": str(self.path.parent), "%t": str(Path(scratch, "scratch")), "%%": "%"}
            for line in self.lines:
                run_line(line, paths)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, "; ".join(self.lines)
