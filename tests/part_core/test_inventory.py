import numpy as np
import pytest

from part_core import Assembly, InputError, Placement
from part_core.formats.tables import parts_list
from part_core.inventory import counts_of, read_inventory

STOCK = {"legs/rör": 4, "seat, wide": 1200}
FILES = {
    "plain.json": '{"legs/rör": 4,\r\n "seat, wide": 1200.0}'.encode("utf-8-sig"),
    "notepad.txt": '{"legs/rör": 4, "seat, wide": 1200}'.encode("cp1252"),
    "bare.csv": 'legs/rör, 4\n\n"seat, wide",1200,spare'.encode(),
    "mac.csv": '4,legs/rör\r1200,"seat, wide"\r'.encode(),
    "excel.csv": "sep=;\r\nTeil;Anzahl\r\nlegs/rör;4,00\r\nseat, wide;1 200\r\n;\r\n".encode("cp1252"),
    "unicode.txt": "Part\tCount\r\nlegs/rör\t4\r\nseat, wide\t1200\r\n".encode("utf-16"),
    "titled.csv": "Stock;2024\n\nNo;Price;Part name;Qty.\n1;2,5;legs/rör;4\n2;9;seat, wide;1200".encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_an_inventory_as_people_save_it(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_inventory(tmp_path / name) == STOCK


@pytest.mark.parametrize("stock", [None, {"3001": 9}])
def test_a_parts_list_is_an_inventory(tmp_path, stock):
    placements = tuple(Placement(name, np.eye(4), 1, "exact") for name in ("=SUM(A1)", "3001", "3001"))
    (tmp_path / "a.csv").write_bytes(parts_list(Assembly(placements, 1), stock))
    assert read_inventory(tmp_path / "a.csv") == {"=SUM(A1)": 1, "3001": 2}


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("json", '{"leg": 4,\n"seat" 1}', "line 2"),
        ("json", '{"leg": 1,\n"leg": 2}', "line 2: leg is listed twice"),
        ("json", '{\n"seat": 1,\n"leg": -1}', "line 3: the count of leg"),
        ("json", '{"leg": "4"}', "line 1: the count of leg"),
        ("json", '["leg"]', "names and counts"),
        ("json", '{"leg": 0}', "nothing is in stock"),
        ("csv", "", "nothing is in stock"),
        ("csv", "leg,four\nseat,1", "line 1: 'four' is no count"),
        ("csv", "part,count\nleg,n/a\nseat,1", "line 2: the count of leg"),
        ("csv", "leg,4 pcs\nseat,1", "line 1: '4 pcs' is no count"),
        ("csv", "leg,\nseat,1", "line 1: expected a part and a count"),
        ("csv", "part,count\nleg,4\n\nseat 1", "line 4: expected a part and a count"),
        ("csv", "leg;4\nseat;1.000", "line 2: the count of seat"),
        ("csv", "leg,4\nseat,1,000", "line 2: .*several numbers"),
        ("csv", "part,count\nleg,4\nseat,1,000", "line 3: .*several numbers"),
        ("csv", "leg,4\nseat,1\nleg,2", "line 3: leg is listed twice"),
        ("csv", "1,leg,4\n2,seat,1", "line 1: it has several numbers"),
        ("xlsx", "PK\3\4", "save it as CSV"),
    ],
)
def test_a_bad_inventory_names_its_file_its_line_and_the_cause(tmp_path, suffix, text, cause):
    (tmp_path / f"stock.{suffix}").write_text(text)
    with pytest.raises(InputError, match=f"stock.{suffix}: .*{cause}"):
        read_inventory(tmp_path / f"stock.{suffix}")


def test_names_match_across_systems_and_a_typing_error_gets_a_hint():
    names = ["seat", "legs/ro\u0308r"]
    assert counts_of(names, {"legs\\rör": 4}) == [0, 4]
    with pytest.raises(InputError, match=r"no part named seat\.obj; the nearest is seat$"):
        counts_of(names, {"seat.obj": 1})
