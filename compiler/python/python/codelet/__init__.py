"""A compiler for Graphcore IPU vertex kernels, which also runs them on NumPy arrays, in place and without copies.

>>> import codelet, numpy as np
>>> kernels = codelet.compile("vertex Scale(y: inout [f32], a: f32) { for i in 0..y.len { y[i] *= a; } }")
>>> y = np.array([1, 2], np.float32)
>>> _ = kernels.Scale(y=y, a=0.5)
>>> y.tolist()
[0.5, 1.0]
"""

from importlib.metadata import version

from ._kernels import CompileWarning, Kernel, Kernels, Outcome, compile, compile_file
from ._native import CompileError, Error, RunError
from ._reports import Comparison, Explanation

__version__ = version(__name__)

__all__ = [
    "Comparison",
    "CompileError",
    "CompileWarning",
    "Error",
    "Explanation",
    "Kernel",
    "Kernels",
    "Outcome",
    "RunError",
    "compile",
    "compile_file",
]
