"""Compiled source, and the kernels in it."""

import copy
import json
import keyword
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, get_args

import numpy as np

from . import _arrays, _native
from ._reports import Comparison, Explanation

Engine = Literal["host", "interp", "vliw", "sim"]
Target = Literal["ipu1", "ipu2", "ipu21"]
FilePath = str | os.PathLike[str]


class CompileWarning(UserWarning):
    """A warning about the source, such as an unused name."""


@dataclass(frozen=True)
class Outcome:
    """What a run gives besides the arrays that it wrote."""

    slots: int | None
    """The slowest worker's slots, on the engine `sim`."""
    result: bool | int | float | None
    """What a function returned."""
    clocks: int | None = None
    """The clocks of the whole launch, on the engine `sim`."""


class Kernel:
    """One exported vertex or function. Call it with a keyword for each field."""

    def __init__(self, module: _native.Module, name: str, fields: list[_native.Field], result: str | None) -> None:
        self.name = name
        self._module = module
        self._fields = {field.name: _arrays.Field(field) for field in fields}
        self._result = result
        self._options: tuple[Engine, int, int | None] = ("host", 0, None)

    @property
    def dtypes(self) -> dict[str, np.dtype[Any]]:
        """The dtype of each field, in the order of the vertex state."""
        return {name: field.dtype for name, field in self._fields.items()}

    def on(self, engine: Engine = "host", *, seed: int = 0, step_limit: int | None = None) -> "Kernel":
        """The same kernel on another engine, with another seed for its draws, or with another limit on its steps."""
        if engine not in get_args(Engine):
            raise ValueError(f"the engine is one of {', '.join(get_args(Engine))}, not {engine!r}")
        kernel = copy.copy(self)
        kernel._options = (engine, seed, step_limit)
        return kernel

    def __call__(self, /, *unnamed: NoReturn, **given: object) -> Outcome:
        """Runs the kernel, without the GIL. Its outputs are written in place."""
        if unnamed:
            raise TypeError(f"`{self.name}` takes its fields by keyword: {', '.join(self._fields)}")
        slots, result, clocks = self._module.run(self.name, self._values(given), self._options, print)
        value = None if self._result is None else _arrays.DTYPES[self._result].type(result).item()
        return Outcome(slots, value, clocks)

    def explain(self, cases: FilePath | None = None, /, **given: object) -> Explanation:
        """Measures it on these fields, which stay as they are; on a case file; or with neither, on made-up data."""
        if cases is not None and given:
            raise TypeError("`explain` takes a case file or fields, but not both")
        text, details = self._module.explain(self.name, self._values(given) if given else None, self._options, cases)
        return Explanation(text, next(iter(json.loads(details)["kernels"]), {}))

    def compare(
        self,
        against: "Kernel | FilePath | Sequence[FilePath]" = (),
        *,
        include: FilePath | Sequence[FilePath] = (),
        cases: FilePath | None = None,
        golden: FilePath | None = None,
    ) -> Comparison:
        """Checks that the engines agree, and compares with another version, with assembly, or with a golden record."""
        version = (against._module, against.name) if isinstance(against, Kernel) else None
        assembly = [] if isinstance(against, Kernel) else _paths(against)
        return Comparison(*self._module.compare(self.name, version, (assembly, _paths(include)), (cases, golden)))

    def _values(self, given: dict[str, object]) -> "_native.Values":
        given = {self._field_name(name): value for name, value in given.items()}
        stray = [f"has no field `{name}`" for name in given if name not in self._fields]
        needed = (name for name, field in self._fields.items() if not field.is_implied)
        missing = [f"needs a value for `{name}`" for name in needed if name not in given]
        if stray or missing:
            raise TypeError(f"`{self.name}` {(stray + missing)[0]}; its fields are {', '.join(self._fields)}")
        values = [field.accept(given[name]) if name in given else None for name, field in self._fields.items()]
        _arrays.refuse_overlaps(self._fields.values(), values)
        shapes = [getattr(given.get(name), "shape", ()) for name in self._fields]
        return list(zip(values, shapes, strict=True))

    def _field_name(self, name: str) -> str:
        """`in_` stands for `in`, which Python reserves."""
        return name[:-1] if name not in self._fields and name.endswith("_") and keyword.iskeyword(name[:-1]) else name

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(self._fields)}) on {self._options[0]}>"


class Kernels:
    """Compiled source. Each kernel is an attribute, and an item under the same name."""

    def __init__(self, module: _native.Module) -> None:
        self._module = module
        self._kernels = {name: Kernel(module, name, fields, result) for name, fields, result in module.kernels()}
        for warning in module.warnings():
            warnings.warn(warning, CompileWarning, stacklevel=3)

    def asm(self) -> str:
        """The Graphcore assembly of every kernel."""
        return self._module.assembly()

    def cpp(self) -> str:
        """The C++ vertex classes that go with the assembly."""
        return self._module.cpp()

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            raise KeyError(_missing(name, self._kernels))
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        kernels: dict[str, Kernel] = vars(self).get("_kernels", {})
        if name not in kernels:
            raise AttributeError(_missing(name, kernels))
        return kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._kernels]

    def __repr__(self) -> str:
        return f"<kernels {', '.join(self._kernels)}>"


def _paths(paths: FilePath | Sequence[FilePath]) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _missing(name: str, kernels: dict[str, Kernel]) -> str:
    return f"there is no kernel `{name}`; the source exports {', '.join(kernels) or 'nothing'}"


def compile(source: str, *, target: Target = "ipu2", optimise_for_size: bool = False, traps: bool = False) -> Kernels:
    """Compiles source text. Its imports are found from the current folder."""
    return Kernels(_native.Module("<source>", source, (target, optimise_for_size, traps)))


def compile_file(
    path: FilePath, *, target: Target = "ipu2", optimise_for_size: bool = False, traps: bool = False
) -> Kernels:
    """Compiles a `.vtx` file."""
    return Kernels(_native.Module(os.fspath(path), None, (target, optimise_for_size, traps)))
