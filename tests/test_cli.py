import json
import subprocess
import sys

import pytest
from support import accuracy

import decodekit as dk

ALM = """
dataset:
  path: {path}
  label: type
  align: cue_start_time
  relative_to: start_time
  trials: {{response: correct, is_good: 1}}
  window: [0, 1]
  bin: 100 ms
preprocess: [pool]
decoder: lda
analysis: [score, sliding]
"""


@pytest.fixture
def alm(real_data, tmp_path):
    path = real_data / "dandi000006/sub-anm372904_ses-20170619.nwb"
    (tmp_path / "alm.yaml").write_text(ALM.format(path=path))
    (tmp_path / "cut.nwb").write_bytes(path.read_bytes()[:100_000])


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_needs_no_heavy_import():
    assert imported_by("import decodekit.cli").isdisjoint({"numpy", "pydantic", "pandas"})


def test_a_run_imports_only_what_its_spec_names():
    modules = imported_by(
        "import decodekit as dk; dk.run({'dataset': 'sim_gaussian', 'decoder': 'lda'})"
    )
    assert modules.isdisjoint(
        {"torch", "mne", "pynwb", "matplotlib", "decodekit.plugins.decoders.svm"}
    )


def test_the_alm_session_from_the_command_line(alm, main, tmp_path):
    status, output, _ = main("validate", "alm.yaml")
    assert status == 0
    assert "205 trials x 66 channels x 10 bins" in output
    status, output, _ = main("run", "alm.yaml")
    assert status == 0
    assert "results/alm/report.html" in output
    out = tmp_path / "results/alm"
    assert accuracy(dk.read_results(out), analysis="score") >= 0.95
    assert json.loads((out / "run.json").read_text())["format_version"] == 2
    (out / "figures/sliding.svg").unlink()
    assert main("report", out)[0] == 0
    assert "End of window" in (out / "figures/sliding.svg").read_text()


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("dataset.relative_to=null", "relative_to"),
        ("dataset.path=missing.nwb", "missing.nwb does not exist"),
        ("dataset.path=cut.nwb", "truncated"),
        ("dataset.label=typ", "Did you mean 'type'"),
        ("dataset.windw=[0, 1]", "Did you mean 'window'"),
        ("analysis.width=1", "pick an item"),
    ],
)
def test_mistakes_exit_2_with_the_cause(alm, main, override, expected):
    status, _, error = main("run", "alm.yaml", "--set", override)
    assert status == 2
    assert expected in error


def test_debug_shows_the_error_itself(main):
    with pytest.raises(dk.DecodekitError, match="does not exist"):
        main("run", "nothing.yaml", "--debug")


def test_plugins_shows_parameters(main):
    status, output, _ = main("plugins", "ridge")
    assert status == 0
    assert "from decodekit" in output
    assert "alpha" in output
