"""The result of a job, and its JSON form.

The one pose convention: a matrix acts on column vectors and takes a part's coordinates to the target's.
"""

import json
from dataclasses import dataclass, field

import numpy as np

from .errors import InputError

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Placement:
    part: str
    matrix: np.ndarray  # (4, 4) float64
    fit: float  # share of the part's exposed surface that lies on the target, 0 to 1
    proposer: str

    @property
    def is_exact(self) -> bool:
        """Whether the target holds the part's own vertices and faces here, rather than something like it."""
        return self.proposer == "exact"


@dataclass(frozen=True, eq=False)
class Assembly:
    placements: tuple[Placement, ...]
    coverage: float  # share of the target's surface that the parts explain, 0 to 1
    # The target's faces, or a cloud's points, that no part explains. The JSON does not hold them.
    remainder: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def to_json(self) -> str:
        placements = [
            {
                "part": p.part,
                "matrix": p.matrix.tolist(),
                "fit": round(p.fit, 4),
                "proposer": p.proposer,
                "exact": p.is_exact,
            }
            for p in self.placements
        ]
        return json.dumps({"format": FORMAT, "coverage": round(self.coverage, 4), "placements": placements})

    @classmethod
    def from_json(cls, text: str) -> "Assembly":
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            raise InputError(f"result format {stored['format']} is not known: this version reads {FORMAT}")
        placements = tuple(
            Placement(p["part"], np.array(p["matrix"], np.float64), p["fit"], p["proposer"])
            for p in stored["placements"]
        )
        return cls(placements, stored["coverage"])
