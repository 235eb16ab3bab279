"""Epochs files that MNE reads."""

from pathlib import Path
from typing import Any

from decodekit import Dataset, DecodekitError, Request, Trials, plugin
from decodekit.tools import reading

FORM = "epochs (continuous recordings must be cut first)"
# MNE's readers let whatever a damaged file provokes go through.
FAILURES = (ValueError, TypeError, KeyError, IndexError, AttributeError, RuntimeError)


@plugin
class Mne(Dataset):
    """Epochs in an MNE (-epo.fif), EEGLAB (.set) or FieldTrip (.mat) file.

    The label is the event's name unless `label` names a metadata column.

    path: the epochs file.
    all_channels: keep EOG, stimulus and other channels that do not record the brain, and those
        marked bad.
    variable: the name of the structure in a FieldTrip file.
    """

    citation = "Gramfort et al. 2013, MEG and EEG data analysis with MNE-Python, Front Neurosci"
    suffixes = (".fif", ".fif.gz", ".set")

    recording_keys = ("path", "variable")

    path: Path
    all_channels: bool = False
    variable: str = "data"

    def memory(self, request: Request) -> int:
        """MNE widens the file's single precision to double."""
        return 2 * Path(self.path).stat().st_size

    def load(self, request: Request) -> Trials:
        from scipy.io.matlab import MatReadError

        with reading(self.path, FORM, MatReadError, *FAILURES):
            epochs = self._read(Path(self.path))
        return Trials.from_mne(epochs, all_channels=self.all_channels)

    def _read(self, path: Path) -> Any:
        import mne

        with mne.use_log_level("error"):
            if path.suffix.lower() == ".set":
                return mne.read_epochs_eeglab(path)
            if path.suffix.lower() != ".mat":
                return mne.read_epochs(path)
            try:
                return mne.read_epochs_fieldtrip(path, None, self.variable)
            except ImportError as error:
                raise DecodekitError(
                    f"MNE needs pymatreader for FieldTrip files: {error}"
                ) from error
