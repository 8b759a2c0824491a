"""The docs point at things that exist."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "weights/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / name if name else page
        assert linked.exists(), name
        assert not anchor or anchor in anchors(linked), f"{name}#{anchor}"


def test_every_equation_has_its_function():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## From the paper")[2]
    assert {int(n) for cell in re.findall(r"Eq\. ([\d, ]+)", table) for n in cell.split(",")} == set(
        range(1, 11)
    )
    for name in re.findall(r"`([\w.]+)`", table):
        assert callable(pkgutil.resolve_name(f"part_core.{name}"))
