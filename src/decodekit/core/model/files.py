"""Fitted stages on disk: `model.json` names the plugins, and `arrays.npz` holds their numbers."""

import inspect
import io
import json
import sys
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.fingerprint import digest, jsonable
from decodekit.core.basics.parameters import signature
from decodekit.core.basics.spreadsheet import write_csv
from decodekit.core.basics.storage import (
    PARTIAL_NAME,
    Arrays,
    decode,
    encode,
    own_json,
    replacing,
    write_arrays,
)
from decodekit.core.registry.choice import Choice
from decodekit.core.results.results import read_versioned
from decodekit.core.stages.adapters import Adapter
from decodekit.core.stages.stage import Stage
from decodekit.core.stages.windowed import Windowed
from decodekit.errors import DecodekitError, listing

FORMAT_VERSION = 3
OVERWRITE = "Choose another path, or add --overwrite (overwrite=True)"


def stored_model(folder: Path) -> dict[str, Any] | None:
    """The folder's `model.json`; None if the folder is empty or absent. Others are refused."""
    found = [folder] if folder.is_file() else list(folder.glob("*"))
    if all(PARTIAL_NAME.fullmatch(path.name) for path in found):
        return None
    if content := own_json(folder / "model.json", {"format_version", "stages", "arrays"}):
        return content
    raise DecodekitError(f"{folder} exists and is not a model; choose another path")


def write_model(
    folder: Path, stages: list, entries: list[dict], layout: dict, *, overwrite: bool
) -> None:
    if objects := [entry["type"] for entry in entries if entry.get("is_object")]:
        raise DecodekitError(
            f"{listing(objects)} was given as an object, which a model's file cannot name; "
            "register its class as a plugin, and fit that"
        )
    old = stored_model(folder)
    arrays: Arrays = {}
    saved = [entry | _saved(stage, arrays) for entry, stage in zip(entries, stages, strict=True)]
    content = {"format_version": FORMAT_VERSION, "layout": encode(layout, arrays), "stages": saved}
    text = json.dumps(content | {"arrays": _checksum(arrays)}, indent=1)
    if old and not overwrite and json.dumps(old, indent=1) != text:
        raise DecodekitError(f"{folder} holds a different model. {OVERWRITE}")
    folder.mkdir(parents=True, exist_ok=True)
    # Both are written before either takes its place, so that a full disk spares the old model.
    with replacing(folder / "arrays.npz") as numbers, replacing(folder / "model.json") as names:
        write_arrays(numbers, arrays)
        names.write_text(text, encoding="utf-8")


def write_predictions(path: Path, table: pd.DataFrame, *, overwrite: bool) -> None:
    """A CSV file, which replaces nothing but earlier predictions."""
    write_csv(text := io.StringIO(), table)
    content = text.getvalue().encode()
    if path.exists():
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            old = file.read(len(content) + 1)
        if old.splitlines()[:1] != content.splitlines()[:1]:
            raise DecodekitError(f"{path} exists and holds no predictions; choose another --out")
        if old != content and not overwrite:
            raise DecodekitError(f"{path} holds different predictions. {OVERWRITE}")
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def read_model(folder: Path) -> tuple[list, list[dict], dict]:
    """The fitted stages, their entries and the input layout."""
    content = read_versioned(folder / "model.json", FORMAT_VERSION, "model")
    try:
        with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DecodekitError(f"{folder / 'arrays.npz'} is missing or damaged: {error}") from error
    if _checksum(arrays) != content["arrays"]:
        raise DecodekitError(f"{folder}: model.json and arrays.npz are not from the same model")
    stages = [_loaded(entry, arrays) for entry in content["stages"]]
    return stages, content["stages"], decode(content["layout"], arrays)


def _saved(stage: Stage, arrays: Arrays) -> dict[str, Any]:
    state = stage._whole_state()
    simplified = partial(_simplified, plugin_class=_class_of(stage))
    return {"state_version": stage.state_version, "state": encode(state, arrays, simplified)}


def _loaded(entry: dict[str, Any], arrays: Arrays) -> Stage:
    """Takes the state out of `entry`. Format 1 has only states of version 1."""
    choice = Choice.of(entry["kind"], f"{entry['package']}:{entry['type']}", entry["parameters"])
    choice = choice.for_target(entry.get("target", "classes"))
    stage, version = choice.build(), entry.pop("state_version", 1)
    if version > stage.state_version:
        raise DecodekitError(
            f"the model's {entry['type']} was saved by {entry['package']} {entry['version']}, in "
            f"a form that {choice.plugin.version} cannot read; upgrade {entry['package']}"
        )
    state = decode(entry.pop("state"), arrays, partial(_restored, plugin_class=choice.cls))
    stage._restore(state, version)
    return stage


def _checksum(arrays: Arrays) -> str:
    return digest(*(np.atleast_1d(array) for array in arrays.values()))


def _class_of(stage: Any) -> type:
    stage = stage.inner if isinstance(stage, Windowed) else stage
    return type(stage.estimator if isinstance(stage, Adapter) else stage)


def _simplified(value: Any, plugin_class: type) -> dict[str, np.ndarray]:
    """What a third party's stage holds besides arrays: tensors, or scikit-learn estimators."""
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return {"tensor": value.detach().cpu().numpy()}
    import skops.io

    data = skops.io.dumps(value)
    _trusted(data, plugin_class)  # better refused now than when it is loaded
    return {"skops": np.frombuffer(data, np.uint8)}


def _restored(simplified: dict[str, np.ndarray], plugin_class: type) -> Any:
    if "tensor" in simplified:
        import torch

        return torch.from_numpy(simplified["tensor"])
    import skops.io

    data = simplified["skops"].tobytes()
    return skops.io.loads(data, trusted=_trusted(data, plugin_class))


def _trusted(data: bytes, plugin_class: Any) -> list[str]:
    """What the installed plugin vouches for, which must cover all that skops does not know."""
    import skops.io

    defaults = [
        p.default for p in signature(plugin_class).values() if inspect.isfunction(p.default)
    ]
    trusted = [
        *jsonable([plugin_class, *defaults]),
        "numpy.dtype",
        *getattr(plugin_class, "trusted_types", []),
    ]
    if untrusted := set(skops.io.get_untrusted_types(data=data)) - set(trusted):
        raise DecodekitError(
            f"the model holds objects that are not known to be safe: {listing(sorted(untrusted))}. "
            f"{plugin_class.__name__} must list them in `trusted_types`, or keep its fit in arrays"
        )
    return trusted
