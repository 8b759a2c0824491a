"""Set up .venv with pinned versions, then run the demo, every check or those of a GPU.

Needs only the standard library.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from importlib.util import find_spec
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
PARALLEL = ("--numprocesses", "2", "--dist", "loadfile", "--no-loadscope-reorder", "--durations", "15")
GPU_SECONDS = 470  # for all of `gpu`
GPU_TESTS = (
    "tests/part_core/kernels/test_cuda.py",
    "tests/part_core/kernels/test_cuda_ptx.py",
    "tests/part_core/paper",
    "tests/part_core/training/test_trainer.py",
)
GPU_MODULES = """
    mapbox_earcut matplotlib numba_cuda platformdirs pytest roma safetensors scipy tensorboard
    threadpoolctl torch trimesh typer
"""  # named at once if missing, since a machine with a card is often lent by the minute
DRY_RUN = ("--simulate", "--sizes", "20", "--shapes", "1", "--effort", "fast")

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


def run(
    *command: str | Path, variables: Mapping[str, str] | None = None, seconds: float | None = None
) -> bool:
    print("+", *command, flush=True)
    try:
        done = subprocess.run(
            command, cwd=ROOT, env={**os.environ, **(variables or {})}, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        print("dev.py: out of time", flush=True)
        return False
    return done.returncode == 0


def require(*command: str | Path) -> None:
    if not run(*command):
        sys.exit("dev.py: that command failed")


def base_python() -> str:
    """The bpy 4.5 wheel exists for Python 3.11 only."""
    found = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    return found or sys.exit("dev.py: needs Python 3.11, as the bpy 4.5 wheel does; put python3.11 on PATH")


def pins() -> list[str]:
    lines = (line.partition("#")[0].strip() for line in REQUIREMENTS.read_text(encoding="utf-8").splitlines())
    marked = (line.partition(" ; ") for line in lines if line)  # the only marker leaves CUDA out on macOS
    return [pin for pin, _, marker in marked if not (marker and sys.platform == "darwin")]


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


def gpu(out: Path, simulate: bool) -> None:
    """Run the CUDA tests, and time CUDA beside the CPU. Uses this Python, and installs nothing."""
    if missing := [name for name in GPU_MODULES.split() if not find_spec(name)]:
        sys.exit(f"dev.py: {sys.executable} lacks {', '.join(missing)}")
    deadline, out, python = time.monotonic() + GPU_SECONDS, out.absolute(), (sys.executable, "-u")
    if not simulate:  # without a card, its tests would be skipped
        require(*python, "-c", "from part_core.kernels import devices; devices.resolve('cuda')")
    chosen = ("-k", "cuda" if simulate else "cuda and not simulator", *GPU_TESTS)
    steps = {
        "the tests": ("pytest", "-ra", "--tb=short", f"--junitxml={out / 'tests.xml'}", *chosen),
        "the timings": ("benchmarks", "gpu", str(out / "gpu.json"), *(DRY_RUN if simulate else ())),
    }
    failed = [
        name
        for name, step in steps.items()
        if not run(*python, "-m", *step, seconds=deadline - time.monotonic())
    ]
    if failed:
        sys.exit(f"dev.py: failed: {', '.join(failed)}")
    print(f"dev.py: the figures are in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (demo, test, gpu, setup):
        commands.add_parser(action.__name__, help=action.__doc__).set_defaults(action=action)
    slow = "also the online install, and the add-on's tests on other versions of bpy"
    commands.choices["test"].add_argument("--full", action="store_true", help=slow)
    commands.choices["gpu"].add_argument(
        "--out", type=Path, default=ROOT / "runs" / "gpu", help="for the figures"
    )
    commands.choices["gpu"].add_argument(
        "--simulate", action="store_true", help="a dry run on numba's simulator"
    )
    options = vars(parser.parse_args())
    options.pop("action")(**options)
