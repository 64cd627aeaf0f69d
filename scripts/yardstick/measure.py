"""The error measure of the tests and benchmarks."""

from pathlib import Path

import numpy as np


def read_exr(path: Path | str) -> np.ndarray:
    import OpenEXR  # Not at the top: its library can clash with Blender's own, and tests in Blender need the rest.

    with OpenEXR.File(str(path), separate_channels=True) as file:
        return np.stack([file.channels()[name].pixels for name in "RGB"], axis=-1).astype(np.float32)


def error_percent(image: np.ndarray, reference: np.ndarray, columns: int = 120) -> float:
    """The mean of |image - reference| / (reference + 5% of the reference's mean), over pixels and RGB.

    Both are first averaged down to `columns` across, so that noise and edge filters count for little.
    """

    def reduced(pixels: np.ndarray) -> np.ndarray:
        block = pixels.shape[1] // columns
        rows = pixels.shape[0] // block
        cropped = pixels[: rows * block, : columns * block, :3].astype(float)
        return cropped.reshape(rows, block, columns, block, 3).mean(axis=(1, 3))

    image, reference = reduced(image), reduced(reference)
    return float(100 * np.mean(np.abs(image - reference) / (reference + 0.05 * reference.mean())))
