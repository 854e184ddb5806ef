//! Translates a `Program` to one Cranelift function.
//!
//! Every access is checked, either where it stands or by the plan of its loop. A failed check leaves through
//! one exit with a number that names it. How the fields arrive is up to the caller of `Translator::new`.

mod course;
mod draw;
mod encoded;
mod expr;
mod nest;
mod plan;
mod product;
mod stmt;
mod wide;

use super::arithmetic::{Arithmetic, Form, Number};
use super::clif::Clif;
use super::float_mode::CallersMode;
use crate::{Cpu, Error};
use codelet_ir::arguments::{Fault, FaultKind};
use codelet_ir::loops::{Label, Place, PrintPart, Var, walk};
use codelet_ir::types::{Position, Type};
use codelet_ir::wide::Program;
use cranelift_codegen::ir::types::{F32, I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value};
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_module::{FuncId, Module};
use rustc_hash::FxHashMap;

/// For the data of fields, which may lie at any address.
const DATA: MemFlagsData = MemFlagsData::new().with_notrap();
/// For what describes a run, which nothing changes while it lasts.
pub const FIXED: MemFlagsData = MemFlagsData::trusted().with_readonly();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub cpu: Cpu,
    pub nan_on_overflow: bool,
}

/// Lengths count elements, which may be records.
#[derive(Clone, Copy)]
pub enum FieldValue {
    /// Extended to an `i32` as its type says.
    Member(Value),
    Vector {
        data: Value,
        len: Value,
    },
    /// `table` points at the rows' pointers.
    Rows {
        table: Value,
        len: Value,
        row_lens: RowLens,
    },
}

#[derive(Clone, Copy)]
pub enum RowLens {
    /// Points at a `u32` for each row.
    Table(Value),
    All(Value),
}

/// What a run in the JIT has, and a function in an object file does not.
#[derive(Clone, Copy)]
pub struct Supervision {
    /// An `i64`: the loop trips that may still run.
    pub steps: Variable,
    /// Which share of a shared loop this thread takes, and of how many.
    pub part: Value,
    pub parts: Value,
    /// `fn(context, line: u32, values: *const u32)`.
    pub print: Value,
    pub context: Value,
    /// `fn(meeting)`, for a barrier.
    pub wait: Value,
    pub meeting: Value,
}

/// What the numbers that generated code reports stand for.
#[derive(Default)]
pub struct Sites {
    /// Status `n + 1`. Indices and lengths are filled in from the details of the exit.
    pub faults: Vec<Fault>,
    pub lines: Vec<Vec<PrintPart>>,
}

pub struct Translator<'a, 'f> {
    pub clif: Clif<'f>,
    pub module: &'a mut dyn Module,
    pub fields: Vec<FieldValue>,
    pub supervision: Option<Supervision>,
    pub sites: Sites,
    pub at: Position,
    program: &'a Program,
    settings: Settings,
    callers_mode: CallersMode,
    vars: Vec<Option<(Variable, Form)>>,
    /// How many statements assign each variable.
    assignments: Vec<u32>,
    locals: Vec<Value>,
    scopes: FxHashMap<Label, Block>,
    generator: Option<draw::Generator>,
    /// Takes the status and two details.
    exit: Block,
    /// Where to go instead of reporting a fault, while a plan is being tried.
    fallback: Option<Block>,
    /// The address and the offset of the accesses that the present loop has checked in advance.
    unchecked: FxHashMap<&'a Place, (Value, i32)>,
}

impl<'a, 'f> Translator<'a, 'f> {
    /// Starts the function in the tile's floating-point mode, and gives its parameters. `exchange` switches modes.
    pub fn new(
        mut b: FunctionBuilder<'f>,
        module: &'a mut dyn Module,
        program: &'a Program,
        settings: Settings,
        exchange: FuncId,
    ) -> (Self, Vec<Value>) {
        let (entry, exit, kernel) = (b.create_block(), b.create_block(), &program.kernel);
        b.append_block_params_for_function_params(entry);
        (0..3).for_each(|_| _ = b.append_block_param(exit, I32));
        b.switch_to_block(entry);
        b.seal_block(entry);
        let parameters = b.block_params(entry).to_vec();
        let callers_mode = CallersMode::leave(&mut b, module, exchange, settings.cpu);
        let mut assignments = vec![0; kernel.vars.len()];
        walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
            stmt.assigned().into_iter().for_each(|var| assignments[var.0 as usize] += 1);
        });
        let mut translator = Translator {
            clif: Clif { b, shape: I32, is_x86: settings.cpu != Cpu::Neon },
            module,
            fields: Vec::new(),
            supervision: None,
            sites: Sites::default(),
            at: kernel.signature.at,
            program,
            settings,
            callers_mode,
            vars: vec![None; kernel.vars.len()],
            assignments,
            locals: Vec::new(),
            scopes: FxHashMap::default(),
            generator: None,
            exit,
            fallback: None,
            unchecked: FxHashMap::default(),
        };
        translator.locals =
            kernel.locals.iter().map(|local| translator.stack_bytes(local.len * local.ty.size())).collect();
        (translator, parameters)
    }

    /// Emits the body, once `fields` is filled in, and gives the bits of the result.
    pub fn body(&mut self, generators: Option<Value>) -> Result<Option<Value>, Error> {
        let kernel = &self.program.kernel;
        let no_body = || Error::Kernel(FaultKind::NoBody(kernel.signature.name.clone()).to_string());
        let zero = self.arithmetic().constant(Type::U32, 0);
        self.write(self.program.worker, zero);
        self.generator = generators.map(|states| self.first_generator(states));
        self.block(kernel.body.as_ref().ok_or_else(no_body)?)?;
        self.save_generator();
        Ok(kernel.result.map(|var| {
            let result = self.read(var);
            self.exact_bits(result)
        }))
    }

    /// Leaves with status 0, and goes on in the exit. Gives its status and two details.
    pub fn enter_exit(&mut self) -> [Value; 3] {
        let zero = self.clif.b.ins().iconst(I32, 0);
        self.clif.b.ins().jump(self.exit, &[zero.into(); 3]);
        self.clif.b.switch_to_block(self.exit);
        std::array::from_fn(|nth| self.clif.b.block_params(self.exit)[nth])
    }

    pub fn finish(mut self, status: Value) -> Sites {
        self.callers_mode.restore(&mut self.clif.b);
        self.clif.b.ins().return_(&[status]);
        self.clif.b.seal_all_blocks();
        self.clif.b.finalize(self.module.target_config());
        self.sites
    }

    fn arithmetic(&mut self) -> Arithmetic<'_, Clif<'f>> {
        Arithmetic { lanes: &mut self.clif, nan_on_overflow: self.settings.nan_on_overflow }
    }

    pub fn stack_bytes(&mut self, size: u32) -> Value {
        let slot = self.clif.b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4));
        self.clif.b.ins().stack_addr(I64, slot, 0)
    }

    /// Goes on in a block that only the present one leads to.
    fn enter(&mut self, block: Block) {
        self.clif.b.seal_block(block);
        self.clif.b.switch_to_block(block);
    }

    /// Goes on if `holds`, and otherwise to `failed`.
    fn guard(&mut self, holds: Value, failed: Block) {
        let next = self.clif.b.create_block();
        self.branch_unless(holds, failed, next);
        self.enter(next);
    }

    /// Cranelift visits a second successor first. It lays that one out next, and it hoists nothing more from a loop
    /// once it has been outside.
    fn branch_unless(&mut self, holds: Value, failed: Block, next: Block) {
        let fails = self.clif.opposite(holds);
        self.clif.b.ins().brif(fails, failed, &[], next, &[]);
    }

    /// Reports a fault unless `holds`.
    pub fn check(&mut self, holds: Value, kind: FaultKind, details: &[Value]) {
        if let Some(fallback) = self.fallback {
            return self.guard(holds, fallback);
        }
        let (next, failed) = (self.clif.b.create_block(), self.clif.b.create_block());
        self.clif.b.set_cold_block(failed);
        self.branch_unless(holds, failed, next);
        self.enter(failed);
        self.sites.faults.push(kind.at(self.at));
        let status = self.status();
        let status = self.clif.b.ins().iconst(I32, status);
        let arguments = [status].into_iter().chain(details.iter().copied()).chain([status; 2]).take(3);
        self.clif.b.ins().jump(self.exit, &arguments.map(Into::into).collect::<Vec<_>>());
        self.enter(next);
    }

    /// The status for the newest site. Only the JIT can look a site up, so an object file reports its kind.
    fn status(&self) -> i64 {
        match self.sites.faults.last() {
            Some(fault) if self.supervision.is_none() => super::status::status(&fault.kind).into(),
            _ => self.sites.faults.len() as i64,
        }
    }

    /// A variable that is assigned only once keeps the form of that value, which spares conversions.
    fn variable(&mut self, var: Var, first_form: Form) -> (Variable, Form) {
        let (ty, is_single) = (self.program.kernel.var_type(var), self.assignments[var.0 as usize] == 1);
        *self.vars[var.0 as usize].get_or_insert_with(|| {
            let (holder, form) = match ty {
                Type::Bool => (I8, Form::Clean),
                Type::F16 if is_single && first_form == Form::Bits => (I32, Form::Bits),
                Type::F16 | Type::F32 => (F32, Form::Raw),
                _ if is_single && first_form == Form::Loose => (I32, Form::Loose),
                _ => (I32, Form::Clean),
            };
            (self.clif.b.declare_var(holder), form)
        })
    }

    fn read(&mut self, var: Var) -> Number<Value> {
        let (variable, form) = self.variable(var, Form::Raw);
        Number::new(self.clif.b.use_var(variable), self.program.kernel.var_type(var), form)
    }

    fn write(&mut self, var: Var, number: Number<Value>) {
        let (variable, form) = self.variable(var, number.form);
        let value = match form {
            Form::Bits => self.arithmetic().stored(number),
            Form::Loose => number.value,
            _ => self.arithmetic().settled(number).value,
        };
        let holder = match form {
            Form::Raw => F32,
            _ if number.ty == Type::Bool => I8,
            _ => I32,
        };
        let value = self.clif.cast(holder, value);
        self.clif.b.def_var(variable, value);
    }

    /// The bits of a value in an `i32`, zero-extended.
    fn exact_bits(&mut self, number: Number<Value>) -> Value {
        let bits = self.arithmetic().stored(number);
        let bits = self.clif.cast(I32, bits);
        self.clif.b.ins().band_imm_u(bits, i64::from(number.ty.mask()))
    }
}
