"""Part names and counts, from a spreadsheet's CSV or from JSON."""

import csv
import difflib
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .errors import InputError

MAX_STOCK = 10**9
MAX_BYTES = 20 * 10**6  # a thousand for each part of the largest library
# Words in a header's cells, the likeliest first.
NAME_WORDS = ("part", "name", "item", "piece", "teil", "pièce", "pieza", "nom", "nombre")
COUNT_WORDS = (
    "count",
    "quantity",
    "qty",
    "stock",
    "amount",
    "pcs",
    "anzahl",
    "menge",
    "quantité",
    "cantidad",
)
_COUNT = re.compile(r"(\d{1,12}|\d{1,3}(?:\s\d{3}){1,3})(?:[.,]00?)?")  # 1,000 and 1.000 are ambiguous
_NUMBER = re.compile(r"[-+]?\d[\d.,\s]*")
_HEADER_HINT = "head the columns part and count"

Row = tuple[int, list[str]]  # a line's number and its cells
Entry = tuple[int, str, Any]  # a line's number, a name and a count that is not yet checked


class _Columns(NamedTuple):
    start: int  # rows before the data
    name_at: int
    count_at: int
    width: int  # columns whose meaning is known


def read_inventory(path: Path) -> dict[str, int]:
    inventory: dict[str, int] = {}
    try:
        text = _text(path)
        is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
        for line, name, count in _json_entries(text) if is_json else _table_entries(text):
            if fault := f"{name} is listed twice" if name in inventory else _count_fault(name, count):
                raise ValueError(f"line {line}: {fault}")
            inventory[name] = count
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno}, column {error.colno}: {error.msg}") from error
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    check_inventory(inventory, str(path))
    return inventory


def check_inventory(inventory: Any, source: str) -> None:
    if not isinstance(inventory, Mapping):
        raise InputError(f'{source}: expected part names and counts, such as {{"leg": 4}}')
    for name, count in inventory.items():
        if fault := _count_fault(name, count):
            raise InputError(f"{source}: {fault}")
    if not any(inventory.values()):
        raise InputError(f"{source}: nothing is in stock")


def counts_of(names: Sequence[str], inventory: Mapping[str, int]) -> list[int]:
    """The stock of each of a library's parts. Raises InputError if the inventory names another."""
    counts, spelt = dict.fromkeys(names, 0), {_plain(name): name for name in names}
    for name, count in inventory.items():
        if (own := name if name in counts else spelt.get(_plain(name))) is None:
            hint = "".join(f"; the nearest is {near}" for near in difflib.get_close_matches(name, names, 1))
            raise InputError(f"inventory: the library has no part named {name}{hint}")
        counts[own] += count
    return [counts[name] for name in names]


def _plain(name: str) -> str:
    """Systems differ in how they spell accents, spaces and folders."""
    return unicodedata.normalize("NFKC", name).replace("\\", "/").strip()


def _count_fault(name: str, count: Any) -> str:
    if type(count) is int and 0 <= count <= MAX_STOCK:
        return ""
    return f"the count of {name} must be a whole number in plain digits, up to {MAX_STOCK}, not {count!r}"


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ValueError("a workbook is not read; save it as CSV")
    if len(data) > MAX_BYTES:
        raise ValueError(f"the limit for an inventory is {MAX_BYTES:,} bytes")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")  # Excel's plain CSV
    if "\0" in text:
        raise ValueError("not an inventory, which is text in CSV or JSON")
    return io.StringIO(text, newline=None).read()


def _json_entries(text: str) -> Iterator[Entry]:
    pairs = json.loads(text, object_pairs_hook=tuple)
    if not isinstance(pairs, tuple):
        raise ValueError('line 1: expected part names and counts, such as {"leg": 4}')
    keys = (n for n, line in enumerate(text.split("\n"), 1) for _ in re.findall(r'"(?:[^"\\]|\\.)*"', line))
    for line, (name, count) in zip(keys, pairs, strict=False):  # in step until a count is no number
        yield line, name, int(count) if isinstance(count, float) and count.is_integer() else count


def _table_entries(text: str) -> Iterator[Entry]:
    rows = max((_rows(text, delimiter) for delimiter in "\t;,"), key=_likeness)
    if not rows:
        return
    start, name_at, count_at, width = _headed_columns(rows) or _bare_columns(rows)
    for line, cells in rows[start:]:
        name, count = (cells[at] if at < len(cells) else "" for at in (name_at, count_at))
        if not (name and count):
            shown = " ".join(filter(None, cells))[:60]
            raise ValueError(f"line {line}: expected a part and a count, such as leg,4, not {shown!r}")
        if (line, cells) == rows[0] and not _NUMBER.fullmatch(count):
            raise ValueError(f"line {line}: {count[:60]!r} is no count; if this is a header, {_HEADER_HINT}")
        if any(map(_NUMBER.fullmatch, cells[width:])):  # 1,000 without quotes, or a column of prices
            raise ValueError(f"line {line}: it has several numbers; use plain digits, and {_HEADER_HINT}")
        number = _COUNT.fullmatch(count)
        name = re.sub(r"^'(?=[-=+@])", "", name)  # as a parts list guards it against a spreadsheet
        yield line, name, int("".join(number[1].split())) if number else count


def _rows(text: str, delimiter: str) -> list[Row]:
    """Without empty rows, comments and Excel's `sep=` line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith(("# ", "sep="))]


def _likeness(rows: list[Row]) -> tuple[int, int]:
    """How much these look like a table of counts."""
    return sum(_has_number(cells) for _, cells in rows), sum(len(cells) > 1 for _, cells in rows)


def _has_number(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_NUMBER.fullmatch, cells))


def _headed_columns(rows: list[Row]) -> _Columns | None:
    """Rows above a header that names both columns are titles. In the first row, the count's will do."""
    found = None
    for index, (_, cells) in enumerate(rows):
        words = [[] if re.search(r"\d", cell) else re.findall(r"\w+", cell.casefold()) for cell in cells]
        if _has_number(cells) or not (counts := _columns_with(COUNT_WORDS, words)):
            continue
        if names := [at for at in _columns_with(NAME_WORDS, words) if at not in counts]:
            return _Columns(index + 1, names[0], counts[0], len(cells))
        if index == 0 and (others := [at for at, cell in enumerate(cells) if cell and at not in counts]):
            found = _Columns(1, others[0], counts[0], len(cells))
    return found


def _columns_with(wanted: Sequence[str], words: list[list[str]]) -> list[int]:
    """Cells that are one of the words alone come first: `name` before `part number`."""
    alone = [at for word in wanted for at, own in enumerate(words) if own == [word]]
    return alone + [at for word in reversed(wanted) for at, own in enumerate(words) if word in own]


def _bare_columns(rows: list[Row]) -> _Columns:
    """A name and a count in either order, and then notes."""
    cells = [*rows[0][1], ""]
    first, second, *_ = [at for at, cell in enumerate(cells) if cell] + [len(cells) - 1]
    is_reversed = _NUMBER.fullmatch(cells[first]) and not _NUMBER.fullmatch(cells[second])
    return _Columns(0, *((second, first) if is_reversed else (first, second)), second + 1)
