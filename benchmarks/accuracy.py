"""Each decoder's error and time on the accuracy panel, beside the best scikit-learn pipeline.

    python benchmarks/accuracy.py [NAME ...]

A name is a decoder, `networks`, or `pipelines` for all twelve of scikit-learn's. The default is
every decoder but the networks, which take long.
"""

import sys

import numpy as np
from baselines import PIPELINES, error_and_seconds
from common import show
from panel import HELD_OUT, panel
from threadpoolctl import threadpool_limits

import decodekit as dk

BEST_PIPELINE = "LDA on bins"
QUICK = "auto lda ridge logistic svm max_correlation warp_knn eld cb_eld pid pv lse"
GROUPS = {
    "networks": ["mlp", "cnn", "gru", "moderntcn", "timesnet", "itransformer"],
    "pipelines": list(PIPELINES),
}


def main(words):
    names = dict.fromkeys([BEST_PIPELINE, *(n for word in words for n in GROUPS.get(word, [word]))])
    estimators = {name: PIPELINES.get(name) or dk.decoder(name) for name in names}
    sets = dict(panel())
    held_out = np.array([name in HELD_OUT for name in sets])
    errors, rows = {}, []
    for name, estimator in estimators.items():
        print(f"scoring {name}", file=sys.stderr)
        with threadpool_limits(1):
            scored = [error_and_seconds(estimator, trials) for trials in sets.values()]
        errors[name], seconds = np.transpose(scored)
        rows.append(
            {
                "decoder": name,
                "error": f"{errors[name].mean():.3f}",
                "held-out third": f"{errors[name][held_out].mean():.3f}",
                "worst gap": f"{(errors[name] - errors[BEST_PIPELINE]).max():+.3f}",
                "seconds": seconds.sum(),
            }
        )
    show(sorted(rows, key=lambda row: row["error"]))


if __name__ == "__main__":
    main(sys.argv[1:] or QUICK.split())
