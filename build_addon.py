"""Build the extension that Blender installs.

dist/assemble_from_library-VERSION.zip serves every platform. dist/repository has a smaller zip for each, and
the index that makes that folder a repository for Blender.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tomllib
import zipfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent
MANIFEST = "blender_manifest.toml"
# See blender_addon/core.
LIGHT_MODULES = (
    "assembly",
    "errors",
    "formats/__init__",
    "formats/tables",
    "inventory",
    "limits",
    "photo/__init__",
    "photo/inputs",
    "presets",
    "protocol",
    "settings",
    "shape",
    "storage/__init__",
    "storage/atomic",
    "storage/ledger",
)
FOLDERS = {"blender_addon": "", "part_core": "bundle/part_core", "weights": "bundle/part_core/weights"}
# Blender's name for each platform that torch and numba support, and the tag of uv's wheel for it.
PLATFORMS = {
    "linux-x64": "manylinux_2_17_x86_64",
    "macos-arm64": "macosx_11_0_arm64",
    "windows-x64": "win_amd64",
}
TRAINING_ONLY = ("tensorboard",)
CUDA_PACKAGES = ("cuda-core", "numba-cuda")
UNPINNED = ("numpy",)  # the checkout's pin suits the bpy wheel, and has no wheels for newer Pythons


def pins() -> dict[str, str]:
    text = (ROOT / "requirements-dev.txt").read_text(encoding="utf-8")
    return {found[1]: found[0] for found in re.finditer(r"^([\w.-]+)==\S+", text, re.MULTILINE)}


def backend_requirements() -> list[str]:
    """What Install Backend installs: the worker's dependencies, at the versions that the tests run on."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    ranges = {re.split(r"[^\w.-]", line)[0]: line for line in project["dependencies"]}
    return [
        line if name in UNPINNED else pins()[name]
        for name, line in ranges.items()
        if name not in TRAINING_ONLY
    ]


def contents() -> dict[str, Path]:
    """Every name in the zip that is a file of the checkout, and that file."""
    files = {f"core/{module}.py": ROOT / "part_core" / f"{module}.py" for module in LIGHT_MODULES}
    for source, destination in FOLDERS.items():
        for path in (ROOT / source).rglob("*"):
            relative = path.relative_to(ROOT / source)
            if path.is_file() and not any(name.startswith((".", "__pycache__")) for name in relative.parts):
                files[(destination / relative).as_posix()] = path
    return files


def build(folder: Path, uv_wheels: Mapping[str, Path] | None = None, platform: str = "") -> Path:
    """A zip with these platforms' wheels of uv. With `platform`, it is for that one alone."""
    files = contents()
    manifest = files.pop(MANIFEST).read_text(encoding="utf-8")
    name = "{id}-{version}".format_map(tomllib.loads(manifest))
    if platform:
        manifest = manifest.replace("\n[", f'platforms = ["{platform}"]\n\n[', 1)
        name += "-" + platform.replace("-", "_")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, manifest)
        archive.writestr("bundle/requirements.txt", "\n".join(backend_requirements()) + "\n")
        archive.writestr("bundle/cuda.txt", "".join(f"{pins()[name]}\n" for name in CUDA_PACKAGES))
        for inside, source in sorted(files.items()):
            archive.write(source, inside)
        # Not among the manifest's wheels, which Blender would install beside its own packages.
        for system, wheel in (uv_wheels or {}).items():
            if platform in ("", system):
                archive.write(wheel, f"bundle/uv/{system}.whl", zipfile.ZIP_STORED)
    return path


def build_repository(folder: Path, uv_wheels: Mapping[str, Path]) -> Path:
    """A zip for each platform, and the index that Blender's `extension server-generate` would write."""
    entries = []
    for platform in uv_wheels:
        path = build(folder, uv_wheels, platform)
        with zipfile.ZipFile(path) as archive:
            entry = tomllib.loads(archive.read(MANIFEST).decode())
        data = path.read_bytes()
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        entries.append(
            entry | {"archive_url": f"./{path.name}", "archive_size": len(data), "archive_hash": digest}
        )
    index = folder / "index.json"
    index.write_text(
        json.dumps({"version": "v1", "blocklist": [], "data": entries}, indent=2), encoding="utf-8"
    )
    return index


def fetch_uv(folder: Path) -> dict[str, Path]:
    """uv's wheel for each platform, downloaded unless `folder` has it."""
    pin, wheels = pins()["uv"], {}
    for platform, tag in PLATFORMS.items():
        pattern = f"{pin.replace('==', '-')}-*{tag}*.whl"
        if not any(folder.glob(pattern)):
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
            subprocess.run(
                [*pip, "--retries", "1", "--platform", tag, "--dest", str(folder), pin], check=True
            )
        wheels[platform] = next(folder.glob(pattern))
    return wheels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write to")
    parser.add_argument("--no-uv", action="store_true", help="download nothing, and write one zip without uv")
    arguments = parser.parse_args()
    try:
        wheels = {} if arguments.no_uv else fetch_uv(arguments.out / "uv")
    except subprocess.CalledProcessError:
        wheels = {}
        print("warning: pip could not download uv, so Install Backend will need uv on PATH", file=sys.stderr)
    if wheels:
        print(build_repository(arguments.out / "repository", wheels))
    print(build(arguments.out, wheels))


if __name__ == "__main__":
    main()
