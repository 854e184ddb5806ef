"""Checks NumPy arrays against a kernel's fields, and views them as bytes. Nothing is ever copied or converted."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    **{f"{kind}{bits}": np.dtype(f"<{kind}{bits // 8}") for kind in "ui" for bits in (8, 16, 32)},
    "f16": np.dtype("<f2"),
    "f32": np.dtype("<f4"),
}

Blocks = list[tuple[NDArray[np.uint8], int]]
"""Runs of bytes, each with the number of equal rows in it."""


class Field:
    def __init__(self, field: _native.Field) -> None:
        self.name = field.name
        self.dimensions = field.dimensions
        self.is_written = field.is_written
        self.is_implied = field.is_implied
        self.dtype = _record(field) if field.element_type is None else DTYPES[field.element_type]

    def accept(self, value: object) -> float | Blocks:
        if self.dimensions == 0 and not self.is_written and self.dtype.names is None:
            return self._number(value)
        if self.dimensions < 2:
            return [(self._bytes(self.name, value), 1)]
        if isinstance(value, list | tuple):
            rows = (self._bytes(f"{self.name}[{index}]", row) for index, row in enumerate(value))
            # A memoryview hides that rows share a base, whose borrows the native half would compare pair by pair.
            return [(np.frombuffer(row.data, np.uint8), 1) for row in rows]
        if isinstance(value, np.ndarray) and value.ndim == 2:
            return [(self._bytes(self.name, value), len(value))]
        found = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
        raise TypeError(f"`{self.name}` takes a 2-D array or a list of arrays, not {found}")

    def _number(self, value: object) -> float:
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if not isinstance(value, numbers.Real):
            raise TypeError(f"`{self.name}` takes one number, not {type(value).__name__}")
        return float(value)

    def _bytes(self, name: str, array: object) -> NDArray[np.uint8]:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"`{name}` takes a NumPy array of {self.dtype}, not {type(array).__name__}")
        if array.dtype != self.dtype:
            raise TypeError(f"`{name}` takes the dtype {self.dtype}, not {array.dtype}; convert it with astype")
        if not array.flags.c_contiguous:
            raise ValueError(f"`{name}` is strided; it must be contiguous in C order, as from numpy.ascontiguousarray")
        if self.is_written and not array.flags.writeable:
            raise ValueError(f"`{name}` is written by the kernel, but the array is read-only")
        # An empty view could point into another field.
        return np.asarray(array).reshape(-1).view(np.uint8) if array.size else np.empty(0, np.uint8)


def _record(field: _native.Field) -> np.dtype[Any]:
    return np.dtype(
        {
            "names": [name for name, _, _, _ in field.members],
            "formats": [DTYPES[ty] if n is None else np.dtype((DTYPES[ty], (n,))) for _, ty, _, n in field.members],
            "offsets": [offset for _, _, offset, _ in field.members],
            "itemsize": field.element_size,
        }
    )


def refuse_overlaps(fields: Iterable[Field], values: Iterable[float | Blocks | None]) -> None:
    """A written field overlaps no other, and its rows not each other."""
    spans = [
        (block.__array_interface__["data"][0], block.nbytes, field)
        for field, value in zip(fields, values, strict=True)
        if isinstance(value, list)
        for block, _ in value
        if block.nbytes
    ]
    # The furthest end so far, of the spans that are only read and of those that are written.
    reach = {False: (0, ""), True: (0, "")}
    for start, size, field in sorted(spans, key=lambda span: span[0]):
        for is_written, (end, other) in reach.items():
            if start < end and (is_written or field.is_written):
                what = f"the rows of `{other}`" if other == field.name else f"`{other}` and `{field.name}`"
                raise ValueError(f"{what} overlap in memory, and the kernel writes there; pass a copy")
        reach[field.is_written] = max(reach[field.is_written], (start + size, field.name))
