"""The one type that every proposer returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Candidates:
    """C posed parts. A pose takes the part's canonical frame to the target, less the target's centre."""

    part: np.ndarray  # (C,) int32
    pose: np.ndarray  # (C, 3, 4) float32; it may scale along the part's own axes
    origin: np.ndarray  # (C,) name of the proposer

    @classmethod
    def of(cls, part: np.ndarray, pose: np.ndarray, origin: str) -> "Candidates":
        return cls(part.astype(np.int32), np.ascontiguousarray(pose, np.float32), np.full(len(part), origin))

    @classmethod
    def none(cls) -> "Candidates":
        return cls.of(np.zeros(0), np.zeros((0, 3, 4)), "")

    @classmethod
    def join(cls, groups: Sequence["Candidates"]) -> "Candidates":
        return cls(
            *(
                np.concatenate([getattr(group, name) for group in groups])
                for name in ("part", "pose", "origin")
            )
        )

    def __len__(self) -> int:
        return len(self.part)

    def __getitem__(self, index: np.ndarray) -> "Candidates":
        return Candidates(self.part[index], self.pose[index], self.origin[index])

    def posed(self, pose: np.ndarray) -> "Candidates":
        return replace(self, pose=pose)
