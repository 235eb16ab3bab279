"""One reader for MATLAB files from v5 to v7.3, with MATLAB's shapes and types kept.

| in MATLAB                | here                                                           |
|--------------------------|----------------------------------------------------------------|
| numeric, logical, sparse | an array of MATLAB's shape (two axes or more) and class, dense |
| char, one row or empty   | `str`                                                          |
| char, n rows             | an (n, 1) object array of `str`, without the padding           |
| cell                     | an object array of the cell's shape                            |
| struct, 1 x 1            | a `Struct`, which is a read-only mapping                       |
| struct array             | an object array of `Struct`                                    |
| string, table, object    | `Opaque`, which cannot be read                                 |

Nothing is squeezed, and v7.3 axes are in MATLAB's order. Variables (in v7.3, fields too) are read
on first use, so asking for names is cheap.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse
from scipy.io import matlab

from decodekit import DecodekitError
from decodekit.tools import allocate, reading, unknown

_NUMERIC_CLASSES = {"double", "single", "logical", ""} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Opaque:
    """A value that only MATLAB can decode."""

    matlab_class: str

    def error(self, name: str) -> DecodekitError:
        """The error to raise when the variable `name` is needed."""
        return DecodekitError(
            f"{name} is a MATLAB {self.matlab_class}, which only MATLAB can read; convert it with "
            "cellstr(), double() or table2struct() and save the file again"
        )


class Struct(Mapping[str, Any]):
    """A file's variables or a struct's fields, each read on first use."""

    def __init__(self, names: Iterable[str], read: Callable[[str], Any]) -> None:
        self._names, self._read = list(names), read
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def need(self, name: str) -> Any:
        """The value of `name`, or an error that lists what is there."""
        if name not in self:
            raise DecodekitError(unknown("variable", name, self), key="path")
        if isinstance(self[name], Opaque):
            raise self[name].error(name)
        return self[name]


def read_mat(path: Path | str) -> Struct:
    """The variables of a MAT file. See this module's docstring for their types."""
    path = Path(path)
    with _reading(path):
        if h5py.is_hdf5(path):
            file = h5py.File(path, "r")  # closed when the last Struct that uses it is dropped
            return Struct((name for name in file if name[0] != "#"), partial(_member, file))
        with path.open("rb") as stream:
            matlab.matfile_version(stream)
        names = _v5_names(path)
    return Struct(names, partial(_v5_variable, path))


def _reading(path: Path) -> Any:
    return reading(path, "a MAT file", matlab.MatReadError, ValueError, TypeError, IndexError)


def _objects(values: Iterable[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(values, dtype=object).reshape(shape)


def _text(rows: list[str]) -> str | np.ndarray:
    rows = [row.rstrip(" \0") for row in rows]
    return _objects(rows, (len(rows), 1)) if len(rows) > 1 else "".join(rows)


def _structs(structs: list[Struct], shape: tuple[int, ...]) -> Struct | np.ndarray:
    return structs[0] if len(structs) == 1 else _objects(structs, shape)


def _v5_names(path: Path) -> list[str]:
    return [name for name, _, _ in matlab.whosmat(str(path)) if not name.startswith("__")]


def _v5_variable(path: Path, name: str) -> Any:
    with _reading(path), warnings.catch_warnings():
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        load = partial(matlab.loadmat, str(path), variable_names=[name])
        try:
            # Without mat_dtype, doubles that hold small whole numbers come back as uint8.
            return _from_v5(load(mat_dtype=True)[name])
        except np.exceptions.ComplexWarning:  # mat_dtype would drop the imaginary part
            return _from_v5(load()[name])


def _from_v5(value: Any) -> Any:
    if sparse.issparse(value):
        return value.toarray()
    if isinstance(value, matlab.MatlabOpaque | matlab.MatlabFunction):
        return Opaque("object, such as a string or a table")
    if not isinstance(value, np.ndarray):
        return Struct((), str)  # SciPy gives None for a struct without fields
    if value.dtype.names:
        fields = value.dtype.names
        return _structs([Struct(fields, partial(_v5_field, r)) for r in value.flat], value.shape)
    if value.dtype.kind == "U":
        return _text(value.ravel().tolist())
    if value.dtype == object:
        return _objects(map(_from_v5, value.flat), value.shape)
    return native(value)


def _v5_field(record: np.void, name: str) -> Any:
    return _from_v5(record[name])


def _member(group: h5py.Group, name: str | h5py.Reference) -> Any:
    with _reading(Path(group.file.filename)):
        return _from_hdf5(group[name])


def _class_of(node: h5py.HLObject) -> str:
    return np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()


def _from_hdf5(node: h5py.Group | h5py.Dataset) -> Any:
    kind = _class_of(node)
    if "MATLAB_sparse" in node.attrs:
        return _dense(node)
    if kind not in _NUMERIC_CLASSES | {"char", "cell", "struct", "canonical empty"}:
        return Opaque(kind)
    if isinstance(node, h5py.Group):
        return _hdf5_struct(node)
    if node.attrs.get("MATLAB_empty"):  # the dataset holds the shape, not values
        dtype = object if kind in ("cell", "struct") else float
        return "" if kind == "char" else np.empty(tuple(node[()].ravel()), dtype)
    if h5py.check_ref_dtype(node.dtype):
        references = node[()].T
        return _objects((_from_hdf5(node.file[r]) for r in references.flat), references.shape)
    if kind == "char":
        rows = node[()].T.astype("<u2")
        return _text([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    values = allocate(node.shape, node.dtype.newbyteorder("="))
    node.read_direct(values)
    if node.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return (values.astype(bool) if kind == "logical" else values).T


def _hdf5_struct(group: h5py.Group) -> Struct | np.ndarray:
    names = list(group)
    first = group[names[0]] if names else None
    # A struct array keeps each field as references which, unlike a cell's, have no class.
    references = isinstance(first, h5py.Dataset) and h5py.check_ref_dtype(first.dtype)
    if first is None or not references or _class_of(first):
        return Struct(names, partial(_member, group))
    fields = {name: group[name][()].T.ravel() for name in names}
    elements = [Struct(names, partial(_element, group, fields, i)) for i in range(first.size)]
    return _structs(elements, first.shape[::-1])


def _element(group: h5py.Group, fields: dict[str, np.ndarray], index: int, name: str) -> Any:
    return _member(group, fields[name][index])


def _dense(group: h5py.Group) -> np.ndarray:
    shape = (int(group.attrs["MATLAB_sparse"]), len(group["jc"]) - 1)
    if "data" not in group:
        return np.zeros(shape)
    parts = (group["data"][()], group["ir"][()], group["jc"][()])
    return sparse.csc_array(parts, shape=shape).toarray()


def native(array: np.ndarray) -> np.ndarray:
    """In this machine's byte order, which pandas and torch need."""
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
