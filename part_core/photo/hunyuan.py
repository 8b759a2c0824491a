"""The script that the photo environment runs. It is written for hy3dgen 2.0.2 and cannot import part_core.

It answers each JSON line of its input with lines of progress and then one with `error`, empty on success.
"""

import functools
import json
import math
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

Report = Callable[[str, float], None]

STEPS = 50  # of the flow, as in the makers' example
CHUNK = 20_000  # grid points decoded at once, likewise
FLOW_SHARE = 0.6  # of the progress bar


def fetch_model(report: Report, folder: str, repository: str, files: list[str]) -> None:
    import hy3dgen.shapegen  # noqa: F401 - a broken environment should fail before gigabytes are fetched
    from huggingface_hub import hf_hub_download

    for name in files:
        hf_hub_download(repository, name, local_dir=folder)


def fetch_remover(report: Report, folder: str, url: str, checksum: str, name: str) -> None:
    import pooch

    pooch.retrieve(url, checksum, fname=name, path=folder)


def lift(
    report: Report,
    pixels: str,
    mesh: str,
    checkpoint: str,
    config: str,
    remover: str,
    device: str,
    seed: int,
    resolution: int,
) -> None:
    """From the array in the file `pixels` to vertices and faces in the file `mesh`."""
    report("Loading Hunyuan3D", 0)
    import numpy as np
    import torch
    from PIL import Image

    pipeline, image = _pipeline(checkpoint, config, device), Image.fromarray(np.load(pixels))
    if image.mode == "RGB":
        report("Removing the background", 0)
        image = _cut_out(image, remover)
    chunks = math.ceil((resolution + 1) ** 3 / CHUNK)
    shares = iter(np.linspace(FLOW_SHARE, 1, chunks))
    with pipeline.vae.geo_decoder.register_forward_hook(lambda *_: report("Meshing", next(shares, 1))):
        (found,) = pipeline(
            image=image,
            num_inference_steps=STEPS,
            octree_resolution=resolution,
            num_chunks=CHUNK,
            generator=torch.Generator().manual_seed(seed),
            enable_pbar=False,
            callback=lambda step, *_: report("Lifting the photo", FLOW_SHARE * (step + 1) / STEPS),
            callback_steps=1,
        )
    if found is None:
        raise RuntimeError("the model made no surface of it; try another seed")
    np.savez(mesh, vertices=found.vertices, faces=found.faces)


@functools.cache
def _pipeline(checkpoint: str, config: str, device: str) -> Any:
    """Not `from_pretrained`, which downloads whatever it does not find, in several formats."""
    import torch
    from hy3dgen.shapegen import Hunyuan3DDiTFlowMatchingPipeline

    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    dtype = torch.float16 if device == "cuda" else torch.float32
    return Hunyuan3DDiTFlowMatchingPipeline.from_single_file(
        checkpoint, config, device=device, dtype=dtype, use_safetensors=True
    )


def _cut_out(image: Any, remover: str) -> Any:
    """Not hy3dgen's BackgroundRemover, which downloads whichever model is rembg's default."""
    import rembg

    os.environ["U2NET_HOME"] = str(Path(remover).parent)  # rembg loads models from there only
    session = rembg.new_session("u2net_custom", model_path=remover)
    return rembg.remove(image, session=session, bgcolor=(255, 255, 255, 0))


def _listen(lines: TextIO, requests: "queue.Queue[str]") -> None:
    """The end of the input means that the parent has gone, however it went."""
    for line in lines:
        requests.put(line)
    os._exit(0)


def _take_pipes() -> tuple[TextIO, TextIO]:
    """Libraries print to descriptor 1, and on Windows a read that waits on 0 blocks the loading of DLLs."""
    pipes = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return pipes


def main() -> None:
    lines, answers = _take_pipes()
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(lines, requests), daemon=True).start()
    actions: dict[str, Any] = {action.__name__: action for action in (fetch_model, fetch_remover, lift)}

    def report(label: str, done: float) -> None:
        print(json.dumps({"label": label, "done": float(done)}), file=answers)

    while True:
        request, answer = json.loads(requests.get()), {"error": "", "is_import": False}
        try:
            actions[request.pop("do")](report, **request)
        except Exception as error:  # noqa: BLE001 - the parent is waiting for an answer
            traceback.print_exc(file=sys.stderr)
            answer = {
                "error": f"{type(error).__name__}: {error}",
                "is_import": isinstance(error, ImportError),
            }
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
