"""Every command and snippet of the manual runs as written, and every link leads somewhere.

A block that starts with `file: NAME` or `add to: NAME` in a comment is written there. `sh` blocks run in order, and a
`text` block is what they print. A Python block that starts with an import runs alone.
"""

import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tierce.testing.upstream import tool

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NAMED = re.compile(r"(?:#|//) (file|add to): (\S+)")
RUN_ELSEWHERE = {
    "python -m benchmarks": "test_benchmarks.py, which checks rows in place of timing them",
    "python3 -m venv .venv": "test_install.py, and CI itself",
    "# Needs a card": "plugins/cuda/tests, against a mock of the driver",
}
NEEDS = {"upstream": ["mlir-opt", "mlir-runner"], "amd": ["ld.lld"]}


def blocks(page):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if not any(mark in code for mark in RUN_ELSEWHERE)]


SNIPPETS = {
    f"{page}:{number}": code
    for page in PAGES
    for number, (language, code) in enumerate(blocks(page))
    if language == "python" and code.startswith(("import ", "from "))
}
WITH_COMMANDS = [page for page in PAGES if "sh" in dict(blocks(page))]


@pytest.mark.parametrize("page", PAGES)
def test_no_block_is_left_out(page):
    for language, code in blocks(page):
        is_followed = page in WITH_COMMANDS and (language in ("sh", "text") or NAMED.match(code))
        assert is_followed or code in SNIPPETS.values(), code


def run(path):
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippet(name, tmp_path):
    (script := tmp_path / "snippet.py").write_text(SNIPPETS[name])
    run(script)


def preamble(folder, tools):
    """Shell lines that give the commands an environment of their own, which sees this one and may be installed into."""
    venv.create(folder / "venv", symlinks=True)
    site = next(folder.glob("venv/lib/*/site-packages"))
    (site / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    for name in tools:
        (folder / "venv" / "bin" / name).symlink_to(tool(name))
    path = shlex.quote(f"{folder / 'venv' / 'bin'}:{Path(sys.executable).parent}")
    programs = (f'{name}() {{ python -m {name} "$@"; }}' for name in ("pip", "pytest", "tierce"))
    return [f"set -euxo pipefail; PATH={path}:$PATH", *programs]


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.installs] * (page == "models")) for page in WITH_COMMANDS]
)
def test_commands(page, tmp_path):
    script, shown = preamble(tmp_path, NEEDS.get(page, ())), []
    for language, code in blocks(page):
        if named := NAMED.match(code):
            script.append(f"printf '\\n%s' {shlex.quote(code)} >> {named[2]}")
        elif language == "sh":
            script.append(code.replace(" && ", "\n"))  # bash would go on after a failure to the left of one
        elif language == "text":
            shown += [line for line in code.splitlines() if line.strip() != "..."]
    done = subprocess.run(["bash", "-c", "\n".join(script)], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert [line for line in shown if line not in done.stdout + done.stderr] == []


def test_the_first_example_shows_its_result_and_time():
    assert re.search(r"agrees with numpy\n\d+ us a call", run(ROOT / "examples" / "conv_add.py"))


def test_links_lead_somewhere():
    for page in [*PAGES.values(), *ROOT.glob("*/README.md"), *ROOT.glob("plugins/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page} links to {path}#{anchor}"
