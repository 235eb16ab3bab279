"""Series decoders beside Neural_Decoding, pynapple and replay_trajectory_classification.

    python benchmarks/continuous_peers.py [wiener|kalman|bayes|state_space ...]

A time is that of a whole 5-fold run from binned data, on one core. `differs` is the largest
difference between the two programs' estimates late in the first fold, in SDs of the target; for a
mode, it is the share of bins that differ.
"""

import contextlib
import io
import logging
import sys
import warnings
from functools import partial

import numpy as np
from common import show, timed
from continuous_panel import CV, panel
from threadpoolctl import threadpool_limits

import decodekit as dk

LAGS, PLACES = 10, {1: 40, 2: 16}


def folds_of(recording):
    plan = dk.validate({"decoder": "wiener", "cv": CV}, data=recording)
    return plan.studies[0].splitter.splits[0].folds


def wiener(recording, X, Y):
    from Neural_Decoding.decoders import WienerFilterDecoder
    from Neural_Decoding.preprocessing_funcs import get_spikes_with_history

    vars(np)["NaN"] = np.nan  # which it still uses
    windows = get_spikes_with_history(X, LAGS - 1, 0).reshape(len(X), -1)
    windows[: LAGS - 1] = np.tile(X.mean(axis=0), LAGS)

    def predict(train, test):
        decoder = WienerFilterDecoder()
        decoder.fit(windows[train], Y[train])
        return decoder.predict(windows[test])

    return predict


def kalman(recording, X, Y):
    from Neural_Decoding.decoders import KalmanFilterDecoder

    def predict(train, test):
        live, mean = X[train].std(axis=0) > 0, Y[train].mean(axis=0)  # it inverts their covariance
        Z, decoder = X[:, live] - X[train][:, live].mean(axis=0), KalmanFilterDecoder()
        decoder.fit(Z[train], Y[train] - mean)
        return np.asarray(decoder.predict(Z[test], Y[test] - mean)) + mean

    return predict


def bayes(recording, X, Y):
    import pynapple as nap

    def predict(train, test):
        times, bin = recording.times, recording.bin
        curves = nap.compute_tuning_curves(
            nap.TsdFrame(times[train], X[train] / bin),
            nap.TsdFrame(times[train], Y[train]),
            bins=PLACES[Y.shape[1]],
        )
        counts = nap.TsdFrame(times[test], X[test])
        span = nap.IntervalSet(times[test[0]] - bin / 2, times[test[-1]] + bin / 2)
        decoded, _ = nap.decode_bayes(curves, counts, span, bin, uniform_prior=False)
        return decoded.values.reshape(len(test), -1)

    return predict


def state_space(recording, X, Y, cell=2.0):
    """By default on its own grid of 2 cm; without its smoothing pass, which is not causal."""
    from replay_trajectory_classification import (
        Environment,
        RandomWalk,
        SortedSpikesDecoder,
        estimate_movement_var,
    )

    def predict(train, test):
        variance = estimate_movement_var(Y[train], 1) + cell**2 * np.eye(Y.shape[1])
        decoder = SortedSpikesDecoder(
            Environment(place_bin_size=cell), RandomWalk(movement_var=variance.squeeze())
        )
        decoder.fit(Y[train], X[train])
        found = decoder.predict(X[test], is_compute_acausal=False).causal_posterior.fillna(0)
        places = found.dims[1:]
        return np.column_stack([(found * found[one]).sum(places) for one in places])

    return predict


PEERS = {"wiener": wiener, "kalman": kalman, "bayes": bayes, "state_space": state_space}
PEERS["state_space, peer at 5 cm"] = partial(state_space, cell=5.0)


def same_model(name, recording):
    return {"type": name} | {
        "wiener": {"history": LAGS * recording.bin, "clip": False},
        "kalman": {"derivatives": 0, "clip": False},
        "bayes": {"history": 0, "smoothing": 0, "shrinkage": 0, "estimate": "mode"},
        "state_space": {},
    }[name]


def compared(title, recording):
    name = title.partition(",")[0]
    X, Y, folds = recording.data.T.astype(float), recording.target.T, folds_of(recording)

    def peer():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            predict = PEERS[title](recording, X, Y)
            return np.concatenate([predict(fold.train, fold.test) for fold in folds])

    spec = {"decoder": same_model(name, recording), "cv": CV}
    seconds, results = timed(lambda: dk.run(spec, data=recording, jobs=1))
    if name in ("bayes", "state_space"):  # they compile on first use
        PEERS[title](recording, X, Y)(folds[0].train, folds[0].test)
    peer_seconds, theirs = timed(peer)
    ours = results.predictions["predicted"].to_numpy().reshape(Y.shape)
    # Neural_Decoding starts its filter from the true value, which is forgotten by then.
    apart = (abs(ours - theirs) / Y.std(axis=0))[np.array_split(folds[0].test, 2)[1]].max(axis=1)
    differs = {"bayes": f"{(apart > 1e-6).mean():.2%}", "state_space": ""}
    return {
        "R²": results.summary["mean"][0],
        "peer's R²": 1 - ((theirs - Y) ** 2).mean() / Y.var(axis=0).mean(),
        "differs": differs.get(name, f"{apart.max():.1e}"),
        "s": seconds,
        "peer, s": peer_seconds,
        "times faster": peer_seconds / seconds,
    }


def main(*names):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    wanted = ("velocity", "achilles", "open field")
    recordings, rows = (
        {title: data for title, data in panel() if any(word in title for word in wanted)},
        [],
    )
    with threadpool_limits(1):
        for name in (one for one in PEERS if not names or one.startswith(names)):
            for title, recording in recordings.items():
                if "state_space" in name and "velocity" in title:  # its peer is for positions
                    continue
                rows.append({"decoder": name, "recording": title} | compared(name, recording))
                print(*rows[-1].values(), sep="\t", file=sys.stderr)
    show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
