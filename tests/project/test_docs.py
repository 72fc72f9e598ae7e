"""The manual's Python snippets, its commands and the examples run as written."""

import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SNIPPETS = {
    f"{page.name}:{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(
        re.findall(r"^```python\n(import .*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    )
}


def run(path):
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippet(name, tmp_path):
    (script := tmp_path / "snippet.py").write_text(SNIPPETS[name])
    run(script)


def follow(page, folder):
    """Do as a page says: write its files and run its commands, in an environment that may be installed into."""
    venv.create(folder / "venv", symlinks=True)
    site, programs = next(folder.glob("venv/lib/*/site-packages")), folder / "venv" / "bin"
    (site / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    script = [f"set -euxo pipefail; PATH={shlex.quote(f'{programs}:{Path(sys.executable).parent}')}:$PATH"]
    script += [f'{name}() {{ python -m {name} "$@"; }}' for name in ("pip", "pytest", "tierce")]
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE):
        if named := re.match(r"(?:#|//) (file|add to): (\S+)", code):
            script.append(f"printf '\\n%s' {shlex.quote(code)} >> {named[2]}")
        elif language == "sh":
            script.append(code.replace(" && ", "\n"))  # bash would go on after a failure to the left of one
    done = subprocess.run(["bash", "-c", "\n".join(script)], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


@pytest.mark.parametrize("page", ["usage", "plugins", "installing", pytest.param("models", marks=pytest.mark.installs)])
def test_commands(page, tmp_path):
    follow(f"docs/{page}.md", tmp_path)


def test_the_first_example_shows_its_result_and_time():
    assert re.search(r"agrees with numpy\n\d+ us a call", run(ROOT / "examples" / "conv_add.py"))


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([\w./-]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"
