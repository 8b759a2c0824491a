"""The kernels as batched torch, for CUDA. They run on any torch device, and so are tested on the CPU."""

import copy
import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from part_core.kernels.batched_lookup import DeviceField, DeviceParts, dot, resident
from part_core.kernels.interface import (
    CLEARANCE_STEPS,
    COVER_REACH,
    DAMPING,
    EARLY_PROBES,
    MAX_GROWTH,
    MAX_MISSES,
    OUTSIDE_REACH,
    POINT,
    PROBE_WEIGHT,
    RIGID,
    SCREEN_PROBES,
    SIZE_SLACK,
    TINY,
    Anchors,
    Field,
    Freedom,
    Masks,
    Parts,
    Sites,
)

BYTES_A_POINT = 2000  # of working memory, at worst: a point near a part visits several triangles
CPU_POINTS = 500_000


def _free_bytes() -> int:
    """With what torch has set aside and is not using."""
    return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()


def _turn(pose: Tensor, vectors: Tensor) -> Tensor:
    """(C, 3, 4) on (C, N, 3)."""
    return vectors @ pose[:, :, :3].mT


def _move(pose: Tensor, points: Tensor) -> Tensor:
    return _turn(pose, points) + pose[:, None, :, 3]


def _robust(distance: Tensor, scale: float) -> Tensor:
    return 1 / (1 + (distance / scale) ** 2) ** 2


def _shrinkage(pose: Tensor) -> Tensor:
    """(C, 3) one over the square of each scale."""
    return 1 / (pose[:, :, :3] ** 2).sum(1)


def _turn_normals(pose: Tensor, normals: Tensor) -> Tensor:
    return torch.nn.functional.normalize(_turn(pose, normals * _shrinkage(pose)[:, None]), dim=2, eps=1e-30)


def _system(
    pose: Tensor,
    levers: Tensor,
    scales: int,
    local: Tensor,
    direction: Tensor,
    residual: Tensor,
    weight: Tensor,
) -> Tensor:
    """Normal equations of (C, N) points of parts that should move by -`residual` along `direction`.

    The unknowns are those of `cpu_fit`, and the residual's column is the last.
    """
    turn = torch.linalg.cross(_turn(pose, local) * levers[:, None, :1], direction)
    growth = local * (direction @ pose[:, :, :3])
    growth = (growth if scales == 3 else growth.sum(2, keepdim=True)) * levers[:, None]
    rows = torch.cat([turn, direction, growth[..., :scales], residual[..., None]], -1)
    return (weight[..., None] * rows[..., :-1]).mT @ rows


class BatchedKernels:
    def __init__(self, field: Field, parts: Parts, device: str) -> None:
        self.device = device
        self.field, self.parts = DeviceField(field, device), DeviceParts(parts, device)
        self.points = _free_bytes() // (2 * BYTES_A_POINT) if device == "cuda" else CPU_POINTS
        self._turn_taking = threading.Lock()  # proposers run side by side, and a batch may fill the memory

    def on(self, field: Field) -> "BatchedKernels":
        other = copy.copy(self)
        other.field = DeviceField(field, self.device)
        return other

    def match(
        self, anchors: Anchors, sites: Sites, worth: np.ndarray, tolerance: float, keep: int
    ) -> tuple[np.ndarray, ...]:
        if not len(anchors.part):  # flat sheets have no pairs
            return np.full((len(sites.pose), keep), -1), np.zeros((len(sites.pose), keep), np.float32)
        run = int((sites.stop - sites.start).max(initial=1))
        anchor_part, anchor_pose = (resident(array, self.device) for array in anchors)
        values = self._put(worth)

        def batch(frame: Tensor, start: Tensor, stop: Tensor) -> tuple[Tensor, ...]:
            tried = start[:, None] + torch.arange(run, device=self.device)
            site, slot = (tried < stop[:, None]).nonzero().T
            part = anchor_part[tried[site, slot]].long()
            pose = frame[site, :, :3] @ anchor_pose[tried[site, slot]]
            pose[:, :, 3] += frame[site, :, 3]
            gain = torch.zeros(tried.shape, device=self.device)
            gain[site, slot] = self._gains(part, pose, values, tolerance)
            parts = anchor_part[tried.clamp(max=len(anchor_part) - 1)]
            anchor, gains = [], []
            for _ in range(keep):
                top, column = gain.max(1, keepdim=True)
                anchor.append(torch.where(top > 0, tried.gather(1, column), -1))
                gains.append(top.clamp(min=0))
                gain = torch.where(parts == parts.gather(1, column), 0, gain)
            return torch.cat(anchor, 1), torch.cat(gains, 1)

        return self._batches(batch, run * EARLY_PROBES // 4, *sites)

    def fit(
        self,
        part: np.ndarray,
        pose: np.ndarray,
        scales: np.ndarray,
        probes: int,
        masks: Masks,
        freedom: Freedom = RIGID,
    ) -> np.ndarray:
        owner = self._put(masks.owner[: masks.leading.max(initial=0)])
        is_free = self._put(np.array([*freedom.turn, *freedom.shift, *[1] * freedom.scales], np.float32))

        def batch(part: Tensor, pose: Tensor, count: Tensor, label: Tensor) -> tuple[Tensor, ...]:
            leading = torch.arange(len(owner), device=self.device) < count[:, None]
            weight = (leading & ((label[:, None] < 0) | (label[:, None] == owner))) / count[:, None].clamp(
                min=1
            )
            for scale in scales.tolist():
                levers = _shrinkage(pose).sqrt() / self.parts.half[part]
                pulls = (
                    self._pull_part(part, pose, scale, probes),
                    self._pull_target(part, pose, scale, weight, freedom.scales),
                )
                forward, backward = (_system(pose, levers, freedom.scales, *pull) for pull in pulls)
                pose = self._step(forward + backward, pose, levers, is_free, freedom)
            return (pose,)

        return self._batches(
            batch, probes + len(owner), part.astype(np.int64), pose, masks.leading, masks.label
        )[0]

    def probe(self, part: np.ndarray, pose: np.ndarray, probes: int) -> tuple[np.ndarray, ...]:
        def batch(part: Tensor, pose: Tensor) -> tuple[Tensor, ...]:
            hit = self.field.hit(_move(pose, self.parts.samples[part, :probes]))
            agreement = self.field.agreement(
                hit.surfel, _turn_normals(pose, self.parts.normals[part, :probes])
            )
            return hit.surfel.int(), hit.distance, agreement, hit.free_space

        return self._batches(batch, probes, part.astype(np.int64), pose)

    def cover(
        self, part: np.ndarray, pose: np.ndarray, surfels: np.ndarray, reach: float, twist: float
    ) -> np.ndarray:
        numbers = self._put(surfels)

        def batch(part: Tensor, pose: Tensor) -> tuple[Tensor, ...]:
            distances = torch.full((len(part), len(surfels)), float(reach), device=self.device)
            index, column, _, _, distance, _, normal = self._near(part, pose, numbers, distances > 0, reach)
            agreement = self.field.agreement(numbers[column], normal)
            distances[index, column] = distance + twist * (1 - agreement)
            return (distances.clamp(max=reach),)

        return self._batches(batch, len(surfels), part.astype(np.int64), pose)[0]

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _batches(
        self, work: Callable[..., tuple[Tensor, ...]], points: int, *arrays: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Run `work` on as many rows at once as memory allows, given the `points` that one row takes."""
        rows = max(self.points // max(points, 1), 1)
        batches = zip(*(self._put(array).split(rows) for array in arrays), strict=True)
        with self._turn_taking:
            results = zip(*(work(*batch) for batch in batches), strict=True)
            return tuple(torch.cat(column).cpu().numpy() for column in results)

    def _gains(self, part: Tensor, pose: Tensor, worth: Tensor, tolerance: float) -> Tensor:
        slack = (tolerance + SIZE_SLACK * self.parts.half[part, 0])[:, None]
        alive = torch.arange(len(part), device=self.device)
        for probes, allowed in ((EARLY_PROBES, 1), (SCREEN_PROBES, MAX_MISSES)):
            points = _move(pose[alive], self.parts.samples[part[alive], :probes])
            clearance = self.field.clearance[self.field.node_of(points)]
            passed = (
                (clearance > slack[alive] * CLEARANCE_STEPS / self.field.cell).sum(1) <= allowed
            ).nonzero()[:, 0]
            alive, points = alive[passed], points[passed]
        hit = self.field.hit(points)
        far = (hit.distance / slack[alive]).clamp(max=1) ** 2
        normals = _turn(pose[alive], self.parts.normals[part[alive], :SCREEN_PROBES])
        fit = (1 - far) * self.field.agreement(hit.surfel, normals) - far * hit.free_space
        gains = torch.zeros(len(part), device=self.device)
        gains[alive] = (worth[hit.surfel] * fit).mean(1) * self.parts.area[part[alive]]
        return gains

    def _near(
        self, part: Tensor, pose: Tensor, surfels: Tensor | slice, mask: Tensor, reach: float
    ) -> tuple[Tensor, ...]:
        """For each pair in `reach` and the (C, N) mask: row, column, point and offset in the part's frame,
        and distance, direction and normal in the target's."""
        points, shrink = self.field.surfels[surfels, POINT : POINT + 3], _shrinkage(pose)
        local, within = (
            (points - pose[:, None, :, 3]) @ pose[:, :, :3] * shrink[:, None],
            reach * shrink.amax(1).sqrt(),
        )
        index, surfel = (
            (mask & (local.abs() < self.parts.half[part, None] + within[:, None, None]).all(2)).nonzero().T
        )
        found, offset, normal = self.parts.nearest(part[index], local[index, surfel], within[index])
        index, surfel = index[found], surfel[found]
        distance = dot(offset, offset) / (dot(offset * shrink[index], offset).sqrt() + 1e-30)
        turned = _turn_normals(pose[index], torch.stack([offset, normal], 1))
        return index, surfel, local[index, surfel], offset, distance, turned[:, 0], turned[:, 1]

    def _pull_part(self, part: Tensor, pose: Tensor, scale: float, probes: int) -> tuple[Tensor, ...]:
        local = self.parts.samples[part, :probes]
        hit = self.field.hit(_move(pose, local))
        on = self.field.agreement(hit.surfel, _turn_normals(pose, self.parts.normals[part, :probes]))
        out = (
            hit.free_space
            * _robust(hit.distance, OUTSIDE_REACH * scale)
            * (hit.distance / self.field.slack).clamp(max=1)
        )
        area = self.parts.area[part] / _shrinkage(pose)[:, :2].prod(1).sqrt()
        weight = (
            PROBE_WEIGHT
            * area[:, None]
            / self.field.area
            / probes
            * out.maximum(on * _robust(hit.distance, scale))
        )
        return local, hit.direction, hit.distance, weight

    def _pull_target(
        self, part: Tensor, pose: Tensor, scale: float, weight: Tensor, scales: int
    ) -> tuple[Tensor, ...]:
        index, surfel, local, offset, distance, direction, normal = self._near(
            part, pose, slice(weight.shape[1]), weight > 0, COVER_REACH * scale
        )
        pull = weight[index, surfel] * self.field.agreement(surfel, normal) * _robust(distance, scale)
        direction = torch.where(distance[:, None] > TINY * scale, direction, normal)
        # Dense again, so that the sums are products: atomic adds would differ from run to run.
        dense = torch.zeros(*weight.shape, 8, device=self.device)
        dense[index, surfel] = torch.column_stack(
            [local - offset if scales else local, direction, -distance, pull]
        )
        return dense[..., :3], dense[..., 3:6], dense[..., 6], dense[..., 7]

    def _step(
        self, system: Tensor, pose: Tensor, levers: Tensor, is_free: Tensor, freedom: Freedom
    ) -> Tensor:
        damping = DAMPING * system.diagonal(dim1=1, dim2=2)[:, 3:6].sum(1) + 1e-12
        system = system * is_free[:, None]
        matrix = system[..., :-1] * is_free + damping[:, None, None] * torch.eye(
            len(is_free), device=self.device
        )
        step = -torch.linalg.solve_ex(matrix, system[..., -1:]).result[..., 0]
        # The rotation of the quaternion (1, v), on each column. Importing roma would take over a second.
        v, columns = (step[:, :3] * levers[:, :1] / 2)[..., None], pose[:, :, :3]
        once = torch.linalg.cross(v, columns, dim=1)
        linear = columns + 2 * (once + torch.linalg.cross(v, once, dim=1)) / (1 + v.mT @ v)
        if count := freedom.scales:
            growth = 1 + (step[:, 6:] * levers[:, :count]).clamp(-float(MAX_GROWTH), float(MAX_GROWTH))
            unscale = _shrinkage(pose)[:, :count].sqrt()
            linear = (
                linear * growth.clamp(unscale / float(freedom.most), unscale * float(freedom.most))[:, None]
            )
        return torch.cat([linear, pose[:, :, 3:] + step[:, 3:6, None]], 2)
