//! Compiles a program into memory and runs it, on several threads if that pays.

use super::frame::{self, Entry, FieldWords, Frame};
use super::meeting::Meeting;
use super::translate::{Settings, Sites};
use crate::jit::Memory;
use crate::{Cpu, Error};
use codelet_ir::arguments::{Argument, Bytes, Fault, FaultKind, Options, Outcome, validate};
use codelet_ir::loops::{PrintPart, StmtKind, walk};
use codelet_ir::signature::{Field, Signature};
use codelet_ir::wide::Program;
use cranelift_module::Module;
use smallvec::SmallVec;
use std::any::Any;
use std::cmp::Reverse;
use std::ffi::c_void;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

/// A thread is worth starting for this many bytes of the fields.
const BYTES_PER_THREAD: usize = 1 << 20;
/// Room for the largest local arrays, with plenty to spare.
const THREAD_STACK: usize = 8 << 20;

/// A kernel as native code, which is freed on drop.
pub struct Compiled {
    program: Program,
    cpu: Cpu,
    saturating: Code,
    /// Made when first needed.
    nan_on_overflow: OnceLock<Result<Code, Error>>,
    has_shared_loop: bool,
    most_threads: Option<NonZero<usize>>,
}

struct Code {
    entry: Entry,
    sites: Sites,
    _memory: Memory,
}

// SAFETY: once the code is finalised, its module is used only to be dropped.
unsafe impl Sync for Code {}

impl Code {
    fn new(program: &Program, settings: Settings) -> Result<Code, Error> {
        let mut memory = Memory::new(settings.cpu)?;
        let mut context = memory.make_context();
        let sites = frame::entry(&mut context.func, &mut *memory, program, settings)?;
        let id = memory.declare_anonymous_function(&context.func.signature).map_err(Error::internal)?;
        memory.define_function(id, &mut context).map_err(Error::internal)?;
        memory.finalize_definitions().map_err(Error::internal)?;
        // SAFETY: `frame::entry` built a function of this type, in the platform's convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(memory.get_finalized_function(id)) };
        Ok(Code { entry, sites, _memory: memory })
    }
}

impl Compiled {
    pub fn new(program: Program, cpu: Cpu) -> Result<Compiled, Error> {
        let saturating = Code::new(&program, Settings { cpu, nan_on_overflow: false })?;
        let mut has_shared_loop = false;
        walk(program.kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
            has_shared_loop |= matches!(&stmt.kind, StmtKind::For(each) if each.range.grain.is_some());
        });
        Ok(Compiled { program, cpu, saturating, nan_on_overflow: OnceLock::new(), has_shared_loop, most_threads: None })
    }

    /// Limits the threads of a run. Without this, a large run may use every core.
    pub fn with_threads(self, most: NonZero<usize>) -> Compiled {
        Compiled { most_threads: Some(most), ..self }
    }

    pub fn signature(&self) -> &Signature {
        &self.program.kernel.signature
    }

    /// How many threads a run with these arguments uses.
    pub fn threads(&self, arguments: &[Argument]) -> usize {
        let bytes: usize = arguments.iter().flat_map(Argument::rows).map(|row| row.as_slice().len()).sum();
        match bytes / BYTES_PER_THREAD {
            wanted @ 2.. if self.has_shared_loop && self.saturating.sites.lines.is_empty() => wanted
                .min(self.most_threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)),
            _ => 1,
        }
    }

    /// Validates the arguments and runs the kernel. After a fault, written fields and generators hold arbitrary values.
    pub fn run(&self, arguments: &mut [Argument], options: &mut Options) -> Result<Outcome, Fault> {
        let signature = self.signature();
        validate(signature, arguments)?;
        let code = self
            .code(options.nan_on_overflow)
            .map_err(|error| FaultKind::Argument(error.to_string()).at(signature.at))?;
        let (step_limit, threads) = (options.steps_for(arguments), self.threads(arguments));
        let mut tables = Vec::new();
        let fields =
            signature.fields.iter().zip(arguments).map(|(field, argument)| words(field, argument, &mut tables));
        let fields: SmallVec<[FieldWords; 12]> = fields.collect();
        let mut generators = options.generators;
        let mut printer = Printer { options, lines: &code.sites.lines, panic: None };
        let first = Job {
            entry: code.entry,
            status: 0,
            outlived_by: 0,
            frame: Frame {
                fields: fields.as_ptr(),
                generators: generators.as_mut_ptr(),
                print,
                context: (&raw mut printer).cast(),
                wait: Meeting::wait,
                meeting: std::ptr::null(),
                steps: step_limit.try_into().unwrap_or(i64::MAX),
                part: 0,
                parts: threads as u32,
                details: [0; 2],
                result: 0,
            },
        };
        // SAFETY: the frame describes the validated arguments, which stay borrowed until the jobs have ended.
        let Job { status, frame, .. } =
            unsafe { if threads == 1 { first.run() } else { first.run_all_parts(signature.kind.is_supervised()) } };
        if let Some(panic) = printer.panic {
            resume_unwind(panic);
        }
        options.generators = generators;
        match status.checked_sub(1) {
            None => Ok(Outcome { result: self.program.kernel.result.map(|_| frame.result), ..Outcome::default() }),
            Some(site) => Err(detailed(code.sites.faults[site as usize].clone(), frame.details, step_limit)),
        }
    }

    fn code(&self, nan_on_overflow: bool) -> Result<&Code, &Error> {
        if !nan_on_overflow {
            return Ok(&self.saturating);
        }
        self.nan_on_overflow
            .get_or_init(|| Code::new(&self.program, Settings { cpu: self.cpu, nan_on_overflow }))
            .as_ref()
    }
}

/// The Cranelift IR that the JIT starts from. Encoded loop bodies appear as calls.
pub fn clif_text(programs: &[Program], platform: &super::Platform) -> Result<String, Error> {
    let mut module = platform.module("clif")?;
    let text = |program: &Program| {
        let mut function = cranelift_codegen::ir::Function::new();
        frame::entry(&mut function, &mut module, program, Settings { cpu: platform.cpu, nan_on_overflow: false })?;
        Ok(format!("; {}\n{function}\n", program.kernel.signature.name.escape_debug()))
    };
    programs.iter().map(text).collect()
}

fn detailed(mut fault: Fault, details: [u32; 2], step_limit: u64) -> Fault {
    match &mut fault.kind {
        FaultKind::Index { index, len, .. } | FaultKind::Row { row: index, len, .. } => [*index, *len] = details,
        FaultKind::StepLimit(limit) => *limit = step_limit,
        _ => {}
    }
    fault
}

/// `tables` keeps the pointers and lengths of rows alive.
fn words(field: &Field, argument: &mut Argument, tables: &mut Vec<(Vec<*const u8>, Vec<u32>)>) -> FieldWords {
    let describe = |bytes: &mut Bytes| {
        let len = (bytes.as_slice().len() / field.element_size() as usize) as u32;
        match bytes {
            Bytes::Shared(bytes) => (bytes.as_ptr(), len),
            Bytes::Exclusive(bytes) => (bytes.as_mut_ptr().cast_const(), len),
        }
    };
    let ((data, len), row_lens) = match argument {
        Argument::Member(bits) => ((std::ptr::null(), *bits), std::ptr::null()),
        Argument::Vector(bytes) => (describe(bytes), std::ptr::null()),
        Argument::Rows(rows) => {
            let (pointers, lens) = tables.push_mut(rows.iter_mut().map(describe).unzip());
            ((pointers.as_ptr().cast(), rows.len() as u32), lens.as_ptr())
        }
    };
    FieldWords { data, row_lens, len }
}

/// One thread's part of a run.
#[derive(Clone, Copy)]
struct Job {
    entry: Entry,
    frame: Frame,
    status: u32,
    /// How many other parts were still running as it ended.
    outlived_by: u32,
}

// SAFETY: the parts of a run write different elements and generators, and a kernel that prints has one part.
unsafe impl Send for Job {}

impl Job {
    /// # Safety
    /// The frame must describe live data of the types and shapes that the code was compiled for.
    unsafe fn run(mut self) -> Job {
        // SAFETY: the code stays inside the lengths that the frame gives.
        self.status = unsafe { (self.entry)(&raw mut self.frame) };
        self
    }

    /// Gives the first part that faulted, or else the first. Past a barrier, one fault may be the cause of the later ones.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn run_all_parts(self, has_barriers: bool) -> Job {
        let (meeting, is_staffed) = (&Meeting::new(self.frame.parts), &OnceLock::<bool>::new());
        let work = |part| {
            let job = Job { frame: Frame { part, meeting, ..self.frame }, ..self };
            // SAFETY: the scope ends before the caller's data does.
            move || {
                is_staffed.wait().then(|| unsafe { job.run() }).map(|job| Job { outlived_by: meeting.leave(), ..job })
            }
        };
        let jobs: Option<Vec<Job>> = std::thread::scope(|scope| {
            let spawn =
                |part| std::thread::Builder::new().stack_size(THREAD_STACK).spawn_scoped(scope, work(part)).ok();
            let others: Option<Vec<_>> = (1..self.frame.parts).map(spawn).collect();
            is_staffed.get_or_init(|| others.is_some());
            let joined = others?.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            [work(0)()].into_iter().chain(joined).collect()
        });
        // SAFETY: the caller's promise.
        let jobs =
            jobs.unwrap_or_else(|| vec![unsafe { Job { frame: Frame { parts: 1, ..self.frame }, ..self }.run() }]);
        let faulted = jobs.iter().filter(|job| job.status != 0);
        *faulted.min_by_key(|job| Reverse(if has_barriers { job.outlived_by } else { 0 })).unwrap_or(&jobs[0])
    }
}

struct Printer<'a, 'p> {
    options: &'a mut Options<'p>,
    lines: &'a [Vec<PrintPart>],
    /// A panic cannot unwind through generated code, so it waits here.
    panic: Option<Box<dyn Any + Send>>,
}

/// # Safety
/// `context` must point at a `Printer`, and `values` at one word for each value of that line.
unsafe extern "C" fn print(context: *mut c_void, line: u32, values: *const u32) {
    // SAFETY: the caller's promise.
    let printer = unsafe { &mut *context.cast::<Printer>() };
    let parts = &printer.lines[line as usize];
    let count = parts.iter().filter(|part| matches!(part, PrintPart::Value(_))).count();
    // SAFETY: the caller's promise.
    let values = unsafe { std::slice::from_raw_parts(values, count) };
    if printer.panic.is_none() {
        printer.panic = catch_unwind(AssertUnwindSafe(|| printer.options.print_line(parts, values))).err();
    }
}
