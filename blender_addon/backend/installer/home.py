"""The backend's folder, and whether what is in it can be used."""

import hashlib
import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

BUNDLE = Path(__file__).parents[2] / "bundle"  # part_core, its requirements and uv, from the zip
REQUIREMENTS = BUNDLE / "requirements.txt"
CUDA_PINS = BUNDLE / "cuda.txt"  # of the packages that only a machine with a card gets
RECORD = "backend.json"


@dataclass(frozen=True)
class Record:
    """Kept inside an environment from its first good self-test on."""

    requirements: str  # their digest
    source: str  # the torch build that was asked for, or the digest of a folder's wheels
    python: str  # such as 3.11
    size: int  # bytes
    summary: str  # the torch version and the device, as the self-test found them
    has_passed: bool = True  # the latest self-test


@dataclass(frozen=True)
class Home:
    """An environment is built and tested as `staging`, and only then takes the place of the one in use."""

    user_folder: Path

    @property
    def folder(self) -> Path:
        return self.user_folder / "backend"

    @property
    def environment(self) -> Path:
        return self.folder / "env"  # short, as torch's own paths come near Windows' limit

    @property
    def staging(self) -> Path:
        return self.folder / "new"

    @property
    def downloads(self) -> Path:
        return self.folder / "cache"

    @property
    def log(self) -> Path:
        return self.user_folder / "install.log"

    def record(self) -> Record | None:
        try:
            return Record(**json.loads((self.environment / RECORD).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def fault(self) -> str:
        """Why the backend cannot be used, or nothing. Quick enough for every redraw."""
        record = self.record()
        if record is None:
            return "The install did not finish" if self.folder.exists() else "The backend is not installed"
        if record.requirements != requirements_digest():
            return "This version of the add-on needs other packages"
        if not has_python(self.environment):
            return "The backend's Python is gone, as after a Blender upgrade"
        return "" if record.has_passed else "The backend failed its self-test"


def write_record(environment: Path, record: Record) -> None:
    (environment / RECORD).write_text(json.dumps(asdict(record)), encoding="utf-8")


def requirements_digest() -> str:
    return hashlib.sha256(REQUIREMENTS.read_bytes() + CUDA_PINS.read_bytes()).hexdigest()


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def configuration(environment: Path) -> dict[str, str]:
    lines = (environment / "pyvenv.cfg").read_text(encoding="utf-8", errors="replace").splitlines()
    return {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}


def has_python(environment: Path) -> bool:
    """On Windows the environment's Python is a launcher, which outlasts the Python that it starts."""
    try:
        return python_of(environment).exists() and Path(configuration(environment)["home"]).is_dir()
    except (OSError, KeyError):
        return False
