"""Weights as one safetensors file, which also holds the architecture. Loading one never runs code."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from part_core.errors import InputError
from part_core.paper.network.architecture import Architecture
from part_core.paper.network.model import Network
from part_core.storage import source

FORMAT = "1"
NETWORK = "network."  # prefix of the network's tensors; a checkpoint has others too
SHIPPED = source.WEIGHTS


@dataclass(frozen=True, eq=False)
class Weights:
    network: Network
    digest: str  # of the architecture and every tensor
    samples: int  # seen in training
    others: dict[str, Tensor]  # a checkpoint's optimiser state
    options: str  # a checkpoint's training options, which a resumed run must share

    @classmethod
    def read(cls, path: Path) -> "Weights":
        """Raises InputError for a file that is missing, damaged or something else."""
        if not path.is_file():
            raise InputError(f"{path}: no such weights file")
        try:  # tensors are cloned, since they would otherwise map a file that may be replaced
            with safe_open(path, "pt") as file:
                notes, names = file.metadata() or {}, file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
        except (OSError, SafetensorError) as error:
            raise InputError(f"{path}: the weights are damaged or not a safetensors file: {error}") from error
        if notes.get("part_core") != FORMAT:
            raise InputError(f"{path}: not part-core weights of format {FORMAT}")
        if notes.get("sha256") != _digest(notes.get("architecture", ""), tensors):
            raise InputError(f"{path}: the weights are damaged: their checksum does not match")
        try:
            with torch.device("meta"):
                network = Network(Architecture.from_dict(json.loads(notes["architecture"])))
            own = {
                name.removeprefix(NETWORK): tensors.pop(name)
                for name in list(tensors)
                if name.startswith(NETWORK)
            }
            network.load_state_dict(own, assign=True)
            return cls(
                network.eval(), notes["sha256"], int(notes["samples"]), tensors, notes.get("options", "")
            )
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path}: the weights do not fit their architecture: {error}") from error


def load(path: str, device: str) -> Weights:
    """The weights at `path`, or the shipped ones if it is empty. Kept in memory until the file changes."""
    file = Path(path or SHIPPED)
    return _loaded(file, file.stat().st_mtime_ns if file.is_file() else 0, device)


@lru_cache(maxsize=2)  # one for each device
def _loaded(path: Path, changed: int, device: str) -> Weights:
    weights = Weights.read(path)
    weights.network.to(device)
    return weights


def encode(network: Network, samples: int, others: dict[str, Tensor], options: str = "") -> bytes:
    """The file's content."""
    tensors = {NETWORK + name: tensor for name, tensor in network.state_dict().items()} | others
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    architecture = json.dumps(asdict(network.architecture))
    notes = {"part_core": FORMAT, "architecture": architecture, "samples": str(samples), "options": options}
    return safetensors.torch.save(tensors, notes | {"sha256": _digest(architecture, tensors)})


def _digest(architecture: str, tensors: dict[str, Tensor]) -> str:
    content = hashlib.sha256(architecture.encode())
    for name in sorted(tensors):
        content.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return content.hexdigest()
