"""The workers that train one model together, as TensorFlow's own TF_CONFIG describes them.

Each worker holds a whole copy of the weights and computes gradients on its own share of a batch. They
exchange those, so every copy takes the step that one worker would have taken on the whole batch.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from recsys.errors import RecsysError
from recsys.model.backend import tf
from recsys.model.blocks import Tensor

ROLES = ("chief", "worker")
EXAMPLE = '{"cluster": {"worker": ["host-a:2222", "host-b:2222"]}, "task": {"type": "worker", "index": 0}}'
# Long enough for the slowest worker to read and encode its copy of the data.
PATIENCE_SECONDS = 3600


class Cluster:
    """One worker on its own, for which every exchange hands back what it was given."""

    rank, size = 0, 1

    def run(self, function: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
        """Call `function`, inside which `add` and `join` may be used."""
        return function(*arguments)

    def add(self, tensors: list[Tensor]) -> list[Tensor]:
        """Each float tensor, summed over the workers."""
        return tensors

    def join(self, tensors: list[Tensor]) -> list[Tensor]:
        """Each tensor with those of the other workers, along the first axis."""
        return tensors

    def from_chief(self, data: bytes) -> bytes:
        """The first worker's `data`."""
        return data


class Workers(Cluster):
    """Several workers under `tf.distribute.MultiWorkerMirroredStrategy`, with one device each."""

    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        options = tf.distribute.experimental.CommunicationOptions(timeout_seconds=PATIENCE_SECONDS)
        self.strategy = tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
        if self.strategy.num_replicas_in_sync != size:
            raise RecsysError("Each worker trains on one device. Choose it with CUDA_VISIBLE_DEVICES.")

    def run(self, function: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
        return self.strategy.run(function, arguments)

    # Both exchanges pack their tensors into one message, since each round trip costs more than its bytes.
    def add(self, tensors: list[Tensor]) -> list[Tensor]:
        total = tf.distribute.get_replica_context().all_reduce("SUM", _pack(tensors))
        pieces = tf.split(total, [tensor.shape.num_elements() for tensor in tensors])
        return [tf.reshape(piece, tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]

    def join(self, tensors: list[Tensor]) -> list[Tensor]:
        if not tensors:
            return tensors
        packed = _pack([tf.bitcast(tensor, tf.int32) for tensor in tensors])
        joined = tf.distribute.get_replica_context().all_gather(packed[None], axis=0)
        pieces = tf.split(joined, [tensor.shape.num_elements() for tensor in tensors], axis=1)
        return [
            tf.reshape(tf.bitcast(piece, tensor.dtype), [-1, *tensor.shape[1:]])
            for piece, tensor in zip(pieces, tensors, strict=True)
        ]

    def from_chief(self, data: bytes) -> bytes:
        data = data if self.rank == 0 else b""
        words = np.frombuffer(data + bytes(-len(data) % 4), np.int32)
        mine = tf.constant(np.append(words, np.int32(len(data))))
        with connected():
            everyone = self.strategy.gather(mine, axis=0).numpy()
        return everyone.tobytes()[: everyone[-self.size]]


@cache
def find_cluster() -> Cluster:
    """Join the workers in TF_CONFIG and wait for them. This must come before any other use of TensorFlow."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not config:
            return Cluster()
        if others := set(config["cluster"]) - set(ROLES):
            raise ValueError(f"a {others.pop()} has no part in this training")
        tasks = [(role, index) for role in ROLES for index in range(len(config["cluster"].get(role, ())))]
        task = (config["task"]["type"], int(config["task"]["index"]))
        if task not in tasks:
            raise ValueError(f"the cluster has no {task[0]} {task[1]}")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RecsysError(f"Cannot use TF_CONFIG ({error}). It should look like {EXAMPLE}") from None
    try:
        return Workers(tasks.index(task), len(tasks)) if len(tasks) > 1 else Cluster()
    except RecsysError:
        raise
    except (ValueError, RuntimeError, tf.errors.OpError) as error:
        raise RecsysError(f"TensorFlow could not join the workers in TF_CONFIG: {error}") from error


@contextmanager
def connected() -> Iterator[None]:
    """Turn the loss of another worker into a message."""
    errors = tf.errors
    try:
        yield
    except (
        errors.UnavailableError,
        errors.AbortedError,
        errors.CancelledError,
        errors.DeadlineExceededError,
    ):
        raise RecsysError(
            "Lost contact with another worker. Start every worker again with the same command: "
            "training resumes from the last checkpoint."
        ) from None


def _pack(tensors: list[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)
