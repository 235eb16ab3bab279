from decodekit import Study, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.plugins.analyses._windows import MovingWindow


@plugin
class TimeGeneralization(AcrossConditions, MovingWindow):
    """Trains in each window (`t_start`) and tests in every window (`test_t_start`)."""

    citation = "King and Dehaene 2014, Trends Cogn Sci 18:203"

    def test_windows(self, study: Study) -> list[tuple[int, int]]:
        return self.windows(study)
