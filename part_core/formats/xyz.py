"""Lists of points as text: XYZ, PTS, and the CSV of a spreadsheet or a survey."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from part_core.formats.point_layers import point_layers
from part_core.formats.raw_mesh import Layers, RawMesh
from part_core.formats.text import open_text
from part_core.limits import require

HEAD_LINES, LONGEST_LINE = 200, 1 << 14  # from which the layout is told; the length is in characters
AXIS_WORDS = (("x", "easting", "east"), ("y", "northing", "north"), ("z", "elevation", "height", "altitude"))
_NUMBER = re.compile(r"(?i)[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)")
_COMMENT = re.compile(r"^\s*//|#(?![A-Z/0]+[!?]|N/A)|\x1a")  # not a spreadsheet's error, such as #DIV/0!
_BATCH = 1 << 22  # characters parsed at once
_SHORTEST_POINT = len("0 0 0")


class _Layout(NamedTuple):
    start: int  # lines before the first point
    delimiter: str | None  # None for any white space
    columns: tuple[int, ...]  # of X, Y and Z, and then of any others that are to be read
    may_be_numbered: bool  # no header says that the first of four or more numbers is X
    claimed: int | None  # the count with which a PTS file starts
    others: dict[int, str]  # the other columns of numbers, with their titles if they have any


def check(path: Path) -> None:
    _layout(path)


def parse(path: Path) -> list[RawMesh]:
    return [RawMesh("", _rows(path, _layout(path)), np.zeros((0, 3), np.int64))]


def layered(path: Path) -> list[tuple[RawMesh, Layers]]:
    layout = _layout(path)
    rows = _rows(path, layout._replace(columns=(*layout.columns, *layout.others)))
    layers = point_layers(np.nan_to_num(rows[:, 3:]), layout.others, path.suffix.lower())
    return [(RawMesh("", rows[:, :3], np.zeros((0, 3), np.int64)), Layers(layers, {}))]


def _rows(path: Path, layout: _Layout) -> np.ndarray:
    """Points that are not finite are a scanner's misses, and are left out."""
    blocks, counts, total = [], list[int](), 0
    with open_text(path) as file:
        number = len(list(islice(file, layout.start))) + 1
        while lines := file.readlines(_BATCH):
            blocks.append(_block(lines, number, layout, counts))
            number, total = number + len(lines), total + len(blocks[-1])
            require("points", total)
    if layout.claimed is not None and total < layout.claimed + sum(counts):
        raise _cut_short(layout.claimed + sum(counts))
    points = np.concatenate(blocks)
    if layout.may_be_numbered and _counts_up(points[:, 0]):
        raise ValueError(
            f"from line {layout.start + 1}, its first column seems to number the points; "
            "add a header that names the columns x, y and z"
        )
    return points[np.isfinite(points[:, :3]).all(axis=1)]


def side_files(path: Path) -> list[Path]:
    return []


def _layout(path: Path) -> _Layout:
    with open_text(path) as file:
        head = list(islice(iter(lambda: file.readline(LONGEST_LINE), ""), HEAD_LINES))
    if head[0].lower().startswith("ncols"):
        raise ValueError("it is a grid of heights, not a list of points")
    if not (forms := Counter(form for line in reversed(head) for form in islice(_forms(line), 1))):
        raise ValueError(f"no line has three numbers, and line 1 is {head[0].strip()[:60]!r}")
    (delimiter, numbers), _ = forms.most_common(1)[0]
    # Two numbers in their places make a point, so that a damaged first one cannot pass for a title.
    start = next(i for i, line in enumerate(head) if len({*_numbers(line, delimiter)} & {*numbers[:3]}) > 1)
    above = [line.strip() for line in head[:start] if line.strip()]
    claimed = next((int(line) for line in above[-2:] if line.isdecimal()), None)
    if claimed is not None:
        if claimed * _SHORTEST_POINT > path.stat().st_size:
            raise _cut_short(claimed)
        require("points", claimed)
    header = next((line for line in reversed(above) if _named_columns(line, delimiter, numbers)), "")
    named, titles = _named_columns(header, delimiter, numbers), dict(enumerate(_titles(header, delimiter)))
    columns = named or numbers[:3]
    others = {at: "_".join(titles.get(at, ())) for at in numbers if at not in columns}
    return _Layout(start, delimiter, columns, not named and len(numbers) > 3, claimed, others)


def _forms(line: str) -> Iterator[tuple[str | None, tuple[int, ...]]]:
    """Each delimiter under which the line has three numbers or more, and their columns."""
    for delimiter in (";", "\t", None, ","):
        if len(numbers := _numbers(line, delimiter)) >= 3:
            yield delimiter, numbers


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = _COMMENT.split(line)[0]
    cells = (
        next(csv.reader([line], delimiter=delimiter)) if delimiter and '"' in line else line.split(delimiter)
    )
    return [cell.strip().strip('"') for cell in cells]


def _numbers(line: str, delimiter: str | None) -> tuple[int, ...]:
    return tuple(at for at, cell in enumerate(_cells(line, delimiter)) if _NUMBER.fullmatch(cell))


def _titles(header: str, delimiter: str | None) -> list[list[str]]:
    """The words over each column."""
    header = re.sub(r"\(.*?\)|\[.*?\]", "", header.lower().lstrip("#/ "))  # units
    return [re.findall("[a-z]+", cell) for cell in _cells(header, delimiter)]


def _named_columns(header: str, delimiter: str | None, numbers: tuple[int, ...]) -> tuple[int, ...] | None:
    cells, columns = _titles(header, delimiter), []
    for wanted in AXIS_WORDS:
        found = [at for at, words in enumerate(cells) if at in numbers and {*words} & {*wanted}]
        if not found:
            return None
        columns.append(min(found, key=lambda at: len(cells[at])))  # `x` before `normal x`
    return tuple(columns) if len(set(columns)) == 3 else None


def _block(lines: list[str], first: int, layout: _Layout, counts: list[int]) -> np.ndarray:
    """A row a point. `first` is the number of its first line. `counts` gains those of a PTS's later scans."""
    # A comma that does not separate is a decimal one.
    plain = lines if layout.delimiter == "," else [line.replace(",", ".") for line in lines]
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # of a block without points
        if not _has_comment("".join(plain)):
            return np.loadtxt(
                plain,
                delimiter=layout.delimiter,
                usecols=layout.columns,
                ndmin=2,
                comments=None,
                quotechar='"',
            )
    points = []
    for offset, line in enumerate(plain):
        cells = _cells(line, layout.delimiter)
        if layout.claimed is not None and line.strip().isdecimal():
            counts.append(int(line))
        elif any(cells):
            try:
                points.append([float(cells[at]) for at in layout.columns[:3]])
            except (ValueError, IndexError) as error:
                raise ValueError(f"line {first + offset} is {lines[offset].strip()[:60]!r}") from error
            others = ("".join(cells[at : at + 1]) for at in layout.columns[3:])
            points[-1] += [float(cell) if _NUMBER.fullmatch(cell) else np.nan for cell in others]
    return np.array(points).reshape(-1, len(layout.columns))


def _has_comment(text: str) -> bool:
    return "#" in text or "//" in text


def _counts_up(column: np.ndarray) -> bool:
    return len(column) > 2 and bool((np.diff(column) > 0).all() and (column % 1 == 0).all())


def _cut_short(claimed: int) -> ValueError:
    return ValueError(f"it is cut short of the {claimed:,} points that it declares")
