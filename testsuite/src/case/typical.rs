//! Makes up ordinary inputs on which a kernel's loops really run, to measure it by.
//!
//! A declaration does not say which integers are counts, strides or indices. So the search starts from the largest
//! even sizes that the interpreter accepts, and then changes one field at a time while that gives the loops more trips.

use std::collections::{BTreeMap, BTreeSet};

use codelet_ir::arguments;
use codelet_ir::interp;
use codelet_ir::loops::{Kernel, PrintPart, Stmt, StmtKind, walk_mut};
use codelet_ir::signature::{Access, Dimension, Extent, Field, Shape};
use codelet_ir::target::Target;
use codelet_ir::types::Position;
use codelet_runtime::engine::Settings;

use super::generate::{mend, of_length, sizing_members};
use super::{Case, FieldSpec, Fill, Offsets, edges, members};
use crate::random::Lcg;

/// All but the last few divide evenly among lanes, workers and blocks of a product.
const SIDES: [u32; 7] = [960, 96, 48, 32, 16, 8, 4];
const MOST_TRIPS: u64 = 80_000;
/// So many trips show what a loop costs.
const ENOUGH_TRIPS: u64 = 500;
const MOST_TRIALS: usize = 200;
const MOST_CASES: usize = 3;
const MOST_LAUNCHES: u32 = 16;

#[derive(Clone, Debug, Default)]
pub struct Typical {
    /// More than one only if no one reaches all the loops that they do.
    pub cases: Vec<Case>,
    /// The loops that none of them runs.
    pub idle: Vec<Position>,
}

pub fn typical(kernel: &Kernel, target: Target) -> Typical {
    let (counting, loops) = with_trips_printed(kernel);
    let mut search = Search { kernel, counting, loops: loops.len(), target, accepted: Vec::new(), trials: 0 };
    if let Some(side) = search.start() {
        while search.climb(side) {}
    }
    let (mut cases, mut idle): (Vec<Case>, BTreeSet<usize>) = (Vec::new(), (0..loops.len()).collect());
    while cases.len() < MOST_CASES {
        let news = |trial: &Trial| idle.iter().filter(|&&number| trial.trips[number] > 0).count();
        let Some(best) = search.accepted.iter().rev().max_by_key(|trial| (news(trial), trial.score)) else { break };
        if news(best) == 0 && !cases.is_empty() {
            break;
        }
        cases.push(Case { name: format!("made-up-{}", cases.len() + 1), ..best.case.clone() });
        idle.retain(|&number| best.trips[number] == 0);
    }
    Typical { cases, idle: idle.into_iter().map(|number| loops[number]).collect() }
}

/// A copy in which each trip of a loop prints the loop's number, and nothing else prints.
fn with_trips_printed(kernel: &Kernel) -> (Kernel, Vec<Position>) {
    let (mut copy, mut numbers) = (kernel.clone(), BTreeMap::new());
    let body = copy.body.as_deref_mut().unwrap_or_default();
    walk_mut(body, &mut |stmt| {
        if let StmtKind::Print(parts) = &mut stmt.kind {
            parts.clear();
        }
    });
    walk_mut(body, &mut |stmt| {
        if matches!(stmt.kind, StmtKind::For(_) | StmtKind::Loop(_) | StmtKind::Reduce(_)) {
            let next = numbers.len();
            let number = numbers.entry(stmt.at).or_insert(next).to_string();
            let print = Stmt { kind: StmtKind::Print(vec![PrintPart::Text(number)]), at: stmt.at };
            stmt.blocks_mut().into_iter().for_each(|trip| trip.insert(0, print.clone()));
        }
    });
    let mut loops: Vec<Position> = numbers.keys().copied().collect();
    loops.sort_by_key(|at| numbers[at]);
    (copy, loops)
}

struct Trial {
    case: Case,
    /// Of each loop.
    trips: Vec<u64>,
    /// It grows by one whenever the trips of some loop double, until they are enough.
    score: u32,
}

struct Search<'k> {
    kernel: &'k Kernel,
    counting: Kernel,
    loops: usize,
    target: Target,
    accepted: Vec<Trial>,
    trials: usize,
}

fn index_fills(field: &Field, side: u32) -> [Fill; 6] {
    let below = |end: u32| Fill::Range([0.0, f64::from(end).min(field.ty.limits().1 as f64)]);
    let ramp = |start, step| Fill::Ramp { start, step };
    [below(side), Fill::Range([1.0, 4.0]), ramp(0.0, 1.0), ramp(0.0, 8.0), ramp(1.0, 1.0), ramp(0.0, 0.0)]
}

fn number(field: &Field, value: u32) -> FieldSpec {
    f64::from(value).min(field.ty.limits().1 as f64).into()
}

impl Search<'_> {
    fn best(&self) -> Option<&Trial> {
        self.accepted.iter().rev().max_by_key(|trial| trial.score)
    }

    /// Says whether the interpreter accepts it.
    fn attempt(&mut self, mut case: Case) -> bool {
        let signature = &self.kernel.signature;
        if self.trials >= MOST_TRIALS || !mend(&mut case, signature, self.target, &mut Lcg(1)) {
            return false;
        }
        let Ok((mut fields, launches)) = case.build(signature) else { return false };
        self.trials += 1;
        let mut trips = vec![0; self.loops];
        let mut count = |line: &str| line.parse().into_iter().for_each(|number: usize| trips[number] += 1);
        let settings = Settings { trip_limit: Some(MOST_TRIPS), ..Settings::default() };
        let mut options = arguments::Options { print: Some(&mut count), ..launches[0].options(&settings) };
        let is_accepted = interp::run(&self.counting, &mut arguments::borrow(&mut fields), &mut options).is_ok();
        // A first trip counts for more than any later ones.
        let worth = |&trips: &u64| trips.min(ENOUGH_TRIPS).checked_ilog2().map_or(0, |bits| 16 + bits);
        self.accepted.extend(is_accepted.then(|| Trial { case, score: trips.iter().map(worth).sum(), trips }));
        is_accepted
    }

    /// Finds some case that is accepted, and gives its side.
    fn start(&mut self) -> Option<u32> {
        for side in SIDES {
            for (member, fill) in [(side / 2, 0), (4, 0), (4, 1), (2, 2), (1, 1), (1, 4), (0, 0), (0, 5)] {
                let case = self.plain(side, member, fill);
                if self.attempt(case) {
                    return Some(side);
                }
            }
        }
        [64, 19, 3]
            .into_iter()
            .find(|&len| of_length(self.kernel, self.target, len).is_some_and(|case| self.attempt(case)))
    }

    /// Every size is `side`, every other integer is `member`, and vectors of integers take this one of their fills.
    fn plain(&self, side: u32, member: u32, fill: usize) -> Case {
        let signature = &self.kernel.signature;
        let (sizes, mut case, mut launches) = (sizing_members(signature), Case { seed: 1, ..Case::default() }, 1);
        let length = |dimension: &Dimension, if_bare: u32| match dimension.extent {
            Extent::Stored => Some(side),
            Extent::Unknown => Some(if_bare),
            Extent::Computed(_) | Extent::Like(_) => None,
        };
        for id in signature.field_ids() {
            let field = signature.field(id);
            let mut spec = match &field.shape {
                _ if sizes.contains(&id) => number(field, side),
                _ if members::may_index(self.kernel, id) => number(field, member),
                Shape::Member if field.ty.is_float() => 0.5.into(),
                Shape::Member => 1.0.into(),
                Shape::Scalar => FieldSpec::default(),
                Shape::Vector(dimension) => {
                    FieldSpec { len: length(dimension, (2 * side * side).min(16_384)), ..FieldSpec::default() }
                }
                Shape::Rows { outer, inner } => {
                    let (len, count) = (length(inner, 4 * side), length(outer, side));
                    FieldSpec {
                        rows: len.or(count).map(|_| vec![len.unwrap_or(0); side as usize]),
                        ..FieldSpec::default()
                    }
                }
            };
            if edges::may_hold_indices(field) {
                spec.fill = Some(index_fills(field, side)[fill].clone());
            }
            if matches!(field.shape, Shape::Vector(_) | Shape::Rows { .. })
                && field.align < 8
                && launches * 8 / field.align <= MOST_LAUNCHES
            {
                (launches, spec.offsets) = (launches * 8 / field.align, Some(Offsets::All));
            }
            case.fields.extend((spec != FieldSpec::default()).then(|| (field.name.clone(), spec)));
        }
        case
    }

    /// Tries other values for each field in turn, and says whether any was better.
    fn climb(&mut self, side: u32) -> bool {
        let (signature, before) = (&self.kernel.signature, self.best().map(|best| best.score));
        for id in signature.field_ids() {
            let Some(best) = self.best().filter(|best| best.trips.iter().any(|&trips| trips < ENOUGH_TRIPS)) else {
                break;
            };
            let (base, field) = (best.case.clone(), signature.field(id));
            let old = base.fields.get(&field.name).cloned().unwrap_or_default();
            let others = match field.shape {
                _ if edges::may_hold_indices(field) => {
                    index_fills(field, side).map(|fill| FieldSpec { fill: Some(fill), ..old.clone() }).to_vec()
                }
                _ if members::may_index(self.kernel, id) => {
                    [side, side / 2, side / 8, 16, 4, 2, 1, 0].map(|value| number(field, value)).to_vec()
                }
                Shape::Member | Shape::Scalar if field.access != Access::Out && field.record.is_none() => {
                    vec![0.0.into(), 1.0.into()]
                }
                _ => Vec::new(),
            };
            for spec in others.into_iter().filter(|spec| *spec != old) {
                let mut case = base.clone();
                case.fields.insert(field.name.clone(), spec);
                self.attempt(case);
            }
        }
        self.best().map(|best| best.score) > before
    }
}
