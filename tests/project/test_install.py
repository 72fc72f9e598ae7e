"""Installs the committed tree into new virtual environments, as a user would, and runs the command."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tierce import plugins
from tierce.plugins import catalog

ROOT = Path(__file__).parents[2]
PACKAGES = [ROOT / "core", *(project.parent for project in ROOT.glob("plugins/*/pyproject.toml"))]

SCALAR = """
func.func @main() -> i32 {
  %six = arith.constant 6 : i32
  %seven = arith.constant 7 : i32
  %product = arith.muli %six, %seven : i32
  return %product : i32
}
"""

STRUCTURED = """
func.func @main() {
  %three = arith.constant 3.0 : f32
  %index = arith.constant 2 : index
  %buffer = memref.alloca() : memref<4xf32>
  linalg.fill ins(%three : f32) outs(%buffer : memref<4xf32>)
  %element = memref.load %buffer[%index] : memref<4xf32>
  %square = arith.mulf %element, %element : f32
  vector.print %square : f32
  return
}
"""

pytestmark = pytest.mark.skipif(
    not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs git and a clone to install from"
)


def install(folder, *requirements, installer="pip"):
    """Returns a function that runs a program of a new environment, away from the checkout."""
    venv.create(folder / "venv", symlinks=True)
    programs = folder / "venv" / "bin"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments):
        command = [programs / program, *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    # This environment's pip fills the new one, which saves installing a pip there.
    pip = ["-m", "pip", "--python", programs / "python", "install", "--no-compile"]
    if installer == "uv":
        pip = ["-m", "uv", "pip", "install", "--python", programs / "python"]
    done = run(sys.executable, *pip, *requirements)
    assert done.returncode == 0, done.stdout + done.stderr
    (folder / "scalar.mlir").write_text(SCALAR)
    (folder / "structured.mlir").write_text(STRUCTURED)
    return run


def test_every_package_has_a_licence_a_readme_and_types():
    for folder in PACKAGES:
        assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
        assert (folder / "README.md").exists()
        assert list(folder.glob("src/*/py.typed"))


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, *PACKAGES], check=True)
    return list(folder.glob("*.whl"))


@pytest.mark.installs
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_wheels_install_a_working_compiler(tmp_path, wheels, installer):
    run = install(tmp_path, *wheels, installer=installer)
    assert_whole(tmp_path, run)
    assert len(list(tmp_path.glob("venv/lib/*/site-packages/tierce_*.dist-info/licenses/LICENSE"))) == len(PACKAGES)
    for command in (["new", "mine"], ["explain", "structured.mlir"]):  # these read files that are not Python
        assert run("tierce", *command).returncode == 0


@pytest.mark.parametrize("installer", ["pip", pytest.param("uv", marks=pytest.mark.installs)])
def test_the_git_url_installs_a_working_compiler(tmp_path, installer):
    assert_whole(tmp_path, install(tmp_path, f"git+{ROOT.as_uri()}", installer=installer))


def assert_whole(tmp_path, run):
    done = run("tierce", "run", "structured.mlir", "--entry-point-result=void")
    assert (done.returncode, done.stdout.split()) == (0, ["9"]), done.stderr

    # pip writes direct_url.json only for what did not come from an index.
    origins = (tmp_path / "venv").glob("lib/*/site-packages/tierce_*.dist-info/direct_url.json")
    assert {origin.parent.name.split("-")[0] for origin in origins} == {f"tierce_{each.name}" for each in PACKAGES}


def test_core_and_std_work_alone(tmp_path):
    run = install(tmp_path, *(f"git+{ROOT.as_uri()}#subdirectory={part}" for part in ("core", "plugins/std")))
    assert "No module named 'llvmlite'" in run("python", "-c", "import llvmlite").stderr

    done = run("tierce", "opt", "scalar.mlir", "--canonicalize")
    assert done.returncode == 0, done.stderr
    assert "arith.constant 42 : i32" in done.stdout
    assert "arith.muli" not in done.stdout

    done = run("tierce", "opt", "structured.mlir")
    assert done.returncode == 1
    assert "tierce-linalg" in done.stderr
    assert "Traceback" not in done.stderr

    assert "install the package tierce-tensor" in run("tierce", "opt", "--one-shot-bufferize").stderr
    assert "install the package tierce-llvm" in run("tierce", "opt", "--lower-to=llvm").stderr
    assert "install the package tierce-cpu" in run("tierce", "run", "scalar.mlir").stderr
    assert "install the package tierce-explain" in run("tierce", "explain", "scalar.mlir").stderr


def test_the_catalog_names_what_each_package_holds():
    held = {f"tierce-{folder.name.replace('_', '-')}": {} for folder in PACKAGES[1:]}
    for category in ("dialects", "backends", "targets", "commands", "readers", "passes"):
        for name, listed in sorted((plugins.passes() if category == "passes" else plugins.listing(category)).items()):
            held.get(f"tierce-{listed.plugin.replace('_', '-')}", {}).setdefault(category, []).append(name)
    listed = {name: dict(categories) for name, categories in catalog.packages().items()}
    assert {level for each in listed.values() for level in each.pop("levels", ())} == set(plugins.levels())
    assert listed == held
