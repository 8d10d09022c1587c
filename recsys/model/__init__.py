"""The Wide&Deep network, its optimisers and the training loop that both tasks share."""

from importlib import import_module


def load_tensorflow() -> None:
    """Import TensorFlow now, which takes seconds, so that training need not."""
    import_module("recsys.model.backend")
