"""What `svm` is for a continuous target."""

from typing import Any

import numpy as np
from sklearn.svm import SVR

from decodekit import Info, Regressor, Size, plugin
from decodekit.plugins._numerics.design import Design
from decodekit.plugins._numerics.kernels import Kernel


@plugin
class Svr(Regressor):
    """Support vector regression of the standardised target on standardised features.

    The linear kernel is divided by the number of features, so that `C` means the same for all.
    """

    C: float
    kernel: str
    degree: int
    gamma: float | str

    citation = "Drucker et al. 1997, Adv Neural Inf Process Syst 9"
    most_windows = 4000  # its time grows with their square

    def memory(self, size: Size) -> int:
        return 3 * size.bytes + 28 * size.trials**2

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        design = Design(X.reshape(1, len(X), -1), np.arange(len(X)), np.float32)
        kernel = Kernel.fitted(design, self.kernel, self.gamma, self.degree)
        scale = kernel.gamma[0] if self.kernel == "linear" else 1
        matrix = scale * kernel.of_products(design.kernel)[0].astype(float)
        duals, self.offsets_ = np.zeros(points.shape), np.zeros(points.shape[1])
        for column, wanted in enumerate(points.T):
            machine = SVR(kernel="precomputed", C=self.C).fit(matrix, wanted)
            duals[machine.support_, column] = scale * machine.dual_coef_[0]
            self.offsets_[column] = machine.intercept_[0]
        self.mean_, self.gain_, self.kernel_ = design.mean[0], design.inverse_sd[0], vars(kernel)
        if self.kernel == "linear":
            self.supports_, self.weights_ = None, design.Z[0].T @ duals
        else:
            is_used = duals.any(axis=1)
            self.supports_, self.weights_ = design.Z[:, is_used], duals[is_used]

    def predict_points(self, X: Any) -> np.ndarray:
        Z = (X.reshape(len(X), -1) - self.mean_) * self.gain_
        if self.supports_ is not None:
            Z = Kernel(**self.kernel_)(Z[None].astype(np.float32), self.supports_)[0]
        return Z @ self.weights_ + self.offsets_
