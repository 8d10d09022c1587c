"""A training's whole state on the first worker's disk, so that workers that were stopped can resume."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recsys.files import explained, replacing
from recsys.model.blocks import Weights
from recsys.model.cluster import Cluster


@dataclass(frozen=True)
class Checkpoint:
    """One file. Only the first worker touches it, so the workers need not share a disk."""

    path: Path
    cluster: Cluster

    def save(self, position: dict[str, Any], arrays: Weights) -> None:
        """Replace the file, whole or not at all."""
        if self.cluster.rank:
            return
        members: dict[str, Any] = {"position": np.array(json.dumps(position)), **arrays}
        with explained(f"save a checkpoint in {self.path.parent}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as file:
                np.savez(file, **members)

    def load(self) -> tuple[dict[str, Any], Weights] | None:
        """What was saved, on every worker. None if there is no file or it is damaged."""
        data = self.cluster.from_chief(self.path.read_bytes() if self.path.is_file() else b"")
        try:
            arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
            return json.loads(arrays.pop("position").item()), arrays
        except (EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return None
