//! Object files, with one C function for each kernel. They need no library.
//!
//! A function works out the lengths that it is not given, checks the `requires`, and runs the body on the
//! calling thread in the tile's floating-point mode. It has no step limit, and `print` does nothing.

use super::float_mode::define_exchange;
use super::header::{Parameter, is_passed, parameters, symbol};
use super::translate::{FieldValue, RowLens, Settings, Translator};
use crate::{Cpu, Error};
use codelet_ir::arguments::FaultKind;
use codelet_ir::loops::verify;
use codelet_ir::signature::{Dimension, Extent, FieldId, Shape, Signature};
use codelet_ir::types::Type;
use codelet_ir::wide::Program;
use cranelift_codegen::ir::types::{F32, I8, I16, I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use target_lexicon::{Aarch64Architecture, Architecture, OperatingSystem, Triple};

/// The system and the processor that an object file is for.
#[derive(Clone, Debug)]
pub struct Platform {
    triple: Triple,
    pub(super) cpu: Cpu,
}

impl Platform {
    /// `target` is `host` or a triple. Without a level, `host` takes this processor's best and a triple its lowest.
    pub fn new(target: &str, cpu: Option<Cpu>) -> Result<Platform, Error> {
        let unknown = || Error::Target(format!("`{target}` is not a triple for x86_64 or aarch64, on Linux or macOS"));
        let triple = if target == "host" { Triple::host() } else { target.parse().map_err(|_| unknown())? };
        let lowest = match triple.architecture {
            Architecture::X86_64 => Cpu::Sse4,
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Cpu::Neon,
            _ => return Err(unknown()),
        };
        let is_known = matches!(
            triple.operating_system,
            OperatingSystem::Linux | OperatingSystem::Darwin(_) | OperatingSystem::MacOSX(_)
        );
        if !is_known || triple.pointer_width().map(|width| width.bits()) != Ok(64) {
            return Err(unknown());
        }
        let cpu = cpu.map_or_else(|| if target == "host" { Cpu::best() } else { Ok(lowest) }, Ok)?;
        cpu.isa(triple.clone(), true).map(|_| Platform { triple, cpu })
    }

    pub(super) fn module(&self, name: &str) -> Result<ObjectModule, Error> {
        let builder = ObjectBuilder::new(self.cpu.isa(self.triple.clone(), true)?, name, default_libcall_names());
        builder.map(ObjectModule::new).map_err(Error::internal)
    }
}

/// An ELF or Mach-O file. Every program has a body.
pub fn object(programs: &[Program], platform: &Platform) -> Result<Vec<u8>, Error> {
    let mut module = platform.module("codelet")?;
    let exchange = define_exchange(&mut module, platform.cpu)?;
    for program in programs {
        define(&mut module, program, platform.cpu, exchange)?;
    }
    module.finish().emit().map_err(Error::internal)
}

fn abi(signature: &Signature, parameter: Parameter) -> AbiParam {
    AbiParam::new(match parameter {
        Parameter::Member(id) => match signature.field(id).ty {
            Type::F32 => F32,
            ty => [I8, I16, I32][ty.size().ilog2() as usize],
        },
        Parameter::Len(_) => I32,
        _ => I64,
    })
}

fn define(module: &mut ObjectModule, program: &Program, cpu: Cpu, exchange: FuncId) -> Result<(), Error> {
    verify(&program.kernel).map_err(|error| Error::Internal(error.to_string()))?;
    let (signature, parameters) = (&program.kernel.signature, parameters(program));
    let mut context = module.make_context();
    context.func.signature.params = parameters.iter().map(|&parameter| abi(signature, parameter)).collect();
    context.func.signature.returns.push(AbiParam::new(I32));
    let id =
        module.declare_function(symbol(program)?, Linkage::Export, &context.func.signature).map_err(Error::internal)?;

    let mut scratch = FunctionBuilderContext::new();
    let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let (mut t, values) = Translator::new(builder, module, program, Settings { cpu, nan_on_overflow: false }, exchange);
    let given = |wanted: Parameter| parameters.iter().position(|&parameter| parameter == wanted).map(|nth| values[nth]);

    receive_fields(&mut t, signature, given);
    for (condition, _) in &signature.requires {
        let holds = t.value(condition).value;
        t.check(holds, FaultKind::Requires, &[]);
    }
    if let (Some(bits), Some(&Parameter::Result(ty))) = (t.body(given(Parameter::Generators))?, parameters.last()) {
        t.store(ty, bits, values[values.len() - 1], 0);
    }
    let [status, ..] = t.enter_exit();
    t.finish(status);
    module.define_function(id, &mut context).map_err(Error::internal)
}

fn receive_fields(t: &mut Translator, signature: &Signature, given: impl Fn(Parameter) -> Option<Value>) {
    // A length that is not passed is 0 until it has been worked out.
    let [zero, one] = [0, 1].map(|count| t.clif.b.ins().iconst(I32, count));
    for id in signature.field_ids() {
        let (field, len) = (signature.field(id), given(Parameter::Len(id)).unwrap_or(zero));
        let first = given(Parameter::Member(id)).or(given(Parameter::Data(id))).expect("every field has a parameter");
        let row_lens = given(Parameter::RowLens(id)).map_or(RowLens::All(zero), RowLens::Table);
        let value = match field.shape {
            Shape::Member if field.ty.size() == 4 => FieldValue::Member(first),
            Shape::Member if field.ty.is_signed() => FieldValue::Member(t.clif.b.ins().sextend(I32, first)),
            Shape::Member => FieldValue::Member(t.clif.b.ins().uextend(I32, first)),
            Shape::Scalar => FieldValue::Vector { data: first, len: one },
            Shape::Vector(_) => FieldValue::Vector { data: first, len },
            Shape::Rows { .. } => FieldValue::Rows { table: first, len, row_lens },
        };
        t.fields.push(value);
    }
    for copies in [false, true] {
        let is_due =
            |dimension: &Dimension| !is_passed(dimension) && matches!(dimension.extent, Extent::Like(_)) == copies;
        for id in signature.field_ids() {
            match &signature.field(id).shape {
                Shape::Vector(outer) | Shape::Rows { outer, .. } if is_due(outer) => derive_len(t, id, &outer.extent),
                _ => {}
            }
            match &signature.field(id).shape {
                Shape::Rows { inner, .. } if is_due(inner) => derive_row_lens(t, id, &inner.extent),
                _ => {}
            }
        }
    }
}

fn len_of(field: &mut FieldValue) -> &mut Value {
    let (FieldValue::Member(len) | FieldValue::Vector { len, .. } | FieldValue::Rows { len, .. }) = field;
    len
}

fn derive_len(t: &mut Translator, id: FieldId, extent: &Extent) {
    let len = match extent {
        Extent::Computed(length) => t.integer(length),
        Extent::Like(other) => *len_of(&mut t.fields[other.0 as usize]),
        Extent::Stored | Extent::Unknown => return,
    };
    *len_of(&mut t.fields[id.0 as usize]) = len;
}

fn derive_row_lens(t: &mut Translator, id: FieldId, extent: &Extent) {
    let derived = match extent {
        Extent::Computed(length) => RowLens::All(t.integer(length)),
        Extent::Like(other) => match t.fields[other.0 as usize] {
            FieldValue::Rows { row_lens, .. } => row_lens,
            _ => return,
        },
        Extent::Stored | Extent::Unknown => return,
    };
    if let FieldValue::Rows { row_lens, .. } = &mut t.fields[id.0 as usize] {
        *row_lens = derived;
    }
}
