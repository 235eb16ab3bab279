import os
import sys
from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings; tests that ask for it are skipped without one."""
    folder = os.environ.get("DECODEKIT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DECODEKIT_TEST_DATA names no folder")
    return Path(folder).resolve()


@pytest.fixture
def main(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process and in `tmp_path`: (exit status, stdout, stderr)."""
    from decodekit import cli

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["decodekit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Puts a third party's package, given as its source, on the path of this process and others."""
    names = []

    def put(name, source):
        site = tmp_path / f"site-{name}"
        (metadata := site / f"{name}-1.0.dist-info").mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[decodekit]\n{name} = {name}\n")
        (site / f"{name}.py").write_text("import decodekit as dk, numpy as np\n" + dedent(source))
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        names.append(name)

    yield put
    for name in names:
        sys.modules.pop(name, None)
