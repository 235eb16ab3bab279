"""The files that a dataset's `path` stands for."""

import os
from glob import glob
from pathlib import Path
from typing import Any

from decodekit.errors import DecodekitError, unknown


def files_of(given: Any, folder: Path) -> tuple[list[Path], bool]:
    """Of a path, a pattern or a list of those; and whether it could have been several."""
    if isinstance(given, list) and given:
        found = (path for item in given for path in files_of(item, folder)[0])
        return list(dict.fromkeys(found)), True
    if not isinstance(given, str | Path):
        raise DecodekitError(f"path: {given!r} should be text, or a list of paths", key="path")
    path = folder / Path(given).expanduser()
    if path.exists():
        return [path], False
    # A folder that exists is no pattern, even if it is called "run [1]".
    root = next(parent for parent in (*path.parents, Path()) if parent.is_dir())
    pattern = str(path.relative_to(root))
    if names := sorted(glob(pattern, root_dir=root, recursive=True)):  # noqa: PTH207
        return [root / name for name in names], True
    raise DecodekitError(f"{path} does not exist{_why_missing(path, str(given))}", key="path")


def _why_missing(path: Path, text: str) -> str:
    if "\\" in text and os.sep == "/":
        return "; it is written for Windows. Give this machine's path, with / between folders"
    if "$" in text:
        return "; variables such as $HOME are not expanded. Write the path out, or use ~"
    beside = sorted(p.name for p in path.parent.iterdir()) if path.parent.is_dir() else []
    return f": {unknown('file', path.name, beside)}" if beside else ""
