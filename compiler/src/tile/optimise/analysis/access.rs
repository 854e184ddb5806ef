//! Loads and stores without post-increment, taken apart.

use super::{Induction, Invariant, Linear, Loop, Site};
use crate::tile::mir::{Arg, Function, Memory, Op, Value};
use codelet_ir::isa::Opcode::{self, Add, Mul};

/// Its address is `base + delta + offset × width`.
#[derive(Clone, Copy)]
pub struct Access {
    pub site: Site,
    pub opcode: Opcode,
    pub width: i32,
    pub memory: Memory,
    /// What it loads, or what it stores.
    pub data: Value,
    pub is_store: bool,
    pub base: Value,
    pub delta: Value,
    /// An immediate, or an index.
    pub offset: Arg,
    /// Its form with a post-increment.
    pub stepping: Opcode,
}

impl Access {
    pub fn at(function: &Function, site: Site) -> Option<Access> {
        let inst = site.inst(function)?;
        let Op::Machine(opcode) = inst.op else { return None };
        let form = codelet_ir::isa::Addressing::of(opcode).filter(|form| form.plain == opcode)?;
        let [.., Arg::Value(base), Arg::Value(delta), offset] = inst.args[..] else { return None };
        let is_store = inst.results.is_empty();
        let data = if is_store { inst.args[0].value()? } else { inst.results[0] };
        let (width, stepping) = (form.bytes, form.stepping);
        Some(Access { site, opcode, width, memory: inst.memory?, data, is_store, base, delta, offset, stepping })
    }

    /// The access at `site`, if it has a fixed offset and uses `pointer` as its base or delta and in no other way.
    pub fn through(function: &Function, site: Site, pointer: Value) -> Option<Access> {
        let access = Access::at(function, site)?;
        let is_address = (access.base == pointer) != (access.delta == pointer) && access.data != pointer;
        (is_address && access.offset.value().is_none()).then_some(access)
    }

    /// The offset in bytes, unless it is an index.
    pub fn displacement(&self) -> Option<i32> {
        if let Arg::Imm(offset) = self.offset { Some(offset * self.width) } else { None }
    }

    /// The immediate that stands for `bytes`, if there is one.
    pub fn offset_for(&self, bytes: i32) -> Option<Arg> {
        (bytes % self.width == 0 && (0..1 << 12).contains(&(bytes / self.width)))
            .then_some(Arg::Imm(bytes / self.width))
    }

    /// The same for a post-increment.
    pub fn stride_for(&self, bytes: i32) -> Option<Arg> {
        (bytes % self.width == 0 && i8::try_from(bytes / self.width).is_ok()).then_some(Arg::Imm(bytes / self.width))
    }

    /// Whichever of its base and delta is not `part`.
    pub fn beside(&self, part: Value) -> Value {
        if self.base == part { self.delta } else { self.base }
    }

    /// Gives the instruction this base, delta and offset.
    pub fn write(&self, function: &mut Function) {
        let args = &mut function[self.site.block].insts[self.site.at].args;
        let first = args.len() - 3;
        args[first..].copy_from_slice(&[self.base.into(), self.delta.into(), self.offset]);
    }

    /// Makes the instruction access `base + delta`, and give the delta plus `stride` elements as `stepped`.
    pub fn post_increment(&self, function: &mut Function, stride: Arg, stepped: Value) {
        Access { offset: stride, ..*self }.write(function);
        let inst = &mut function[self.site.block].insts[self.site.at];
        inst.op = Op::Machine(self.stepping);
        inst.results.push(stepped);
    }
}

impl Loop<'_> {
    pub fn address(self, access: &Access) -> Linear {
        let offset = self.linear(access.offset).scale(Mul, &Invariant::Known(access.width));
        self.linear(access.base).combine(Add, self.linear(access.delta)).combine(Add, offset)
    }
}

impl Induction {
    /// The accesses at `sites`, if it is the delta of every one. Its own increment does not count.
    pub fn accesses(&self, function: &Function, sites: impl IntoIterator<Item = Site>) -> Option<Vec<Access>> {
        let is_increment = |site: &Site| site.inst(function).is_some_and(|inst| inst.results[..] == [self.next]);
        let access = |site| {
            let access = Access::at(function, site)?;
            let is_only_delta = ![access.base.into(), access.data.into(), access.offset].contains(&self.value.into());
            is_only_delta.then_some(access)
        };
        sites.into_iter().filter(|site| !is_increment(site)).map(access).collect()
    }
}
