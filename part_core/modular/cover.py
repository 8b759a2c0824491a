"""The pieces for one sheet: as much of it covered as can be, nothing twice, and then the lowest penalty."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from part_core.modular.options import Options

WORTH = 200.0  # in pieces, of covering the area of the smallest: a gap is worse than any number of seams
SMALL, LARGE = 600, 6000  # options up to which a cover is bettered: a whole one, and one with gaps
NODES = 50  # of branch and bound. A limit on time would make the result depend on the machine
BETTER = 0.01  # in pieces: less does not make up for the even courses of a cover that is laid in rows


def choose(options: Options, counts: np.ndarray) -> np.ndarray:
    """Rows of the table. `counts` is the stock of each module."""
    table = options.table[counts[options.table["module"]] > 0]
    if not len(table):
        return table
    areas = np.ptp(options.rectangles(table), axis=1).prod(1)
    # A door or a window counts twice, so that it goes in even if it leaves slivers beside it.
    gain = np.round(WORTH * (areas + table["open"]) / areas.min() - table["penalty"], 3)
    areas = np.round(areas / areas.min(), 3)
    chosen = _in_rows(table, areas, options.region.solid.shape, counts)
    if len(table) <= (LARGE if uncovered(options, table[chosen]).any() else SMALL):
        best = _optimal(table, gain, options.region.solid.shape, counts)
        chosen = best if gain[best].sum() > gain[chosen].sum() + BETTER else chosen
    return table[chosen]


def uncovered(options: Options, rows: np.ndarray) -> np.ndarray:
    """(U, V) the region's cells that none of these rows covers."""
    bare = options.region.solid.copy()
    for (u, v), (u_end, v_end) in rows["cells"]:
        bare[u:u_end, v:v_end] = False
    return bare


def _in_rows(table: np.ndarray, areas: np.ndarray, shape: tuple[int, ...], counts: np.ndarray) -> np.ndarray:
    """As a tiler would: openings first, then from the largest piece down, each from one corner on."""
    u, v = table["cells"][:, 0].T
    order = np.lexsort((u, v, table["turns"], -areas, table["penalty"].round(3), table["open"] == 0))
    taken, left, chosen = np.zeros(shape, bool), counts.copy(), []
    for row, module, ((u, v), (u_end, v_end)) in zip(
        order.tolist(), table["module"][order].tolist(), table["cells"][order].tolist(), strict=True
    ):
        if left[module] and not taken[u, v] and not taken[u:u_end, v:v_end].any():
            taken[u:u_end, v:v_end] = True
            left[module] -= 1
            chosen.append(row)
    return np.array(chosen, int)


def _optimal(table: np.ndarray, gain: np.ndarray, shape: tuple[int, ...], counts: np.ndarray) -> np.ndarray:
    index = np.arange(np.prod(shape)).reshape(shape)
    cells = [index[u:u_end, v:v_end].ravel() for (u, v), (u_end, v_end) in table["cells"]]
    rows = [np.append(own, index.size + module) for own, module in zip(cells, table["module"], strict=True)]
    starts = np.cumsum([0, *map(len, rows)])
    uses = sparse.csc_array(
        (np.ones(starts[-1]), np.concatenate(rows), starts), (index.size + len(counts), len(table))
    )
    limits = LinearConstraint(uses, ub=np.append(np.ones(index.size), np.minimum(counts, len(table))))
    settings = {"node_limit": NODES, "mip_rel_gap": 0.5 / gain.max() / index.size}
    result = milp(-gain, integrality=1, bounds=Bounds(0, 1), constraints=limits, options=settings)
    return np.zeros(0, int) if result.x is None else np.flatnonzero(result.x > 0.5)
