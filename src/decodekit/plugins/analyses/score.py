from typing import Any

from decodekit.core.decoding import Decoding
from decodekit.core.parameters import plugin
from decodekit.core.study import Study

# Larger tables would take longer to write than the decoder takes to fit.
MOST_PATTERN_VALUES = 250_000


@plugin
class Score(Decoding):
    """Cross-validated accuracy in the whole window, with the confusion matrix.

    patterns: record linear decoders' weights and activation patterns; by default if classes x
        channels x bins is at most 250,000.
    """

    patterns: bool | None = None

    def block_options(self, study: Study) -> dict[str, Any]:
        is_small = len(study.classes) * study.trials.data[0].size <= MOST_PATTERN_VALUES
        keep = is_small if self.patterns is None else self.patterns
        return super().block_options(study) | {"keep_weights": keep}
