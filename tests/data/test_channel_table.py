import numpy as np
import pytest

from decodekit.core.data.conform import conform
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.errors import DecodekitError


def with_table(folder, text, **keys):
    path = folder / "rf.csv"
    path.write_bytes(text.encode())
    return conform(Trials(np.ones((2, 3))), Request(channel_table=path, **keys))


@pytest.mark.parametrize(
    "text",
    [
        "id,area,x\n2,V4,-1.5\n0,V1,0.25\n1,V1,1250\n",
        "area,x\nV1,0.25\nV1,1250\nV4,-1.5",
        ",area,x\n0,V1,0.25\n1,V1,1250\n2,V4,-1.5",
        "\ufeffID;area;x\r\n2;V4;-1,5\r\n0;V1;0,25\r\n1;V1;1\xa0250\r\n;;\r\n",
        "Mapping, day 2\n\nchannel\tarea\tx\n0.0\tV1\t.25\n1.0\tV1 \t1.25e3\n2.0\tV4\t\u22121.5\n",
        'Fields,,\nid, area, x,\n"00", "V1", 0.25,\n01, V1, 1250,\n02, V4, -1.5,\n3, IT, 0,\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    channels = with_table(tmp_path, text).channels
    assert channels["area"].tolist() == ["V1", "V1", "V4"]
    assert channels["x"].tolist() == [0.25, 1250, -1.5]


def test_filters_see_the_new_columns_and_unlisted_channels_are_noted(tmp_path):
    trials = with_table(tmp_path, "id,x\n2,5\n1,n/a\n", channels={"x": {"min": 0}})
    assert trials.channels.index.tolist() == [2]
    assert trials.notes == ("rf.csv has no row for channels 0",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,5\n2,6\n3,7\n", "line 4: the data has no channel 3, and its channel 0 has no"),
        ("id,x\n0,5\n0,6\n", "line 3: id 0 is repeated"),
        ("x\n5\n6\n", "2 rows for 3 channels"),
        ("electrode,x\n3,5\n1,6\n2,7\n", "not in the order of its column electrode"),
        ("0,5\n1,6\n2,7\n", "expected a header"),
        ('id,x\n0,"1,250"\n1,6\n2,7\n', "line 2: x '1,250' could have decimals or thousands"),
        ("id;x;y\n0;1.250;0,5\n1;6;1\n2;7;1\n", "decimals or thousands"),
        ("id,x\n0,1.5\n1,#DIV/0!\n2,7\n", "line 3: x '#DIV/0!' is not a number"),
        ("id,x\n0,1,5\n1,6\n2,7\n", "line 2: '5' is under no name"),
        ("", "needs a header"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(DecodekitError, match=message) as caught:
        with_table(tmp_path, text)
    assert caught.value.key == ("channel_table",)
