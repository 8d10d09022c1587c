"""Text as one UTF-8 buffer: NumPy's strings are all as long as the longest, and objects need pickle."""

import numpy as np
import pandas as pd

END = "\0"


def pack_texts(texts: pd.Series) -> np.ndarray:
    return np.frombuffer("".join(texts.astype("str").str.replace(END, "") + END).encode(), np.uint8)


def unpack_texts(buffer: np.ndarray) -> np.ndarray:
    return np.array(buffer.tobytes().decode().split(END)[:-1], object)
