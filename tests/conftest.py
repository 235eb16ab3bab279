import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings; tests that ask for it are skipped without one."""
    folder = os.environ.get("DECODEKIT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DECODEKIT_TEST_DATA names no folder")
    return Path(folder).resolve()
