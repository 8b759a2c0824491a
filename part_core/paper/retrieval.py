"""The parts that the paper's inference places (section 3.3)."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from part_core.errors import InputError
from part_core.library.stock import Stock


def retrieve(retrieval: np.ndarray, stock: Stock) -> tuple[np.ndarray, np.ndarray]:
    """Queries and their parts: the argmax of (N, M + 1) log-probabilities, if the stock allows it.

    Otherwise the likeliest choice within the stock. The paper does not say how it holds to given parts.
    """
    queries, best = len(retrieval), retrieval.argmax(1)
    query = np.flatnonzero(best < len(stock.counts))
    if not stock.use_all and stock.less(best[query]).counts.min() >= 0:
        return query, best[query]
    if stock.use_all and stock.counts.sum() > queries:
        raise InputError(f"use all: method paper places at most {queries} parts, not {stock.counts.sum()}")
    limits = np.append(np.minimum(stock.counts, queries), 0 if stock.use_all else queries)
    slots = np.repeat(np.arange(len(limits)), limits)
    query, slot = linear_sum_assignment((retrieval - retrieval[:, -1:])[:, slots], maximize=True)
    is_part = slots[slot] < len(stock.counts)
    return query[is_part], slots[slot][is_part]
