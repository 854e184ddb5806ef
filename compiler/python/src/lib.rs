//! The native half of the Python package. The Python half checks arrays, and passes them here as flat bytes.

#![forbid(unsafe_code)]

use std::path::PathBuf;

use codelet::{Call, Compare, ErrorKind, Kernel, Options, Value};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(codelet, Error, PyException, "A kernel could not be compiled or run.");
pyo3::create_exception!(codelet, CompileError, Error, "The source has a mistake. The message is the diagnostic.");
pyo3::create_exception!(codelet, RunError, Error, "A run stopped, as at an index out of range.");

fn raise(error: codelet::Error) -> PyErr {
    match error.kind() {
        ErrorKind::Source => CompileError::new_err(error.to_string()),
        ErrorKind::Argument => PyValueError::new_err(error.to_string()),
        _ => RunError::new_err(error.to_string()),
    }
}

#[pyclass(frozen, module = "codelet._native")]
struct Module(codelet::Module);

#[pyclass(frozen, get_all, module = "codelet._native")]
struct Field {
    name: String,
    /// `None` for a record.
    element_type: Option<String>,
    members: Vec<(String, String, usize, Option<usize>)>,
    element_size: usize,
    dimensions: usize,
    is_written: bool,
    is_implied: bool,
}

/// A number, or blocks of bytes, each of which holds so many rows of one length.
#[derive(FromPyObject)]
enum Given<'py> {
    Blocks(Vec<(Bound<'py, PyArray1<u8>>, usize)>),
    Number(f64),
}

/// A value and a shape for each field, in order.
type Values<'py> = Vec<(Option<Given<'py>>, Vec<usize>)>;
/// The engine, the seed and the step limit.
type RunOptions = (String, u64, Option<u64>);
/// The cases, the differences, the ratio, the text and the page.
type Comparison = (usize, Vec<String>, Option<f64>, String, String);

enum Borrow<'py> {
    Shared(PyReadonlyArray1<'py, u8>),
    Exclusive(PyReadwriteArray1<'py, u8>),
}

impl Borrow<'_> {
    fn split(&mut self, rows: usize) -> PyResult<Vec<Value<'_>>> {
        let length = |bytes: usize| (bytes / rows.max(1)).max(1);
        let mut values: Vec<Value> = match self {
            Borrow::Shared(array) => {
                array.as_slice().map(|bytes| bytes.chunks(length(bytes.len())))?.map(Value::bytes).collect()
            }
            Borrow::Exclusive(array) => {
                array.as_slice_mut().map(|bytes| bytes.chunks_mut(length(bytes.len())))?.map(Value::bytes_mut).collect()
            }
        };
        // Empty rows leave no chunks.
        values.resize_with(rows, || Value::bytes_mut(&mut []));
        Ok(values)
    }
}

#[pymethods]
impl Module {
    #[new]
    fn new(py: Python, name: &str, source: Option<&str>, options: (String, bool, bool)) -> PyResult<Module> {
        let (target, optimise_for_size, traps) = options;
        let options =
            Options::new().target(target.parse().map_err(raise)?).optimise_for_size(optimise_for_size).traps(traps);
        let compile = || source.map_or_else(|| options.compile_file(name), |source| options.compile(name, source));
        py.detach(compile).map(Module).map_err(raise)
    }

    fn assembly(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.assembly()).map_err(raise)
    }

    fn cpp(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.cpp()).map_err(raise)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().collect()
    }

    /// Each kernel's name, fields and result type.
    fn kernels(&self) -> Vec<(&str, Vec<Field>, Option<String>)> {
        let field = |field: codelet::Field| Field {
            name: field.name().into(),
            element_type: field.element_type().map(|ty| ty.to_string()),
            members: field
                .members()
                .map(|member| (member.name.into(), member.element_type.to_string(), member.offset, member.len))
                .collect(),
            element_size: field.element_size(),
            dimensions: field.shape() as usize,
            is_written: field.is_written(),
            is_implied: field.is_implied(),
        };
        let result = |kernel: Kernel| kernel.result_type().map(|ty| ty.to_string());
        self.0.kernels().map(|kernel| (kernel.name(), kernel.fields().map(field).collect(), result(kernel))).collect()
    }

    /// Returns the slots, the result and the clocks.
    fn run(
        &self,
        py: Python,
        kernel: &str,
        values: Values,
        options: RunOptions,
        print: Py<PyAny>,
    ) -> PyResult<(Option<u64>, Option<f64>, Option<u64>)> {
        let kernel = self.0.kernel(kernel).map_err(raise)?;
        let (mut borrows, mut failure) = (borrow_all(kernel, &values)?, None);
        let call = call(kernel, &values, &mut borrows, options)?.on_print(|line| {
            if failure.is_none() {
                failure = Python::attach(|py| print.call1(py, (line,)).err());
            }
        });
        let outcome = py.detach(|| call.run()).map_err(raise)?;
        failure.map_or(Ok((outcome.slots, outcome.result, outcome.clocks)), Err)
    }

    /// On the values if there are any, and else on the cases. Returns the text and the JSON.
    fn explain(
        &self,
        py: Python,
        kernel: &str,
        values: Option<Values>,
        options: RunOptions,
        cases: Option<PathBuf>,
    ) -> PyResult<(String, String)> {
        let kernel = self.0.kernel(kernel).map_err(raise)?;
        let explanation = match values {
            Some(values) => {
                let mut borrows = borrow_all(kernel, &values)?;
                let call = call(kernel, &values, &mut borrows, options)?;
                py.detach(|| call.explain())
            }
            None => py.detach(|| kernel.explain(cases.as_deref())),
        };
        explanation.map(|explanation| (explanation.text, explanation.json)).map_err(raise)
    }

    /// Takes the files of assembly and their folders of includes, and then a case file and a golden record.
    fn compare(
        &self,
        py: Python,
        kernel: &str,
        version: Option<(Py<Module>, String)>,
        assembly: (Vec<PathBuf>, Vec<PathBuf>),
        stored: (Option<PathBuf>, Option<PathBuf>),
    ) -> PyResult<Comparison> {
        let mut compare = self.0.kernel(kernel).map_err(raise)?.compare();
        if let Some((module, name)) = &version {
            compare = compare.against_version(module.get().0.kernel(name).map_err(raise)?);
        }
        compare = assembly.0.into_iter().fold(compare, Compare::against);
        compare = assembly.1.into_iter().fold(compare, Compare::include);
        compare = stored.0.into_iter().fold(compare, Compare::cases);
        compare = stored.1.into_iter().fold(compare, Compare::golden);
        let found = py.detach(|| compare.run()).map_err(raise)?;
        Ok((found.cases, found.differences, found.slot_ratio, found.text, found.html))
    }
}

fn call<'a>(
    kernel: Kernel<'a>,
    values: &'a Values,
    borrows: &'a mut [Vec<(Borrow, usize)>],
    options: RunOptions,
) -> PyResult<Call<'a>> {
    let (engine, seed, step_limit) = options;
    let mut call =
        step_limit.into_iter().fold(kernel.call().on(engine.parse().map_err(raise)?).seed(seed), Call::step_limit);
    for ((field, (given, shape)), blocks) in kernel.fields().zip(values).zip(borrows) {
        let Some(given) = given else { continue };
        let blocks = blocks.iter_mut().map(|(block, rows)| block.split(*rows)).collect::<PyResult<Vec<_>>>()?;
        let mut rows = blocks.into_iter().flatten();
        let value = match given {
            Given::Number(number) => Value::from(*number),
            Given::Blocks(_) if field.shape() == codelet::Shape::Rows => Value::rows(rows),
            Given::Blocks(_) => Value::shaped(rows.next().unwrap_or(Value::bytes(&[])), shape),
        };
        call = call.with(field.name(), value);
    }
    Ok(call)
}

fn borrow_all<'py>(kernel: Kernel, values: &Values<'py>) -> PyResult<Vec<Vec<(Borrow<'py>, usize)>>> {
    kernel.fields().zip(values).map(|(field, given)| borrow(field, given.0.as_ref())).collect()
}

fn borrow<'py>(field: codelet::Field, given: Option<&Given<'py>>) -> PyResult<Vec<(Borrow<'py>, usize)>> {
    let Some(Given::Blocks(blocks)) = given else { return Ok(Vec::new()) };
    let block = |(array, rows): &(Bound<'py, PyArray1<u8>>, usize)| {
        let borrow = if field.is_written() {
            array.try_readwrite().map(Borrow::Exclusive)
        } else {
            array.try_readonly().map(Borrow::Shared)
        };
        let busy = |_| PyValueError::new_err(format!("`{}` is in use by a kernel that is still running", field.name()));
        Ok((borrow.map_err(busy)?, *rows))
    };
    blocks.iter().map(block).collect()
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{CompileError, Error, Field, Module, RunError};
}
