"""The one place that imports TensorFlow and Keras. Serving never imports this module."""

from recsys.process import importing_tensorflow

with importing_tensorflow():
    import keras
    import tensorflow as tf

    # The search for devices writes about drivers that are missing. It takes none of a GPU's memory.
    HAS_GPU = bool(tf.config.list_physical_devices("GPU"))

__all__ = ["HAS_GPU", "keras", "tf"]
