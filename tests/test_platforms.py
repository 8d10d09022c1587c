"""The platforms that are refused, and the shell settings that must not matter."""

import os
import subprocess
import sys

import pytest

from check_platform import problem


@pytest.mark.parametrize(
    ("version", "system", "machine", "refusal"),
    [
        ((3, 11), "Linux", "aarch64", ""),
        ((3, 14), "Darwin", "arm64", ""),
        ((3, 12), "Windows", "AMD64", ""),
        ((3, 10), "Linux", "x86_64", "Python 3.11 to 3.14 is needed, and this is 3.10"),
        ((3, 15), "Linux", "x86_64", "Python 3.11 to 3.14 is needed, and this is 3.15"),
        ((3, 12), "Darwin", "x86_64", "TensorFlow has no build for Darwin on x86_64"),
        ((3, 12), "Windows", "ARM64", "TensorFlow has no build for Windows on ARM64"),
    ],
)
def test_only_what_tensorflow_supports_is_accepted(version, system, machine, refusal):
    assert problem(version, system, machine).partition(". ")[0] == refusal


def test_the_trainer_loads_whatever_backend_the_shell_names():
    script = "import recsys.model.trainer, keras; print(keras.backend.backend())"
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout == "tensorflow\n"
