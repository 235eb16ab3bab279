"""Twelve scikit-learn pipelines, and the scoring that they share with decodekit's decoders."""

import time
from itertools import product

import numpy as np
from panel import folds
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import decodekit as dk

CLASSIFIERS = {
    "LDA": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    "linear SVC": SVC(kernel="linear", C=0.05),
    "RBF SVC": SVC(),
    "logistic": LogisticRegression(C=0.1, max_iter=1000),
}
FEATURES = {
    "bins": lambda X: X.reshape(len(X), -1).astype(float),
    "counts": lambda X: X.sum(axis=2, dtype=float),
    "root counts": lambda X: np.sqrt(X.sum(axis=2, dtype=float)),
}
PIPELINES = {
    f"{model} on {kind}": make_pipeline(
        FunctionTransformer(FEATURES[kind]), StandardScaler(), CLASSIFIERS[model]
    )
    for model, kind in product(CLASSIFIERS, FEATURES)
}


def error_and_seconds(estimator, trials):
    """The pooled out-of-fold error, and the processor time to fit and predict all folds."""
    X, y, options = trials.data, trials.labels, {"info": trials.info()}
    if not isinstance(estimator, dk.Decoder):  # scikit-learn refuses labels such as 22.5
        y, options = np.unique(y, return_inverse=True)[1], {}
    start = time.process_time()
    wrong = sum(
        (clone(estimator).fit(X[train], y[train], **options).predict(X[test]) != y[test]).sum()
        for train, test in folds(trials)
    )
    return wrong / len(y), time.process_time() - start
