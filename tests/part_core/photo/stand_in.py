"""Plays the photo environment's Python: the real script runs, on imitations of the packages that it calls.

The "model" makes a box as wide and as tall as the picture's opaque part, and 0.5 deep. It waits for ever on
a red picture, dies on a blue one, and notes what it does in the file `calls`.
"""

import contextlib
import itertools
import os
import runpy
import shlex
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
from PIL import Image

BOX_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
BOX_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
BOX_FACES = np.array([face for a, b, c, d in BOX_SIDES for face in ((a, b, c), (a, c, d))])


def install(folder, monkeypatch):
    """Point the environment variables at this script and at an empty folder of weights, which is returned."""
    python, weights = folder / "photo python", folder / "photo weights"
    python.write_text(
        f'#!/bin/sh\nexec {shlex.join([sys.executable, __file__, str(folder / "calls")])} "$@"\n'
    )
    python.chmod(0o755)
    monkeypatch.setenv("PART_CORE_PHOTO_PYTHON", str(python))
    monkeypatch.setenv("PART_CORE_PHOTO_WEIGHTS", str(weights))
    return weights


def give_weights(folder):
    for name in ("config.yaml", "model.fp16.safetensors"):
        _download(folder / "hunyuan3d-dit-v2-0" / name)


def calls(folder):
    return (folder / "calls").read_text().splitlines() if (folder / "calls").exists() else []


def picture(path, colour="grey", background=(0, 0, 0, 0), **options):
    """An object 40 wide and 20 tall."""
    image = Image.new("RGBA", (64, 48), background)
    image.paste(colour, (10, 10, 50, 30))
    (image if Path(path).suffix.lower() == ".png" else image.convert("RGB")).save(path, **options)
    return Path(path)


def _download(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(str(path))


def _note(text):
    with Path(sys.argv[1]).open("a") as file:
        print(text, file=file)


def _fetch(folder, name):
    _note(f"download {name}")
    _download(Path(folder, name))


def _remove(image, session, bgcolor):
    pixels = np.asarray(image)
    return Image.fromarray(np.dstack([pixels, np.where(pixels.min(axis=2) > 200, 0, 255).astype(np.uint8)]))


def _lift(image, callback, **options):
    print("libraries print on standard output")
    _note(f"lift {os.getpid()}")
    callback(0, None, None)
    red, _, blue, _ = image.crop(image.getbbox()).resize((1, 1)).getpixel((0, 0))
    if red > blue + 100:
        time.sleep(600)
    if blue > red + 100:
        os._exit(7)
    width, height = image.crop(image.getbbox()).size
    extents = (width / max(width, height), height / max(width, height), 0.25)
    return [SimpleNamespace(vertices=BOX_CORNERS * extents, faces=np.vstack([BOX_FACES, (0, 1, 0)]))]


def _load(*files, **options):
    _note(f"load offline={os.environ.get('HF_HUB_OFFLINE')}")
    pipeline = MagicMock(side_effect=_lift)
    pipeline.vae.geo_decoder.register_forward_hook.return_value = contextlib.nullcontext()
    return pipeline


if __name__ == "__main__":
    pipeline = SimpleNamespace(from_single_file=_load)
    sys.modules |= {
        "torch": MagicMock(),
        "hy3dgen": MagicMock(),
        "hy3dgen.shapegen": SimpleNamespace(Hunyuan3DDiTFlowMatchingPipeline=pipeline),
        "rembg": MagicMock(remove=_remove),
        "huggingface_hub": MagicMock(hf_hub_download=lambda _, name, local_dir: _fetch(local_dir, name)),
        "pooch": MagicMock(retrieve=lambda *_, fname, path: _fetch(path, fname)),
    }
    runpy.run_path(sys.argv[-1], run_name="__main__")
