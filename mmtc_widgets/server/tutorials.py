"""The tutorials that come with the package."""

import json
import re
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel holds them inside the package, a checkout beside it.
TUTORIAL_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "tutorials").is_dir() else _PACKAGE_DIRECTORY.parent
) / "tutorials"


def list_files() -> list[Path]:
    """List the notebooks and their data files, relative to `TUTORIAL_DIRECTORY`."""
    paths = (
        path.relative_to(TUTORIAL_DIRECTORY)
        for path in TUTORIAL_DIRECTORY.rglob("*")
        if path.is_file()
    )
    return sorted(path for path in paths if not any(part[0] in "._" for part in path.parts))


def read_titles() -> dict[str, str]:
    """Return each notebook's first heading by file name, in file name order."""
    return {path.name: _read_title(path) for path in sorted(TUTORIAL_DIRECTORY.glob("*.ipynb"))}


def _read_title(notebook: Path) -> str:
    cells = json.loads(notebook.read_bytes())["cells"]
    text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    heading = re.search(r"^#+ +(.+)", text, re.MULTILINE)
    return heading[1].strip() if heading else notebook.stem
