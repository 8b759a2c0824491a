"""Wheels made of what is installed, so that install tests need no network. They are not compressed."""

import re
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

UNUSED = re.compile(r"(^|/)(__pycache__|tests)/|^torch/(include|test)/|/(RECORD|INSTALLER|direct_url\.json)$")


def write(folder, name, version, files, tag="py3-none-any"):
    """`files` maps names to paths or to text. What a wheel must have is added if it is not among them."""
    stem = f"{re.sub(r'[-.]', '_', name)}-{version}"
    info = next(
        (inside.rpartition("/")[0] for inside in files if re.fullmatch(r"[^/]+-info/WHEEL", inside)), None
    )
    if info is None:
        info = f"{stem}.dist-info"
        files = files | {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for inside, content in files.items():
            if isinstance(content, Path):
                archive.write(content, inside)
            else:
                archive.writestr(inside, content)
        archive.writestr(f"{info}/RECORD", "".join(f'"{n}",,\n' for n in [*files, f"{info}/RECORD"]))
    return path


def repack(folder, name):
    installed, files = distribution(name), {}
    for file in installed.files:
        if file.parts[0] != ".." and not UNUSED.search(file.as_posix()):
            files[file.as_posix()] = Path(file.locate())
        elif name == file.stem == "uv":
            files[f"uv-{installed.version}.data/scripts/{file.name}"] = Path(file.locate())
    tag = re.findall(r"^Tag: (\S+)", installed.read_text("WHEEL"), re.MULTILINE)[-1]
    return write(folder, installed.name, installed.version, files, tag)


def repack_all(folder, requirements):
    """These and all that they depend on."""
    wanted, seen = [Requirement(line) for line in requirements], {}
    for requirement in wanted:
        installed = distribution(requirement.name)
        extras = {"", *requirement.extras} - seen.setdefault(installed.name, set())
        seen[installed.name] |= extras
        for other in map(Requirement, installed.requires or ()):
            if any(not other.marker or other.marker.evaluate({"extra": extra}) for extra in extras):
                wanted.append(other)
    for name in seen:
        repack(folder, name)
