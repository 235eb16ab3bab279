"""A quick, seeded form of benchmarks/calibration.py."""

import calibration
import numpy as np
import pytest
from null_designs import DESIGNS, Design, randomised
from question_designs import QUESTIONS
from scipy.stats import binom


def most_alarms(simulations):
    return binom.isf(0.001, simulations, 0.05)


def needs(design, request):
    if design.is_real:
        request.getfixturevalue("real_data")


def name_of(design):
    return f"{design.name}, {design.drift}"


@pytest.mark.parametrize("design", DESIGNS, ids=name_of)
def test_false_positives_in_one_session(design, request, monkeypatch):
    needs(design, request)
    monkeypatch.setattr(calibration, "PERMUTATIONS", 19)
    alarms = np.sum([calibration.within(design, seed) for seed in range(30)], axis=0)
    assert alarms.max() <= most_alarms(30)


@pytest.mark.parametrize(
    "design", [d for d in DESIGNS if d.drift in ("slow", "linear") and d.bins == 1], ids=name_of
)
def test_false_positives_across_sessions(design):
    alarms = np.sum([calibration.across(design, seed) for seed in range(10)], axis=0)
    assert alarms.max() <= most_alarms(10)


@pytest.mark.parametrize("design", [d for d in DESIGNS if not d.is_real], ids=name_of)
def test_a_clear_signal_is_found_in_every_design(design):
    assert all(calibration.within(design, seed=0, signal=1.0)[:3])


def test_randomised_labels_keep_their_power_and_accuracy():
    design = Design("", randomised(120, 3), "slow")
    shuffled, ours = np.mean([calibration.power(design, 0.15, seed) for seed in range(80)], axis=0)
    assert ours[0] > shuffled[0] - 0.15 and abs(ours[1] - shuffled[1]) < 0.01


@pytest.mark.parametrize("position", range(len(QUESTIONS)))
def test_questions_without_an_effect_get_few_false_answers(position):
    question = list(QUESTIONS)[position]
    assert sum(calibration.asked(question, seed) for seed in range(6)) <= most_alarms(6)
