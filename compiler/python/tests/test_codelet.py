import doctest
import re
import threading
from pathlib import Path

import numpy as np
import pytest

import codelet

ENGINES = ["host", "interp", "vliw", "sim"]

SOURCE = """
vertex Axpy(y: inout [f32] align 8, x: in [f32; y.len] align 8, a: f32) {
    parallel for i in 0..y.len { y[i] = a * x[i] + y[i]; }
}
vertex Scale(rows: inout [[f16]], by: in f16, count: out u32) {
    count = rows.len;
    for r in 0..rows.len { for i in 0..rows[r].len { rows[r][i] *= by; } }
}
vertex Noise(y: out [f32] align 8) { parallel for i in 0..y.len { y[i] = normal(); } }
struct Particle { position: [f32; 2], kind: u16 }
vertex Move(particles: inout [Particle]) {
    for i in 0..particles.len { particles[i].position[1] += f32(particles[i].kind); }
}
fn pick(x: in [i16], i: u32) -> i16 { print("i =", i); x[i] }
export pick;
fn spin(n: u32) -> u32 { let mut x: u32 = 1; for i in 0..n { x = x * x + i; } x }
export spin;
"""
kernels = codelet.compile(SOURCE)


def floats(count: int) -> np.typing.NDArray[np.float32]:
    return np.arange(count, dtype=np.float32)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_writes_in_place(engine: codelet._kernels.Engine) -> None:
    whole = floats(9)
    outcome = kernels.Axpy.on(engine)(y=whole[1:8], x=floats(7), a=0.5)
    assert whole.tolist() == [0, 1, 2.5, 4, 5.5, 7, 8.5, 10, 8]
    assert (outcome.slots is not None) == (engine == "sim")


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_are_a_matrix_or_a_list(engine: codelet._kernels.Engine) -> None:
    scale, count = kernels.Scale.on(engine), np.zeros((), np.uint32)
    matrix = np.array([[1, 2, 3], [4, 5, 6]], np.float16)
    scale(rows=matrix, by=2, count=count)
    assert (matrix.tolist(), int(count)) == ([[2, 4, 6], [8, 10, 12]], 2)
    scale(rows=[matrix[0, :1], matrix[0, :0], matrix[1]], by=np.float16(0.5), count=count)
    assert (matrix.tolist(), int(count)) == ([[1, 4, 6], [4, 5, 6]], 3)
    scale(rows=np.zeros((5, 0), np.float16), by=1, count=count)
    assert count == 5


def test_records_are_structured_arrays() -> None:
    particles = np.array([((1, 2), 3)], kernels.Move.dtypes["particles"])
    kernels.Move(particles=particles)
    assert particles["position"].tolist() == [[1, 5]]


def test_a_seed_fixes_the_draws_in_every_engine() -> None:
    host, sim, other = floats(50), floats(50), floats(50)
    kernels.Noise.on(seed=3)(y=host)
    kernels.Noise.on("sim", seed=3)(y=sim)
    kernels.Noise(y=other)
    assert host.tolist() == sim.tolist() != other.tolist()


def test_a_function_returns_and_prints(capsys: pytest.CaptureFixture[str]) -> None:
    result = kernels.pick(x=np.array([4, -5], np.int16), i=1).result
    assert (result, type(result)) == (-5, int)
    assert capsys.readouterr().out == "i = 1\n"


def test_text_for_poplar() -> None:
    axpy = codelet.compile(SOURCE[: SOURCE.index("vertex Scale")], target="ipu1")
    assert "__runCodelet_Axpy" in axpy.asm()
    assert "isExternalCodelet" in axpy.cpp()
    assert list(axpy) == ["Axpy"]


def test_mistakes_in_source_carry_the_diagnostic(tmp_path: Path) -> None:
    with pytest.raises(codelet.CompileError, match=r"<source>:1:28"):
        codelet.compile("vertex V(y: out f32) { y = z; }")
    with pytest.raises(codelet.CompileError, match=r"absent\.vtx"):
        codelet.compile_file(tmp_path / "absent.vtx")
    with pytest.warns(codelet.CompileWarning, match="idle"):
        codelet.compile("vertex V(y: out f32) { let idle = 1; y = 2.0; }")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fault_names_its_line(engine: codelet._kernels.Engine) -> None:
    with pytest.raises(codelet.RunError, match=r"index 2 is out of range(.|\n)*<source>:14"):
        kernels.pick.on(engine)(x=np.zeros(2, np.int16), i=2)
    with pytest.raises(codelet.RunError, match="step limit"):
        kernels.spin.on(engine, step_limit=100)(n=10_000)


shared = floats(8)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": np.zeros(4)}, TypeError, "`x` takes the dtype float32, not float64"),
        ({"x": np.zeros(4, ">f4")}, TypeError, "`x` takes the dtype float32, not >f4"),
        ({"x": [1, 2, 3, 4]}, TypeError, "`x` takes a NumPy array of float32, not list"),
        ({"x": floats(8)[::2]}, ValueError, "`x` is strided"),
        ({"y": np.frombuffer(bytes(16), np.float32)}, ValueError, "the array is read-only"),
        ({"y": shared[:4], "x": shared[3:7]}, ValueError, "`y` and `x` overlap"),
        ({"x": floats(3)}, ValueError, "`x` has 3 elements, but its declaration asks for 4"),
        ({"a": "1"}, TypeError, "`a` takes one number, not str"),
        ({"b": 1}, TypeError, "`Axpy` has no field `b`; its fields are y, x, a"),
    ],
)
def test_a_wrong_argument_is_named(changes: dict[str, object], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        kernels.Axpy(**{"y": floats(4), "x": floats(4), "a": 1, **changes})


def test_a_wrong_kernel_or_call_says_what_there_is() -> None:
    with pytest.raises(AttributeError, match="no kernel `axpy`; the source exports Axpy, Scale"):
        _ = kernels.axpy
    with pytest.raises(KeyError, match="no kernel `axpy`"):
        _ = kernels["axpy"]
    with pytest.raises(TypeError, match="by keyword: y, x, a"):
        kernels.Axpy(floats(1), floats(1), 1)  # type: ignore[arg-type]


def test_rows_that_overlap_each_other_are_refused() -> None:
    row = np.zeros(4, np.float16)
    with pytest.raises(ValueError, match="the rows of `rows` overlap"):
        kernels.Scale(rows=[row[:3], row[2:]], by=1, count=np.zeros(1, np.uint32))


def test_neighbours_in_one_buffer_do_not_overlap() -> None:
    whole = floats(4)
    kernels.Axpy(y=whole[:2], x=whole[2:], a=1)
    assert whole.tolist() == [2, 4, 2, 3]


def test_other_threads_run_while_a_kernel_does() -> None:
    """The kernel waits for a store that this thread can make only if it is given the GIL."""
    wait = codelet.compile("vertex Wait(flags: inout [u32; 2]) { flags[0] = 1; while flags[1] == 0 {} flags[0] = 2; }")
    flags = np.zeros(2, np.uint32)
    thread = threading.Thread(target=lambda: wait.Wait.on("interp", step_limit=10**9)(flags=flags))
    thread.start()
    while thread.is_alive() and flags[0] == 0:
        pass
    flags[1] = 1
    thread.join()
    assert flags[0] == 2


def test_the_examples_in_the_manual(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    assert doctest.testmod(codelet).failed == 0
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "spec" / "api.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_traps_change_the_code_and_not_the_result() -> None:
    source = """vertex Square(x: inout [f32] align 8) {
        for i in 0..x.len { x[i] = if abs(x[i]) < 1e9 { x[i] * x[i] } else { 0.0 }; }
    }"""
    careful, x = codelet.compile(source, traps=True), np.array([3, 1e30], np.float32)
    careful.Square.on("sim")(x=x)
    assert x.tolist() == [9, 0]
    assert careful.asm() != codelet.compile(source).asm()


@pytest.mark.parametrize("engine", ENGINES)
def test_arrays_give_their_sides(engine: codelet._kernels.Engine) -> None:
    source = """vertex Flip(r#in: in [f32; rows, cols], y: out [f32; cols, rows], rows: u32, cols: u32) {
        for r in 0..rows { for c in 0..cols { y[c, r] = r#in[r, c]; } }
    }"""
    flip, x, y = codelet.compile(source).Flip.on(engine), floats(6).reshape(2, 3), np.zeros((3, 2), np.float32)
    flip(in_=x, y=y)
    assert y.tolist() == x.T.tolist()
    with pytest.raises(ValueError, match=re.escape("`y` has the shape (2, 3), but its declaration asks for (3, 2)")):
        flip(in_=x, y=x.copy())
    with pytest.raises(ValueError, match=re.escape("shape (6,), but its declaration asks for (rows, cols)")):
        flip(**{"in": floats(6), "y": y})


DOUBLE = "vertex Double(y: inout [f32] align 8) { for i in 0..y.len { y[i] *= 2.0; } }"


def test_clocks_count_the_supervisor() -> None:
    y = np.ones(600, np.float32)
    plain = codelet.compile(DOUBLE).Double
    outcome = plain.on("sim")(y=y)
    assert outcome.slots is not None and outcome.clocks == 6 * outcome.slots and plain(y=y).clocks is None
    supervised = codelet.compile(f"supervisor {DOUBLE}").Double.on("sim")(y=y)
    assert supervised.slots is not None and supervised.clocks is not None and supervised.clocks > 6 * supervised.slots


def test_explain_measures_the_arrays_and_leaves_them() -> None:
    kernel, y = codelet.compile(DOUBLE).Double, np.ones(600, np.float32)
    explanation = kernel.explain(y=y)
    assert (y == 1).all() and "y.len=600" in str(explanation) and "`parallel for`" in str(explanation)
    assert explanation.details["slots"] == kernel.on("sim")(y=y).slots
    assert kernel.explain().details["made_up"]


def test_compare_takes_a_version_or_assembly_and_shows_in_a_notebook(tmp_path: Path) -> None:
    old, new = (codelet.compile(source) for source in (DOUBLE, DOUBLE.replace("for", "parallel for")))
    cases = tmp_path / "cases.json"
    cases.write_text('{"version": 1, "cases": [{"name": "long", "fields": {"y": {"len": 600}}}]}')
    comparison = new.Double.compare(old.Double, cases=cases)
    assert comparison.agrees and comparison.cases == 1 and comparison.ratio is not None and comparison.ratio < 0.25
    inline = comparison._repr_html_()
    assert inline.startswith("<div") and "<svg" in inline and "parallel for" in inline and "html>" not in inline
    assert "On case long" in old.Double.explain(cases).text
    (tmp_path / "triple.S").write_text(codelet.compile(DOUBLE.replace("2.0", "3.0")).asm())
    assert "y[0]" in old.Double.compare(tmp_path / "triple.S", cases=cases).differences[0]
