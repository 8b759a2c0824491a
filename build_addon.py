"""Build dist/assemble_from_library-VERSION.zip, the extension that Blender installs."""

import argparse
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# See blender_addon/core.
LIGHT_MODULES = (
    "assembly",
    "errors",
    "photo/__init__",
    "photo/inputs",
    "presets",
    "protocol",
    "settings",
    "shape",
)
FOLDERS = {"blender_addon": "", "part_core": "backend/part_core", "weights": "backend/part_core/weights"}


def contents() -> dict[str, Path]:
    """Every name in the zip, and the file that it comes from."""
    files = {f"core/{module}.py": ROOT / "part_core" / f"{module}.py" for module in LIGHT_MODULES}
    for source, destination in FOLDERS.items():
        for path in (ROOT / source).rglob("*"):
            relative = path.relative_to(ROOT / source)
            if path.is_file() and not any(name.startswith((".", "__pycache__")) for name in relative.parts):
                files[(destination / relative).as_posix()] = path
    return files


def build(folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "blender_addon" / "blender_manifest.toml").read_text(encoding="utf-8"))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{manifest['id']}-{manifest['version']}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, source in sorted(contents().items()):
            archive.write(source, name)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write to")
    print(build(parser.parse_args().out))
