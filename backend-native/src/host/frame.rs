//! What the JIT passes to generated code, and the function that reads it.

use super::float_mode::define_exchange;
use super::meeting::Meeting;
use super::translate::{FIXED, FieldValue, RowLens, Settings, Sites, Supervision, Translator};
use crate::Error;
use codelet_ir::arith::Generator;
use codelet_ir::loops::{lockstep, verify};
use codelet_ir::signature::Shape;
use codelet_ir::wide::Program;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, MemFlagsData};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::Module;
use std::ffi::c_void;
use std::mem::offset_of;

/// Returns 0, or the number of a fault's site plus 1.
pub type Entry = unsafe extern "C" fn(*mut Frame) -> u32;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    pub fields: *const FieldWords,
    pub generators: *mut Generator,
    pub print: unsafe extern "C" fn(*mut c_void, u32, *const u32),
    pub context: *mut c_void,
    pub wait: extern "C" fn(&Meeting),
    /// Only a run of several parts has one.
    pub meeting: *const Meeting,
    pub steps: i64,
    pub part: u32,
    pub parts: u32,
    // Written by the code.
    pub details: [u32; 2],
    pub result: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FieldWords {
    /// The elements, or a pointer for each row.
    pub data: *const u8,
    pub row_lens: *const u32,
    /// The number of elements or of rows, or the bits of a member.
    pub len: u32,
}

/// Builds the `Entry` of a program. Its wide bodies are defined in `module` on the way.
pub fn entry(
    function: &mut Function,
    module: &mut dyn Module,
    program: &Program,
    settings: Settings,
) -> Result<Sites, Error> {
    verify(&program.kernel).map_err(|error| Error::Internal(error.to_string()))?;
    function.signature = module.make_signature();
    function.signature.params.push(AbiParam::new(I64));
    function.signature.returns.push(AbiParam::new(I32));
    let mut context = FunctionBuilderContext::new();
    let (builder, exchange) = (FunctionBuilder::new(function, &mut context), define_exchange(module, settings.cpu)?);
    let (mut t, parameters) = Translator::new(builder, module, program, settings, exchange);
    let frame = parameters[0];
    let read = |t: &mut Translator, ty, base, offset: usize| t.clif.b.ins().load(ty, FIXED, base, offset as i32);

    let fields = read(&mut t, I64, frame, offset_of!(Frame, fields));
    for (nth, field) in program.kernel.signature.fields.iter().enumerate() {
        let start = nth * size_of::<FieldWords>();
        let data = read(&mut t, I64, fields, start + offset_of!(FieldWords, data));
        let lens = read(&mut t, I64, fields, start + offset_of!(FieldWords, row_lens));
        let len = read(&mut t, I32, fields, start + offset_of!(FieldWords, len));
        let value = match field.shape {
            Shape::Member => FieldValue::Member(t.load(field.ty, fields, (start + offset_of!(FieldWords, len)) as i32)),
            Shape::Scalar => FieldValue::Vector { data, len: t.clif.b.ins().iconst(I32, 1) },
            Shape::Vector(_) => FieldValue::Vector { data, len },
            Shape::Rows { .. } => FieldValue::Rows { table: data, len, row_lens: RowLens::Table(lens) },
        };
        t.fields.push(value);
    }
    let (steps, limit) = (t.clif.b.declare_var(I64), read(&mut t, I64, frame, offset_of!(Frame, steps)));
    t.clif.b.def_var(steps, limit);
    t.supervision = Some(Supervision {
        steps,
        part: read(&mut t, I32, frame, offset_of!(Frame, part)),
        parts: read(&mut t, I32, frame, offset_of!(Frame, parts)),
        print: read(&mut t, I64, frame, offset_of!(Frame, print)),
        wait: read(&mut t, I64, frame, offset_of!(Frame, wait)),
        meeting: read(&mut t, I64, frame, offset_of!(Frame, meeting)),
        context: read(&mut t, I64, frame, offset_of!(Frame, context)),
    });
    let generators = draws(program).then(|| read(&mut t, I64, frame, offset_of!(Frame, generators)));

    let write = |t: &mut Translator, value, offset: usize| {
        t.clif.b.ins().store(MemFlagsData::trusted(), value, frame, offset as i32)
    };
    if let Some(result) = t.body(generators)? {
        write(&mut t, result, offset_of!(Frame, result));
    }
    let [status, first, second] = t.enter_exit();
    write(&mut t, first, offset_of!(Frame, details));
    write(&mut t, second, offset_of!(Frame, details) + 4);
    Ok(t.finish(status))
}

pub fn draws(program: &Program) -> bool {
    program.kernel.body.as_deref().is_some_and(lockstep::draws)
}
