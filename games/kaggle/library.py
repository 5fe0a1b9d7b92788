"""Imports kaggle-environments, which prints a line for each environment that lacks a package."""

import contextlib
import io
import os
import random
import sys

# NumPy would start a thread for each core, in every process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
try:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        import kaggle_environments  # type: ignore[import-untyped]
        import numpy
except ImportError as error:
    sys.exit(f"Error: this example needs kaggle-environments ({error}); see games/kaggle/README.md")

kaggle = kaggle_environments


def why_missing(environment: str) -> list[str]:
    return [line for line in printed.getvalue().splitlines() if f" {environment} " in line]


def seed_luck(seed: int) -> None:
    """Environments and agents draw on these two generators, or take their own seeds from them."""
    random.seed(seed)
    numpy.random.seed(seed)
