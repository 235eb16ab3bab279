import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import accuracy, gaussian

import decodekit as dk

LABELS = np.array(["<b>x</b>", r"$\frac$", "<script>document.title='ran'</script>"])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    trials = gaussian()
    spec = {
        "selector": {"type": "anova", "k": {"each": [2, 5]}},
        "denoiser": ["none", {"type": "shuffle", "apply_to": "both"}],
        "decoder": {"type": "lda", "name": "<i>mine</i>"},
        "cv": {"folds": 3},
        "analysis": [
            {"type": "score", "name": "../score"},
            {"type": "sliding", "permutations": 20},
            "time_generalization",
        ],
    }
    data = dk.Trials(trials.data, LABELS[trials.labels], bin=0.1, simulated=True)
    return dk.run(spec, tmp_path_factory.mktemp("report"), data=data)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_offline_and_in_order(results):
    page = Page((results.folder / "report.html").read_text())
    assert page.links
    assert all(link.startswith("data:") for link in page.links)
    best = accuracy(results, analysis="../score", denoiser="none").max()
    parts = [
        f"Accuracy {best:.1%} against 33.3%",
        "simulated",
        "Controls",
        "Figures",
        "Trials per class",
        "Ledoit",
    ]
    assert [page.text.index(part) for part in parts] == sorted(
        page.text.index(part) for part in parts
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_labels_stay_text_in_a_browser(results, tmp_path):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    address = (results.folder / "report.html").as_uri()
    browser = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", address]
    page = Page(subprocess.run(browser, capture_output=True, text=True, timeout=120).stdout)
    assert all(label in page.text for label in [*LABELS, "<i>mine</i>"])
    assert page.tags.isdisjoint({"b", "i", "script"})


def test_every_figure_is_saved_in_both_formats(results):
    stems = {path.stem for path in results.folder.glob("figures/*.png")}
    assert stems == {path.stem for path in results.folder.glob("figures/*.svg")}
    assert {"score", "sliding", "time_generalization", "responses"} <= stems


def test_plot_draws_the_summary(results):
    (figure,) = results.plot("sliding")
    assert isinstance(figure, Figure)
    drawn = figure.axes[0].lines[0].get_ydata()
    assert list(drawn) == list(accuracy(results, analysis="sliding")[:4])


def test_notebook_displays_escape_labels(results):
    assert "&lt;i&gt;mine" in results._repr_html_()
    assert "&lt;b&gt;x" in dk.Trials(np.ones((3, 1)), LABELS)._repr_html_()
