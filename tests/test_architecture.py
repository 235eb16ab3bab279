"""What import-linter cannot see."""

import ast
import re
from pathlib import Path

import decodekit as dk
from decodekit.core.registry.discovery import installed

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/decodekit"
# Also a column, a key of model files, a key of `cv`, a library, and a value of matplotlib.
ALSO_WORDS = {"score", "arrays", "shuffle", "mne", "auto"}


def test_core_and_report_name_no_built_in_plugin():
    names = {plugin.name for plugin in installed().plugins if plugin.package == "decodekit"}
    found = []
    for path in (*SOURCE.glob("core/**/*.py"), *SOURCE.glob("report/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                words = {node.value, *re.findall(r"`(?:\w+: )?(\w+)`", node.value)}
                found += [(path.name, word) for word in words & names - ALSO_WORDS]
    assert found == []


def test_every_public_name_is_documented():
    manual = " ".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert [
        name for name in dk.__all__ if not re.search(rf"(dk|decodekit)\.{name}\b", manual)
    ] == []
    page = (ROOT / "docs/plugin-helpers.md").read_text()
    helpers = [*dk.tools.__all__, *dk.drawing.__all__]
    assert [name for name in helpers if not re.search(rf"`{name}[`(]", page)] == []
