"""Set up .venv with pinned versions, then run the demo or every check. Needs only the standard library."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
REQUIREMENTS = ROOT / "requirements-dev.txt"
CODE = ("benchmarks", "blender_addon", "part_core", "tests", "docs", "build_addon.py", "dev.py")
# Beside the bpy of .venv: the oldest and the newest, and the Python that each is built for.
OTHER_BPY = {"4.2.23": "3.11", "5.3.1": "3.13"}
# What tests/blender_addon imports. Their worker runs on .venv's Python, so torch is not among them.
ADDON_TEST_PACKAGES = (
    "mapbox-earcut",
    "numba",
    "pillow",
    "platformdirs",
    "pytest",
    "safetensors",
    "scipy",
    "threadpoolctl",
    "trimesh",
)
PARALLEL = ("--numprocesses", "2", "--dist", "loadfile", "--durations", "15")

# Run by the environment's Python, with the checkout and the pins as arguments. Fails if one is not met.
_IS_SATISFIED = """
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

assert Path(find_spec("part_core").origin).resolve().parents[1] == Path(sys.argv[1])
for name, pinned in (pin.split("==") for pin in sys.argv[2:]):
    assert version(name).partition("+")[0] == pinned
"""


def run(*command: str | Path, variables: Mapping[str, str] | None = None) -> bool:
    print("+", *command, flush=True)
    return (
        subprocess.run(command, cwd=ROOT, env={**os.environ, **(variables or {})}, check=False).returncode
        == 0
    )


def require(*command: str | Path) -> None:
    if not run(*command):
        sys.exit("dev.py: that command failed")


def base_python() -> str:
    """The bpy 4.5 wheel exists for Python 3.11 only."""
    found = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    return found or sys.exit("dev.py: needs Python 3.11, as the bpy 4.5 wheel does; put python3.11 on PATH")


def pins() -> list[str]:
    lines = (line.partition("#")[0].strip() for line in REQUIREMENTS.read_text(encoding="utf-8").splitlines())
    return list(filter(None, lines))


def is_set_up() -> bool:
    command = [str(PYTHON), "-I", "-c", _IS_SATISFIED, str(ROOT), *pins()]
    return PYTHON.exists() and subprocess.run(command, capture_output=True, check=False).returncode == 0


def setup() -> None:
    """Only make .venv."""
    if is_set_up():
        return
    if not PYTHON.exists():
        require(base_python(), "-m", "venv", VENV)
    require(PYTHON, "-m", "pip", "install", "--requirement", REQUIREMENTS, "--editable", ROOT)


def demo() -> None:
    """Assemble a generated chair, and leave a picture, a GLB and a .blend in demo/."""
    setup()
    require(PYTHON, "-m", "part_core", "demo", "--out", "demo")
    require(PYTHON, "build_addon.py", "--no-uv", "--out", "demo")
    newest = max((ROOT / "demo").glob("*.zip"), key=lambda path: path.stat().st_mtime)
    require(PYTHON, "docs/demo_blend.py", newest, "demo")


def passes_on_bpy(version: str) -> bool:
    """The add-on's tests on another bpy wheel, in a small environment inside .venv."""
    folder, python_version = VENV / f"bpy-{version}", OTHER_BPY[version]
    python, uv = folder / PYTHON.relative_to(VENV), (PYTHON, "-m", "uv", "--quiet")
    pyenv = {"PYENV_VERSION": python_version}  # whose other versions uv would not find
    packages = (f"bpy=={version}", *(pin for pin in pins() if pin.partition("==")[0] in ADDON_TEST_PACKAGES))
    return (
        (
            python.exists()
            or run(*uv, "venv", "--no-project", "--python", python_version, folder, variables=pyenv)
        )
        and run(*uv, "pip", "install", "--python", python, *packages)
        and run(
            python, "-m", "pytest", "-ra", "tests/blender_addon", variables={"PART_CORE_PYTHON": str(PYTHON)}
        )
    )


def test(full: bool) -> None:
    """Run the linters, the type checker and the tests."""
    if full and not os.environ.get("BLENDER"):
        sys.exit("dev.py: --full installs the backend in a real Blender: name one in the variable BLENDER")
    setup()
    checks: dict[str, tuple[str | Path, ...]] = {
        "ruff check": (PYTHON, "-m", "ruff", "check", *CODE),
        "ruff format": (PYTHON, "-m", "ruff", "format", "--check", *CODE),
        "mypy": (PYTHON, "-m", "mypy"),
        "import-linter": (SCRIPTS / "lint-imports",),
        "pytest": (PYTHON, "-m", "pytest", "-ra", *PARALLEL, *(["--online"] if full else [])),
    }
    failed = [name for name, command in checks.items() if not run(*command)]
    failed += [f"bpy {version}" for version in OTHER_BPY if full and not passes_on_bpy(version)]
    if failed:
        sys.exit(f"dev.py: failed: {', '.join(failed)}")
    print("dev.py: every check passed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (demo, test, setup):
        commands.add_parser(action.__name__, help=action.__doc__).set_defaults(action=action)
    slow = "also the online install, and the add-on's tests on other versions of bpy"
    commands.choices["test"].add_argument("--full", action="store_true", help=slow)
    options = vars(parser.parse_args())
    options.pop("action")(**options)
