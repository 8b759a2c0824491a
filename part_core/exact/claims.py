"""Which finds become copies. Each face belongs to one copy at most."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from part_core.exact import overlay
from part_core.exact.mesh import Mesh
from part_core.exact.overlay import MOST, Owners
from part_core.exact.pattern import Pattern, Template
from part_core.exact.search import ERROR, FREE, HAND, PART, REACH, SHARE, WHOLE, WITNESS, WOUND, scratch_for
from part_core.geometry import poses

HANGING = (
    3  # a neighbour may touch a deleted face along two edges; another shape in its place does along more
)
NEAR = 1.2  # of a copy's radius
ERROR_STEP = 0.02  # of the reach; errors that differ by less are noise


@dataclass(frozen=True, eq=False)
class Copy:
    part: int
    pose: np.ndarray  # (3, 4), the pattern's coordinates to the mesh's
    share: float  # of the part's area that the target has
    faces: np.ndarray  # of the mesh
    reach: float
    gone: np.ndarray | None  # (T,) bool, the faces that the target lacks, unless it is whole
    replaces: tuple[int, ...]  # smaller copies that it contains


class Claims:
    def __init__(self, mesh: Mesh, patterns: Mapping[int, Pattern], stock: np.ndarray) -> None:
        self._mesh, self._patterns, self._stock = mesh, patterns, stock.copy()
        self._copies: list[Copy] = []
        self._backward: dict[int, np.ndarray] = {}  # faces that a copy gets if no neighbour wants them
        self.owners = Owners(np.full(len(mesh.faces), -1, np.int32), np.zeros(1024, np.int32))
        self._scratch = scratch_for(mesh, self.owners)

    @property
    def copies(self) -> list[Copy]:
        return [copy for copy, size in zip(self._copies, self.owners.size, strict=False) if size]

    def admit(self, finds: np.ndarray) -> int:
        """Those that explain most go first, then the most complete, the closest, the unmirrored.

        Returns how many stand.
        """
        keys = (
            -finds[:, HAND],
            np.rint(finds[:, ERROR] / ERROR_STEP),
            -finds[:, SHARE].round(3),
            -finds[:, WOUND],
        )
        before = len(self._copies)
        for find in finds[np.lexsort(keys)]:
            if self.owners.face[int(find[WITNESS])] < 0 and self._stock[int(find[PART])]:
                self._claim(find)
        self._add_backward_faces()
        new = [number for number in range(before, len(self._copies)) if self.owners.size[number]]
        for number in reversed([number for number in new if self._is_contradicted(self._copies[number])]):
            self._release(number)
            for smaller in self._copies[number].replaces:
                if self._stock[self._copies[smaller].part]:
                    self._hold(smaller)
        return np.count_nonzero(self.owners.size[before:])

    def _claim(self, find: np.ndarray) -> None:
        """Add the copy if most of its faces are still free."""
        template, pose = self._patterns[int(find[PART])].template, find[:12].reshape(1, 3, 4).copy()
        room, number = overlay.room(template), len(self._copies)

        def lay() -> overlay.Verdict:
            misses = len(template.points)
            return overlay.lay(
                self._mesh, self.owners, template, pose, find[REACH], misses, self._scratch, room
            )

        seen = lay()
        if seen.free < MOST * find[FREE] or seen.share < MOST * find[SHARE]:
            return
        faces = room.taken[: seen.wound].copy()
        for within in overlay.copies_within(self.owners, room, seen):
            if self._is_alike(within, template, seen.share):  # here already, with some faces doubled
                self._extend(within, faces)
                return
        replaces: tuple[int, ...] = ()
        if seen.free < seen.wound:
            owner = self.owners.face[faces]
            others, counts = np.unique(owner[owner >= 0], return_counts=True)
            replaces = tuple(others[counts >= MOST * self.owners.size[others]].tolist())
            faces = faces[np.isin(owner, (-1, *replaces))]
            if len(faces) <= self.owners.size[list(replaces)].sum():
                return
        gone = ~room.present & (template.area > 0) if seen.share < WHOLE or seen.missed else None
        for smaller in replaces:
            self._release(smaller)
        self._copies.append(Copy(int(find[PART]), pose[0], seen.share, faces, find[REACH], gone, replaces))
        self._hold(number)
        backward, is_doubled = room.taken[seen.wound : seen.taken].copy(), seen.strays >= MOST * seen.free
        if is_doubled:  # the same faces again are this copy's. Their backs may be a neighbour's
            while (seen := lay()).free:
                self._extend(number, room.taken[: seen.wound])
            backward = np.union1d(backward, overlay.strays_of(room, seen))
        if len(backward):
            self._backward[number] = backward

    def _is_alike(self, number: int, template: Template, share: float) -> bool:
        """Whether a copy is of a part with as many vertices and faces, and no less complete."""
        copy = self._copies[number]
        own = self._patterns[copy.part].template
        is_as_large = (len(own.points), len(own.faces)) == (len(template.points), len(template.faces))
        return is_as_large and copy.share >= WHOLE * share

    def absorb_repeats(self) -> None:
        """Give the copies the free faces that repeat theirs, unless an unexplained neighbour holds those."""
        faces, owner, count = self._mesh.faces, self.owners.face, len(self._mesh.tree.points)

        def lie_within(some: np.ndarray, others: np.ndarray) -> np.ndarray:
            is_used = np.zeros(count, bool)
            is_used[faces[others]] = True
            return is_used[faces[some]].all(1)

        free, claimed = np.flatnonzero(owner < 0), np.flatnonzero(owner >= 0)
        if not len(free) or not len(suspects := free[lie_within(free, claimed)]):
            return
        both = np.r_[claimed[lie_within(claimed, suspects)], suspects]
        _, first, kind = np.unique(
            np.sort(faces[both], axis=1), axis=0, return_index=True, return_inverse=True
        )
        original = owner[both[first][kind.ravel()]][-len(suspects) :]
        repeats, original = suspects[original >= 0], original[original >= 0]
        is_loose = ~lie_within(repeats, np.setdiff1d(free, repeats))
        repeats, original = repeats[is_loose], original[is_loose]
        order = np.argsort(original, kind="stable")
        numbers, starts = np.unique(original[order], return_index=True)
        for number, own in zip(numbers, np.split(repeats[order], starts[1:]), strict=False):
            self._extend(number, own)

    def reopen(self) -> None:
        """Release the copies near unclaimed faces, since together they may be a larger part."""
        points, numbers = self._mesh.tree.points, np.flatnonzero(self.owners.size)
        free = np.unique(self._mesh.faces[self.owners.face < 0, 0])
        if len(free) and len(numbers):
            gaps = cKDTree(points[free]).query([self._copies[number].pose[:, 3] for number in numbers])[0]
            for number, gap in zip(numbers, gaps, strict=True):
                copy = self._copies[number]
                if gap < NEAR * self._patterns[copy.part].radius * poses.scales(copy.pose).max():
                    self._release(number)

    def _add_backward_faces(self) -> None:
        for number, faces in self._backward.items():
            if self.owners.size[number]:
                self._extend(number, faces)
        self._backward.clear()

    def _extend(self, number: int, faces: np.ndarray) -> None:
        """By those of `faces` that are free."""
        faces = np.r_[self._copies[number].faces, faces[self.owners.face[faces] < 0]]
        self._release(number)
        self._copies[number] = replace(self._copies[number], faces=faces)
        self._hold(number)

    def _is_contradicted(self, copy: Copy) -> bool:
        """Where faces were deleted there is a hole. Where another shape goes on, this is a near twin."""
        if copy.gone is None:
            return False
        template = self._patterns[copy.part].template
        hanging, edges = overlay.loose_ends(
            self._mesh, self.owners, template, copy.pose[None], copy.reach, copy.gone, self._scratch
        )
        return hanging >= min(HANGING, max(edges, 1))

    def _hold(self, number: int) -> None:
        if number == len(self.owners.size):
            self.owners = self.owners._replace(size=np.pad(self.owners.size, (0, number)))
            self._scratch = self._scratch._replace(tally=np.zeros_like(self.owners.size))
        copy = self._copies[number]
        self.owners.face[copy.faces], self.owners.size[number] = number, len(copy.faces)
        self._stock[copy.part] -= 1

    def _release(self, number: int) -> None:
        copy = self._copies[number]
        self.owners.face[copy.faces], self.owners.size[number] = -1, 0
        self._stock[copy.part] += 1
