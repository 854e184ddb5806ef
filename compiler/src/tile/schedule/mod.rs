//! Machine IR to VLIW IR: registers, bundles and overlapped loops.
//!
//! In:  one function of selected instructions over virtual registers, in SSA form.
//! Out: its bundles over real registers, checked against the input, and a report on each loop.
//!
//! `spec/scheduling.md` describes the passes. Every search is budgeted in steps, so the output is the same
//! on every machine.

mod allocate;
mod cells;
mod check;
mod coalesce;
mod code;
mod compact;
mod depend;
mod emit;
mod frame;
mod import;
mod list;
mod live;
mod op;
mod pipeline;
mod ranges;
mod report;
mod slots;
#[cfg(test)]
mod tests;
mod tidy;

pub use code::Limit;
pub use report::ScheduledLoop;

use super::{Error, Options, mir};
use check::Claims;
use code::{BlockRef, Code};
use codelet_ir::isa::Reg;
use codelet_ir::signature::Signature;
use codelet_ir::target::Target;
use codelet_ir::vliw;
use compact::{Budget, Routine};
use frame::{Frame, Overflow, Placement};
use op::{Claim, Kind};

#[derive(Clone, Debug)]
pub struct Scheduled {
    pub function: vliw::Function,
    /// Instructions that save a register to memory or bring it back.
    pub spills: u32,
    /// The expected slots of a call, plus the price of the bytes.
    pub cost: f64,
    /// One for each block that has a tag and is still in a loop.
    pub loops: Vec<ScheduledLoop>,
}

/// What choices are judged by.
#[derive(Clone, Copy, Debug)]
struct Prices {
    target: Target,
    is_for_size: bool,
    traps: bool,
    /// What a byte of code is worth, in slots of one call.
    byte: f32,
}

/// What earlier attempts have shown to be needed.
#[derive(Clone, Debug)]
struct Plan {
    wants_stack: bool,
    fuses: bool,
    overlaps: bool,
    /// The loops that came out too long for an `rpt`.
    branching: Vec<mir::BlockId>,
}

pub fn schedule(function: &mir::Function, signature: &Signature, options: &Options) -> Result<Scheduled, Error> {
    let (scheduled, claims) = schedule_unchecked(function, signature, options)?;
    verify(function, signature, options.target, &scheduled.function, &claims).map_err(|message| Error::Internal {
        message: format!("the schedule of `{}` is wrong: {message}", signature.name),
        at: signature.at,
        reproducer: function.to_string(),
    })?;
    Ok(scheduled)
}

fn verify(
    function: &mir::Function,
    signature: &Signature,
    target: Target,
    scheduled: &vliw::Function,
    claims: &Claims,
) -> Result<(), String> {
    let module = vliw::Module { target, files: Vec::new(), functions: vec![scheduled.clone()] };
    // Code with stops is verified once it has been linked.
    if !signature.kind.is_supervised() {
        vliw::verify(&module).map_err(|error| error.to_string())?;
    }
    check::check(function, frame::convention_of(signature), scheduled, claims)
}

fn schedule_unchecked(
    function: &mir::Function,
    signature: &Signature,
    options: &Options,
) -> Result<(Scheduled, Claims), Error> {
    let byte = if options.optimise_for_size { 1.0 } else { 0.004 };
    let prices = Prices { target: options.target, is_for_size: options.optimise_for_size, traps: options.traps, byte };
    let mut plan = Plan { wants_stack: false, fuses: true, overlaps: true, branching: Vec::new() };
    loop {
        let budget = Budget::new();
        let frame =
            Frame::new(signature, function.local_bytes, plan.wants_stack).map_err(|cause| refusal(signature, cause))?;
        let code = prepare(function, &frame, prices, &plan);
        let (mut routine, placement) = match with_registers(&code, &frame, prices, &budget) {
            Ok(allocated) => allocated,
            Err(Overflow::NoStack(_)) if frame.convention.is_none() => {
                plan.wants_stack = true;
                continue;
            }
            Err(_) if std::mem::take(&mut plan.fuses) || std::mem::take(&mut plan.overlaps) => continue,
            Err(cause) => return Err(refusal(signature, cause)),
        };
        let is_too_long = |&&block: &&BlockRef| routine.measures[block].open as usize > Target::MAX_REPEAT_BODY;
        let too_long =
            routine.flow.order.iter().filter(is_too_long).filter_map(|&block| routine[block].repeat.as_ref());
        let known = plan.branching.len();
        plan.branching.extend(too_long.map(|repeat| repeat.source));
        if plan.branching.len() == known {
            compact::compact(&mut routine);
            return Ok(finish(&routine, signature, placement));
        }
    }
}

/// Everything that comes before registers.
fn prepare(function: &mir::Function, frame: &Frame, prices: Prices, plan: &Plan) -> Code {
    let mut code = import::import(function, frame);
    code.straighten();
    live::remove_dead(&mut code);
    coalesce::coalesce(&mut code);
    code.straighten();
    if code.blocks.iter().any(|block| block.repeat.is_some()) {
        pipeline::pipeline(&mut code, function, frame, prices, plan);
        code.straighten();
    }
    coalesce::split_webs(&mut code);
    tidy::fold_additions(&mut code);
    coalesce::coalesce(&mut code);
    code.straighten();
    code
}

/// Orders the blocks and allocates. If that needs extra instructions it tries less eager orders too.
fn with_registers<'a>(
    code: &Code,
    frame: &Frame,
    prices: Prices,
    budget: &'a Budget,
) -> Result<(Routine<'a>, Placement), Overflow> {
    let [main, aux] = frame.capacity();
    let mut best: Result<(Routine, Placement), Overflow> = Err(Overflow::TooLarge);
    let mut hoisted = code.clone();
    let has_hoisted = !prices.is_for_size && tidy::hoist_set_up(&mut hoisted);
    let attempts = [(&hoisted, [main, aux]), (code, [main, aux]), (code, [main - 1, aux - 2]), (code, [0, 0])];
    for (code, limits) in attempts.into_iter().skip(usize::from(!has_hoisted)) {
        let mut ordered = code.clone();
        list::order_blocks(&mut ordered, limits);
        let allocate::Allocated { mut code, cost } = allocate::allocate(&ordered, frame);
        let attempt = frame.place(&mut code).map(|placement| {
            code.blocks.iter_mut().for_each(|block| block.ops.retain(|op| op.kind != Kind::Undefine));
            let spare = frame.allocatable() & !frame.preserved();
            (Routine::new(code, spare, frame.convention.is_some(), prices, budget), placement)
        });
        match (&best, &attempt) {
            (Ok(best), Ok(attempt)) if best.0.cost <= attempt.0.cost => {}
            (Ok(_), Err(_)) => {}
            _ => best = attempt,
        }
        if cost == 0.0 {
            break;
        }
    }
    best
}

fn finish(routine: &Routine, signature: &Signature, placement: Placement) -> (Scheduled, Claims) {
    let emitted = emit::emit(routine, frame::convention_of(signature).map(|convention| Reg::m(convention.link)));
    let early_branches = routine.early_branches.clone();
    let mut claims = Claims { bundles: emitted.claims, placement, early_branches, ..Claims::default() };
    for block in routine.flow.order.iter().map(|&block| &routine[block]) {
        let (Some(repeat), Some(kernel)) = (&block.repeat, block.kernel()) else { continue };
        claims.stages.insert(repeat.source, kernel.stages);
        for op in &block.ops {
            if let (Claim::Access(source, _), Some(memory)) = (op.claim, op.memory) {
                // A load that is made twice may run ahead only the first time.
                let overshoot = claims.overshoots.entry(source).or_default();
                *overshoot = memory.read_ahead.max(*overshoot);
            }
        }
    }
    let function = vliw::Function {
        symbol: vliw::symbol(signature),
        kind: signature.kind.clone(),
        stack_bytes: placement.stack_bytes,
        padded: emitted.is_padded,
        items: emitted.items,
    };
    let spills = emitted.blocks.iter().flat_map(|block| &block.slots).filter(|slot| slot.is_spill).count() as u32;
    (
        Scheduled {
            function,
            spills,
            cost: routine.cost,
            loops: report::describe_loops(routine, &emitted.blocks, &emitted.owners),
        },
        claims,
    )
}

fn refusal(signature: &Signature, cause: Overflow) -> Error {
    let name = &signature.name;
    let message = match cause {
        Overflow::NoStack(words) => {
            let declared = frame::convention_of(signature).map_or(0, |convention| convention.scratch.len());
            format!(
                "`{name}` does not fit its convention: it needs {words} words of memory besides its free registers, \
                 but has {declared} scratch words and no stack; declare more scratch or preserve fewer registers"
            )
        }
        Overflow::TooLarge => format!("the stack frame of `{name}` is too large to address"),
    };
    Error::Refused { message, at: signature.at }
}
