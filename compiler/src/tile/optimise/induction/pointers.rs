//! Turns a variable that only ever serves as an index into a pointer, which accesses can step for nothing.
//!
//! Such a variable is a *web*: block parameters and additions that feed each other, however many loops they
//! pass through. Strength reduction cannot do this, since the variable need not go up evenly.

use crate::tile::mir::{Arg, BlockId, Function, Op, Value};
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::{Access, Analysis, Site};
use crate::tile::optimise::edit::Edits;
use codelet_ir::isa::Opcode::{Add, Mul, Shl, Sub};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A web can become a pointer only if the address of its array is at hand wherever it goes, so the fields
/// that webs index are loaded on entry. Sinking later takes each load as far down as it can go.
pub fn load_origins_on_entry(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    let headers = analysis.graph.loops.iter().map(|natural| natural.header);
    let webs = find_webs(function, &analysis, headers);
    let origins: BTreeSet<Value> =
        webs.iter().flat_map(|web| &web.elements).map(|element| element.access.base).collect();
    for site in origins.into_iter().filter_map(|origin| analysis.site(origin)) {
        let is_field = Access::at(function, site)
            .is_some_and(|load| analysis.op(load.base) == Some(Op::VertexBase) && load.offset.value().is_none());
        if is_field && site.block != BlockId::ENTRY {
            let load = function.take_inst(site);
            function[BlockId::ENTRY].insts.push(load);
        }
    }
}

pub fn convert_indices(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    let is_header = |&block: &BlockId| analysis.loop_around(block).is_some_and(|each| each.header == block);
    for web in find_webs(function, &analysis, analysis.graph.order.iter().copied().filter(is_header)) {
        if web.pays(&analysis) {
            web.convert(function, &analysis, &mut edits);
        }
    }
    edits.apply(function);
}

/// The webs that grow from the parameters of `headers`. No two share a value.
fn find_webs(function: &Function, analysis: &Analysis, headers: impl Iterator<Item = BlockId>) -> Vec<Web> {
    let (mut webs, mut taken) = (Vec::new(), FxHashSet::default());
    for header in headers {
        for (position, &seed) in function[header].params.iter().enumerate() {
            let mut web = Web { work: vec![seed], params: BTreeSet::from([(header, position)]), ..Web::default() };
            let is_whole = web.grow(function, analysis, &taken);
            taken.extend(&web.values);
            if is_whole && !web.elements.is_empty() {
                webs.push(web);
            }
        }
    }
    webs
}

#[derive(Default)]
struct Web {
    values: FxHashSet<Value>,
    /// Values whose uses are yet to be followed.
    work: Vec<Value>,
    params: BTreeSet<(BlockId, usize)>,
    additions: Vec<Addition>,
    elements: Vec<Element>,
    /// The values that are added to or handed on.
    carried: FxHashSet<Value>,
}

/// `sum = index + addend`.
#[derive(Clone, Copy)]
struct Addition {
    site: Site,
    sum: Value,
    index: Value,
    addend: Arg,
}

/// An access to the element `index + offset` of the array at its base.
struct Element {
    access: Access,
    index: Value,
    offset: i32,
}

impl Web {
    /// Follows its values forwards. Fails if anything needs one as a number, or if it meets one of `taken`.
    fn grow(&mut self, function: &Function, analysis: &Analysis, taken: &FxHashSet<Value>) -> bool {
        while let Some(value) = self.work.pop() {
            if taken.contains(&value) {
                return false;
            }
            if self.values.insert(value)
                && !analysis.uses(value).iter().all(|&site| self.follow(function, analysis, value, site))
            {
                return false;
            }
        }
        true
    }

    fn follow(&mut self, function: &Function, analysis: &Analysis, index: Value, site: Site) -> bool {
        let Some(inst) = site.inst(function) else { return self.follow_exit(function, index, site.block) };
        if let Some(access) = Access::at(function, site) {
            self.elements.push(Element { access, index, offset: 0 });
            return access.offset == index.into()
                && analysis.is_zero(access.delta)
                && ![access.base, access.data].contains(&index);
        }
        let [result] = inst.results[..] else { return false };
        if let Some(addend) = analysis.increment(result, index) {
            self.additions.push(Addition { site, sum: result, index, addend });
            self.carried.insert(index);
            self.work.push(result);
            return true;
        }
        // An access that has an offset takes its index in bytes, as its delta.
        inst.op == Op::Machine(Shl)
            && analysis.uses(result).iter().all(|&site| {
                let Some(access) = Access::through(function, site, result) else { return false };
                let Arg::Imm(offset @ 0..1024) = access.offset else { return false };
                self.elements.push(Element { access, index, offset });
                access.delta == result && analysis.in_elements(result, access.width) == Some(index)
            })
    }

    /// An exit may only hand the value on to parameters.
    fn follow_exit(&mut self, function: &Function, index: Value, from: BlockId) -> bool {
        let block = &function[from];
        let edges = block.exit.edges().into_iter().map(|edge| (edge.to, &edge.args));
        let mut passed = 0;
        for (to, args) in edges.chain(block.repeat().map(|repeat| (from, &repeat.next))) {
            for position in (0..args.len()).filter(|&position| args[position] == index) {
                self.params.insert((to, position));
                self.work.push(function[to].params[position]);
                passed += 1;
            }
        }
        self.carried.insert(index);
        passed == block.exit.uses().iter().filter(|&&used| used == index).count()
    }

    /// The array that the pointer points into. Other arrays are reached by their distance from it.
    fn origin(&self) -> Value {
        self.elements[0].access.base
    }

    fn width(&self) -> i32 {
        self.elements[0].access.width
    }

    /// Scaling an addend and moving a base are free only outside the loop that uses them.
    fn pays(&self, analysis: &Analysis) -> bool {
        let is_outside = |arg: Arg, site: Site| match (arg.value(), analysis.loop_around(site.block)) {
            (None, _) => true,
            (Some(value), _) if self.values.contains(&value) => false,
            (Some(value), Some(each)) => each.is_invariant(value),
            (Some(value), None) => analysis.home(value) != Some(site.block),
        };
        let fits = |Element { access, .. }: &Element| {
            access.width == self.width() && is_outside(access.base.into(), access.site)
        };
        let has_origin = |&(block, _): &(BlockId, usize)| {
            analysis.home(self.origin()).is_some_and(|home| home != block && analysis.graph.dominates(home, block))
        };
        self.elements.iter().all(fits)
            && self.additions.iter().all(|addition| is_outside(addition.addend, addition.site))
            && self.params.iter().all(has_origin)
    }

    /// How many elements the pointer stays below its accesses. Offsets reach only upwards, so in a loop of branches
    /// this lets the first access step it while the rest still find their elements.
    fn lag(&self, analysis: &Analysis) -> i32 {
        let mut accesses = self.elements.iter().map(|element| element.access);
        let stores_elsewhere =
            |access: Access| access.is_store && access.site.block != self.elements[0].access.site.block;
        if !accesses.clone().any(stores_elsewhere)
            || accesses.any(|access| analysis.is_hardware_loop(access.site.block))
        {
            return 0;
        }
        let small = |addition: &Addition| if let Arg::Imm(step @ 1..=16) = addition.addend { step } else { 0 };
        self.additions.iter().map(small).max().unwrap_or(0)
    }

    /// Each value `index` becomes `origin + (index - lag) × width`.
    fn convert(&self, function: &mut Function, analysis: &Analysis, edits: &mut Edits) {
        let (width, lag) = (Arg::Imm(self.width()), self.lag(analysis));
        let additions: FxHashMap<Value, &Addition> = self.additions.iter().map(|each| (each.sum, each)).collect();
        for &Element { access, index, offset } in &self.elements {
            let (mut base, mut delta) = (self.distance(function, analysis, &access, edits), index);
            // A sum that nothing carries on is better off as part of the base.
            if let Some(addition) = additions.get(&index)
                && !self.carried.contains(&index)
                && analysis.graph.loop_of[addition.site.block.index()]
                    == analysis.graph.loop_of[access.site.block.index()]
            {
                let mut emit = edits.before(function, access.site);
                let further = emit.op(Mul, addition.addend, width);
                (base, delta) = (emit.op(Add, base, further), addition.index);
            }
            Access { base, delta, offset: Arg::Imm(lag + offset), ..access }.write(function);
        }
        for addition in &self.additions {
            let bytes = edits.before(function, addition.site).op(Mul, addition.addend, width);
            function.inst_mut(addition.site).args = [addition.index.into(), bytes.into()][..].into();
        }
        for &(block, position) in &self.params {
            let own_trips = function[block].repeat().map(|_| block);
            for from in analysis.graph.preds[block.index()].iter().copied().chain(own_trips) {
                let index = function.args(from, block)[position];
                if self.values.contains(&index) {
                    continue;
                }
                let mut emit = edits.before(function, Site::exit(from));
                let bytes = emit.op(Mul, index, width);
                let address = emit.op(Add, bytes, self.origin());
                let lagging = emit.op(Add, address, Arg::Imm(-lag * self.width()));
                function.args_mut(from, block)[position] = lagging;
            }
        }
    }

    /// From the origin to the base of `access`. It is worked out on entry if it can be.
    fn distance(&self, function: &mut Function, analysis: &Analysis, access: &Access, edits: &mut Edits) -> Value {
        let is_on_entry =
            [access.base, self.origin()].iter().all(|&value| analysis.home(value) == Some(BlockId::ENTRY));
        let site = if is_on_entry { access.site.min(Site::exit(BlockId::ENTRY)) } else { access.site };
        edits.before(function, site).op(Sub, access.base, self.origin())
    }
}
