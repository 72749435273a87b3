"""The manual's links, its indexes, and the on-screen labels that it quotes."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read_prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def list_links(path):
    return re.findall(r"\]\((?!https?://)([^)#\s]*)#?([^)\s]*)\)", read_prose(path))


def list_anchors(path):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.+)", read_prose(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    for target, anchor in list_links(page):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in list_anchors(path), f"{target}#{anchor}"


@pytest.mark.parametrize("name", ["README.md", "docs/README.md"])
def test_the_indexes_list_every_page(name):
    index = ROOT / name
    linked = {(index.parent / target).resolve() for target, _ in list_links(index)}
    assert set((ROOT / "docs").glob("*.md")) - {index} <= linked


@pytest.mark.parametrize("name", ["explorer.md", "walkthrough.md"])
def test_bold_text_is_a_label_in_the_source(name):
    paths = [
        *(ROOT / "mmtc_widgets/widgets").glob("*.py"),
        *(ROOT / "mmtc_widgets/widgets/panels").glob("*.py"),
        *(ROOT / "mmtc_widgets/widgets/frontend").glob("*.tsx"),
    ]
    source = "\n".join(path.read_text("utf-8") for path in paths)
    labels = re.findall(r"\*\*(.+?)\*\*", " ".join(read_prose(ROOT / "docs" / name).split()))
    # An ellipsis can stand for the name of a covariate, and formats are lower case in the source.
    patterns = {label: re.escape(label.removesuffix(" …")) for label in labels}
    missing = [
        label
        for label, pattern in patterns.items()
        if not re.search(rf'(["> ] *){pattern}["<\s]', source, re.IGNORECASE * label.isupper())
    ]
    assert labels and not missing
