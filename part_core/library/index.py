"""A library's index: built once, shared by every target, and cached on disk part by part."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from part_core.assembly import Placement
from part_core.errors import InputError
from part_core.geometry import poses
from part_core.geometry.boxes import Boxes, principal_boxes
from part_core.geometry.pairs import pair_frames
from part_core.geometry.threads import threaded_map
from part_core.kernels.interface import Anchors, Parts
from part_core.library.part import VERSION, Part
from part_core.limits import excess
from part_core.progress import Progress, silent
from part_core.shape import Shape, Up, rotation_between
from part_core.storage import cache

PAIR_SAMPLES = (16, 80)  # leading samples of a part, all of whose pairs are tabled: at least and at most
MAX_PAIRS = 1_500_000  # of a library; a site tries only a few hundred, so more would only take memory
SPINS = poses.TURNS[np.abs(poses.TURNS[:, 2, 2]) == 1]  # the 8 turns that keep or flip z


@dataclass(frozen=True, eq=False)
class Library:
    shapes: tuple[Shape, ...]
    parts: tuple[Part, ...]
    _features: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def index(cls, parts: Sequence[Shape], progress: Progress = silent) -> "Library":
        if not parts:
            raise InputError("the library is empty")
        if cause := excess("parts", len(parts)):
            raise InputError(f"the library: {cause}")
        name, count = Counter(shape.name for shape in parts).most_common(1)[0]
        if count > 1:
            raise InputError(f"{name}: {count} parts of the library have this name")
        analysed: list[Part] = []
        for part in threaded_map(_analysed, parts):
            analysed.append(part)
            progress("Indexing the library", len(analysed) / len(parts))
        return cls(tuple(parts), tuple(analysed))

    def only(self, indices: np.ndarray) -> "Library":
        return Library(tuple(self.shapes[i] for i in indices), tuple(self.parts[i] for i in indices))

    def numbers(self, placements: Sequence[Placement]) -> np.ndarray:
        """The index of each one's part."""
        number = {shape.name: index for index, shape in enumerate(self.shapes)}
        return np.array([number[placement.part] for placement in placements], int)

    def upright(self, up: Up) -> "Library":
        """With this axis up in every part."""
        return Library(tuple(shape.with_up(up) for shape in self.shapes), self.parts)

    def features(self, digest: str, encode: Callable[[Part], np.ndarray], progress: Progress) -> np.ndarray:
        """(M, D) each part as the network with this `digest` encodes it, cached like the parts themselves."""

        def of(shape: Shape, part: Part) -> np.ndarray:
            return cache.cached(f"features/{digest[:16]}/{_key(shape)}", lambda: {"row": encode(part)})["row"]

        if digest not in self._features:
            rows = []
            for row in map(of, self.shapes, self.parts):
                rows.append(row)
                progress("Encoding the library", len(rows) / len(self.parts))
            self._features[digest] = np.stack(rows)
        return self._features[digest]

    @cached_property
    def table(self) -> Parts:
        def starts(sizes: list[int]) -> np.ndarray:
            return np.cumsum([0, *sizes], dtype=np.int64)

        return Parts(
            samples=np.stack([part.samples for part in self.parts]),
            normals=np.stack([part.normals for part in self.parts]),
            area=np.concatenate([part.area for part in self.parts]),
            half=np.stack([part.half for part in self.parts]),
            triangles=np.concatenate([part.triangles for part in self.parts]),
            first_triangle=starts([len(part.triangles) for part in self.parts]),
            boxes=np.concatenate([part.boxes for part in self.parts]),
            first_box=starts([len(part.boxes) for part in self.parts]),
        )

    @cached_property
    def moments(self) -> Boxes:
        """The `principal_boxes` of the parts' surfaces."""
        return principal_boxes([part.samples for part in self.parts])

    @cached_property
    def radii(self) -> np.ndarray:
        return np.linalg.norm(self.table.half, axis=1)

    @cached_property
    def facing(self) -> np.ndarray:
        """(M, 3) the shares of each part's area that face along each of its axes."""
        return (self.table.normals**2).mean(1)

    @cached_property
    def stands(self) -> np.ndarray:
        """(M, 3, 4) from each canonical frame to the part as saved, with Z up, standing on the origin."""
        found = np.zeros((len(self.parts), 3, 4))
        for pose, shape, part in zip(found, self.shapes, self.parts, strict=True):
            turn = rotation_between(shape.up, "z")[:3, :3]
            pose[:, :3] = turn @ part.to_file[:, :3]
            pose[2, 3] = -((shape.without_loose_vertices().vertices - part.to_file[:, 3]) @ turn[2]).min()
        return found

    @cached_property
    def keypoints(self) -> np.ndarray:
        return np.stack([part.keypoints for part in self.parts])

    @cached_property
    def roundings(self) -> np.ndarray:
        return np.stack([part.rounding for part in self.parts])

    @cached_property
    def crease_anchors(self) -> Anchors:
        """Every crease frame under the 8 spins, ordered so that any run holds all parts alike."""
        inverse = poses.invert(np.stack([part.frames for part in self.parts], axis=1))  # (F, M, 3, 4)
        pose = (SPINS[:, None] @ inverse[:, None]).reshape(-1, 3, 4)
        return Anchors(np.resize(np.arange(len(self.parts), dtype=np.int32), len(pose)), pose)

    @cached_property
    def pair_anchors(self) -> tuple[np.ndarray, Anchors]:
        """Sorted keys of point pairs, and their frames."""
        samples = int(np.clip(np.sqrt(2 * MAX_PAIRS / len(self.parts)), *PAIR_SAMPLES))
        first, second = (np.ascontiguousarray(index) for index in np.triu_indices(samples, 1))
        frames, keys = zip(
            *(pair_frames(p.samples, p.normals, first, second) for p in self.parts), strict=True
        )
        part = np.repeat(np.arange(len(self.parts), dtype=np.int32), [len(key) for key in keys])
        order = np.argsort(np.concatenate(keys), kind="stable")
        pose = np.concatenate([poses.invert(frame) for frame in frames])
        return np.concatenate(keys)[order], Anchors(part[order], np.ascontiguousarray(pose[order]))


def _key(shape: Shape) -> str:
    content = hashlib.sha256(f"{VERSION} {len(shape.vertices)}".encode())
    content.update(shape.vertices.data)
    content.update(shape.faces.tobytes())
    return content.hexdigest()


def _analysed(shape: Shape) -> Part:
    return Part(**cache.cached(f"parts/{_key(shape)}", lambda: vars(Part.analyse(shape))))
