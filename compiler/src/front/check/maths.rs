//! Calls of the prelude. The operands are checked here, so that no mistake is reported inside it.

use super::checked::Checked;
use super::instances::GenericArgument;
use super::known::Known;
use super::predefined::Operands;
use super::types::Ty;
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::syntax::ast::{Call, Item};
use codelet_ir::types::Type;

impl<'a> Checker<'a> {
    pub(super) fn maths(&mut self, takes: Operands, call: &'a Call, want: Option<Type>, at: Span) -> Check<Checked> {
        let name = &call.name.text;
        let given = if call.generics.is_empty() { None } else { Some(self.type_argument(call)?) };
        if let Some(ty) = given.filter(|ty| !ty.is_float() || takes == Operands::Bits && *ty != Type::F32) {
            return self.error(Code::Type, at, format!("`{name}` is not defined for `{ty}`"));
        }
        let (mut operands, loose) = match takes {
            Operands::Float => {
                let operands = self.arguments::<1>(call, at)?;
                self.floats(operands, given.or(want), name, at).map(|(all, loose)| (Vec::from(all), loose))?
            }
            Operands::TwoFloats => {
                let operands = self.arguments::<2>(call, at)?;
                self.floats(operands, given.or(want), name, at).map(|(all, loose)| (all.into(), loose))?
            }
            Operands::FloatAndInteger => {
                let [base, power] = self.arguments(call, at)?;
                let ([base], loose) = self.floats([base], given.or(want), name, at)?;
                (vec![base, self.typed(power, Type::I32)?], loose)
            }
            Operands::Bits => {
                let [bits] = self.arguments(call, at)?;
                let bits = self.typed(bits, Type::U16)?;
                return self.call_prelude(name, vec![bits], at);
            }
        };
        if let Some(ty) = given {
            operands[0] = self.coerce(operands[0].clone(), ty)?;
        }
        let value = self.call_prelude(name, operands, at)?;
        Ok(if value.scalar_type().is_float() && given.is_none() { value.with_loose(loose) } else { value })
    }

    /// A function with no type parameter is for `f32`, and halves go through that.
    pub(super) fn call_prelude(&mut self, name: &str, mut operands: Vec<Checked>, at: Span) -> Check<Checked> {
        let Some(Item::Function(function)) = self.program.prelude_item(name) else { unreachable!("`{name}` exists") };
        let ty = operands[0].scalar_type();
        let is_widened = ty == Type::F16 && function.generics.is_empty();
        for operand in &mut operands {
            if is_widened && operand.scalar_type() == ty {
                *operand = self.convert(operand.clone(), Type::F32);
            }
            operand.known = Known::Scalar(self.hold(operand.term()));
        }
        let generics = function.generics.iter().map(|_| GenericArgument::Type(Ty::Scalar(ty))).collect();
        let instance = self.instantiate(function, generics, &operands, at);
        if let Some(limit) = self.overflow.as_mut().filter(|limit| limit.at().is_in_prelude()) {
            limit.labels[0].0 = at;
        }
        let (summary, inputs) = instance?;
        let value = self.result_of(&summary, &inputs, operands, at);
        Ok(if is_widened && value.scalar_type() == Type::F32 { self.convert(value, ty) } else { value })
    }
}
