"""Every denoiser on the accuracy panel: the change in three decoders' accuracy, in points.

With the argument `baselines`, the five slow networks instead, on every third set.
"""

import sys

import numpy as np
from common import show
from panel import HELD_OUT, folds, panel

import decodekit as dk

DECODERS = ("svm", "max_correlation", "lda")
ROWS = {
    "decorrnet": ("decorrnet", {}),
    "decorrnet, paper": ("decorrnet", {"variant": "paper"}),
    "whiten": ("whiten", {}),
    "whiten, channels": ("whiten", {"across": "channels"}),
    "wavelet": ("wavelet", {}),
}
BASELINES = {
    name: (name, {}) for name in ("wavelet", "diffusion", "deepfilter", "fecam", "tcdae", "mecge")
}


def accuracies(row, trials):
    """Each decoder's pooled out-of-fold accuracy, in percent."""
    X, y = trials.data, trials.labels
    correct = np.zeros(len(DECODERS))
    for train, test in folds(trials):
        fitted, new = X[train], X[test]
        if row:
            denoiser = dk.denoiser(row[0], **row[1]).fit(fitted, y[train])
            fitted, new = denoiser.transform(fitted), denoiser.transform(new)
        for index, name in enumerate(DECODERS):
            correct[index] += (dk.decoder(name).fit(fitted, y[train]).predict(new) == y[test]).sum()
    return 100 * correct / len(y)


def main():
    baselines = sys.argv[1:] == ["baselines"]
    sets = [trials for name, trials in panel() if name in HELD_OUT or not baselines]
    raw = np.array([accuracies(None, trials) for trials in sets])
    rows = [{"denoiser": "none"} | dict(zip(DECODERS, raw.mean(axis=0), strict=True))]
    for name, row in (BASELINES if baselines else ROWS).items():
        changes = np.array([accuracies(row, trials) for trials in sets]) - raw
        cells = [
            f"{change.mean():+.1f} ± {change.std(ddof=1) / len(sets) ** 0.5:.1f} "
            f"(worst {change.min():+.1f})"
            for change in changes.T
        ]
        rows.append({"denoiser": name} | dict(zip(DECODERS, cells, strict=True)))
    show(rows)


if __name__ == "__main__":
    main()
