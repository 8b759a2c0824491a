"""The files of the two models: where they lie, and where they come from."""

import os
from dataclasses import dataclass
from pathlib import Path

from part_core.photo.inputs import REMOVER_TERMS, SHAPE_TERMS, WEIGHTS_VARIABLE, Setup
from part_core.storage import cache

REPOSITORY, SUBFOLDER = "tencent/Hunyuan3D-2", "hunyuan3d-dit-v2-0"
CONFIG, CHECKPOINT, REMOVER = "config.yaml", "model.fp16.safetensors", "u2net.onnx"
# As in rembg.sessions.u2net, whose versions disagree about where the file goes.
REMOVER_URL = "https://github.com/danielgatis/rembg/releases/download/v0.0.0/u2net.onnx"
REMOVER_HASH = "md5:60024c5c889badc19c04ad937298a77b"


@dataclass(frozen=True)
class Download:
    terms: str
    request: dict[str, object]  # for hunyuan.py


@dataclass(frozen=True)
class Models:
    folder: Path

    @classmethod
    def of(cls, setup: Setup) -> "Models":
        chosen = setup.weights or os.environ.get(WEIGHTS_VARIABLE)
        return cls(Path(chosen or cache.folder() / "photo-weights").expanduser().absolute())

    @property
    def checkpoint(self) -> Path:
        """The user may have chosen a copy of the repository, or the model's own folder within it."""
        own = self.folder / CHECKPOINT
        return own if own.is_file() else self.folder / SUBFOLDER / CHECKPOINT

    @property
    def config(self) -> Path:
        return self.checkpoint.with_name(CONFIG)

    @property
    def remover(self) -> Path:
        return self.folder / REMOVER

    def missing(self, has_background: bool) -> list[Download]:
        downloads, folder = [], str(self.folder)
        if not (self.checkpoint.is_file() and self.config.is_file()):
            files = ["LICENSE", f"{SUBFOLDER}/{CONFIG}", f"{SUBFOLDER}/{CHECKPOINT}"]
            source = {"repository": REPOSITORY, "files": files}
            downloads.append(Download(SHAPE_TERMS, {"do": "fetch_model", "folder": folder, **source}))
        if has_background and not self.remover.is_file():
            source = {"url": REMOVER_URL, "checksum": REMOVER_HASH, "name": REMOVER}
            downloads.append(Download(REMOVER_TERMS, {"do": "fetch_remover", "folder": folder, **source}))
        return downloads

    def identity(self) -> tuple[str, int, int]:
        """Changes with the weights, without reading gigabytes."""
        status = self.checkpoint.stat()
        return self.config.read_text(encoding="utf-8", errors="replace"), status.st_size, status.st_mtime_ns
