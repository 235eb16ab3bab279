import numpy as np


def assert_same(actual: np.ndarray, expected: np.ndarray, message: str) -> None:
    """Up to the rounding of single precision."""
    tolerance = 1e-4 * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=message)
