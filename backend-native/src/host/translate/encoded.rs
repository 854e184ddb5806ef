//! Calls a vector loop that `x86` encodes.

use super::{DATA, Translator};
use crate::Error;
use crate::host::vector::x86::{self, Word};
use crate::host::vector::{Memory, VectorLoop};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, StackSlotData, StackSlotKind, Value};
use cranelift_codegen::isa::CallConv;

impl Translator<'_, '_> {
    /// Gives the trips or rows that are left, and the 128-bit parts of each carried value.
    pub(super) fn call_encoded(
        &mut self,
        vectors: &VectorLoop,
        memory: &Memory,
        count: Value,
        has_rows: bool,
    ) -> Result<(Value, Vec<Vec<Value>>), Error> {
        let function = x86::encode(vectors, memory, has_rows);
        let passed = &memory.pointers[..memory.pointers.len().min(x86::PASSED_POINTERS)];
        let mut signature = ir::Signature::new(CallConv::SystemV);
        (signature.params, signature.returns) = (vec![AbiParam::new(I64); 2 + passed.len()], vec![AbiParam::new(I64)]);
        let id = self.module.declare_anonymous_function(&signature).map_err(Error::internal)?;
        self.module.define_function_bytes(id, x86::ALIGNMENT as u64, &function.code, &[]).map_err(Error::internal)?;

        let below = (8 * function.words.len() as u32).next_multiple_of(16);
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, below + function.block_size, 4);
        let slot = self.clif.b.create_sized_stack_slot(room);
        let block = self.clif.b.ins().stack_addr(I64, slot, below as i32);
        let words =
            (1..).zip(&function.words).filter_map(|(nth, &word)| Some((self.word(word, memory, count)?, -8 * nth)));
        let words: Vec<(Value, i32)> = words.collect();
        let b = &mut self.clif.b;
        for (value, offset) in words.into_iter().chain(function.inputs) {
            b.ins().store(DATA, value, block, offset);
        }
        let callee = self.module.declare_func_in_func(id, b.func);
        let call = b.ins().call(callee, &[&[block, count], passed].concat());
        let left = b.inst_results(call)[0];
        let mut quarters = |start: &i32| {
            (0..vectors.shape().bytes as i32)
                .step_by(16)
                .map(|offset| b.ins().load(self.clif.shape, DATA, block, start + offset))
                .collect()
        };
        Ok((left, function.carried.iter().map(&mut quarters).collect()))
    }

    /// `None` if it needs no first value.
    fn word(&mut self, word: Word, memory: &Memory, count: Value) -> Option<Value> {
        let (b, others) = (&mut self.clif.b, &memory.others);
        Some(match word {
            Word::Pointer(stream) => memory.pointers[stream],
            Word::Stride(stream) => memory.strides[stream],
            Word::Table(table) => memory.tables[table],
            Word::Trips => count,
            Word::Count(nth) => others[nth].count,
            Word::Data(nth) => memory.jumps[nth].data,
            Word::First(nth) => memory.jumps[nth].first,
            Word::Scale(nth) => memory.jumps[nth].scale,
            Word::Limit(nth) => memory.jumps[nth].limit,
            Word::Counter(_) => return None,
            Word::Pitch(nth, stream) => others[nth].pitches[stream]?,
            Word::Span(nth, stream) => b.ins().imul(others[nth].pitches[stream]?, others[nth].count),
            Word::Skip(stream) => {
                let covered = b.ins().imul(count, memory.strides[stream]);
                let pitch = others[0].pitches[stream].unwrap_or_else(|| b.ins().iconst(I64, 0));
                b.ins().isub(pitch, covered)
            }
        })
    }
}
