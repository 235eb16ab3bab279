from typing import Any

from decodekit.core.decoding import Decoding
from decodekit.core.parameters import plugin
from decodekit.core.study import Study


@plugin
class Score(Decoding):
    """Cross-validated accuracy in the whole window, with the confusion matrix.

    patterns: record linear decoders' weights and activation patterns.
    """

    patterns: bool = True

    def block_options(self, study: Study) -> dict[str, Any]:
        return super().block_options(study) | {"keep_weights": self.patterns}
