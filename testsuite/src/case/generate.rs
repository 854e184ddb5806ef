//! Makes cases from a declaration: every short length, some long ones, every alignment, each placement and
//! special values.
//!
//! A declaration does not say which integers are indices or counts. So each case is tried with ever tamer
//! values, until the reference interpreter accepts it.

use codelet_ir::arguments::{self, Fault, FaultKind};
use codelet_ir::loops::{ExprKind, Kernel};
use codelet_ir::signature::{Access, Dimension, Extent, Field, FieldId, Shape, Signature};
use codelet_ir::target::Target;
use codelet_runtime::engine::{Settings, interpret};
use codelet_runtime::placement::{Map, Placement};
use codelet_runtime::program::draws;

use super::{Case, FieldSpec, Fill, Offsets, edges, members, solve};
use crate::random::Lcg;

const SHORT: u32 = 64;
const SPECIAL: [u32; 10] = [1, 2, 3, 4, 5, 7, 8, 19, 64, 257];
/// The last two pass the count of one `rpt` on `ipu1` and, for narrow elements, on `ipu2`.
const LONG: [u32; 7] = [100, 255, 1000, 2047, 4099, 24_577, 140_001];
const EDGES: [u32; 3] = [19, 63, 64];
const ATTEMPTS: u32 = 18;
/// The lengths at which members range over their fields.
const SWEPT: [u32; 2] = [24, 61];
/// A kernel that never ends on so many of the shortest cases is given up on.
const MOST_ENDLESS: usize = 12;
/// The loop trips after which a short case is taken to have wrapped a length, once one has.
const LATER_TRIP_LIMIT: u64 = 1_000_000;

#[derive(Clone, Debug, Default)]
pub struct Generated {
    pub cases: Vec<Case>,
    /// The cases for which every attempt faulted, by name.
    pub refused: Vec<(String, Fault)>,
    /// A fault for each member that no `requires` bounds, with the sizes that give it.
    pub unbounded: Vec<(String, Fault)>,
}

#[derive(Clone, Copy)]
struct Plan {
    len: u32,
    special: bool,
    placement: Placement,
}

/// Makes the cases whose names pass `wanted`. Each is the same whichever others are made.
pub fn generate(
    kernel: &Kernel,
    target: Target,
    seed: u32,
    settings: &Settings,
    wanted: &dyn Fn(&str) -> bool,
) -> Generated {
    let mut generated = Generated::default();
    let mut maker = Maker { kernel, target, sizes: sizing_members(&kernel.signature), settings: *settings };
    for (number, plan) in plans(&kernel.signature).into_iter().enumerate().filter(|(_, plan)| wanted(&plan.name())) {
        match maker.search(plan, Lcg(seed ^ (number as u32 + 1).wrapping_mul(0x9E37_79B9))) {
            Ok(case) => generated.cases.push(case),
            Err(Some(fault)) => {
                let is_endless = matches!(fault.kind, FaultKind::StepLimit(_));
                generated.refused.push((plan.name(), fault));
                if is_endless && generated.refused.len() >= MOST_ENDLESS + generated.cases.len() {
                    return generated;
                } else if is_endless {
                    maker.settings.trip_limit.get_or_insert(LATER_TRIP_LIMIT);
                }
            }
            Err(None) => {}
        }
    }
    let mut swept = kernel
        .signature
        .field_ids()
        .filter(|id| members::may_index(kernel, *id) && !maker.sizes.contains(id))
        .peekable();
    if swept.peek().is_some() {
        let plain = |len| maker.search(Plan { len, special: false, placement: Placement::Near }, Lcg(seed ^ len)).ok();
        let bases: Vec<Case> = SWEPT.into_iter().filter_map(plain).collect();
        for id in swept {
            let sweep = members::sweep(kernel, id, &bases, &|case| maker.probe(case, maker.brief(SHORT)));
            generated.cases.extend(sweep.cases.into_iter().filter(|case| wanted(&case.name)));
            generated.unbounded.extend(sweep.unbounded);
        }
    }
    if kernel.signature.fields.iter().any(edges::may_hold_indices) {
        generated.cases.extend(EDGES.into_iter().filter_map(|len| maker.with_edges(len, seed, wanted)));
    }
    generated
}

/// One case whose vectors have about `len` elements, if the kernel accepts any.
pub fn of_length(kernel: &Kernel, target: Target, len: u32) -> Option<Case> {
    let maker = Maker { kernel, target, sizes: sizing_members(&kernel.signature), settings: Settings::default() };
    maker.search(Plan { len, special: false, placement: Placement::Near }, Lcg(len)).ok()
}

fn plans(signature: &Signature) -> Vec<Plan> {
    let plain = |len| Plan { len, special: false, placement: Placement::Near };
    let mut plans: Vec<Plan> = (0..=SHORT).map(plain).collect();
    plans.extend(SPECIAL.map(|len| Plan { special: true, ..plain(len) }));
    if signature.fields.iter().any(|field| dimensions(field).next().is_some()) {
        plans.extend(LONG.map(plain));
        for placement in Placement::ALL.into_iter().filter(|&placement| placement != Placement::Near) {
            plans.extend([3, 37, 1001].map(|len| Plan { placement, ..plain(len) }));
        }
    }
    plans
}

impl Plan {
    fn name(self) -> String {
        match self.placement {
            Placement::Near => format!("n{}{}", self.len, if self.special { "-special" } else { "" }),
            placement => format!("n{}-{}", self.len, format!("{placement:?}").to_lowercase()),
        }
    }
}

fn dimensions(field: &Field) -> impl Iterator<Item = &Dimension> {
    let dimensions = match &field.shape {
        Shape::Member | Shape::Scalar => [None, None],
        Shape::Vector(dimension) => [Some(dimension), None],
        Shape::Rows { outer, inner } => [Some(outer), Some(inner)],
    };
    dimensions.into_iter().flatten()
}

/// The members from which lengths are computed.
pub(super) fn sizing_members(signature: &Signature) -> Vec<FieldId> {
    let sizes = |id: FieldId, dimension: &Dimension| match &dimension.extent {
        Extent::Computed(expr) => expr.any(&mut |part| part.kind == ExprKind::Member(id)),
        _ => false,
    };
    signature.field_ids().filter(|&id| signature.fields.iter().flat_map(dimensions).any(|d| sizes(id, d))).collect()
}

/// Makes a case keep the `requires`, and says whether it then does, and fits the layouts and the tile.
pub(super) fn mend(case: &mut Case, signature: &Signature, target: Target, random: &mut Lcg) -> bool {
    solve::satisfy(case, signature, random).is_some_and(|mut shapes| {
        arguments::validate_for_tile(signature, &arguments::borrow(&mut shapes)).is_ok()
            && Map::new(signature, &shapes, &Default::default(), target, Default::default()).is_ok()
    })
}

struct Maker<'a> {
    kernel: &'a Kernel,
    target: Target,
    sizes: Vec<FieldId>,
    settings: Settings,
}

impl Maker<'_> {
    /// Enough loop trips for most kernels.
    fn brief(&self, len: u32) -> Option<u64> {
        Some((10_000 + 40 * u64::from(len)).min(self.settings.trip_limit.unwrap_or(u64::MAX)))
    }

    /// Fails with no fault where the declaration or the tile has no room for such a case.
    fn search(&self, plan: Plan, mut random: Lcg) -> Result<Case, Option<Fault>> {
        let signature = &self.kernel.signature;
        let (brief, has_indices) = (self.brief(plan.len), signature.fields.iter().any(edges::may_hold_indices));
        let (mut last, mut slow) = (None, None);
        for attempt in 0..if plan.len > 2 * SHORT { ATTEMPTS / 3 } else { ATTEMPTS } {
            let mut case = self.propose(plan, attempt, &mut random);
            if !mend(&mut case, signature, self.target, &mut random) {
                continue;
            }
            match self.probe(&case, brief) {
                Ok(()) => return Ok(case),
                // Made-up indices may clash, but nothing else excuses a race, so the case is kept to show it.
                Err(Some(fault)) if fault.kind.is_race() && !has_indices => return Ok(case),
                Err(Some(Fault { kind: FaultKind::StepLimit(_), .. })) => slow = Some(case),
                Err(fault) => last = fault.or(last),
            }
        }
        match slow {
            _ if plan.len > SHORT => Err(None),
            Some(case) => self.probe(&case, self.settings.trip_limit).map(|()| case),
            None => Err(last),
        }
    }

    /// `None` also where the kernel does not accept such indices.
    fn with_edges(&self, len: u32, seed: u32, wanted: &dyn Fn(&str) -> bool) -> Option<Case> {
        let name = Some(format!("n{len}-edges")).filter(|name| wanted(name))?;
        let plain = self.search(Plan { len, special: false, placement: Placement::Near }, Lcg(seed ^ len)).ok()?;
        let case = edges::fill_with_edges(Case { name, ..plain }, &self.kernel.signature)?;
        self.probe(&case, Some(100_000.min(self.settings.trip_limit.unwrap_or(u64::MAX)))).ok().map(|()| case)
    }

    fn probe(&self, case: &Case, trip_limit: Option<u64>) -> Result<(), Option<Fault>> {
        let (fields, launches) = case.build(&self.kernel.signature).map_err(|_| None)?;
        match interpret(self.kernel, fields, &launches[0], &Settings { trip_limit, ..self.settings }) {
            Ok(_) | Err(Fault { kind: FaultKind::NoBody(_), .. }) => Ok(()),
            Err(Fault { kind: FaultKind::Argument(_) | FaultKind::Requires | FaultKind::Assume, .. }) => Err(None),
            Err(fault) => Err(Some(fault)),
        }
    }

    fn propose(&self, plan: Plan, attempt: u32, random: &mut Lcg) -> Case {
        let signature = &self.kernel.signature;
        let mut case =
            Case { name: plan.name(), seed: random.draw() >> 8, placement: plan.placement, ..Case::default() };
        let mut launches_left = if plan.len > SHORT { 4 } else { 64 };
        if draws(self.kernel) {
            case.launches = Some((256 / (plan.len + 1)).clamp(1, 16));
            launches_left = launches_left.min(8);
        }
        // One of the sizing members is the long side, by turns.
        let long_side = self.sizes.get(plan.len as usize % self.sizes.len().max(1));
        for id in signature.field_ids() {
            let field = signature.field(id);
            let mut spec = FieldSpec::default();
            if self.sizes.contains(&id) {
                let len = if long_side == Some(&id) { plan.len } else { 1 + random.below(9) };
                spec = f64::from(len.min(field.ty.mask() >> u32::from(field.ty.is_signed()))).into();
            } else if field.access != Access::Out {
                spec.fill = fill(field, plan, attempt, random);
            }
            match &field.shape {
                Shape::Vector(dimension) => spec.len = length(dimension, plan.len, attempt),
                Shape::Rows { outer, inner } => spec.rows = rows(outer, inner, plan.len, attempt, case.seed),
                Shape::Member | Shape::Scalar => {}
            }
            spec.offsets = offsets(field, plan, &mut launches_left, random);
            if spec != FieldSpec::default() {
                case.fields.insert(field.name.clone(), spec);
            }
        }
        case
    }
}

fn fill(field: &Field, plan: Plan, attempt: u32, random: &mut Lcg) -> Option<Fill> {
    let len = f64::from(plan.len);
    let exactly = |start| Fill::Ramp { start, step: 0.0 };
    let is_single = dimensions(field).next().is_none();
    let tameness = if attempt < 6 { attempt } else { 1 + random.below(5) };
    let fill = match tameness {
        0 if plan.special => Fill::Special,
        1 | 2 if plan.special && field.ty.is_float() && !is_single => Fill::Special,
        3.. if field.ty.is_float() => Fill::Range([0.25, 2.0]),
        _ if field.ty.is_float() || field.record.is_some() && tameness < 2 => Fill::Random,
        0 if !is_single || plan.len % 2 == 1 => Fill::Random,
        1 if is_single => exactly(len),
        0..=2 => Fill::Range([0.0, len]),
        3 => Fill::Range([1.0, 4.0]),
        4 if is_single => exactly(1.0),
        4 => Fill::Ramp { start: 0.0, step: 1.0 },
        _ => exactly(0.0),
    };
    (fill != Fill::Random || field.shape == Shape::Member).then_some(fill)
}

fn length(dimension: &Dimension, len: u32, attempt: u32) -> Option<u32> {
    match dimension.extent {
        Extent::Stored => Some(len),
        Extent::Unknown => Some([len, len, 4 * len + 16, (len + 4) * 64][attempt as usize % 4]),
        Extent::Computed(_) | Extent::Like(_) => None,
    }
}

/// Every ragged field of a case has the same shape, since one is often indexed like another.
fn rows(outer: &Dimension, inner: &Dimension, len: u32, attempt: u32, seed: u32) -> Option<Vec<u32>> {
    let mut random = Lcg(seed);
    let most = if len > SHORT { 2 } else { 8 };
    let count = if len == 0 { attempt.min(1) } else { 1 + random.below(most) };
    let longest = length(inner, len, attempt);
    if longest.is_none() && length(outer, len, attempt).is_none() {
        return None;
    }
    let is_ragged = inner.extent == Extent::Stored && attempt < ATTEMPTS / 2;
    let longest = longest.unwrap_or(0);
    Some((0..count).map(|row| if row > 0 && is_ragged { random.below(longest + 4) } else { longest }).collect())
}

/// Every offset while the launches allow, and otherwise one. Long cases also vary address bit 3, which picks the
/// bank in interleaved memory.
fn offsets(field: &Field, plan: Plan, launches_left: &mut u32, random: &mut Lcg) -> Option<Offsets> {
    let choices = 8 / field.align;
    match field.shape {
        Shape::Member => None,
        Shape::Vector(_) | Shape::Rows { .. } if (2..=*launches_left).contains(&choices) => {
            *launches_left /= choices;
            Some(Offsets::All)
        }
        _ => {
            let span = if plan.len > SHORT { 16 } else { 8 };
            let offset = random.below(span / field.align) * field.align;
            (offset > 0 || field.shape == Shape::Scalar).then(|| Offsets::Each(vec![offset]))
        }
    }
}
