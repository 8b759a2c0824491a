"""Every setting of a job, declared once. The command line, the protocol and the panel derive from here."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from .errors import InputError
from .inventory import MAX_STOCK as MAX_STOCK
from .inventory import check_inventory, read_inventory

PROPOSERS = ("exact", "learned", "geometric")
SCALES = ("fixed", "uniform", "stretch")


def _setting(default: Any, help: str, choices: tuple[str, ...] = (), is_file: bool = False) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "is_file": is_file})


@dataclass(frozen=True)
class Settings:
    """A field with choices takes one of them, or one or more if it is a `tuple`."""

    match: str = _setting(
        "auto",
        "exact: only copies of a part's own triangles. closest: the best-fitting parts. auto: both in turn",
        ("auto", "exact", "closest"),
    )
    method: str = _setting(
        "full",
        "paper: the network's likeliest parts, then its optimisation, and nothing else",
        ("full", "paper"),
    )
    rotation: str = _setting(
        "free",
        "upright: parts turn only about the up axis. quarter: and only by quarter turns",
        ("free", "upright", "quarter"),
    )
    scale: str = _setting(
        "fixed",
        "Whether each part may be scaled: not at all, evenly, or by a factor along each of its axes",
        SCALES,
    )
    mirror: bool = _setting(False, "Allow mirror images of the parts")
    fit_units: bool = _setting(False, "Solve one unknown factor between the kit's size and the target's")
    grid: float = _setting(
        0.0,
        "Dress a blockout with a modular kit on a grid of this step, in the target's units. "
        "0: the kit's own step with rotation quarter, otherwise no grid",
    )
    proposers: tuple[str, ...] = _setting(
        PROPOSERS, "The ways in which parts and poses are suggested", PROPOSERS
    )
    effort: str = _setting(
        "normal", "How long the search goes on, and how many parts it tries", ("fast", "normal", "thorough")
    )
    optimiser: str = _setting(
        "auto",
        "Solver for the final poses. paper: 24 starts of 250 AdamW steps, as published. "
        "none: the network's own poses, with method paper. auto: paper with method paper, otherwise fast",
        ("auto", "fast", "paper", "none"),
    )
    inventory: Mapping[str, int] | None = _setting(
        None, "A CSV or JSON file of part names and counts. No other part is used, and no more", is_file=True
    )
    use_all: bool = _setting(False, "Place every part of the inventory, even one that fits nowhere")
    tolerance: float = _setting(
        0.0, "How far a part may lie from the target, in the target's units. 0 derives it from the target"
    )
    background: str = _setting(
        "auto",
        "auto: ground, walls, tables and things that the library lacks get no parts. none: all is built",
        ("auto", "none"),
    )
    up: str = _setting(
        "auto", "The target's up axis. auto: Y for glTF and OBJ files, otherwise Z", ("auto", "y", "z")
    )
    library_up: str = _setting(
        "auto", "The parts' up axis. auto: Y for glTF and OBJ files, otherwise Z", ("auto", "y", "z")
    )
    weights: str = _setting("", "The network's weights, in place of the shipped ones", is_file=True)
    device: str = _setting(
        "auto", "auto: CUDA if its self-test is right and faster, otherwise the CPU", ("auto", "cpu", "cuda")
    )
    seed: int = _setting(0, "The same seed gives the same result")

    def __post_init__(self) -> None:
        object.__setattr__(self, "proposers", tuple(self.proposers))
        object.__setattr__(self, "weights", str(self.weights))
        for setting in fields(self):
            value, choices = getattr(self, setting.name), setting.metadata["choices"]
            values = value if isinstance(value, tuple) else (value,)
            if choices and not (values and set(values) <= set(choices)):
                raise InputError(f"{setting.name}: {value!r} is not among {', '.join(choices)}")
            if isinstance(setting.default, int | float) and not (math.isfinite(value) and value >= 0):
                raise InputError(f"{setting.name}: must be 0 or more, not {value}")
        if self.inventory is not None:
            check_inventory(self.inventory, "inventory")
            object.__setattr__(self, "inventory", dict(self.inventory))
        self._check_combination()

    def _check_combination(self) -> None:
        if self.method == "paper" and not self.uses("learned"):
            raise InputError("method: paper needs the learned proposer, which match or proposers rules out")
        if not any(self.uses(proposer) for proposer in self.proposers):
            raise InputError(f"match: {self.match} rules out the proposers {', '.join(self.proposers)}")
        if self.optimiser == "none" and self.method != "paper":
            raise InputError("optimiser: none works with method paper only")
        is_rigid = (self.scale, self.mirror, self.rotation, self.grid) == ("fixed", False, "free", 0)
        if "paper" in (self.method, self.optimiser) and not is_rigid:
            raise InputError("method or optimiser: paper cannot keep to scale, mirror, rotation or grid")
        if self.use_all and self.inventory is None:
            raise InputError("use all: needs an inventory")
        if self.use_all and not self.searches:
            raise InputError("use all: exact copies alone cannot place every part")

    @property
    def searches(self) -> bool:
        """Whether parts may be placed that are no exact copies."""
        return self.uses("learned") or self.uses("geometric")

    @property
    def is_modular(self) -> bool:
        return self.searches and not self.use_all and (self.grid > 0 or self.rotation == "quarter")

    def in_units(self, factor: float) -> "Settings":
        """For the target divided by a `factor` that is already solved."""
        return replace(self, fit_units=False, tolerance=self.tolerance / factor, grid=self.grid / factor)

    def uses(self, proposer: str) -> bool:
        """Whether `method`, `proposers` and `match` all allow this proposer."""
        if self.method == "paper" and proposer != "learned":
            return False
        return proposer in self.proposers and self.match != ("closest" if proposer == "exact" else "exact")


def from_file(setting: Field[Any], path: str) -> Any:
    """The value of a setting that users give as a file. An empty path is its default."""
    if not path:
        return setting.default
    return read_inventory(Path(path)) if setting.name == "inventory" else str(Path(path).absolute())
