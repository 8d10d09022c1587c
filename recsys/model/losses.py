"""The losses that a run's `loss` setting can name. A new one is a function here and an entry in its table.

Each takes `keras.ops`, the logits [examples, heads] and the batch. It is summed over the batch, which is the
scale that FTRL's L1 threshold is stated in.

A ranking batch has B examples of C candidates: T targets, then the negatives. "label_weights" [B, T] weighs
the targets. "logq_correction" [B, C] is -log Q, where Q is how often the sampler is expected to draw the
candidate, or `MASKED` for one that must not count. A click batch has "labels" [B].
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

Loss = Callable[[Any, Any, Mapping[str, Any]], Any]

MASKED = -1e4


def sampled_softmax(xp: Any, logits: Any, batch: Mapping[str, Any]) -> Any:
    """Sampled softmax with the logQ correction (Bengio and Senécal, 2008; Yi et al., 2019).

        loss = -sum over targets t of w_t log(exp(z_t) / (exp(z_t) + sum over negatives n of exp(z_n)))

    With z = logit - log Q it estimates the softmax over the whole catalogue.
    """
    targets, correction = batch["label_weights"].shape[1], batch["logq_correction"]
    corrected = xp.reshape(logits[:, :1], correction.shape) + correction
    negatives = xp.logsumexp(corrected[:, targets:], axis=1, keepdims=True)
    return xp.sum(batch["label_weights"] * xp.softplus(negatives - corrected[:, :targets]))


def bpr(xp: Any, logits: Any, batch: Mapping[str, Any]) -> Any:
    """Bayesian personalised ranking (Rendle et al., 2009).

        loss = -sum over targets t of w_t sum over negatives n of p_n log sigmoid(logit_t - logit_n)

    The paper draws negatives uniformly. Ours are not, so p_n is 1 / Q, scaled to add up to 1.
    """
    targets, correction = batch["label_weights"].shape[1], batch["logq_correction"]
    scores, of_negatives = xp.reshape(logits[:, :1], correction.shape), correction[:, targets:]
    shares = xp.softmax(of_negatives, axis=1) * xp.cast(of_negatives > MASKED, "float32")
    pairs = xp.softplus(scores[:, None, targets:] - scores[:, :targets, None])
    return xp.sum(batch["label_weights"][:, :, None] * shares[:, None] * pairs)


def logistic(xp: Any, logits: Any, batch: Mapping[str, Any]) -> Any:
    """Log loss: -sum of y log p + (1 - y) log(1 - p), with p = sigmoid(logit) (Cheng et al., 2016)."""
    return xp.sum(xp.binary_crossentropy(batch["labels"], logits[:, 0], from_logits=True))


RANKING_LOSSES: dict[str, Loss] = {"softmax": sampled_softmax, "bpr": bpr}
CLICK_LOSSES: dict[str, Loss] = {"logistic": logistic}

# The settings' types, from which the flags and widgets take their choices.
if TYPE_CHECKING:
    RankingLoss = str
    ClickLoss = str
else:
    RankingLoss = Literal[*RANKING_LOSSES]
    ClickLoss = Literal[*CLICK_LOSSES]
