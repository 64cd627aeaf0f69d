"""Pixels that are held only as their file's bytes, because the GPU has the copy that is drawn."""

from collections.abc import Callable
from typing import Any

import numpy as np


class PackedPixels(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for a read-only array. Any use but of its shape or type decodes the file again."""

    def __init__(self, like: np.ndarray, decode: Callable[[], np.ndarray]) -> None:
        self.shape, self.dtype, self.size, self._decode = like.shape, like.dtype, like.size, decode

    @property
    def __array_interface__(self) -> dict[str, Any]:
        # With the array itself as the data, whoever uses that memory keeps it alive.
        pixels = self._unpacked()
        return pixels.__array_interface__ | {"data": pixels, "strides": pixels.strides}

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return self._unpacked()[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._unpacked(), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (np.asarray(own) if isinstance(own, PackedPixels) else own for own in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def _unpacked(self) -> np.ndarray:
        pixels = self._decode()
        pixels.flags.writeable = False
        return pixels
