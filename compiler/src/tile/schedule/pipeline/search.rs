//! Searches for the time of each instruction in a kernel of a given length.
//!
//! It is a depth-first search with restarts. Placing an instruction narrows the window of every other, and a
//! branch is cut as soon as the words that must be alive in some slot outnumber the registers. Each complete
//! schedule is priced with its prologue and epilogue, and counts only if real registers are found for it.

use super::super::code::{File, Variables};
use super::super::op::Op;
use super::body::Body;
use super::expand::{Expansion, Timing};
use super::graph::{Graph, Life, Paths, Store};
use super::pace::Member;
use super::{Failure, MOST_STAGES, STEPS_FOR_ATTEMPT, STEPS_TO_IMPROVE, Site};
use crate::tile::mir::Phase;
use codelet_ir::isa::Lane;

/// How an instruction shares a slot of its lane with others, with which it makes one.
#[derive(Clone, Copy)]
enum Share {
    None,
    /// A value enters the accumulators as another leaves.
    Queue {
        enters: bool,
    },
    Pace(usize, Member),
}

/// The earliest and latest time of each instruction.
type Windows = Vec<(i32, i32)>;

pub struct Search<'a> {
    site: &'a Site<'a>,
    body: &'a Body,
    graph: &'a Graph,
    vars: &'a Variables,
    paths: Paths,
    length: i32,
    capacity: [u32; 3],
    shares: Vec<Share>,
    /// Whether placing each instruction early frees more words than it fills.
    likes_early: Vec<bool>,
    times: Vec<Option<i32>>,
    /// For each lane and slot, the instructions in it.
    slots: [Vec<[Option<usize>; 3]>; 2],
    /// For each lane, the slots that may yet go to waste, by holding one half of a possible pair.
    spare: [i32; 2],
    /// The most slots from the first instruction of a trip to its last.
    span: i32,
    steps: u32,
    random: u32,
    is_shuffling: bool,
    shortages: [u32; 2],
    dead_ends: u32,
}

impl<'a> Search<'a> {
    pub fn new(
        site: &'a Site<'a>,
        body: &'a Body,
        graph: &'a Graph,
        length: u32,
        vars: &'a Variables,
    ) -> Result<Search<'a>, Failure> {
        let paths = graph.longest_paths(length, true).ok_or(Failure::Lifetimes)?;
        let [main, aux] = site.frame.capacity();
        let mut balance = vec![0i32; graph.count];
        let mut demand = [graph.resident[0] * length, graph.resident[1] * length, 0];
        for life in &graph.lives {
            let ends =
                life.readers.iter().map(|&(reader, trips)| paths.get(life.writer, reader) + trips * length as i32);
            demand[life.store as usize] += life.words * ends.max().unwrap_or(1) as u32;
            balance[life.writer] -= life.words as i32;
            life.readers.iter().for_each(|&(reader, _)| balance[reader] += life.words as i32);
        }
        for (file, capacity) in [(File::Aux, aux), (File::Main, main)] {
            if demand[file as usize] > capacity * length {
                return Err(Failure::Registers(file));
            }
        }
        let share = |op: &Op| match (op.phase(), body.member_of(op)) {
            (Some(phase @ (Phase::Enter | Phase::Leave)), _) => Share::Queue { enters: phase == Phase::Enter },
            (_, Some((pace, member))) => Share::Pace(pace, member),
            _ => Share::None,
        };
        Ok(Search {
            site,
            body,
            graph,
            vars,
            paths,
            length: length as i32,
            capacity: [main, aux, 1],
            shares: body.ops.iter().map(share).collect(),
            likes_early: balance.into_iter().map(|balance| balance >= 0).collect(),
            times: vec![None; graph.count],
            slots: [(); 2].map(|_| vec![[None; 3]; length as usize]),
            spare: body.lane_counts().map(|count| length as i32 - count as i32),
            span: 0,
            steps: 0,
            random: 0x9E37_79B9,
            is_shuffling: false,
            shortages: [0; 2],
            dead_ends: 0,
        })
    }

    /// The cheapest expansion that it finds below `to_beat`. It takes what it spends from `budget`.
    pub fn run(mut self, mut to_beat: f32, budget: &mut u32) -> Result<Expansion, Failure> {
        let count = self.graph.count;
        let chain = (0..count * count).map(|pair| self.paths.get(pair / count, pair % count)).max().unwrap_or(0);
        let least_span = chain.max(self.length - 1);
        let mut allowance = (*budget).min(STEPS_FOR_ATTEMPT + 20 * count as u32);
        let (mut best, mut seen) = (None, Vec::new());
        for restart in 0.. {
            if allowance == 0 || count == 0 || (restart >= 4 * count && !seen.is_empty()) {
                break;
            }
            self.is_shuffling = restart > 0;
            let slack = if restart % 2 == 0 { self.length } else { self.draw(self.length as u32 + 2) as i32 };
            self.span = (least_span + slack).min(MOST_STAGES * self.length - 1);
            let granted = allowance.min(count as u32 * (2 + restart as u32 / 4) + 8);
            self.steps = granted;
            let times = self.first_schedule();
            let spent = (granted - self.steps).max(1);
            (allowance, *budget) = (allowance - spent, budget.saturating_sub(spent));
            let Some(times) = times.filter(|times| !seen.contains(times)) else { continue };
            match Timing::best(self.site, self.body, self.vars, &times, self.length, to_beat) {
                Ok(expansion) => {
                    allowance = allowance.min(STEPS_TO_IMPROVE);
                    (to_beat, best) = (expansion.cost, Some(expansion));
                }
                Err(Failure::Registers(file)) => self.shortages[file as usize] += count as u32,
                Err(_) => allowance = allowance.min(STEPS_TO_IMPROVE),
            }
            seen.push(times);
        }
        let file = if self.shortages[0] > self.shortages[1] { File::Main } else { File::Aux };
        best.ok_or(match self.shortages[file as usize] {
            shortages if shortages > self.dead_ends / 8 => Failure::Registers(file),
            _ if seen.is_empty() => Failure::Slots,
            _ => Failure::Cost,
        })
    }

    fn draw(&mut self, below: u32) -> u32 {
        self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.random >> 16) % below
    }

    /// Times from 0.
    fn first_schedule(&mut self) -> Option<Vec<i32>> {
        let count = self.graph.count;
        let first = if self.is_shuffling { self.draw(count as u32) as usize } else { count - 1 };
        let times = self.try_time(first, 0, &vec![(-self.span, self.span); count])?;
        let start = times.iter().copied().min()?;
        Some(times.into_iter().map(|time| time - start).collect())
    }

    fn lane(&self, op: usize) -> usize {
        usize::from(self.body.ops[op].lane == Lane::Aux)
    }

    /// The spare slots that `op` would use up at `time`, if it fits there.
    fn waste(&self, op: usize, time: i32) -> Option<i32> {
        let lane = &self.slots[self.lane(op)];
        let slot = lane[time.rem_euclid(self.length) as usize];
        let is_half = |op: usize, own: bool| matches!(self.shares[op], Share::Queue { enters } if enters == own);
        match (self.shares[op], slot) {
            (Share::None, [None, ..]) => Some(0),
            (Share::Queue { enters }, [None, ..]) => {
                let waiting =
                    lane.iter().filter(|slot| matches!(slot, [Some(other), None, _] if is_half(*other, !enters)));
                let unplaced =
                    (0..self.graph.count).filter(|&other| is_half(other, enters) && self.times[other].is_none());
                // It wastes a slot if the rest of its side cannot now fill the halves that are waiting.
                let waste = i32::from(unplaced.count() <= waiting.count());
                (waste == 0 || self.spare[1] > 0).then_some(waste)
            }
            (Share::Queue { enters }, [Some(other), None, _]) => is_half(other, !enters).then_some(0),
            (Share::Pace(pace, _), [None, ..]) => {
                let is_own = |op: usize| matches!(self.shares[op], Share::Pace(other, _) if other == pace);
                let begun = lane.iter().filter(|slot| slot[0].is_some_and(is_own)).count();
                (begun < self.body.paces[pace].turns).then_some(0)
            }
            (Share::Pace(pace, member), _) => {
                let suits = |other: usize| match (self.shares[other], self.times[other]) {
                    (Share::Pace(its_pace, other), Some(its_time)) => {
                        its_pace == pace && member.can_join(&other, (time - its_time) / self.length)
                    }
                    _ => false,
                };
                slot.into_iter().flatten().all(suits).then_some(0)
            }
            _ => None,
        }
    }

    fn try_time(&mut self, op: usize, time: i32, windows: &Windows) -> Option<Vec<i32>> {
        let waste = self.waste(op, time)?;
        self.steps = self.steps.checked_sub(1)?;
        let narrow = |(other, &(earliest, latest)): (usize, &(i32, i32))| {
            let (after, before) =
                (self.paths.get(op, other).max(-self.span), self.paths.get(other, op).max(-self.span));
            (earliest.max(time + after), latest.min(time - before))
        };
        let windows: Windows = windows.iter().enumerate().map(narrow).collect();
        if windows.iter().any(|window| window.0 > window.1) || !self.has_room(&windows) {
            return None;
        }
        let (lane, slot) = (self.lane(op), time.rem_euclid(self.length) as usize);
        let side = self.slots[lane][slot].iter().flatten().count();
        (self.times[op], self.slots[lane][slot][side]) = (Some(time), Some(op));
        self.spare[lane] -= waste;
        let found = self.complete(&windows);
        (self.times[op], self.slots[lane][slot][side]) = (None, None);
        self.spare[lane] += waste;
        found
    }

    /// Places the instruction with the least choice, and then the rest.
    fn complete(&mut self, windows: &Windows) -> Option<Vec<i32>> {
        let mut tightest = None;
        for (op, &(earliest, latest)) in windows.iter().enumerate() {
            if self.times[op].is_some() {
                continue;
            }
            let choices = (earliest..=latest).take(8).filter(|&time| self.waste(op, time).is_some()).count() as i32;
            let choices = choices + (latest - earliest - 7).max(0);
            let key = 4 * choices + if self.is_shuffling && choices > 1 { self.draw(8) as i32 } else { 0 };
            if tightest.is_none_or(|(known, _)| key < known) {
                tightest = Some((key, op));
            }
        }
        let Some((_, op)) = tightest else { return self.times.iter().copied().collect() };
        let (earliest, latest) = windows[op];
        let mut times: Vec<(i32, i32)> = Vec::new();
        for time in earliest..=latest {
            if let Some(waste) = self.waste(op, time) {
                let noise = if self.is_shuffling && self.draw(4) == 0 { self.draw(6) as i32 } else { 0 };
                times.push((self.stretch(op, time) + 8 * waste + 2 * noise, time));
            }
        }
        let sign = if self.likes_early[op] { 1 } else { -1 };
        times.sort_unstable_by_key(|&(cost, time)| (cost, sign * time));
        self.dead_ends += u32::from(times.is_empty());
        times.into_iter().take(self.length as usize + 1).find_map(|(_, time)| self.try_time(op, time, windows))
    }

    /// How much longer the lives that join `op` to placed instructions get with `op` at `time`, and the trip itself.
    fn stretch(&self, op: usize, time: i32) -> i32 {
        let placed = || self.times.iter().flatten().copied();
        let overhang = (placed().min().unwrap_or(time) - time).max(time - placed().max().unwrap_or(time)).max(0);
        let at = |other: usize| if other == op { Some(time) } else { self.times[other] };
        let length = |life: &Life| {
            let ends = life.readers.iter().filter_map(|&(reader, trips)| Some(at(reader)? + trips * self.length));
            Some(life.words as i32 * (ends.max()? - at(life.writer)?))
        };
        let is_joined = |life: &&Life| life.writer == op || life.readers.iter().any(|reader| reader.0 == op);
        overhang + self.graph.lives.iter().filter(is_joined).filter_map(length).sum::<i32>()
    }

    /// Whether the parts of the lives that are already certain fit the registers.
    fn has_room(&mut self, windows: &Windows) -> bool {
        let mut used = vec![[self.graph.resident[0], self.graph.resident[1], 0]; self.length as usize];
        for life in &self.graph.lives {
            let (store, (earliest, start)) = (life.store as usize, windows[life.writer]);
            let ends = life.readers.iter().map(|&(reader, trips)| windows[reader].0 + trips * self.length);
            for time in start..ends.max().unwrap_or(earliest + 1) {
                let used = &mut used[time.rem_euclid(self.length) as usize][store];
                *used += life.words;
                if *used > self.capacity[store] {
                    match life.store {
                        Store::Accumulators => self.dead_ends += 1,
                        _ => self.shortages[store] += 1,
                    }
                    return false;
                }
            }
        }
        true
    }
}
