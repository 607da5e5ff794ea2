"""Finding and reading the notebook that a student has handed in, whatever saved it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_MEGABYTES = 100
MAX_CELLS = 1000
_CLUTTER = (".", "__MACOSX", "__pycache__")


@dataclass(frozen=True)
class Cell:
    """All that is taken from a student's cell. Outputs and other metadata are not trusted."""

    kind: str
    text: str
    label: str = ""  # its name in nbgrader's metadata
    id: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)  # pictures in a written answer


def files(folder: Path) -> list[Path]:
    """The files of a submission, without links, checkpoints and other hidden files."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not path.is_symlink()
        and not any(part.startswith(_CLUTTER) for part in path.relative_to(folder).parts)
    ]


def find(folder: Path) -> tuple[Path, list[str]]:
    """The notebook to grade, and remarks on the choice. A ValueError says why there is none."""
    found = files(folder)
    if sum(path.stat().st_size for path in found) > MAX_MEGABYTES * 1e6:
        raise ValueError(f"too large: over {MAX_MEGABYTES} MB, perhaps of saved output")
    # A browser may add .txt or .json to the name.
    notebooks = [path for path in found if ".ipynb" in path.name.lower()]
    expected = folder / f"{folder.name}.ipynb"
    others = ", ".join(str(path.relative_to(folder)) for path in notebooks if path != expected)
    if expected in notebooks:
        return expected, [f"several notebooks: ignored {others}"] if others else []
    if len(notebooks) == 1:
        return notebooks[0], [f"renamed notebook: graded {others}"]
    if notebooks:
        raise ValueError(f"several notebooks: rename one of {others} to {expected.name}")
    instead = ", ".join(path.name for path in found[:3]) or "nothing"
    raise ValueError(f"missing notebook: found {instead}")


def read(path: Path) -> list[Cell]:
    """The cells of a notebook. Editors bend its schema in harmless ways, so that is not checked."""
    try:
        cells = [_cell(cell) for cell in json.loads(path.read_bytes())["cells"]]
    except ValueError:
        raise ValueError(f"unreadable notebook: {path.name} is truncated or not JSON") from None
    except KeyError, TypeError, AttributeError, RecursionError:
        raise ValueError(f"unreadable notebook: {path.name} does not hold valid cells") from None
    if len(cells) > MAX_CELLS:
        raise ValueError(f"too large: over {MAX_CELLS} cells")
    return cells


def _cell(cell: dict[str, Any]) -> Cell:
    metadata = cell.get("metadata") or {}
    return Cell(
        cell["cell_type"],
        "".join(cell.get("source") or "").replace("\r\n", "\n"),
        str((metadata.get("nbgrader") or {}).get("grade_id", "")),
        str(cell.get("id") or metadata.get("id", "")),  # Colab keeps the id in the metadata
        cell.get("attachments") or {},
    )
