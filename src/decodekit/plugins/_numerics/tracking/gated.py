"""The arithmetic of small recurrent networks, which run side by side on the same activity.

Each projects the channels onto a few modes. These drive units that each move towards a proposal,
as far as a gate lets them: a GRU without its reset gate. A ReLU layer and a shortcut read them.
"""

from typing import NamedTuple

import numpy as np

MODES, UNITS, READERS = 16, 32, 32
INITIAL_GAIN = 0.5
MEMORIES = (0.5, 4.0)  # what the gates start with: from this many bins to this many time scales
NETWORK_AXIS = -3  # of every weight. Those of the units have an axis before it: gate, proposal

Weights = dict[str, np.ndarray]


class Pass(NamedTuple):
    """What a run leaves for `gradients`. A row is one bin of one lane, in order of time."""

    scores: np.ndarray  # rows x channels
    modes: np.ndarray  # networks x rows x modes
    cells: np.ndarray  # time x (gate, proposal) x networks x lanes x units
    units: np.ndarray  # (1 + time) x networks x lanes x units, from the state before the run
    readers: np.ndarray  # networks x rows x readers
    outputs: np.ndarray  # networks x rows x outputs


def initial_weights(
    n_networks: int, n_channels: int, n_outputs: int, time_scale: int, rng: np.random.Generator
) -> Weights:
    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32) / shape[-2] ** 0.5

    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.float32)

    biases = zeros(2, n_networks, 1, UNITS)
    biases[0] = -np.log(rng.uniform(MEMORIES[0], MEMORIES[1] * time_scale, biases[0].shape)) / 2
    return {
        "projection": random(n_networks, n_channels, MODES),
        "drive": INITIAL_GAIN * random(2, n_networks, MODES, UNITS),
        "feedback": INITIAL_GAIN * random(2, n_networks, UNITS, UNITS),
        "biases": biases,
        "reading": random(n_networks, UNITS, READERS),
        "reader_biases": zeros(n_networks, 1, READERS),
        "output": zeros(n_networks, READERS, n_outputs),
        "shortcut": zeros(n_networks, UNITS, n_outputs),
        "offsets": zeros(n_networks, 1, n_outputs),
    }


def one_network(weights: Weights, index: int) -> Weights:
    return {name: array.take([index], NETWORK_AXIS) for name, array in weights.items()}


def at_rest(weights: Weights, lanes: int) -> np.ndarray:
    """Networks x lanes x units."""
    return np.zeros_like(weights["biases"][0]).repeat(lanes, axis=1)


def run(weights: Weights, scores: np.ndarray, before: np.ndarray) -> Pass:
    """Over time x lanes x channels, from the units' state `before`."""
    n_bins, lanes, n_channels = scores.shape
    scores = scores.reshape(-1, n_channels)
    modes = scores @ weights["projection"]
    drive = modes @ weights["drive"]
    drive += weights["biases"]
    cells = _by_time(drive, lanes).copy()
    units = np.empty((1 + n_bins, *before.shape), before.dtype)
    units[0] = before
    for cell, last, now in zip(cells, units[:-1], units[1:], strict=True):
        cell += last @ weights["feedback"]
        gate, proposal = np.tanh(cell, out=cell)
        gate += 1
        gate /= 2
        np.subtract(proposal, last, out=now)
        now *= gate
        now += last
    rows = _by_row(units[1:])
    readers = rows @ weights["reading"]
    readers += weights["reader_biases"]
    np.maximum(readers, 0, out=readers)
    outputs = readers @ weights["output"] + rows @ weights["shortcut"] + weights["offsets"]
    return Pass(scores, modes, cells, units, readers, outputs)


def gradients(weights: Weights, seen: Pass, of_outputs: np.ndarray) -> Weights:
    """Of a loss, given its slopes at the outputs. Nothing flows back beyond the run's start."""
    of_readers = of_outputs @ weights["output"].mT
    of_readers *= seen.readers > 0
    of_units = of_readers @ weights["reading"].mT + of_outputs @ weights["shortcut"].mT
    of_cells = _by_row(_back_through_time(weights["feedback"], seen, of_units))
    of_modes = np.add(*(of_cells @ weights["drive"].mT))
    units = _by_row(seen.units[1:])
    ones = np.ones((1, len(seen.scores)), units.dtype)  # a product is faster than a sum
    return {
        "projection": seen.scores.T @ of_modes,
        "drive": seen.modes.mT @ of_cells,
        "feedback": _by_row(seen.units[:-1]).mT @ of_cells,
        "biases": ones @ of_cells,
        "reading": units.mT @ of_readers,
        "reader_biases": ones @ of_readers,
        "output": seen.readers.mT @ of_outputs,
        "shortcut": units.mT @ of_outputs,
        "offsets": ones @ of_outputs,
    }


def _back_through_time(feedback: np.ndarray, seen: Pass, of_units: np.ndarray) -> np.ndarray:
    """The slopes at the cells' inputs, from those that reach the units from their own bin."""
    gates, proposals = seen.cells.swapaxes(0, 1)
    kept = 1 - gates
    of_cells = np.empty_like(seen.cells)  # at first, of each unit by its cell's inputs
    np.multiply(np.diff(seen.units, axis=0), 2 * kept, out=of_cells[:, 0])
    np.multiply(gates, 1 - proposals**2, out=of_cells[:, 1])
    backwards, direct = feedback.mT.copy(), _by_time(of_units, gates.shape[2])
    slope = np.zeros_like(gates[0])
    for t in reversed(range(len(gates))):
        slope += direct[t]
        of_cells[t] *= slope
        slope *= kept[t]
        slope += np.add(*(of_cells[t] @ backwards))
    return of_cells


def _by_time(rows: np.ndarray, lanes: int) -> np.ndarray:
    """... x rows x units as time x ... x lanes x units."""
    return np.moveaxis(rows.reshape(*rows.shape[:-2], -1, lanes, rows.shape[-1]), -3, 0)


def _by_row(steps: np.ndarray) -> np.ndarray:
    """The reverse of `_by_time`."""
    return np.moveaxis(steps, 0, -3).reshape(*steps.shape[1:-2], -1, steps.shape[-1])
