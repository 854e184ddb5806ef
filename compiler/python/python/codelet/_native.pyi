from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

class Error(Exception): ...
class CompileError(Error): ...
class RunError(Error): ...

class Field:
    name: str
    element_type: str | None
    members: list[tuple[str, str, int, int | None]]
    element_size: int
    dimensions: int
    is_written: bool
    is_implied: bool

class Module:
    def __init__(self, name: str, source: str | None, options: tuple[str, bool, bool]) -> None: ...
    def assembly(self) -> str: ...
    def cpp(self) -> str: ...
    def warnings(self) -> list[str]: ...
    def kernels(self) -> list[tuple[str, list[Field], str | None]]: ...
    def run(
        self,
        kernel: str,
        values: Sequence[tuple[float | list[tuple[NDArray[np.uint8], int]] | None, tuple[int, ...]]],
        options: tuple[str, int, int | None],
        print: Callable[[str], object],
    ) -> tuple[int | None, float | None]: ...
