import pickle
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from decodekit.errors import DecodekitError
from decodekit.plugins._formats.pickles import read_pickle


def saved(tmp_path, content):
    path = tmp_path / "data.pkl"
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_arrays_and_containers_come_back(tmp_path, protocol):
    data = {
        "fortran": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        "big_endian": np.arange(3, dtype=">i2"),
        "empty": np.empty((0, 2)),
        "text": np.array(["up", "down"]),
        "ragged": np.array([np.arange(2), np.arange(3)], dtype=object),
        "scalars": [np.float32(1.5), np.int64(3), np.True_, np.str_("a"), None, range(2)],
        "nested": defaultdict(list, {0: (1, {2})}),
    }
    read = read_pickle(saved(tmp_path, pickle.dumps(data, protocol)))
    np.testing.assert_equal([*map(list, read.pop("ragged"))], [*map(list, data.pop("ragged"))])
    np.testing.assert_equal(read, data)


def test_other_classes_are_refused_by_name(tmp_path):
    with pytest.raises(DecodekitError, match=r"fractions\.Fraction"):
        read_pickle(saved(tmp_path, pickle.dumps([Fraction(1, 2)])))


def test_a_call_in_the_file_does_not_run(tmp_path):
    marker = tmp_path / "marker"

    class Touches:
        def __reduce__(self):
            return open, (str(marker), "w")

    with pytest.raises(DecodekitError, match="could run code"):
        read_pickle(saved(tmp_path, pickle.dumps(Touches())))
    assert not marker.exists()


def test_a_truncated_file_is_named(tmp_path):
    with pytest.raises(DecodekitError, match=r"data\.pkl is not a whole pickle"):
        read_pickle(saved(tmp_path, pickle.dumps(np.arange(100))[:-30]))
