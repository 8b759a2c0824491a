"""The result of a job, and its JSON form.

The one pose convention: a matrix acts on column vectors and takes a part's coordinates to the target's.
"""

import json
import math
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from .errors import InputError

FORMAT = 1
SURE = 0.9  # the confidence under which an artist should look twice


@dataclass(frozen=True, eq=False)
class Placement:
    part: str
    matrix: np.ndarray  # (4, 4) float64
    fit: float  # share of the part's exposed surface that lies on the target, 0 to 1
    proposer: str
    confidence: float = math.nan  # the chance that it is the target's own part in its place, or else the fit

    def __post_init__(self) -> None:
        if math.isnan(self.confidence):
            object.__setattr__(self, "confidence", self.fit)

    def scaled(self, factor: float) -> "Placement":
        """About the target's origin."""
        return replace(self, matrix=np.diag([factor, factor, factor, 1]) @ self.matrix)

    @property
    def is_exact(self) -> bool:
        """Whether the target holds the part's own vertices and faces here, rather than something like it."""
        return self.proposer == "exact"


@dataclass(frozen=True)
class Structure:
    """How the placements hold together. Pairs are indices into them."""

    contacts: tuple[tuple[int, int], ...]
    overlaps: tuple[tuple[int, int], ...]  # the first runs deep into the second
    bodies: int  # groups of parts that touch
    stands: bool  # every body rests on the ground, and none would topple


@dataclass(frozen=True, eq=False)
class Assembly:
    placements: tuple[Placement, ...]
    coverage: float  # share of the target, less `ignored`, that lies within `tolerance` of the parts
    # The target's faces, or a cloud's points, that no part explains. The JSON does not hold them.
    remainder: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    units: float = 1.0  # the factor from the kit to the target, which every matrix includes
    structure: Structure | None = None  # not for an empty result, or one of hundreds of parts
    job: str = ""  # copies, rebuild, approximate or dress; nothing if a stored result does not say
    tolerance: float = 0.0  # in the target's units; the widest, if it varies over the target
    ignored: float = 0.0  # share of the target that was taken to need no parts
    notes: tuple[str, ...] = ()  # what else was assumed, and what to try

    def noting(self, *notes: str) -> "Assembly":
        return replace(self, notes=(*self.notes, *notes))

    def to_json(self) -> str:
        placements = [
            {
                "part": p.part,
                "matrix": p.matrix.tolist(),
                "fit": round(p.fit, 4),
                "confidence": round(p.confidence, 4),
                "proposer": p.proposer,
                "exact": p.is_exact,
            }
            for p in self.placements
        ]
        facts = {
            "job": self.job,
            "coverage": round(self.coverage, 4),
            "tolerance": self.tolerance,
            "ignored": round(self.ignored, 4),
            "notes": self.notes,
            "units": self.units,
            "structure": self.structure and asdict(self.structure),
        }
        return json.dumps({"format": FORMAT, **facts, "placements": placements})

    @classmethod
    def from_json(cls, text: str) -> "Assembly":
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            raise InputError(f"result format {stored['format']} is not known: this version reads {FORMAT}")
        placements = tuple(
            Placement(
                p["part"],
                np.array(p["matrix"], np.float64),
                p["fit"],
                p["proposer"],
                p.get("confidence", p["fit"]),
            )
            for p in stored["placements"]
        )
        if structure := stored.get("structure"):
            pairs = {name: tuple(map(tuple, structure[name])) for name in ("contacts", "overlaps")}
            structure = Structure(**structure | pairs)
        facts = {name: stored[name] for name in ("units", "job", "tolerance", "ignored") if name in stored}
        notes = tuple(stored.get("notes", ()))
        return cls(placements, stored["coverage"], structure=structure, notes=notes, **facts)
