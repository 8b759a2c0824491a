"""Install, repair and remove the backend, and fill a folder with its wheels."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from . import builds, wheels
from .home import (
    BUNDLE,
    CUDA_PINS,
    REQUIREMENTS,
    Home,
    Record,
    configuration,
    has_python,
    python_of,
    requirements_digest,
    write_record,
)
from .messages import InstallError, News, Order
from .programs import Programs

PACKAGES_SHARE = 0.6  # of the progress bar; the self-test, which compiles the kernels, has the rest
OFFLINE = "Online access is off: allow it in Preferences > System > Network, or choose a folder of wheels"
TORCH_INDEX = "https://download.pytorch.org/whl"
OTHER_TORCH = "PyTorch's own index failed, so torch comes from the package index, which changes the size."
NO_COMPILER = "CUDA's compiler could not be installed, so jobs run on the CPU until a Repair succeeds."
_PACKAGES = ("--only-binary", ":all:", "-r", str(REQUIREMENTS))
_DOCTOR = "from part_core.cli import main; main()"
_CUDA_VERSION = "from part_core.kernels import card; print('serves', card.cuda_version())"


class Steps:
    """Each public method is an Order's action, and returns what to tell the user."""

    def __init__(self, home: Home, order: Order, programs: Programs, tell: Callable[[News], None]) -> None:
        self._home, self._order, self._programs, self._tell = home, order, programs, tell
        self._remark = ""
        self._build = builds.resolve(order.torch)

    def install(self) -> str:
        """Keeps the packages that are there if they are the ones wanted and pass the self-test."""
        files = wheels.listed(Path(self._order.wheels)) if self._order.wheels else []
        source = wheels.digest(files) if files else self._build
        has_source = bool(files) or self._order.is_online
        record = self._home.record()
        is_current = record and record.requirements == requirements_digest()
        if record and is_current and (record.source == source or not has_source):
            try:
                return self._revive(record)
            except InstallError as error:
                if not has_source:
                    raise InstallError(f"{error}. {OFFLINE}") from error
                self._programs.note(f"Installing afresh: {error}")
        if not has_source:
            raise InstallError(OFFLINE)
        return self._install_afresh(files, source)

    def remove(self) -> str:
        self._progress("Removing", 0.5)
        if record := self._home.record():  # in case the removal is cut short
            write_record(self._home.environment, replace(record, has_passed=False))
        _delete(self._home.folder)
        return "The backend is removed"

    def download(self) -> str:
        """For machines with this one's system and Python. uv has no such command, so pip does it."""
        if not self._order.is_online:
            raise InstallError("Online access is off: start Blender with --online-mode")
        was_there = self._home.folder.exists()
        try:
            self._make_environment(self._home.staging, wheels.OWN_PYTHON, "--seed")
            build = "cu130" if self._build == "auto" else self._build
            index = () if build == "default" else ("--extra-index-url", f"{TORCH_INDEX}/{build}")
            cuda = _cuda_options(version) if (version := builds.CUDA_VERSIONS.get(build)) else []
            self._progress("Downloading", 0.1)
            pip = (python_of(self._home.staging), "-I", "-m", "pip", "download", "--no-cache-dir")
            self._programs.run(*pip, *_PACKAGES, "--dest", self._order.wheels, *index, *cuda)
        finally:
            _delete(self._home.staging if was_there else self._home.folder)
        count = len(wheels.listed(Path(self._order.wheels)))
        return f"{self._order.wheels}: {count} wheels for Python {wheels.OWN_PYTHON}"

    def _progress(self, label: str, done: float) -> None:
        self._tell(News("running", label, done, self._remark))

    def _revive(self, record: Record) -> str:
        environment = self._home.environment
        try:
            if not has_python(environment):
                write_record(environment, replace(record, has_passed=False))
                self._make_environment(environment, record.python, "--allow-existing")
            self._add_cuda(environment)
            summary = self._self_test(environment)
        except InstallError:
            write_record(environment, replace(record, has_passed=False))
            raise
        write_record(environment, replace(record, summary=summary, has_passed=True))
        return self._finish(summary)

    def _install_afresh(self, files: list[Path], source: str) -> str:
        staging = self._home.staging
        _delete(staging)
        self._make_environment(staging, wheels.python_version(files))
        if files:
            size = sum(map(wheels.unpacked_bytes, files))
            self._add_packages("Unpacking", size, "--no-index", "--find-links", self._order.wheels)
        else:
            self._download_packages()
        self._add_cuda(staging)
        summary = self._self_test(staging)
        python = ".".join(configuration(staging)["version_info"].split(".")[:2])
        write_record(staging, Record(requirements_digest(), source, python, _bytes_in(staging), summary))
        old = self._home.folder / "old"
        _delete(old)
        if self._home.environment.exists():
            self._home.environment.rename(old)
        staging.rename(self._home.environment)
        return self._finish(summary)

    def _finish(self, summary: str) -> str:
        """The downloads were kept until now, so that an install that is cut short need not repeat them."""
        for leftover in set(self._home.folder.iterdir()) - {self._home.environment}:
            with contextlib.suppress(OSError):
                _delete(leftover)
        return f"The backend is ready: {summary}"

    def _download_packages(self) -> None:
        if self._build != "default":
            try:
                size = builds.expected_bytes(self._build)
                return self._add_packages("Downloading", size, "--torch-backend", self._build)
            except InstallError as error:
                # Many studios let only their package index through, and not torch's own.
                if self._order.torch != "auto" or "torch" not in str(error):
                    raise
                self._programs.note(f"Taking the package index's torch instead: {error}")
                self._remark = OTHER_TORCH
        return self._add_packages("Downloading", builds.expected_bytes("default"))

    def _add_packages(self, verb: str, size: int, *options: str) -> None:
        free = shutil.disk_usage(self._home.folder).free
        if free < size - _bytes_in(self._home.downloads):
            raise InstallError(
                f"{self._home.folder}: needs {builds.gigabytes(size)}, and {builds.gigabytes(free)} are free"
            )

        def watch(output: str) -> None:
            have = min(_bytes_in(self._home.downloads), size)
            label = f"{verb} {have / 1e9:.1f} of {builds.gigabytes(size)}"
            self._progress(label, PACKAGES_SHARE * have / max(size, 1))

        watch("")
        self._uv(
            "pip", "install", "--python", python_of(self._home.staging), *_PACKAGES, *options, watch=watch
        )

    def _add_cuda(self, environment: Path) -> None:
        """If the torch that was installed can serve the card. The backend works without."""
        if not builds.has_nvidia_driver():
            return
        source = ("--no-index", "--find-links", self._order.wheels) if self._order.wheels else ()
        try:
            if found := re.search(r"(?m)^serves (\d+\.\d+)", self._in_backend(environment, _CUDA_VERSION)):
                self._progress("Adding CUDA's compiler", PACKAGES_SHARE)
                options = (*_PACKAGES, *source, *_cuda_options(found[1]))
                self._uv("pip", "install", "--python", python_of(environment), *options)
        except InstallError as error:
            self._programs.note(f"Going on without CUDA: {error}")
            self._remark = NO_COMPILER

    def _make_environment(self, folder: Path, version: str, *options: str) -> None:
        """On Blender's Python, or on one of the machine's if the packages are for another version."""
        self._progress("Preparing", 0.0)
        python = sys.executable if version == wheels.OWN_PYTHON else version
        try:
            self._uv("venv", folder, "--no-project", "--python", python, *options)
        except InstallError as error:
            if version == wheels.OWN_PYTHON:
                raise
            raise InstallError(
                f"The packages are for Python {version}, which this machine lacks; "
                f"Blender has {wheels.OWN_PYTHON}"
            ) from error

    @cached_property
    def _uv_program(self) -> str:
        return wheels.unpack_uv(self._home.folder / "uv")

    def _uv(self, *arguments: str | Path, watch: Callable[[str], None] = lambda output: None) -> None:
        options = ["--cache-dir", str(self._home.downloads), "--no-python-downloads", "--no-progress"]
        if not self._order.is_online:
            options.append("--offline")
        self._programs.run(self._uv_program, *arguments, *options, watch=watch)

    def _self_test(self, environment: Path) -> str:
        """`part-core doctor`. Returns the torch version and the device."""

        def watch(output: str) -> None:
            done = float(["0", *re.findall(r"^progress (\d\.\d\d)", output, re.MULTILINE)][-1])
            self._progress("Compiling and testing", PACKAGES_SHARE + (1 - PACKAGES_SHARE) * done)

        watch("")
        report = self._in_backend(environment, _DOCTOR, "doctor", "--progress", watch=watch)
        found = [re.search(pattern, report) for pattern in (r"\b(torch [^,\s]+)", r"device: ([^\r\n]+)")]
        return ", ".join(match[1] for match in found if match)

    def _in_backend(
        self,
        environment: Path,
        code: str,
        *arguments: str,
        watch: Callable[[str], None] = lambda output: None,
    ) -> str:
        """The output of `code`, which can import the zip's part_core."""
        python = (python_of(environment), "-I", "-u", "-X", "utf8", "-X", "faulthandler")
        start = f"import sys; sys.path.insert(0, sys.argv.pop(1)); {code}"
        return self._programs.run(*python, "-c", start, BUNDLE, *arguments, watch=watch)


def _cuda_options(version: str) -> list[str]:
    """The kernels' compiler, of torch's own version of CUDA, whose linker the two share."""
    return ["-c", str(CUDA_PINS), f"numba-cuda[cu{version.partition('.')[0]}]", f"cuda-toolkit=={version}.*"]


def _bytes_in(folder: Path) -> int:
    """0 for what vanishes meanwhile: uv moves a package once it is unpacked."""
    size = 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            size += _bytes_in(Path(entry)) if is_folder else entry.stat(follow_symlinks=False).st_size
    return size


def _delete(folder: Path) -> None:
    if folder.exists():  # the prefix lifts Windows' limit on the length of a path
        is_on_drive = sys.platform == "win32" and folder.drive.endswith(":")
        shutil.rmtree(f"\\\\?\\{folder.resolve()}" if is_on_drive else folder)
