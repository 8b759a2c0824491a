"""Every setting of a job, declared once. The command line, the protocol and the panel derive from here."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import InputError


def _setting(default: Any, help: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices})


@dataclass(frozen=True)
class Settings:
    """A `str` field takes one of its choices, and a `tuple` field one or more of them."""

    match: str = _setting(
        "auto",
        "exact: only copies of a part's own triangles. closest: the best-fitting parts. auto: both in turn",
        ("auto", "exact", "closest"),
    )
    proposers: tuple[str, ...] = _setting(
        ("exact", "geometric"), "The ways in which parts and poses are suggested", ("exact", "geometric")
    )
    optimiser: str = _setting(
        "fast",
        "Solver for the final poses. paper: 24 starts of 250 AdamW steps, as published",
        ("fast", "paper"),
    )
    tolerance: float = _setting(
        0.0, "How far a part may lie from the target, in the target's units. 0 derives it from the target"
    )
    up: str = _setting(
        "auto", "The target's up axis. auto: Y for glTF and OBJ files, otherwise Z", ("auto", "y", "z")
    )
    device: str = _setting("auto", "auto: CUDA if it works, otherwise the CPU", ("auto", "cpu", "cuda"))
    seed: int = _setting(0, "The same seed gives the same result")

    def __post_init__(self) -> None:
        object.__setattr__(self, "proposers", tuple(self.proposers))
        for setting in fields(self):
            value, choices = getattr(self, setting.name), setting.metadata["choices"]
            values = value if isinstance(value, tuple) else (value,)
            if choices and not (values and set(values) <= set(choices)):
                raise InputError(f"{setting.name}: {value!r} is not among {', '.join(choices)}")
            if not choices and not (math.isfinite(value) and value >= 0):
                raise InputError(f"{setting.name}: must be 0 or more, not {value}")
        if not any(self.uses(proposer) for proposer in self.proposers):
            raise InputError(f"match: {self.match} rules out the proposers {', '.join(self.proposers)}")

    def uses(self, proposer: str) -> bool:
        """Whether both `proposers` and `match` allow this proposer."""
        return proposer in self.proposers and self.match != ("closest" if proposer == "exact" else "exact")
