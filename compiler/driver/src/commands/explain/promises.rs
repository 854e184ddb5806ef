//! Finds what the author could promise to gain speed, by compiling with each promise.
//!
//! Both versions are then simulated on the same inputs, which keep the promise. So the gain is what a caller who
//! can keep it would see, and a promise that the code already tests for at run time gains only that test.

use codelet_compiler::tile::KernelReport;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Module};
use codelet_ir::signature::{Extent, FieldId, Shape, Signature};
use codelet_ir::types::{Position, Type};
use codelet_runtime::engine::{Engine, Settings};
use codelet_runtime::program::Program;
use codelet_testsuite::case::{Case, generate};
use codelet_testsuite::compare::{Comparison, Original};

/// A short case shows entry code and tails, and a long one the loops.
const CASES: [&str; 2] = ["n24", "n1000"];

/// A smaller saving is not worth a promise.
const WORTHWHILE: f64 = 0.95;

/// Each promise costs a compilation.
const MOST_SINGLE_FIELDS: usize = 4;

pub struct Gain {
    /// What to write in the source.
    pub promise: String,
    pub loops: Vec<LoopGain>,
    pub runs: Vec<RunGain>,
    pub bytes: [u32; 2],
}

/// Slots for each source trip, without the promise and with it.
pub struct LoopGain {
    pub at: Position,
    pub slots: [f64; 2],
}

/// Slots of a whole launch, without the promise and with it.
pub struct RunGain {
    pub elements: u32,
    pub slots: [f64; 2],
}

struct Promise {
    text: String,
    signature: Signature,
}

/// The promises that pay, best first.
pub fn gains(program: &Program, index: usize, report: &KernelReport) -> Vec<Gain> {
    let signature = &program.kernel(index).signature;
    let pays = |promise: &Promise| measure(program, index, report, promise).filter(|gain| gain.ratio() < WORTHWHILE);
    // A wider promise is kept only if it does better than the narrower ones before it.
    let widen = |mut gains: Vec<Gain>, promises: &[Promise]| {
        for gain in promises.iter().filter_map(pays) {
            if gains.iter().all(|known| gain.ratio() < known.ratio() * WORTHWHILE) {
                gains.push(gain);
            }
        }
        gains
    };
    let alignments = alignments(signature);
    let mut gains = widen(Vec::new(), &alignments);
    gains.extend(widen(Vec::new(), &separations(signature)));
    if let Some(aligned) = alignments.last() {
        let both = |more: Promise| Promise { text: format!("{}, and {}", aligned.text, more.text), ..more };
        gains = widen(gains, &separations(&aligned.signature).into_iter().map(both).collect::<Vec<_>>());
    }
    gains.extend(lengths(signature).iter().filter_map(pays));
    gains.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    gains
}

impl Gain {
    /// By whole launches where any could be made, else by loops. Long data counts most.
    fn ratio(&self) -> f64 {
        let ratio = |[before, after]: [f64; 2]| after / before;
        match &self.runs[..] {
            [] => self.loops.iter().map(|each| ratio(each.slots)).fold(1.0, f64::min),
            [.., long] if ratio(long.slots) > 1.0 / WORTHWHILE => ratio(long.slots),
            runs => runs.iter().map(|run| ratio(run.slots)).product(),
        }
    }
}

fn vectors(signature: &Signature) -> Vec<FieldId> {
    let is_vector = |&id: &FieldId| matches!(signature.field(id).shape, Shape::Vector(_) | Shape::Rows { .. });
    signature.field_ids().filter(is_vector).collect()
}

fn names(signature: &Signature, fields: &[FieldId], quote: &str) -> String {
    fields.iter().map(|&id| format!("{quote}{}{quote}", signature.field(id).name)).collect::<Vec<_>>().join(", ")
}

/// Each field alone, then all of them.
fn alignments(signature: &Signature) -> Vec<Promise> {
    let loose: Vec<FieldId> = vectors(signature).into_iter().filter(|&id| signature.field(id).align < 8).collect();
    let singles = loose.chunks(1).filter(|_| (2..=MOST_SINGLE_FIELDS).contains(&loose.len()));
    let promise = |fields: &[FieldId]| {
        let mut promised = signature.clone();
        fields.iter().for_each(|id| promised.fields[id.0 as usize].align = 8);
        Promise { text: format!("`align 8` on {}", names(signature, fields, "`")), signature: promised }
    };
    singles.chain([&loose[..]]).filter(|fields| !fields.is_empty()).map(promise).collect()
}

/// Each pair, then all of them; and all of them in interleaved memory, where one instruction reaches three.
fn separations(signature: &Signature) -> Vec<Promise> {
    let all = vectors(signature);
    let pairs_of = |fields: &[FieldId]| -> Vec<(FieldId, FieldId)> {
        let pairs = fields.iter().flat_map(|&a| fields.iter().filter(move |&&b| a < b).map(move |&b| (a, b)));
        pairs.filter(|&(a, b)| !signature.are_apart(a, b)).collect()
    };
    let promise = |fields: &[FieldId]| {
        let mut promised = signature.clone();
        promised.apart.extend(pairs_of(fields));
        Promise { text: format!("`requires apart({})`", names(signature, fields, "")), signature: promised }
    };
    let pairs = pairs_of(&all);
    let mut promises: Vec<Promise> = pairs.iter().filter(|_| all.len() == 3).map(|&(a, b)| promise(&[a, b])).collect();
    promises.extend((!pairs.is_empty()).then(|| promise(&all)));
    if all.iter().any(|&id| !signature.field(id).interleaved) && all.len() <= MOST_SINGLE_FIELDS {
        let Promise { text, signature: mut promised } = promise(&all);
        all.iter().for_each(|id| promised.fields[id.0 as usize].interleaved = true);
        let interleaved = format!("`interleaved` on {}", names(signature, &all, "`"));
        let text = if pairs.is_empty() { interleaved } else { format!("{text} with {interleaved}") };
        promises.push(Promise { text, signature: promised });
    }
    promises
}

/// For the lengths of vectors: that there is no tail, and that one `rpt` is enough on any tile.
fn lengths(signature: &Signature) -> Vec<Promise> {
    let mut lengths: Vec<(String, Expr)> = Vec::new();
    for id in signature.field_ids() {
        let field = signature.field(id);
        let Shape::Vector(dimension) = &field.shape else { continue };
        let length = match &dimension.extent {
            Extent::Stored => (format!("{}.len", field.name), Expr::new(Type::U32, ExprKind::Len(id, None))),
            Extent::Computed(expr @ Expr { kind: ExprKind::Member(member), .. }) => {
                (signature.field(*member).name.clone(), expr.clone())
            }
            _ => continue,
        };
        lengths.extend((!lengths.contains(&length)).then_some(length));
    }
    let narrowest = vectors(signature).into_iter().map(|id| signature.field(id).ty.size()).min().unwrap_or(4);
    let (lanes, constant) = (8 / narrowest, |value| Expr::constant(Type::U32, value));
    let promises = lengths.into_iter().take(MOST_SINGLE_FIELDS).flat_map(|(name, length)| {
        let remainder = Expr::binary(BinaryOp::Rem, length.clone(), constant(lanes));
        [
            (format!("{name} % {lanes} == 0"), Expr::compare(CompareOp::Eq, remainder, constant(0))),
            (format!("{name} <= 4095"), Expr::compare(CompareOp::Le, length.clone(), constant(4095))),
            (format!("{name} >= 16"), Expr::compare(CompareOp::Ge, length, constant(16))),
        ]
    });
    let promise = |(text, condition)| {
        let mut promised = signature.clone();
        promised.requires.push((condition, signature.at));
        Promise { text: format!("`requires {text}`"), signature: promised }
    };
    promises.map(promise).collect()
}

fn measure(program: &Program, index: usize, before: &KernelReport, promise: &Promise) -> Option<Gain> {
    let mut kernel = program.kernel(index).clone();
    kernel.signature = promise.signature.clone();
    let module = Module { files: program.module.files.clone(), kernels: vec![kernel] };
    let promised = Program::new(module, Default::default(), program.options);
    let after = promised.compiled().ok()?.reports.first()?;
    let per_trip = |report: &KernelReport, at| {
        let version = report.loops.iter().find(|each| each.at == at && each.is_innermost)?;
        Some(f64::from(version.slots) / f64::from(version.lanes))
    };
    let mut places: Vec<Position> = before.loops.iter().map(|each| each.at).collect();
    places.dedup();
    let loops =
        places.into_iter().filter_map(|at| Some(LoopGain { at, slots: [per_trip(before, at)?, per_trip(after, at)?] }));
    let cases =
        generate(promised.kernel(0), program.options.target, 0, &Settings::default(), &|name| CASES.contains(&name))
            .cases;
    Some(Gain {
        promise: promise.text.clone(),
        loops: loops.filter(|each| each.slots[1] < each.slots[0]).collect(),
        runs: cases.iter().filter_map(|case| simulate(program, &promised, case)).collect(),
        bytes: [before.bytes, after.bytes],
    })
}

/// Both versions run under the promised declaration, which places the fields as it says.
fn simulate(program: &Program, promised: &Program, case: &Case) -> Option<RunGain> {
    let original = Original::Assembly(program.assembled().ok()?);
    let report = Comparison { original, engines: &[Engine::Sim], ..Comparison::new(promised, 0) }.case(case);
    report.ratio()?;
    let slots = [report.original_slots()?, report.slots?].map(|slots| slots as f64 / report.launches as f64);
    Some(RunGain { elements: report.elements, slots })
}
