"""The variables of a .npy, .npz or .mat file, and dotted paths into them."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from decodekit import DecodekitError
from decodekit.plugins._formats.mat import Opaque, Struct, native, read_mat
from decodekit.tools import free_memory, reading, unknown

NPY_VARIABLE = "data"


def is_matlab(path: Path) -> bool:
    return path.suffix.lower() not in (".npy", ".npz")


def read_variables(path: Path) -> Mapping[str, Any]:
    """A file's variables by name. A .npy file is mapped, not read, and its array is `data`."""
    if is_matlab(path):
        return read_mat(path)
    with reading(path, "a NumPy file of numbers or text (pickled objects are refused)", ValueError):
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(stored, np.ndarray):
        return {NPY_VARIABLE: native(stored)}
    return Struct(stored.files, partial(_npz_member, path, stored))


def follow(node: Any, path: str, first_index: int | None, walked: str = "") -> Any:
    """What lies at a dotted path. Each `*` gives a list, with an item for each element."""
    if isinstance(node, Opaque):
        raise node.error(walked)
    if not path:
        return node
    step, _, rest = path.partition(".")
    here = f"{walked}.{step}".lstrip(".")
    fields = node if isinstance(node, Mapping) else _field_names(node)
    if path in fields:  # the names in a .npz file may hold dots
        step, rest = path, ""
    if step in fields:
        return follow(node[step], rest, first_index, here)
    if step == "*":
        return [follow(item, rest, first_index, here) for item in elements(node, walked)]
    if step.isdecimal():
        return follow(_element(node, int(step), first_index, walked), rest, first_index, here)
    if fields:
        raise DecodekitError(unknown(f"field of {walked}" if walked else "variable", step, fields))
    if len(items := elements(node, walked)) == 1:
        return follow(items[0], path, first_index, walked)
    raise DecodekitError(
        f"{walked} has {len(items)} elements; write {walked}.*.{path} for all of them, "
        "or a number in place of * for one"
    )


def elements(node: Any, name: str) -> list:
    """The items of a cell or struct array, in MATLAB's order: down the columns."""
    if isinstance(node, Mapping):
        return [node]  # MATLAB does not tell a struct from a struct array of one
    if not is_cell(node):
        raise DecodekitError(f"{name} is {summary(node)}, not a cell or a struct")
    return list(node.ravel(order="F"))


def leaves(found: Any) -> Iterator[Any]:
    """The items of the nested lists that `follow` returns."""
    if isinstance(found, list):
        for item in found:
            yield from leaves(item)
    else:
        yield found


def is_cell(node: Any) -> bool:
    return isinstance(node, np.ndarray) and node.dtype == object


def summary(node: Any) -> str:
    """A value's shape and type, in words."""
    if isinstance(node, np.ndarray):
        kind = "cell or struct array" if is_cell(node) else node.dtype.name
        return f"{' x '.join(map(str, node.shape)) or 'one'} {kind}"
    if isinstance(node, Opaque):
        return f"a MATLAB {node.matlab_class}, which only MATLAB can read"
    return "text" if isinstance(node, str) else f"a struct of {', '.join(node)}"


def plain(cell: Any) -> Any:
    """A cell's content as a number, text or a tuple of those; NaN if it is empty."""
    if isinstance(cell, Opaque):
        raise cell.error("a value")
    if isinstance(cell, Mapping):
        raise DecodekitError(f"expected values, but found {summary(cell)}; name one field")
    if not isinstance(cell, np.ndarray):
        return cell
    values = [plain(value) for value in cell.ravel(order="F")]
    return tuple(values) if len(values) > 1 else (values or [np.nan])[0]


def _npz_member(path: Path, archive: Any, name: str) -> np.ndarray:
    size = sum(item.file_size for item in archive.zip.filelist if item.filename == f"{name}.npy")
    if size > free_memory():
        raise DecodekitError(
            f"{name} in {path} is {size / 1e9:.1f} GB, more than the free memory. "
            "Unzip the file and give the .npy file, which is read in pieces"
        )
    with reading(path, "a NumPy archive"):
        try:
            return native(np.asarray(archive[name]))
        except ValueError as error:
            raise DecodekitError(
                f"cannot read {name} in {path} ({error}). Pickled objects could run code; "
                "save numbers or text, as with array.astype(str)"
            ) from error


def _field_names(node: Any) -> tuple[str, ...]:
    return (node.dtype.names or ()) if isinstance(node, np.ndarray) else ()


def _element(node: Any, number: int, first_index: int | None, name: str) -> Any:
    if first_index is None:
        raise DecodekitError(
            f"{name}.{number} needs `first_index`: 1 to count as MATLAB does, or 0 as Python does"
        )
    items = elements(node, name)
    if not 0 <= number - first_index < len(items):
        raise DecodekitError(
            f"{name} has no element {number}; "
            f"they run from {first_index} to {len(items) - 1 + first_index}"
        )
    return items[number - first_index]
