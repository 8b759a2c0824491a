"""Wheels on disk: a folder to install from, and the one that holds uv."""

import hashlib
import platform
import re
import shutil
import sys
import zipfile
from pathlib import Path

from .home import BUNDLE
from .messages import InstallError

OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def platform_name() -> str:
    """As in an extension's manifest."""
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return f"{system}-{ {'x86_64': 'x64', 'amd64': 'x64', 'aarch64': 'arm64'}.get(machine, machine) }"


def unpack_uv(folder: Path) -> str:
    """The uv program: the zip's, unpacked into `folder`, or else the one on PATH."""
    wheel = BUNDLE / "uv" / f"{platform_name()}.whl"
    if not wheel.is_file():
        if found := shutil.which("uv"):
            return found
        raise InstallError(f"This zip has no installer for {platform_name()}, and there is no uv on PATH")
    program = folder / ("uv.exe" if sys.platform == "win32" else "uv")
    folder.mkdir(parents=True, exist_ok=True)
    program.unlink(missing_ok=True)
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(f"/scripts/{program.name}"))
        program.write_bytes(archive.read(name))
    program.chmod(0o755)
    return str(program)


def listed(folder: Path) -> list[Path]:
    if found := sorted(folder.glob("*.whl")):
        return found
    raise InstallError(f"{folder}: no wheels in this folder")


def digest(wheels: list[Path]) -> str:
    return hashlib.sha256(" ".join(wheel.name for wheel in wheels).encode()).hexdigest()


def python_version(wheels: list[Path]) -> str:
    """The version that the compiled wheels are for; Blender's if there is a choice."""
    minors = {int(found[1]) for wheel in wheels if (found := re.search(r"-cp3(\d+)-cp3", wheel.name))}
    return OWN_PYTHON if not minors or sys.version_info.minor in minors else f"3.{max(minors)}"


def unpacked_bytes(wheel: Path) -> int:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile as error:
        raise InstallError(f"{wheel}: the wheel is damaged") from error
