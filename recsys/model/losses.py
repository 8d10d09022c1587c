"""The two tasks' losses. Each is summed over the batch, the scale that FTRL's L1 threshold is stated in."""

import tensorflow as tf

from recsys.model.network import Batch, Tensor


def ranking_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Sampled softmax of each target against the negatives.

    The first T of a point's C candidates are its targets, and "gains" [B, T] weighs them. "offsets"
    [B, C] is minus the log of how often the sampler draws each candidate, or very negative to mask one.
    """
    targets = batch["gains"].shape[1]
    corrected = tf.reshape(logits, tf.shape(batch["offsets"])) + batch["offsets"]
    negatives = tf.reduce_logsumexp(corrected[:, targets:], axis=1, keepdims=True)
    return tf.reduce_sum(batch["gains"] * tf.nn.softplus(negatives - corrected[:, :targets]))


def click_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Log loss against "labels" [B]."""
    return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(batch["labels"], logits))
