from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from decodekit.errors import DecodekitError
from decodekit.plugins._formats.mat import Opaque, read_mat

# Files that MATLAB itself wrote, which SciPy installs for its own tests.
BY_MATLAB = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
CUBE = np.arange(12.0).reshape(4, 1, 3)


def write_v5(path):
    trials = np.array([[(1.0, "a"), (2.0, "b")]], [("x", object), ("y", object)])
    variables = {
        "cube": CUBE,
        "flags": np.array([[True, False]]),
        "names": np.array(["up  ", "down"]),
        "cell": np.array([["é", np.empty((0, 0))]], object),
        "one": {"x": 1.0},
        "trials": trials,
        "wave": np.array([[1 + 2j]]),
    }
    scipy.io.savemat(path, variables)


def write_v73(path):
    """MATLAB's HDF5 layout: reversed axes, UTF-16 text, and references into #refs#."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def put(name, values, kind, **attrs):
            file[name] = np.asarray(values).T
            file[name].attrs.update(MATLAB_class=np.bytes_(kind), **attrs)
            return file[name].ref

        def text(name, *rows):
            return put(name, np.array([list(map(ord, row)) for row in rows], "uint16"), "char")

        def references(*targets):
            return np.array([targets], h5py.ref_dtype)

        put("cube", CUBE, "double")
        put("flags", np.array([[1, 0]], "uint8"), "logical")
        text("names", "up  ", "down")
        empty = put("#refs#/e", np.zeros(2, "uint64"), "canonical empty", MATLAB_empty=1)
        put("cell", references(text("#refs#/t", "é"), empty), "cell")
        put("one/x", [[1.0]], "double")
        numbers = (put(f"#refs#/{x}", [[x]], "double") for x in (1.0, 2.0))
        file["trials/x"] = references(*numbers).T
        file["trials/y"] = references(*(text(f"#refs#/{y}", y) for y in "ab")).T
        for name in ("one", "trials"):
            file[name].attrs["MATLAB_class"] = np.bytes_("struct")
        put("wave", np.array([[(1.0, 2.0)]], [("real", float), ("imag", float)]), "double")
        put("words", np.array([[3707764736, 2, 1, 1, 1, 1]], "uint32"), "string")


@pytest.mark.parametrize("write", [write_v5, write_v73])
def test_every_version_keeps_shapes_and_types(tmp_path, write):
    write(tmp_path / "x.mat")
    file = read_mat(tmp_path / "x.mat")
    assert_array_equal(file["cube"], CUBE, strict=True)
    assert_array_equal(file["flags"], np.array([[True, False]]), strict=True)
    assert file["names"].tolist() == [["up"], ["down"]]
    assert (file["cell"][0, 0], file["cell"][0, 1].shape) == ("é", (0, 0))
    assert file["one"]["x"].tolist() == [[1.0]]
    assert file["trials"].shape == (1, 2)
    assert [(t["x"].item(), t["y"]) for t in file["trials"].flat] == [(1, "a"), (2, "b")]
    assert file["wave"].item() == 1 + 2j
    with pytest.raises(DecodekitError, match="Did you mean 'cube'"):
        file.need("cubes")


def test_doubles_that_are_stored_as_bytes_come_back_as_doubles(tmp_path):
    path = tmp_path / "x.mat"
    scipy.io.savemat(path, {"y": np.array([[1, 2]], "uint8")})
    raw = bytearray(path.read_bytes())
    raw[144] = 6  # the array's class becomes double, as MATLAB writes it
    path.write_bytes(raw)
    assert scipy.io.loadmat(path)["y"].dtype == "uint8"
    assert (read_mat(path)["y"] - 2).tolist() == [[-1, 0]]


def test_string_objects_give_a_hint(tmp_path):
    write_v73(tmp_path / "x.mat")
    file = read_mat(tmp_path / "x.mat")
    assert file["words"] == Opaque("string")
    with pytest.raises(DecodekitError, match=r"cellstr\(\)"):
        file.need("words")


@pytest.mark.skipif(not BY_MATLAB.is_dir(), reason="SciPy was installed without its test files")
def test_files_from_matlab():
    old, new = (read_mat(BY_MATLAB / f"test{n}_7.4_GLNX86.mat") for n in ("double", "hdf5"))
    assert_array_equal(old["testdouble"], new["testdouble"], strict=True)
    assert read_mat(BY_MATLAB / "testsparse_7.4_GLNX86.mat")["testsparse"].shape == (3, 5)


@pytest.mark.parametrize("write", [write_v5, write_v73])
@pytest.mark.parametrize("length", [0, 10, 150, 230])
def test_a_truncated_file_is_named(tmp_path, write, length):
    write(path := tmp_path / "x.mat")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(DecodekitError, match=r"x\.mat as a MAT file; is it truncated"):
        read_mat(path)["cube"]
