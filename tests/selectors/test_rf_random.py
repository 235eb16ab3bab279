import numpy as np
import pandas as pd
import pytest

import decodekit as dk
from decodekit.plugins.selectors.rf_random import share_inside

X = np.zeros((3, 5, 2))
FIELDS = {"rf_x": [0, 5, 9, np.nan, 5], "rf_y": [0, 0, 0, 0, 5], "rf_size": [2] * 5}


def drawn(columns, **parameters):
    info = dk.Info(channels=pd.DataFrame(columns))
    return sorted(dk.selector("rf_random", **parameters).fit(X, None, info).ranking_)


def test_only_channels_above_the_threshold_are_drawn():
    overlaps = {"rf_overlap": [0.9, 0.2, np.nan, 0.05, 0.21]}
    assert drawn(overlaps, k=1) == [0, 4]
    assert drawn(overlaps, k=1, threshold=0.01) == [0, 1, 3, 4]


def test_a_region_replaces_the_overlap_column():
    columns = FIELDS | {"rf_overlap": [0, 0, 1, 1, 1]}
    assert drawn(columns, k=1, threshold=0.3, region=[[5, -5], [-5, 5]]) == [0, 1]


def test_overlaps_match_closed_forms():
    fields = np.array([[0, 0, 2], [5, 0, 2], [5, 5, 2], [0, 5.5, 2], [0, 0, 40], [1, 1, 0]]).T
    segment = 1 / 3 - 3**0.5 / 4 / np.pi
    expected = [1, 0.5, 0.25, segment, 100 / (400 * np.pi), 1]
    np.testing.assert_allclose(share_inside(fields, ((-5, -5), (5, 5))), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (FIELDS, "with `region`"),
        ({"rf_overlap": [1, 1, 0, 0, 0]}, "only 2 channels"),
        ({"rf_overlap": [80, 50, 30, 0, 0]}, "share, but reaches 80"),
        ({"rf_overlap": ["high"] * 5}, "must hold numbers"),
    ],
)
def test_unusable_fields_are_refused_with_the_reason(columns, message):
    with pytest.raises(dk.Unsuitable, match=message):
        drawn(columns, k=3)
