import numpy as np

import decodekit as dk

PLANTED = [3, 11, 20, 29, 41, 47, 55, 62]


def trials():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 64, 8)), np.arange(200) % 4
    X[:, PLANTED] += 0.6 * np.tile(2 * np.eye(4) - 0.5, 2)[y][:, :, None]
    X[:, :3] *= [[1000], [0], [1e-3]]
    return X, y


def test_the_default_finds_planted_channels_whatever_k_is():
    X, y = trials()
    few, many = (dk.selector("se", k=k).fit(X, y) for k in (8, 30))
    assert few.selected.tolist() == PLANTED
    assert few.ranking_.tolist() == many.ranking_.tolist()
    assert few.ranking_[-1] == 1


def test_the_papers_ranking_is_the_mean_gate():
    X, y = trials()
    se = dk.selector("se", sparsity=0, weighted=False, epochs=2).fit(X[:, 2:], y)
    squeezed = se.scaled(X[:, 2:]).numpy().mean(axis=2)
    hidden = (squeezed @ se.weights_["excitation.0.weight"].T).clip(min=0)
    gates = 1 / (1 + np.exp(-hidden @ se.weights_["excitation.2.weight"].T))
    np.testing.assert_allclose(se.importance_, gates.mean(axis=0), atol=1e-5)


def test_the_penalty_closes_gates():
    free, penalised = (
        dk.selector("se", sparsity=sparsity, lr=0.01, epochs=5).fit(*trials()).history_["mean_gate"]
        for sparsity in (0, 2)
    )
    assert penalised[-1] < free[-1] - 0.05
