from collections import Counter

import numpy as np
import pytest

from part_core import InputError, Settings, assemble, demo
from part_core.library.stock import Stock
from part_core.paper.retrieval import retrieve

TRUE = Counter(placement.part for placement in demo.layout())
COMMONEST = TRUE.most_common(1)[0][0]


def used(result):
    return Counter(placement.part for placement in result.placements)


@pytest.mark.parametrize("form", ["chair", "joined"])
def test_no_more_than_the_stock_is_placed(form, library, request):
    stock = dict(TRUE) | {COMMONEST: 2}
    assert used(assemble(request.getfixturevalue(form), library, Settings(inventory=stock))) == stock


@pytest.mark.parametrize("form", ["chair", "joined"])
def test_use_all_places_even_what_fits_nowhere(form, library, request):
    stock = TRUE + Counter({next(shape.name for shape in library.shapes if shape.name not in TRUE): 1})
    result = assemble(request.getfixturevalue(form), library, Settings(inventory=stock, use_all=True))
    assert used(result) == stock
    assert result.coverage > 0.99


def test_a_part_that_the_library_lacks_is_named(chair, library):
    with pytest.raises(InputError, match="no part named wing"):
        assemble(chair, library, Settings(inventory={"wing": 1}))


@pytest.mark.parametrize(
    ("stock", "queries", "parts"),
    [
        (Stock(np.array([9, 9])), [0, 1], [0, 0]),
        (Stock(np.array([1, 9])), [0, 1], [0, 1]),
        (Stock(np.array([1, 0])), [0], [0]),
        (Stock(np.array([1, 2]), use_all=True), [0, 1, 2], [0, 1, 1]),
    ],
)
def test_the_papers_method_takes_the_argmax_within_the_stock(stock, queries, parts):
    retrieval = np.log([[0.9, 0.05, 0.05], [0.5, 0.4, 0.1], [0.1, 0.1, 0.8]])  # the last is the empty class
    assert [found.tolist() for found in retrieve(retrieval, stock)] == [queries, parts]
