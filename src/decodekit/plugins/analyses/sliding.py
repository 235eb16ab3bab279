from decodekit import Study, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.plugins.analyses._windows import MovingWindow


@plugin
class Sliding(AcrossConditions, MovingWindow):
    """Accuracy in a window that moves through the trial, with onset latency and time to peak.

    patterns: record linear decoders' weights and activation patterns in every window.
    """

    patterns: bool = False

    finds_onset = True

    def keeps_weights(self, study: Study) -> bool:
        return self.patterns
