//! Chooses 64-bit accesses that never share a bank, to make `pace` instructions of them.

use super::super::code::{File, Variables};
use super::super::op::{Kind, Op, Operand, Place};
use super::body::{Body, Stream};
use super::pace::{Fields, Member, Pace, Port, source_of};
use crate::tile::mir;
use codelet_ir::isa::Opcode;
use std::cmp::Reverse;

const STRIDE_BITS: u32 = 10;
/// The fields of strides that one `setzi` fills.
const CONSTANT_STRIDES: usize = 2;
const MOST_PACES: usize = 3;

/// `body` and its forms with more and more accesses fused, for as long as the main lane is what holds it back.
pub fn forms(body: Body, repeat: &mir::Repeat, recurrence: u32, vars: &mut Variables) -> Vec<Body> {
    let mut forms = vec![body];
    // What interleaved memory allows is harder to schedule, so the forms that do without it are kept too.
    let has_interleaved = repeat.apart.iter().any(|(a, b)| a == b);
    for uses_interleaving in [false].into_iter().chain(has_interleaved.then_some(true)) {
        let mut last = 0;
        while let Some(fused) = fuse(&forms[last], repeat, recurrence, uses_interleaving, vars) {
            last = forms.len();
            forms.push(fused);
        }
    }
    forms.sort_by_key(|form| (Reverse(form.lane_counts()[0]), form.paces.len()));
    forms
}

/// In units of 8 bytes.
#[derive(Clone, Copy, PartialEq)]
enum Stride {
    Fixed(i32),
    Register(Place),
}

/// Loads or stores of one stream that could take turns at one packed address.
struct Run {
    stream: usize,
    is_store: bool,
    /// The step of the stream in words, or an even number if that is in a register.
    step: i32,
    accesses: Vec<Access>,
}

#[derive(Clone, Copy)]
struct Access {
    /// Its position in the body.
    op: usize,
    word: i32,
    /// From it to the next.
    stride: Stride,
}

fn fuse(
    body: &Body,
    repeat: &mir::Repeat,
    recurrence: u32,
    uses_interleaving: bool,
    vars: &mut Variables,
) -> Option<Body> {
    let [main, aux] = body.lane_counts();
    if main <= aux.max(recurrence) || body.paces.len() >= MOST_PACES {
        return None;
    }
    let mut streams: Vec<usize> = Vec::new();
    for stream in repeat.apart.iter().flat_map(|&(a, b)| [a, b]) {
        streams.extend(Some(stream).filter(|stream| !streams.contains(stream)));
    }
    let mut runs: Vec<Run> = streams.into_iter().flat_map(|stream| runs_of(body, stream)).collect();
    runs.retain(|run| uses_interleaving || run.accesses.len() == 1);
    let are_apart = |a: usize, b: usize| repeat.apart.contains(&(a, b)) || repeat.apart.contains(&(b, a));
    let is_interleaved = |run: &Run| uses_interleaving && are_apart(run.stream, run.stream);
    let go_together = |a: &Run, b: &Run| {
        let can_differ = a.step % 2 != 0 || b.accesses.iter().any(|other| (other.word - a.accesses[0].word) % 2 != 0);
        let is_distinct = a.accesses.iter().all(|own| b.accesses.iter().all(|other| own.op != other.op));
        let in_two_banks = if a.stream == b.stream {
            is_interleaved(a) && can_differ && is_distinct
        } else {
            are_apart(a.stream, b.stream)
        };
        in_two_banks && a.accesses.len() == b.accesses.len()
    };
    let mut choices: Vec<Vec<&Run>> = Vec::new();
    for first in runs.iter().filter(|run| !run.is_store) {
        for second in runs.iter().filter(|run| go_together(first, run)) {
            choices.push(vec![first, second]);
            // Two banks cannot serve three accesses.
            if !second.is_store && is_interleaved(second) {
                let suits = |store: &&Run| {
                    let is_one_stream = first.stream == second.stream && first.stream == store.stream;
                    store.is_store && !is_one_stream && go_together(first, store) && go_together(second, store)
                };
                choices.extend(runs.iter().filter(suits).map(|store| vec![first, second, store]));
            }
        }
    }
    // Two loads are easier to schedule than a load and a store.
    choices.sort_by_key(|runs| (Reverse((runs.len() - 1) * runs[0].accesses.len()), runs.len(), runs[1].is_store));
    choices.into_iter().find_map(|runs| with_pace(body, &runs, vars))
}

/// `body` with `runs` fused, if one register can hold their strides.
fn with_pace(body: &Body, runs: &[&Run], vars: &mut Variables) -> Option<Body> {
    let all = runs.iter().flat_map(|run| &run.accesses).map(|access| access.stride);
    let (fields, strides) = pack_strides(all, vars)?;
    let mut members = Vec::new();
    for (run, port) in runs.iter().zip([Port::FirstLoad, Port::SecondLoad, Port::Store]) {
        let port = if run.is_store { Port::Store } else { port };
        for &Access { op, word, stride } in &run.accesses {
            let selector = fields.iter().position(|&field| field == stride)? as i32;
            let source = source_of(&body.ops[op])?;
            members.push(Member { source, port, selector, stream: run.stream, word, step: run.step });
        }
    }
    let mut fused = body.clone();
    if let [low, high, _] = runs {
        let quad = vars.fresh(File::Aux, 4);
        load_into(&mut fused, low, quad.part(0, 2))?;
        load_into(&mut fused, high, quad.part(2, 2))?;
    }
    fused.paces.push(Pace { members, turns: runs[0].accesses.len(), packed: vars.fresh(File::Main, 2), strides });
    Some(fused)
}

type Strides = Option<(Place, Fields)>;

/// The stride that each selector stands for, and the register that holds them.
fn pack_strides(all: impl Iterator<Item = Stride>, vars: &mut Variables) -> Option<(Vec<Stride>, Strides)> {
    let mut fields = vec![Stride::Fixed(1)];
    for stride in all {
        fields.extend(Some(stride).filter(|stride| !fields.contains(stride)));
    }
    let strides = match fields[1..] {
        [] => None,
        [Stride::Register(place)] => Some((place, Fields::AtHand)),
        [Stride::Register(place), Stride::Fixed(-1)] => {
            fields.insert(2, Stride::Fixed(0));
            Some((vars.fresh(File::Main, 1), Fields::AndBackwards(place)))
        }
        ref constants if constants.len() <= CONSTANT_STRIDES => {
            let bits = constants.iter().rev().try_fold(0, |bits, &field| match field {
                Stride::Fixed(words) if words.unsigned_abs() < 1 << (STRIDE_BITS - 1) => {
                    Some(bits << STRIDE_BITS | words & ((1 << STRIDE_BITS) - 1))
                }
                _ => None,
            })?;
            Some((vars.fresh(File::Main, 1), Fields::Constant(bits)))
        }
        _ => return None,
    };
    Some((fields, strides))
}

/// Has every load of `run` write `pair`. What each loads must be dead by the next.
fn load_into(body: &mut Body, run: &Run, pair: Place) -> Option<()> {
    for (turn, access) in run.accesses.iter().enumerate() {
        let old = body.ops[access.op].place(0);
        let end = run.accesses.get(turn + 1).map_or(body.ops.len(), |next| next.op);
        if old.cells().any(|cell| body.writer_count(cell) != 1 || body.live_after.contains(cell)) {
            return None;
        }
        for (position, op) in body.ops.iter_mut().enumerate() {
            for place in op.places_mut().filter(|place| place.overlaps(old)) {
                if !old.contains(*place) || !(access.op..end).contains(&position) {
                    return None;
                }
                *place = pair.part((place.cell() - old.cell()) as u8, place.width);
            }
        }
    }
    Some(())
}

/// What could be fused next in the stream with this number.
fn runs_of(body: &Body, number: usize) -> Vec<Run> {
    let stream = body.streams.iter().find(|stream| stream.number == number);
    let runs = |is_store| {
        let is_free = |&position: &usize| {
            let op = &body.ops[position];
            op.is_store() == is_store && body.pace_of(op).is_none()
        };
        let free = (0..body.ops.len()).filter(is_free);
        let (step, runs) = match stream {
            Some(stream) => (stream.step / 8, with_constant_step(body, stream, free)),
            None => (0, Vec::from_iter(with_step_in_register(body, number, free))),
        };
        runs.into_iter().map(move |accesses| Run { stream: number, is_store, step, accesses })
    };
    let has_fixed_base = |access: &Access| body.writer_count(body.ops[access.op].place(1).cell()) == 0;
    [false, true].into_iter().flat_map(runs).filter(|run| run.accesses.iter().all(has_fixed_base)).collect()
}

/// Each access by itself, and all in turn if they are two, or two rows of two. The second row then runs backwards.
fn with_constant_step(body: &Body, stream: &Stream, free: impl Iterator<Item = usize>) -> Vec<Vec<Access>> {
    let step = stream.step / 8;
    let access = |op: usize| {
        let is_wide = matches!(body.ops[op].opcode, Opcode::Ld64 | Opcode::St64) && stream.step % 8 == 0;
        let offset = stream.offset_of(&body.ops[op]).filter(|_| is_wide)?;
        Some(Access { op, word: offset / 8, stride: Stride::Fixed(step) })
    };
    let accesses: Vec<Access> = free.filter_map(access).collect();
    let mut runs: Vec<Vec<Access>> = accesses.iter().map(|&access| vec![access]).collect();
    let mut turns = match accesses[..] {
        [a, b] => vec![a, b],
        [a, b, c, d] => vec![a, b, d, c],
        _ => return runs,
    };
    if turns.iter().all(|access| body.ops[access.op].place(1) == body.ops[turns[0].op].place(1)) {
        let nexts: Vec<i32> = turns[1..].iter().map(|next| next.word).chain([turns[0].word + step]).collect();
        turns.iter_mut().zip(nexts).for_each(|(access, next)| access.stride = Stride::Fixed(next - access.word));
        runs.push(turns);
    }
    runs
}

/// The accesses that step the pointer go last and together, when nothing else needs it.
fn with_step_in_register(body: &Body, number: usize, free: impl Iterator<Item = usize>) -> Option<Vec<Access>> {
    let free: Vec<usize> = free.filter(|&op| body.ops[op].kind == Kind::Strided(number)).collect();
    let (first, pointer) = free.first().map(|&op| (op, body.ops[op].place(2)))?;
    let stride_of = |op: &Op| match (op.opcode, op.operands[3]) {
        (Opcode::Ld64step | Opcode::St64step, Operand::Imm(words)) => Some(Stride::Fixed(words)),
        (Opcode::Ld64step | Opcode::St64step, Operand::Read(place)) => Some(Stride::Register(place)),
        _ => None,
    };
    let sharers = || body.ops.iter().filter(|op| op.kind == Kind::Strided(number) && op.place(2) == pointer);
    if body.ops[first].opcode == Opcode::Ld64 && body.ops[first].operands[3] == Operand::Imm(0) {
        let stepping = sharers().find(|op| op.opcode == Opcode::Ld64step)?;
        return Some(vec![Access { op: first, word: 0, stride: stride_of(stepping)? }]);
    }
    if body.live_after.contains(pointer.cell())
        || sharers().filter(|op| body.pace_of(op).is_none()).count() > free.len()
    {
        return None;
    }
    let (mut accesses, mut word) = (Vec::new(), 0);
    for op in free {
        let stride = stride_of(&body.ops[op])?;
        let has_odd_base = body.ops[op].memory.is_some_and(|memory| memory.has_odd_base);
        accesses.push(Access { op, word: word + i32::from(has_odd_base), stride });
        word += if let Stride::Fixed(words) = stride { words } else { 0 };
    }
    Some(accesses)
}
