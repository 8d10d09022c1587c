"""The training loop of both tasks: epochs, a decaying rate, early stopping and a watch on the loss."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from recsys.errors import RecsysError
from recsys.model.network import Batch, Weights
from recsys.model.trainer import Trainer
from recsys.progress import Progress, Reporter

REPORTS_PER_EPOCH = 10


@dataclass(frozen=True)
class Schedule:
    """At most `epochs` of `steps` batches; stop after `patience` epochs that did not improve validation."""

    epochs: int
    steps: int
    patience: int = 2
    cosine: bool = True

    def pace(self, done: int) -> float:
        return 0.5 + 0.5 * math.cos(math.pi * done / (self.epochs * self.steps)) if self.cosine else 1.0


@dataclass(frozen=True)
class Fitted:
    """The weights of the best epoch, and the mean losses of every epoch that ran."""

    weights: Weights
    best_epoch: int
    curve: tuple[dict[str, float], ...]


def fit(
    trainer: Trainer,
    training: Callable[[int], Iterable[Batch]],
    validation: Callable[[], Iterable[Batch]],
    schedule: Schedule,
    report: Reporter,
) -> Fitted:
    """Train on `training(epoch)`, and keep the epoch that does best on `validation()`.

    Progress runs from 0 to 1. With no validation batches, the training loss stands in.
    """
    curve: tuple[dict[str, float], ...] = ()
    best_loss, best_epoch, best_weights = math.inf, 0, {}
    for epoch in range(1, schedule.epochs + 1):
        total, examples = 0.0, 0
        for step, batch in enumerate(training(epoch)):
            done = (epoch - 1) * schedule.steps + step
            if step % math.ceil(schedule.steps / REPORTS_PER_EPOCH) == 0:
                report(Progress(f"Training, epoch {epoch}", done / (schedule.epochs * schedule.steps), curve))
            total += _finite(trainer.step(batch, schedule.pace(done)), batch, epoch)
            examples += _size(batch)
        checks = [(_finite(trainer.loss(batch), batch, epoch), _size(batch)) for batch in validation()]
        loss_sum, count = np.sum(checks or [(total, examples)], axis=0)
        loss = float(loss_sum / count)
        curve += ({"epoch": epoch, "train_loss": total / examples, "validation_loss": loss},)
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, trainer.weights()
        elif epoch - best_epoch >= schedule.patience:
            break
    report(Progress("Trained", 1.0, curve))
    return Fitted(best_weights, best_epoch, curve)


def _size(batch: Batch) -> int:
    return len(next(iter(batch.values())))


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
