"""Spikes that are stored trial by trial, against the counts that each trial really had."""

import h5py
import numpy as np
import pandas as pd
import pytest

import decodekit as dk
from decodekit.core.data.conform import conform

STORED = (-1.0, 1.5)  # around each event


def loaded(trains, events, window):
    tables = {
        "table": pd.DataFrame(index=range(len(events))),
        "channels": pd.DataFrame(index=range(len(trains))),
    }
    source = dk.Spikes(trains=trains, events=events, **tables)
    return conform(source, dk.Request(window=window, bin=0.1))


def histograms(times, window):
    """From units x trials lists of times from the event, to trials x units x bins."""
    edges = np.linspace(*window, round(10 * np.ptp(window)) + 1)
    return np.array([[np.histogram(t, edges)[0] for t in unit] for unit in times]).swapaxes(0, 1)


def joined(times, events):
    return [
        np.concatenate([t + event for t, event in zip(unit, events, strict=True)]) for unit in times
    ]


def made_up_clock(rates, seed):
    """Each trial has spikes of its own, and many trials run into the next."""
    rng = np.random.default_rng(seed)
    events = 10 + np.cumsum(rng.choice([2.0, 3.0], 60, p=[0.4, 0.6]))
    sizes = rng.poisson(np.ptp(STORED) * np.array(rates)[:, None], (len(rates), len(events)))
    return [[np.sort(rng.uniform(*STORED, n)) for n in unit] for unit in sizes], events


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("window", [STORED, (-0.8, 0.2), (0.0, 1.2)])
def test_each_trial_gets_its_own_spikes(seed, window):
    times, events = made_up_clock([60, 80, 100], seed)
    trials = loaded(joined(times, events), events, window)
    assert len(trials) >= 58
    np.testing.assert_array_equal(trials.data, histograms(times, window)[trials.table.index])
    assert "stored trial by trial" in trials.notes[0]


def test_sparse_units_keep_their_rates_and_lose_no_more_than_the_stated_share():
    times, events = made_up_clock([0.5, 1, 2, 4, 20] * 20, 0)
    trials = loaded(joined(times, events), events, (-1.0, 1.0))
    truth = histograms(times, (-1.0, 1.0))[trials.table.index]
    np.testing.assert_allclose(trials.data.sum((0, 1)), truth.sum((0, 1)), rtol=0.03)
    wrongly_given = (trials.data - truth).clip(min=0).sum((1, 2))
    assert len(trials) > 55
    assert (wrongly_given < 0.05 * truth.sum((1, 2))).all()


@pytest.mark.parametrize(
    ("rates", "window"), [([60, 80], (-1.5, 0.0)), ([0.5] * 60 + [9], (-1.0, -0.5))]
)
def test_a_trial_whose_spikes_cannot_be_told_apart_is_excluded(rates, window):
    times, events = made_up_clock(rates, 0)
    trials = loaded(joined(times, events), events, window)
    overlapped = set(1 + np.flatnonzero(np.diff(events) < 2.5))
    assert set(trials.excluded["id"]) <= overlapped
    assert len(trials.excluded) >= 0.9 * len(overlapped)  # in a few, no train happens to step back
    assert "overlaps it" in trials.excluded["reason"][0]


def test_a_window_in_milliseconds_is_refused():
    times, events = made_up_clock([60, 80], 0)
    with pytest.raises(dk.DecodekitError, match="window of 50 seconds reaches into another"):
        loaded(joined(times, events), events, (0, 50))


@pytest.mark.parametrize("spacing", [0.7, 2.0])
@pytest.mark.parametrize("in_order", [True, False])
def test_spikes_that_are_stored_with_two_trials_count_once(spacing, in_order):
    rng = np.random.default_rng(0)
    events = 10 + spacing * np.arange(40)
    events = events if in_order else np.r_[events[20:], events[:20]]
    trains = [np.sort(rng.uniform(0, 100, size)) for size in (30, 300, 3000)]
    times = [[(t - e)[(t - e >= STORED[0]) & (t - e < STORED[1])] for e in events] for t in trains]
    trials = loaded(joined(times, events), events, STORED)
    np.testing.assert_array_equal(trials.data, histograms(times, STORED))


@pytest.mark.parametrize("disorder", ["shuffled", "merged clusters", "swapped neighbours"])
def test_other_disorder_is_only_sorted(disorder):
    rng, events = np.random.default_rng(0), 2.0 + 2 * np.arange(40)
    train = np.sort(rng.uniform(0, 90, 2000))
    order = np.arange(len(train))
    order[:-1:100], order[1::100] = order[1::100].copy(), order[:-1:100].copy()
    stored = {
        "shuffled": rng.permutation(train),
        "merged clusters": np.r_[train[::2], train[1::2]],
        "swapped neighbours": train[order],
    }[disorder]
    ours, expected = (loaded([t], events, (0, 2)) for t in (stored, train))
    np.testing.assert_array_equal(ours.data, expected.data)


def test_the_tutorials_session_has_no_doubled_bins(real_data):
    path = real_data / "dandi000006/sub-anm372904_ses-20170619.nwb"
    keys = {"align": "cue_start_time", "relative_to": "start_time", "window": (-3, 1), "bin": 0.1}
    trials = dk.load(path, trials={"response": "correct", "is_good": 1}, **keys)
    with h5py.File(path) as file:
        times = file["units/spike_times"][:]
    steps = np.flatnonzero((np.diff(times) < 0) & (np.diff(times) > -3))
    centres = (trials.onsets[:, None] + trials.times + 0.05)[..., None]
    is_hit = ((centres > times[steps + 1]) & (centres < times[steps])).sum(axis=2) >= 5
    totals = trials.data.sum(axis=1)
    usual = (totals * ~is_hit).sum(axis=0) / (~is_hit).sum(axis=0)
    assert (len(trials), is_hit.sum() > 50) == (201, True)
    assert (totals / usual)[is_hit].mean() == pytest.approx(1, abs=0.1)
