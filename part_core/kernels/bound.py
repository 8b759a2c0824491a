"""The search's kernels, bound to one target and one library on one device."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from part_core.geometry.vectors import single
from part_core.kernels import fitting, judging, screening
from part_core.kernels.block import Device, DeviceArray, Kernel
from part_core.kernels.cpu import CPU
from part_core.kernels.interface import RIGID, Anchors, Field, Freedom, Grading, Masks, Parts, Reaches, Sites

NO_WORTH = np.zeros(0, np.float32)


class Probed(NamedTuple):
    """(C,) means over each part's samples."""

    on: np.ndarray  # whether it lies on the target
    misfit: np.ndarray  # if not, how surely it stands in free space
    gain: np.ndarray  # its surfel's worth, times how well it fits


@dataclass(frozen=True, eq=False)
class Kernels:
    """`part` is (C,) int32, `pose` is (C, 3, 4), and `surfels` are (D,) numbers.

    A pose may scale a part along its own axes. Distances to it are then those to a tangent plane.
    """

    field: Field
    parts: Parts
    device: Device = CPU

    def on(self, field: Field) -> "Kernels":
        """The same for another target."""
        return replace(self, field=field)

    def match(
        self, anchors: Anchors, sites: Sites, worth: np.ndarray, tolerance: float, keep: int
    ) -> np.ndarray:
        """(S, keep) each site's best anchors, one a part, or -1.

        They are ranked by the part's area that lies on the target, weighted by each surfel's `worth`.
        """
        device, count = self.device, len(sites.pose)
        of_lanes, of_sites = (
            screening.ShortLists(device.empty((rows, keep), np.int64), device.empty((rows, keep), np.float32))
            for rows in (device.blocks(count) * device.lanes, count)
        )
        tried = device.resident(anchors), sites
        self._launch(screening.match, count, *tried, worth, single(tolerance), of_lanes, of_sites)
        return device.get(of_sites.anchor)

    def fit(
        self,
        part: np.ndarray,
        pose: np.ndarray,
        scales: np.ndarray,
        probes: int,
        masks: Masks,
        freedom: Freedom = RIGID,
    ) -> np.ndarray:
        """The poses after one robust Gauss-Newton step for each of `scales`, with `probes` part samples."""
        device, most = self.device, int(masks.leading.max(initial=0))
        moved = device.put(np.array(pose, np.float32, order="C"))
        room = device.empty((device.blocks(len(part)), device.lanes, most // device.lanes + 1, 2), np.int32)
        self._launch(fitting.fit, len(part), part, moved, _singles(scales), probes, masks, freedom, room)
        return device.get(moved)

    def probe(
        self, part: np.ndarray, pose: np.ndarray, probes: int, reaches: Reaches, worth: np.ndarray = NO_WORTH
    ) -> Probed:
        """Where the first `probes` samples of each part fall."""
        sums = self.device.empty((len(part), len(Probed._fields)), np.float32)
        self._launch(judging.probe, len(part), part, _singles(pose), probes, reaches, worth, sums)
        return Probed(*self.device.get(sums).T / probes)

    def cover(self, part: np.ndarray, pose: np.ndarray, surfels: np.ndarray, reach: float) -> np.ndarray:
        """(C, D) distances from the surfels to each posed part, at most `reach`."""
        distances = self.device.empty((len(part), len(surfels)), np.float32)
        self._launch(judging.cover, len(part), part, _singles(pose), surfels, single(reach), distances)
        return self.device.get(distances)

    def grade(self, part: np.ndarray, pose: np.ndarray, surfels: np.ndarray, grading: Grading) -> DeviceArray:
        """(C, D) uint8 qualities of the surfels on each posed part, which stay on the device."""
        quality = self.device.empty((len(part), len(surfels)), np.uint8)
        self._launch(judging.grade, len(part), part, _singles(pose), surfels, grading, quality)
        return quality

    def gains(self, quality: DeviceArray, held: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """(C,) by how much each row of `grade` exceeds the (D,) qualities `held`, as a weighted sum."""
        sums = self.device.empty((len(quality), 1), np.float32)
        self.device.launch(judging.gain, len(quality), quality, _singles(held), _singles(weight), sums)
        return self.device.get(sums)[:, 0]

    def _launch(self, kernel: Kernel, count: int, *arguments: object) -> None:
        tables = self.device.resident(self.field), self.device.resident(self.parts)
        self.device.launch(kernel, count, *tables, *arguments)


def _singles(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)
