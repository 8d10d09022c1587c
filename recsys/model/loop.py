"""The training loop of both tasks: epochs, a decaying rate, early stopping and a watch on the loss."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import chain, groupby, islice

import numpy as np

from recsys.errors import RecsysError
from recsys.model.blocks import Batch, Weights
from recsys.model.checkpoints import Checkpoint
from recsys.model.trainer import Trainer
from recsys.progress import Progress, Reporter

REPORTS_PER_EPOCH = 10
# Clicks encode many batches at once, so enough are kept ready for training to go on meanwhile.
PREFETCHED_BYTES, PREFETCHED_BATCHES = 16 << 20, 256
# Small batches go to TensorFlow a stack at a time. Stacking larger ones costs more than the calls it saves.
STACKED_BYTES, STACKED_BATCHES, FEWEST_STACKED = 1 << 20, 16, 4
BEST = "best:"  # marks the best epoch's weights among a checkpoint's arrays


@dataclass(frozen=True)
class Schedule:
    """At most `epochs` of `steps` batches; stop after `patience` epochs that did not improve validation.

    With no `patience` the last epoch is kept, whatever its loss. `last` ends training after that epoch
    while the rate decays as it would over all `epochs`, which repeats a run that stopped early. An epoch
    within the share `tolerance` of the lowest loss counts as an improvement, as validation is noisy.
    """

    epochs: int
    steps: int
    patience: int | None = 2
    cosine: bool = True
    last: int | None = None
    tolerance: float = 0.0

    def multiplier(self, done: int) -> float:
        """The learning-rate multiplier after `done` steps: cosine decay (Loshchilov and Hutter, 2017)."""
        return 0.5 + 0.5 * math.cos(math.pi * done / (self.epochs * self.steps)) if self.cosine else 1.0

    def is_over(self, epochs_done: int, best_epoch: int) -> bool:
        stalled = self.patience is not None and epochs_done - best_epoch >= self.patience
        return stalled or epochs_done >= (self.last or self.epochs)


@dataclass(frozen=True)
class Fitted:
    """The weights of the best epoch, and the mean losses of every epoch that ran.

    `resumed_at` is the number of steps that came from a checkpoint.
    """

    weights: Weights
    best_epoch: int
    curve: tuple[dict[str, float], ...]
    resumed_at: int = 0


@dataclass
class _Position:
    """How far training has come. `step`, `loss` and `examples` count within the epoch under way."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_loss: float = math.inf
    step: int = 0
    loss: float = 0.0
    examples: int = 0


def fit(
    trainer: Trainer,
    training: Callable[[int], Iterable[Batch]],
    validation: Callable[[], Iterable[Batch]],
    schedule: Schedule,
    report: Reporter,
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    """Train on `training(epoch)`, and keep the epoch that does best on `validation()`.

    Progress runs from 0 to 1. With no validation batches that loss is NaN, and the last epoch is kept. A
    `checkpoint` is saved with each report and resumed from, so `training` must give the same batches every
    time.
    """
    at, best = _resume(trainer, checkpoint)
    resumed_at = trainer.steps

    def announce(stage: str, fraction: float) -> None:
        if checkpoint:
            checkpoint.save(asdict(at), trainer.snapshot() | {BEST + name: w for name, w in best.items()})
        report(Progress(stage, fraction, tuple(at.curve)))

    planned = (schedule.last or schedule.epochs) * schedule.steps
    between_reports = math.ceil(schedule.steps / REPORTS_PER_EPOCH)
    while not (at.curve and schedule.is_over(len(at.curve), at.best_epoch)):
        epoch, next_report = len(at.curve) + 1, 0
        stacked, batches = _stack_small(islice(training(epoch), at.step, None), between_reports)
        for batch in prefetched(batches):
            done = (epoch - 1) * schedule.steps + at.step
            if at.step >= next_report:
                announce(f"Training, epoch {epoch}", done / planned)
                next_report = (at.step // between_reports + 1) * between_reports
            steps, size = _shape(batch)[:2] if stacked else (1, _shape(batch)[0])
            rates = [schedule.multiplier(done + step) for step in range(steps)]
            for loss in trainer.step_through(batch, rates) if stacked else [trainer.step(batch, *rates)]:
                at.loss += _finite(loss, batch, epoch)
            at.step, at.examples = at.step + steps, at.examples + steps * size
        checks = [
            (_finite(trainer.loss(batch), batch, epoch), _shape(batch)[0])
            for batch in prefetched(validation())
        ]
        loss = float(np.divide(*np.sum(checks, axis=0))) if checks else math.nan
        at.curve.append({"epoch": epoch, "train_loss": at.loss / at.examples, "validation_loss": loss})
        at.step, at.loss, at.examples = 0, 0.0, 0
        if loss < at.best_loss * (1 + schedule.tolerance) or schedule.patience is None or not checks:
            at.best_epoch, at.best_loss, best = epoch, min(at.best_loss, loss), trainer.weights()
    if not all(np.isfinite(weight).all() for weight in best.values()):
        _finite(math.nan, {}, at.best_epoch)
    announce("Trained", 1.0)
    return Fitted(best, at.best_epoch, tuple(at.curve), resumed_at)


def prefetched(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same batches as tensors. Another thread makes them while earlier ones are in use."""
    source = iter(batches)
    if (first := next(source, None)) is None:
        return
    depth = min(PREFETCHED_BATCHES, math.ceil(PREFETCHED_BYTES / _bytes(first)))
    tensors, pool = map(Trainer.tensors, source), ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, tensors, None) for _ in range(depth))
        batch: Batch | None = Trainer.tensors(first)
        while batch is not None:
            yield batch
            coming.append(pool.submit(next, tensors, None))
            batch = coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _stack_small(batches: Iterator[Batch], most: int) -> tuple[bool, Iterator[Batch]]:
    """Whether the batches are small enough to stack, and then stacks of up to `most`; or else the batches."""
    first = list(islice(batches, 1))
    batches = chain(first, batches)
    most = min(most, STACKED_BATCHES, STACKED_BYTES // _bytes(first[0])) if first else 0
    if most < FEWEST_STACKED:
        return False, batches

    def stacks() -> Iterator[Batch]:
        for _, alike in groupby(batches, lambda batch: [values.shape for values in batch.values()]):
            while group := list(islice(alike, most)):
                yield {name: np.stack([batch[name] for batch in group]) for name in group[0]}

    return True, stacks()


def _resume(trainer: Trainer, checkpoint: Checkpoint | None) -> tuple[_Position, Weights]:
    if not (checkpoint and (saved := checkpoint.load())):
        return _Position(), {}
    position, arrays = saved
    trainer.restore(arrays)
    return _Position(**position), {key[len(BEST) :]: w for key, w in arrays.items() if key.startswith(BEST)}


def _shape(batch: Batch) -> tuple[int, ...]:
    """Of its first array, which starts with the examples' axis, or in a stack with the steps' and theirs."""
    return tuple(next(iter(batch.values())).shape)


def _bytes(batch: Batch) -> int:
    return sum(values.nbytes for values in batch.values())


def _finite(loss: float, batch: Batch, epoch: int) -> float:
    if math.isfinite(loss):
        return loss
    broken = [name for name, values in batch.items() if not np.isfinite(values).all()]
    cause = (
        f"the input '{broken[0]}' holds a value that is not finite. Look for extreme numbers in the data"
        if broken
        else "every input is finite, so the weights diverged. Lower the learning rate"
    )
    raise RecsysError(f"Training stopped in epoch {epoch} with a loss of {loss}: {cause}.")
