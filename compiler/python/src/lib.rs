//! The native half of the Python package. The Python half checks arrays, and passes them here as flat bytes.

#![forbid(unsafe_code)]

use codelet::{ErrorKind, Options, Value};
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
        let result = |kernel: codelet::Kernel| kernel.result_type().map(|ty| ty.to_string());
        self.0.kernels().map(|kernel| (kernel.name(), kernel.fields().map(field).collect(), result(kernel))).collect()
    }

    /// Takes a value and a shape for each field, in order. Returns the slots and the result.
    fn run(
        &self,
        py: Python,
        kernel: &str,
        values: Vec<(Option<Given>, Vec<usize>)>,
        options: (String, u64, Option<u64>),
        print: Py<PyAny>,
    ) -> PyResult<(Option<u64>, Option<f64>)> {
        let (engine, seed, step_limit) = options;
        let kernel = self.0.kernel(kernel).map_err(raise)?;
        let mut borrows = kernel
            .fields()
            .zip(&values)
            .map(|(field, given)| borrow(field, given.0.as_ref()))
            .collect::<PyResult<Vec<_>>>()?;
        let mut failure = None;
        let mut call = kernel.call().on(engine.parse().map_err(raise)?).seed(seed).on_print(|line| {
            if failure.is_none() {
                failure = Python::attach(|py| print.call1(py, (line,)).err());
            }
        });
        if let Some(steps) = step_limit {
            call = call.step_limit(steps);
        }
        for ((field, (given, shape)), blocks) in kernel.fields().zip(&values).zip(&mut borrows) {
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
        let outcome = py.detach(|| call.run()).map_err(raise)?;
        failure.map_or(Ok((outcome.slots, outcome.result)), Err)
    }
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
