"""Writes a TensorFlow SavedModel, with a description of its inputs beside it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recsys.files import explained
from recsys.model.backend import tf


def write_saved_model(module: tf.Module, signatures: Mapping[str, Any], inputs: object, folder: Path) -> None:
    with explained(f"write the export to {folder}"):
        try:
            tf.saved_model.save(module, str(folder), signatures)
        except tf.errors.OpError as error:
            raise OSError(error.message) from None
        (folder / "inputs.json").write_text(json.dumps(inputs, indent=2), encoding="utf-8")
