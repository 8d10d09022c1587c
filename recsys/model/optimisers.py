"""FTRL, Adam and AdaGrad on TensorFlow's own kernels.

Keras's optimisers cost time in proportion to a table's size. These touch only the rows that a step used.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from recsys.model.backend import tf
from recsys.model.blocks import Tensor

ADAM_BETAS = (0.9, 0.999)
EPSILON = 1e-7
INITIAL_ACCUMULATOR = 0.1


class Optimiser(Protocol):
    def start(self, weight: np.ndarray) -> list[np.ndarray]:
        """The state that carries on from `weight`: arrays of its shape."""

    def apply(
        self,
        weight: Tensor,
        state: list[Tensor],
        gradient: Tensor,
        rows: Tensor,
        step: Tensor,
        multiplier: Tensor,
    ) -> None:
        """Update distinct `rows`, or all for None. `step` starts at 1; `multiplier` scales the rate."""


@dataclass(frozen=True)
class Ftrl:
    """FTRL-Proximal (McMahan et al., 2013). A weight stays exactly 0 until its summed gradient passes l1."""

    rate: float
    l1: float
    l2: float

    def start(self, weight: np.ndarray) -> list[np.ndarray]:
        # FTRL recomputes a weight from its state in each step, so a warm start must solve for that state.
        curvature = INITIAL_ACCUMULATOR**0.5 / self.rate + 2 * self.l2
        return [np.full_like(weight, INITIAL_ACCUMULATOR), -weight * curvature - np.sign(weight) * self.l1]

    def apply(
        self,
        weight: Tensor,
        state: list[Tensor],
        gradient: Tensor,
        rows: Tensor,
        step: Tensor,
        multiplier: Tensor,
    ) -> None:
        # No multiplier: FTRL derives each weight from its whole past, which a changing rate would rescale.
        arguments = {"var": weight.handle, "accum": state[0].handle, "linear": state[1].handle}
        arguments |= {"grad": gradient, "lr": self.rate, "l1": self.l1, "l2": self.l2, "lr_power": -0.5}
        if rows is None:
            tf.raw_ops.ResourceApplyFtrl(**arguments)
        else:
            tf.raw_ops.ResourceSparseApplyFtrl(**arguments, indices=rows)


@dataclass(frozen=True)
class Adagrad:
    """AdaGrad (Duchi et al., 2011): a weight's steps shrink with the root of its summed squared gradients."""

    rate: float

    def start(self, weight: np.ndarray) -> list[np.ndarray]:
        return [np.full_like(weight, INITIAL_ACCUMULATOR)]

    def apply(
        self,
        weight: Tensor,
        state: list[Tensor],
        gradient: Tensor,
        rows: Tensor,
        step: Tensor,
        multiplier: Tensor,
    ) -> None:
        arguments = {
            "var": weight.handle,
            "accum": state[0].handle,
            "grad": gradient,
            "lr": self.rate * multiplier,
        }
        if rows is None:
            tf.raw_ops.ResourceApplyAdagrad(**arguments)
        else:
            tf.raw_ops.ResourceSparseApplyAdagrad(**arguments, indices=rows)


@dataclass(frozen=True)
class Adam:
    """Adam. In a table it is lazy: the moments of a row decay only in the steps that use it.

    `decay` shrinks the weights outside tables by that share of the rate in each step, as AdamW does.
    """

    rate: float
    decay: float = 0.0

    def start(self, weight: np.ndarray) -> list[np.ndarray]:
        return [np.zeros_like(weight), np.zeros_like(weight)]

    def apply(
        self,
        weight: Tensor,
        state: list[Tensor],
        gradient: Tensor,
        rows: Tensor,
        step: Tensor,
        multiplier: Tensor,
    ) -> None:
        (beta1, beta2), (mean, square) = ADAM_BETAS, state
        if rows is None:
            if self.decay:
                weight.assign(weight * (1 - self.decay * self.rate * multiplier))
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=mean.handle, v=square.handle, grad=gradient, lr=self.rate * multiplier,
                beta1=beta1, beta2=beta2, beta1_power=beta1**step, beta2_power=beta2**step, epsilon=EPSILON,
            )  # fmt: skip
            return
        new_mean = beta1 * tf.gather(mean, rows) + (1 - beta1) * gradient
        new_square = beta2 * tf.gather(square, rows) + (1 - beta2) * tf.square(gradient)
        rate = self.rate * multiplier * tf.sqrt(1 - beta2**step) / (1 - beta1**step)
        mean.scatter_update(tf.IndexedSlices(new_mean, rows))
        square.scatter_update(tf.IndexedSlices(new_square, rows))
        weight.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + EPSILON), rows))
