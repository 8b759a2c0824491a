"""Lays a posed part on the target, and says which of the target's faces are its own.

Vertices are compared by place, and faces by their vertices. A face that the part lacks is still its own if it
lies on faces of the part that the target lacks: its polygon was then triangulated another way.
"""

from typing import NamedTuple

import numpy as np

from part_core.exact.matching import has_corner
from part_core.exact.mesh import Mesh
from part_core.exact.pattern import Template
from part_core.exact.posing import Fit, pair, room_for
from part_core.geometry import kdtree
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.keypoints import QUAD_BEND
from part_core.geometry.vectors import Vector, add, cross, dot, length, load, load_pose, move, sub

MOST = 0.8  # of a smaller copy's faces: a larger one that holds this many replaces it
DECAL = 2  # real faces of an island that may be missing altogether
CROWD = 16  # points and faces of the target for each of the part's, at most: neighbours and duplicates
FREE, SMALLER, OTHERS = range(3)  # whose a face is: no copy's, that of one within this one, or another's
OWN, INSIDE_OUT = 0.2, 0.6  # of its area: what must face a copy's own way, and be there if that is inwards
UNKNOWN, SLIVER = -1, -2  # in place of the part's face


class Owners(NamedTuple):
    face: np.ndarray  # (F,) int32, the copy that has claimed each face, or -1
    size: np.ndarray  # (C,) int32, each copy's faces


class Scratch(NamedTuple):
    """One thread's. It is all zeros between uses, so that no use costs as much as the target is large."""

    vertex: np.ndarray  # (P,) int32, 1 more than the part's vertex that lies at each point
    tally: np.ndarray  # (C,) int32, for each copy


class Overlay(NamedTuple):
    """Room for one part."""

    fit: Fit
    points: np.ndarray  # of the target, at the part's vertices
    listed: np.ndarray  # (N, 4): faces among those points, the part's face, its side, and FREE to OTHERS
    taken: np.ndarray  # those that are the part's own
    held: np.ndarray  # (T, 2) how many of them lie on each side of each face of the part
    present: np.ndarray  # (T,) bool
    is_found: np.ndarray  # (V,) bool
    islands: np.ndarray  # (V, 2) real faces that are missing and present


class Verdict(NamedTuple):
    taken: int  # faces, in Overlay.taken
    wound: int  # the first of them, which face the right way, as a neighbour's do not
    free: int  # of those, the ones that no copy has claimed
    strays: int  # free faces among the part's vertices that are not taken
    share: float  # of the part's area that is present; 0 if a whole island is not
    found: int  # vertices, paired in Overlay.fit
    missed: int
    listed: int  # rows of Overlay.listed


@compiled
def room(template: Template) -> Overlay:
    vertices, faces = len(template.points), len(template.faces)
    most = CROWD * (faces + vertices)
    return Overlay(
        room_for(vertices),
        np.empty(CROWD * vertices, np.int32),
        np.empty((most, 4), np.int32),
        np.empty(most + 1, np.int32),
        np.empty((faces, 2), np.int32),
        np.empty(faces, np.bool_),
        np.empty(vertices, np.bool_),
        np.empty((vertices, 2), np.int32),
    )


@compiled
def lay(
    mesh: Mesh,
    owners: Owners,
    template: Template,
    pose: np.ndarray,
    reach: float,
    misses: int,
    scratch: Scratch,
    overlay: Overlay,
) -> Verdict:
    """`pose` is (1, 3, 4). With more than `misses` vertices missing, nothing is taken."""
    points, found, missed = _mark_points(mesh, template, pose, reach, misses, scratch.vertex, overlay)
    verdict = Verdict(0, 0, 0, 0, 0.0, found, missed, 0)
    if missed <= misses:
        listed = _list_faces(mesh, owners, template, points, scratch, overlay)
        rows = load_pose(pose, 0)
        is_mirrored = int(dot(cross(rows[0], rows[1]), rows[2]) < 0)
        is_inside_out = _is_inside_out(template, is_mirrored, overlay.listed[:listed])
        taken, wound, free, strays, share = _take(
            mesh, template, listed, is_mirrored ^ is_inside_out, scratch.vertex, overlay
        )
        share *= _has_every_island(template, overlay) and share >= INSIDE_OUT * is_inside_out
        verdict = Verdict(taken, wound, free, strays, share, found, missed, listed)
    for index in range(points):
        scratch.vertex[overlay.points[index]] = 0
    return verdict


def strays_of(overlay: Overlay, verdict: Verdict) -> np.ndarray:
    """The faces that `verdict.strays` counts."""
    face, _, _, whose = overlay.listed[: verdict.listed].T
    return face[(face >= 0) & (whose == FREE)]


def copies_within(owners: Owners, overlay: Overlay, verdict: Verdict) -> set[int]:
    """Those that have most of their faces among the part's vertices."""
    face, _, _, whose = overlay.listed[: verdict.listed].T
    if not (whose == SMALLER).any():
        return set()
    faces = np.r_[face[(face >= 0) & (whose == SMALLER)], overlay.taken[: verdict.wound]]
    return set(owners.face[faces].tolist()) - {-1}


@compiled
def loose_ends(
    mesh: Mesh,
    owners: Owners,
    template: Template,
    pose: np.ndarray,
    reach: float,
    gone: np.ndarray,
    scratch: Scratch,
) -> tuple[int, int]:
    """Unclaimed faces that lead away from edges of the part's (T,) `gone` faces, and such edges."""
    overlay, vertex, hanging, edges = room(template), scratch.vertex, 0, 0
    points = _mark_points(mesh, template, pose, reach, len(template.points), vertex, overlay)[0]
    is_found = overlay.is_found
    for point in overlay.points[:points]:
        own = vertex[point] - 1
        for face in mesh.around[mesh.start[point] : mesh.start[point + 1]]:
            for end in mesh.faces[face]:
                if (
                    owners.face[face] < 0
                    and vertex[end] - 1 > own
                    and min(_own_corners(mesh, face, vertex)) < 0
                ):
                    hangs = False
                    for mine in template.around[template.start[own] : template.start[own + 1]]:
                        hangs |= gone[mine] and has_corner(template.faces, mine, vertex[end] - 1)
                    hanging += hangs
    for face in range(len(gone)):
        for corner in range(3):
            edges += (
                gone[face]
                & is_found[template.faces[face, corner]]
                & is_found[template.faces[face, corner - 1]]
            )
    for point in overlay.points[:points]:
        vertex[point] = 0
    return hanging, edges


@inlined
def _mark_points(
    mesh: Mesh,
    template: Template,
    poses: np.ndarray,
    reach: float,
    misses: int,
    vertex: np.ndarray,
    overlay: Overlay,
) -> tuple[int, int, int]:
    """Give each point within reach its nearest vertex. Returns the points, and vertices found and missed."""
    pose, fit, points = load_pose(poses, 0), overlay.fit, mesh.tree.points
    count = found = missed = 0
    for own in range(len(template.points)):
        place = move(pose, load(template.points, own, 0))
        near, nearest = kdtree.within(mesh.tree, place, reach, fit.stack, fit.near)
        overlay.is_found[own] = nearest >= 0
        if nearest < 0:
            missed += template.needed[own]
            if missed > misses:
                break
            continue
        pair(fit, found, load(template.points, own, 0), load(points, nearest, 0))
        found += 1
        for point in fit.near[:near]:
            if vertex[point]:
                rival = move(pose, load(template.points, vertex[point] - 1, 0))
                if length(sub(load(points, point, 0), place)) < length(sub(load(points, point, 0), rival)):
                    vertex[point] = own + 1
            elif count < len(overlay.points):
                vertex[point], overlay.points[count] = own + 1, point
                count += 1
    return count, found, missed


@inlined
def _list_faces(
    mesh: Mesh, owners: Owners, template: Template, points: int, scratch: Scratch, overlay: Overlay
) -> int:
    """Faces whose corners are all marked."""
    listed, count = overlay.listed, 0
    for point in overlay.points[:points]:
        for face in range(mesh.first[point], mesh.first[point + 1]):
            a, b, c = _own_corners(mesh, face, scratch.vertex)
            if min(b, c) >= 0 and count < len(listed):
                listed[count, 0], listed[count, 1] = face, _own_face(template, a, b, c)
                listed[count, 2] = (a > b) + (b > c) + (c > a) == 2
                count += 1
                if owners.face[face] >= 0:
                    scratch.tally[owners.face[face]] += 1
    for row in range(count):
        owner = owners.face[listed[row, 0]]
        listed[row, 3] = (
            FREE if owner < 0 else SMALLER if scratch.tally[owner] >= MOST * owners.size[owner] else OTHERS
        )
    for row in range(count):
        if owners.face[listed[row, 0]] >= 0:
            scratch.tally[owners.face[listed[row, 0]]] = 0
    return count


@inlined
def _own_corners(mesh: Mesh, face: int, vertex: np.ndarray) -> tuple[int, int, int]:
    return vertex[mesh.faces[face, 0]] - 1, vertex[mesh.faces[face, 1]] - 1, vertex[mesh.faces[face, 2]] - 1


@inlined
def _own_face(template: Template, a: int, b: int, c: int) -> int:
    if a == b or b == c or c == a:
        return SLIVER
    start, hub = template.start, a
    for corner in (b, c):
        if start[corner + 1] - start[corner] < start[hub + 1] - start[hub]:
            hub = corner
    faces = template.faces
    for face in template.around[start[hub] : start[hub + 1]]:
        if has_corner(faces, face, a) & has_corner(faces, face, b) & has_corner(faces, face, c):
            return face
    p, q, r = load(template.points, a, 0), load(template.points, b, 0), load(template.points, c, 0)
    longest = max(length(sub(p, q)), length(sub(q, r)), length(sub(r, p)))
    return SLIVER if length(cross(sub(q, p), sub(r, p))) <= template.blur * longest else UNKNOWN


@inlined
def _is_inside_out(template: Template, swap: int, listed: np.ndarray) -> int:
    agree = differ = 0
    for row in range(len(listed)):
        if listed[row, 1] >= 0 and listed[row, 3] != OTHERS:
            agree += template.counts[listed[row, 1], listed[row, 2] ^ swap] > 0
            differ += template.counts[listed[row, 1], 1 - (listed[row, 2] ^ swap)] > 0
    return int(differ > 2 * agree)


@inlined
def _take(
    mesh: Mesh, template: Template, count: int, swap: int, vertex: np.ndarray, overlay: Overlay
) -> tuple[int, int, int, int, float]:
    """No more faces than the part has, so that where copies touch face to face each takes its own.

    Welding may keep only one of two such faces, so one that faces the wrong way is present, whosever it is.
    """
    listed, held, present = overlay.listed, overlay.held, overlay.present
    taken = wound = free = strays = 0
    whole = spare = seen = own_area = 0.0
    for own in range(len(held)):
        held[own, 0], held[own, 1], present[own] = 0, 0, False
        whole += template.area[own]
        spare += template.area[own] * (template.counts[own, 0] + template.counts[own, 1])
    # Facing the right way first; within that, the part's own triangles first; within that, free ones first.
    for rank in range(8):
        is_backward, is_retiled, is_owned = rank >> 2, rank >> 1 & 1, rank & 1
        for row in range(count):
            face, own, side, whose = (
                listed[row, 0],
                listed[row, 1],
                listed[row, 2] ^ swap ^ is_backward,
                listed[row, 3],
            )
            if face < 0 or (whose != FREE) != is_owned or (whose == OTHERS and not is_backward):
                continue
            if is_retiled:
                area = _retile(template, _own_corners(mesh, face, vertex), swap ^ is_backward, spare, overlay)
                if not area:
                    continue
                seen, spare = seen + area, spare - area
            elif own != SLIVER:
                is_full = is_backward and spare < template.area[max(own, 0)] / 2
                if own < 0 or held[own, side] >= template.counts[own, side] or is_full:
                    continue
                seen, spare = seen + template.area[own] * (not present[own]), spare - template.area[own]
                held[own, side] += 1
                present[own] = True
            listed[row, 0], overlay.taken[taken] = -1, face
            taken, free = taken + (not (is_backward and is_owned)), free + (not (is_backward or is_owned))
        if not is_backward:
            wound, own_area = taken, seen
    for row in range(count):
        strays += listed[row, 0] >= 0 and listed[row, 3] == FREE
    return taken, wound, free, strays, min(seen / whole, 1.0) * (own_area >= OWN * whole)


@inlined
def _retile(
    template: Template, corners: tuple[int, int, int], side: int, spare: float, overlay: Overlay
) -> float:
    """The triangle's area if each of its corners lies on a face that is still to be had, or else 0."""
    p, q, r = (
        load(template.points, corners[0], 0),
        load(template.points, corners[1], 0),
        load(template.points, corners[2], 0),
    )
    normal = cross(sub(q, p), sub(r, p))
    first = _host(template, corners[0], add(sub(q, p), sub(r, p)), normal, side, overlay)
    second = _host(template, corners[1], add(sub(p, q), sub(r, q)), normal, side, overlay)
    third = _host(template, corners[2], add(sub(p, r), sub(q, r)), normal, side, overlay)
    if min(first, second, third) < 0 or spare < length(normal) / 4:
        return 0.0
    overlay.present[first] = overlay.present[second] = overlay.present[third] = True
    return length(normal) / 2


@inlined
def _host(
    template: Template, corner: int, inward: Vector, normal: Vector, side: int, overlay: Overlay
) -> int:
    """The face at `corner` into which `inward` points, if it faces like `normal` and is to be had."""
    tip = load(template.points, corner, 0)
    for face in template.around[template.start[corner] : template.start[corner + 1]]:
        at = 0 if template.faces[face, 0] == corner else 1 if template.faces[face, 1] == corner else 2
        a = sub(load(template.points, template.faces[face, (at + 1) % 3], 0), tip)
        b = sub(load(template.points, template.faces[face, (at + 2) % 3], 0), tip)
        own = cross(a, b)
        cosine, margin = dot(own, normal), -template.blur * length(own) * length(inward)
        facing = side ^ (cosine < 0)
        if (
            abs(cosine) > QUAD_BEND * length(own) * length(normal)
            and overlay.is_found[template.faces[face, (at + 1) % 3]]
            and overlay.is_found[template.faces[face, (at + 2) % 3]]
            and overlay.held[face, facing] < template.counts[face, facing]
            and min(dot(cross(a, inward), own), dot(cross(inward, b), own)) >= margin
        ):
            return face
    return -1


@inlined
def _has_every_island(template: Template, overlay: Overlay) -> bool:
    """A door without its handle is another part, not one whose hidden faces were deleted."""
    overlay.islands[:] = 0
    for face in range(len(template.faces)):
        overlay.islands[template.island[face], int(overlay.present[face])] += template.area[face] > 0
    lost = 0
    for island in range(len(overlay.islands)):
        lost += overlay.islands[island, 0] > DECAL and not overlay.islands[island, 1]
    return not lost
