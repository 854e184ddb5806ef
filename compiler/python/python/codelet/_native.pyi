from collections.abc import Callable, Sequence
from os import PathLike
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = Sequence[tuple[float | list[tuple[NDArray[np.uint8], int]] | None, tuple[int, ...]]]
_Options: TypeAlias = tuple[str, int, int | None]
_Path: TypeAlias = str | PathLike[str]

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
        self, kernel: str, values: Values, options: _Options, print: Callable[[str], object]
    ) -> tuple[int | None, float | None, int | None]: ...
    def explain(
        self, kernel: str, values: Values | None, options: _Options, cases: _Path | None
    ) -> tuple[str, str]: ...
    def compare(
        self,
        kernel: str,
        version: tuple[Module, str] | None,
        assembly: tuple[list[_Path], list[_Path]],
        stored: tuple[_Path | None, _Path | None],
    ) -> tuple[int, list[str], float | None, str, str]: ...
