//! The calling convention of an exported function: what it declares, and the standard one for the rest.

use super::{Check, Checker};
use crate::diagnostics::{Code, Diagnostic};
use crate::front::syntax::ast::{Function, Name};
use codelet_ir::signature::{Convention, Field, Shape, Slot};
use codelet_ir::target::Target;
use codelet_ir::types::Type;

const MAIN_REGISTERS: u8 = 12;
const AUX_REGISTERS: u8 = 8;
const LINK: u8 = 10;
const STACK_POINTER: u8 = 11;
const PRESERVED: (u16, u8) = (0b1111_1000_0000, 0b1100_0000);

fn is_register(slot: Slot) -> bool {
    matches!(slot, Slot::Main(..MAIN_REGISTERS) | Slot::Aux(..AUX_REGISTERS))
}

fn after(slot: Slot, count: u8) -> Slot {
    match slot {
        Slot::Main(number) => Slot::Main(number + count),
        Slot::Aux(number) => Slot::Aux(number + count),
        Slot::Stack(words) => Slot::Stack(words + u32::from(count)),
    }
}

impl<'a> Checker<'a> {
    fn register(&mut self, name: &Name) -> Check<Slot> {
        let slot = match (name.text.as_str(), name.text[1..].parse()) {
            ("lr", _) => Some(Slot::Main(LINK)),
            ("sp", _) => Some(Slot::Main(STACK_POINTER)),
            (text, Ok(number)) if text.starts_with('m') => Some(Slot::Main(number)),
            (text, Ok(number)) if text.starts_with('a') => Some(Slot::Aux(number)),
            _ => None,
        };
        let error = Diagnostic::error(Code::Convention, name.at, format!("`{}` is not a general register", name.text));
        slot.filter(|slot| is_register(*slot))
            .map_or_else(|| self.fail(error.note("they are `m0` to `m11` and `a0` to `a7`")), Ok)
    }

    fn register_for(&mut self, name: &Name, is_float: bool) -> Check<Slot> {
        let slot = self.register(name)?;
        if matches!(slot, Slot::Aux(_)) != is_float {
            return self.error(
                Code::Convention,
                name.at,
                "a worker's floats travel in `a` registers, and everything else in `m` registers",
            );
        }
        Ok(slot)
    }

    fn preserved(&mut self, function: &Function) -> Check<(u16, u8)> {
        let Some(runs) = &function.preserves else { return Ok(PRESERVED) };
        let (mut main, mut aux) = (0, 0);
        for (first, last, is_inclusive) in runs {
            let bits =
                |first: u8, last: u8| (first..last + u8::from(*is_inclusive)).fold(0, |bits, n| bits | 1u16 << n);
            match (self.register(first)?, self.register(last)?) {
                (Slot::Main(a), Slot::Main(b)) if a <= b => main |= bits(a, b),
                (Slot::Aux(a), Slot::Aux(b)) if a <= b => aux |= bits(a, b) as u8,
                _ => {
                    return self.error(
                        Code::Convention,
                        first.at.to(last.at),
                        "a run of registers goes upwards, in one file",
                    );
                }
            }
        }
        Ok((main, aux))
    }

    fn scratch(&mut self, function: &'a Function) -> Check<std::ops::Range<u32>> {
        const WORDS: u32 = Target::SCRATCH_BYTES / 4;
        let Some(range) = &function.scratch else { return Ok(0..0) };
        let (ends, _, is_inclusive) =
            self.statically("a constant", range.at, |this| this.ends(range, Some(Type::U32)))?;
        match ends.map(|end| end.expr.constant) {
            [Some(first), Some(last)] if first <= last && last <= WORDS - u32::from(is_inclusive) => {
                Ok(first..last + u32::from(is_inclusive))
            }
            _ => {
                let message = format!("the scratch area has the words 0..={}", WORDS - 1);
                self.fail_unless_speculative(Diagnostic::error(Code::Convention, range.at, message))
            }
        }
    }

    pub(super) fn convention(
        &mut self,
        function: &'a Function,
        fields: &[Field],
        is_supervisor: bool,
    ) -> Check<Convention> {
        let (mut preserves_main, mut preserves_aux) = self.preserved(function)?;
        let is_float = |field: &Field| field.shape == Shape::Member && field.ty.is_float() && !is_supervisor;
        if is_supervisor && (function.scratch.is_some() || function.preserves.is_some() && preserves_aux != 0) {
            return self.error(
                Code::Convention,
                function.name.at,
                "a supervisor has no `a` registers and no scratch area",
            );
        }
        preserves_aux *= u8::from(!is_supervisor);
        let link = function.link.as_ref().map_or(Ok(Slot::Main(LINK)), |name| self.register_for(name, false))?;
        let words = |field: &Field| if field.shape == Shape::Member { 1 } else { field.state_size().div_ceil(4) as u8 };
        let (mut taken, mut arguments) = (vec![link], vec![Vec::new(); fields.len()]);
        for ((param, field), slots) in function.params.iter().zip(fields).zip(&mut arguments) {
            let Some(name) = &param.register else { continue };
            let first = self.register_for(name, is_float(field))?;
            *slots = (0..words(field)).map(|word| after(first, word)).collect();
            if slots.iter().any(|slot| taken.contains(slot) || !is_register(*slot)) {
                let error =
                    Diagnostic::error(Code::Convention, name.at, format!("there is no room for `{}` here", field.name));
                return self.fail(
                    error.note("each argument and the return address need registers of their own; a `[T]` needs two"),
                );
            }
            taken.extend(slots.iter());
        }
        let has_stack = preserves_main >> STACK_POINTER & 1 == 1 && !taken.contains(&Slot::Main(STACK_POINTER));
        let mut stack = (0..).map(Slot::Stack);
        for ((param, field), slots) in function.params.iter().zip(fields).zip(&mut arguments) {
            while slots.len() < usize::from(words(field)) {
                let (first, count) = if is_float(field) { (Slot::Aux(0), 6) } else { (Slot::Main(0), 4) };
                let free = (0..count).map(|n| after(first, n)).find(|slot| !taken.contains(slot));
                let Some(slot) = free.or_else(|| stack.next().filter(|_| has_stack)) else {
                    let error = Diagnostic::error(
                        Code::Convention,
                        param.name.at,
                        "no register is left, and there is no stack",
                    );
                    return self.fail(error.help("name a register with `@`, or add `m11` to `preserves`"));
                };
                taken.push(slot);
                slots.push(slot);
            }
        }
        let result = self.result_slot(function, is_supervisor)?;
        match result {
            Some((_, slot)) if slot == link || slot == Slot::Main(STACK_POINTER) && has_stack => {
                return self.error(Code::Convention, function.name.at, "the result needs a register of its own");
            }
            Some((_, Slot::Main(number))) => preserves_main &= !(1 << number),
            Some((_, Slot::Aux(number))) => preserves_aux &= !(1 << number),
            _ => {}
        }
        let link = if let Slot::Main(number) = link { number } else { LINK };
        Ok(Convention {
            arguments,
            link,
            preserves_main,
            preserves_aux,
            scratch: self.scratch(function)?,
            has_stack,
            result,
        })
    }

    fn result_slot(&mut self, function: &'a Function, is_supervisor: bool) -> Check<Option<(Type, Slot)>> {
        let Some(declared) = &function.result else { return Ok(None) };
        let Some(ty) = self.sized_type(declared)?.as_scalar() else {
            return self.error(
                Code::Convention,
                declared.at,
                "an exported function returns a scalar; use an `out` parameter",
            );
        };
        let is_float = ty.is_float() && !is_supervisor;
        let standard = if is_float { Slot::Aux(0) } else { Slot::Main(0) };
        let slot = function.result_register.as_ref().map_or(Ok(standard), |name| self.register_for(name, is_float))?;
        Ok(Some((ty, slot)))
    }
}
