"""From a photo to a Shape."""

import hashlib
import logging
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from part_core.errors import InputError
from part_core.photo.inputs import PYTHON_VARIABLE, Photo, Setup
from part_core.photo.models import Models
from part_core.photo.picture import pixels_of
from part_core.photo.process import SCRIPT, Process
from part_core.progress import Progress, silent
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.storage import cache

RESOLUTIONS = {"fast": 128, "normal": 256, "thorough": 384}  # cells across; the last is the makers' default
MODEL_SIZE = 2.0  # the side of the cube about the origin in which the model works


class Lifter:
    """Keeps the model loaded from one photo to the next. Close it to get its memory back."""

    def __init__(self, setup: Setup, settings: Settings) -> None:
        self._setup, self._settings, self._models = setup, settings, Models.of(setup)
        self._process: Process | None = None

    def lift(self, photo: Photo, progress: Progress = silent) -> Shape:
        """Y is up. The mesh is cached, so that trying another library costs no second lift."""
        pixels = pixels_of(photo)
        self._provide(photo, pixels.shape[2] == 3, progress)
        options = {"seed": self._settings.seed, "resolution": RESOLUTIONS[self._settings.effort]}
        key = hashlib.sha256(repr((pixels.shape, options, self._models.identity())).encode())
        key.update(pixels.tobytes() + SCRIPT.read_bytes())
        mesh = cache.cached(f"photo-{key.hexdigest()}", lambda: self._run(photo, pixels, options, progress))
        return Shape(photo.name, mesh["vertices"] * (photo.size / MODEL_SIZE), mesh["faces"], "y")

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _provide(self, photo: Photo, has_background: bool, progress: Progress) -> None:
        """The only place where anything is downloaded."""
        missing, folder = self._models.missing(has_background), self._models.folder
        if missing and not self._setup.may_download:
            raise InputError(
                f"{photo.name}: lifting it needs weights that are not in {folder}. "
                f"{' '.join(download.terms for download in missing)} To accept that and download them, "
                "give --photo-download; in Blender, tick it in the add-on's preferences and go online"
            )
        for download in missing:
            with closing(Process(self._python(photo), is_online=True)) as process:
                logging.getLogger(__name__).warning("%s Downloading it into %s", download.terms, folder)
                process.ask(download.request, "Downloading weights", progress)

    def _run(self, photo: Photo, pixels: np.ndarray, options: dict, progress: Progress) -> cache.Arrays:
        self._process = self._process or Process(self._python(photo), is_online=False)
        with tempfile.TemporaryDirectory(prefix="part-core-") as folder:
            files = {
                "pixels": Path(folder, "pixels.npy"),
                "mesh": Path(folder, "mesh.npz"),
                "checkpoint": self._models.checkpoint,
                "config": self._models.config,
                "remover": self._models.remover,
            }
            np.save(files["pixels"], pixels)
            request = {name: str(path) for name, path in files.items()} | options
            try:
                self._process.ask(
                    request | {"do": "lift", "device": self._settings.device}, "Starting Hunyuan3D", progress
                )
            except BaseException:  # cancelled or failed: the next photo gets a new process
                self.close()
                raise
            with np.load(files["mesh"], allow_pickle=False) as mesh:
                vertices, faces = mesh["vertices"].astype(np.float32), mesh["faces"]
        # hy3dgen welds its mesh, which leaves faces that have one vertex twice. Blender allows none.
        return {"vertices": vertices, "faces": faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]}

    def _python(self, photo: Photo) -> str:
        """Links are not followed: a virtual environment's Python is a link to one without its packages."""
        chosen = self._setup.python or os.environ.get(PYTHON_VARIABLE)
        if not chosen:
            raise InputError(
                f"{photo.name}: a photo needs an environment with hy3dgen. Name its Python with "
                f"--photo-python, {PYTHON_VARIABLE} or the add-on's preferences"
            )
        if not (found := shutil.which(Path(chosen).expanduser())):
            raise InputError(f"{chosen}: the Python for photos does not exist or is not a program")
        return found
