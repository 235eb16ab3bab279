"""What a spec asks of any dataset."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveFloat

from decodekit.core.basics.parameters import STRICT
from decodekit.core.basics.units import Duration, Seconds
from decodekit.core.data.info import Kind


class Request(BaseModel):
    """The keys that mean the same for every dataset. Core applies them after `Dataset.load`.

    label: the column to decode, or a list of columns to cross.
    window: seconds from the aligning event, half-open.
    bin: the bin width; by default the file's own.
    trials, channels: filters, from a column to a value, a list, or {min:, max:}.
    channel_table: a CSV file with more channel columns.
    period: labels are angles that repeat after this much.
    kind: counts are rebinned by sum, continuous data by mean.
    ordered: whether the stored order of the trials is that of the recording.
    """

    model_config = STRICT

    label: str | list[str] | None = None
    window: tuple[Seconds, Seconds] | None = None
    bin: Duration | None = None
    trials: dict[str, Any] = {}
    channels: dict[str, Any] = {}
    channel_table: Path | None = None
    period: PositiveFloat | None = None
    kind: Kind | None = None
    ordered: bool | None = None
