"""Runs the manual's code, commands and specs, and the examples in a shrunken form."""

import re
import shlex
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support import quick

import decodekit as dk
from decodekit.core.registry.document import Document
from decodekit.core.spec.spec import Spec
from decodekit.report.reference import manual_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(set(ROOT.glob("examples/**/*.yaml")) - set(ROOT.glob("examples/plugin/*")))
NEEDS_RECORDINGS = {"tutorial.md", "tutorial-questions.md"}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def check_spec(text, folder):
    """Validates every key. Empty files stand in for data that the page only imagines."""
    (path := folder / "block.yaml").write_text(text)
    for name in re.findall(r"(?:path|channel_table): *([^\s,}]+)", text):
        if not (stand_in := folder / name.replace("*", "1")).exists():
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.touch() if stand_in.suffix else stand_in.mkdir()
    document = Document.read(path)
    Spec(document, has_data="dataset" not in document.content)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, main, install, tmp_path, request):
    if page.name in NEEDS_RECORDINGS:
        for file in request.getfixturevalue("real_data").glob("**/*.[nm][wa][bt]"):
            if not (link := tmp_path / file.name).exists():
                link.symlink_to(file)
        (tmp_path / "zhang2011_it").symlink_to(
            request.getfixturevalue("real_data") / "zhang2011_it"
        )
    names = {}
    for language, text in blocks(page):
        if named := re.match(r"# ([\w/.]+\.\w+)\n", text):
            (file := tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        if language == "python":
            exec(text, names)
        elif language == "py":  # needs a cluster
            compile(text, page.name, "exec")
        for line in text.splitlines() if language == "console" else []:
            program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
            if program == "pip":
                install("decodekit_centroid", next(tmp_path.glob("src/*/__init__.py")).read_text())
            else:
                status, _, error = main(*arguments)
                assert (program, status) == ("decodekit", 0), error
    for language, text in blocks(page):
        if language == "yaml":
            check_spec(text, tmp_path)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()


def test_the_readmes_three_lines(real_data, main, tmp_path):
    status, starter, _ = main("inspect", real_data / "dandi000006/sub-anm372904_ses-20170619.nwb")
    (tmp_path / "spec.yaml").write_text(starter)
    assert (status, main("run", "spec.yaml")[0]) == (0, 0)
    assert (tmp_path / "results/spec/report.html").exists()


def test_the_reference_has_not_drifted():
    assert (ROOT / "docs/reference.md").read_text() == manual_page(), "run `make reference`"


def test_the_plugin_page_shows_the_example_package():
    page = (ROOT / "docs/plugins.md").read_text()
    for name in ("pyproject.toml", "compare.yaml", "src/decodekit_centroid/__init__.py"):
        assert (ROOT / "examples/plugin" / name).read_text() in page


def shrunk(value, kind):
    """The first of each set of alternatives, with short fits."""
    if isinstance(value, dict) and "each" in value:
        return shrunk(value["each"][0], kind)
    if kind is None:
        return {k: shrunk(v, None) for k, v in value.items()} if isinstance(value, dict) else value
    if isinstance(value, list):
        return [shrunk(entry, kind) for entry in value[:2]]
    entry = {"type": value} if isinstance(value, str) else shrunk(value, None)
    if entry["type"] == "none" or kind in ("dataset", "analysis"):
        return entry
    return entry | quick(kind, entry["type"])


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_example_is_valid_and_runs_when_shrunk(path):
    assert not dk.validate(path).skipped
    spec = YAML(typ="safe").load(path)
    spec |= {
        kind: shrunk(spec[kind], kind)
        for kind in ("dataset", "selector", "denoiser", "decoder", "analysis")
        if kind in spec
    }
    results = dk.run(spec | {"cv": spec.get("cv", {}) | {"folds": 2, "repeats": 1}}, jobs=1)
    assert all(dataset["simulated"] for dataset in results.record["datasets"])
    assert results.plot()
