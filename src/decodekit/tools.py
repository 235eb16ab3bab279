"""Public helpers for plugins: those of core's own rules that a plugin may need to follow."""

from decodekit.core.analysis.significance import directed_test, fold_interval, widened_by_draws
from decodekit.core.basics.frames import long_table
from decodekit.core.basics.units import BIN_TOLERANCE
from decodekit.core.data.channel_units import levelled
from decodekit.core.data.columns import (
    cleaned,
    column,
    contents,
    is_ragged,
    spelled,
    widened,
)
from decodekit.core.data.filters import matching
from decodekit.core.data.selection import Selection, least_loss
from decodekit.core.spec.pseudo_population import pseudo_population
from decodekit.errors import listing, unknown
from decodekit.io.binning import sample_width
from decodekit.io.files import blaming, reading
from decodekit.io.limits import free_memory
from decodekit.io.scratch import allocate
from decodekit.numerics.cells import Cells
from decodekit.numerics.circular import as_points, circular_difference, differences
from decodekit.numerics.classes import codes_of, shuffle_within
from decodekit.numerics.saturation import saturated

__all__ = [
    "BIN_TOLERANCE",
    "Cells",
    "Selection",
    "allocate",
    "as_points",
    "blaming",
    "circular_difference",
    "cleaned",
    "codes_of",
    "column",
    "contents",
    "differences",
    "directed_test",
    "fold_interval",
    "free_memory",
    "is_ragged",
    "least_loss",
    "levelled",
    "listing",
    "long_table",
    "matching",
    "pseudo_population",
    "reading",
    "sample_width",
    "saturated",
    "shuffle_within",
    "spelled",
    "unknown",
    "widened",
    "widened_by_draws",
]
