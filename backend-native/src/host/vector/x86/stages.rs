//! Chooses the loops that take the trips in turn: a long one, and then ever shorter ones for what is left.

use super::hopeful::hopeful;
use super::registers;
use crate::host::vector::body::Store;
use crate::host::vector::graph::{Address, Id, Node};
use crate::host::vector::{Body, VectorLoop};

/// The values that interleaved vectors may keep alive, and their operations. A few spills cost less than waiting.
const INTERLEAVED_REGISTERS: usize = 20;
const INTERLEAVED_SIZE: usize = 400;
/// Those of them that may be carried, which are never spilt.
const INTERLEAVED_KEPT: usize = 8;

pub struct Stage {
    pub parts: Vec<Body>,
    /// How often they stand in the loop.
    pub copies: u32,
    /// How many one round of the loop takes.
    pub trips: u32,
    /// Whether a verdict that fails leaves the trips to the next stage, and not to the caller.
    pub is_hopeful: bool,
}

impl Stage {
    fn of(parts: Vec<Body>, vectors: u32) -> Stage {
        Stage { trips: vectors * parts[0].shape.lanes(), parts, copies: 1, is_hopeful: false }
    }

    pub fn is_one_vector(&self) -> bool {
        self.trips == self.parts[0].shape.lanes() && !self.is_hopeful
    }
}

pub fn stages(vectors: &VectorLoop) -> Vec<Stage> {
    let mut stages = long_stages(vectors);
    stages.extend(vectors.widths.iter().map(|parts| Stage::of(parts.clone(), 1)));
    stages
}

/// Those that come before the loop over one of the widest vectors.
fn long_stages(vectors: &VectorLoop) -> Vec<Stage> {
    let (parts, lanes) = (&vectors.widths[0], vectors.shape().lanes());
    let is_free =
        vectors.firsts.is_empty() && !parts.iter().any(|body| body.has_lone_loads() || body.verdict.is_some());
    let (crowd, size) =
        (parts.iter().map(registers::crowd).max().unwrap_or(0), parts.iter().map(Body::size).sum::<usize>());
    let fits = |&count: &u32| {
        is_free
            && count as usize * (crowd + vectors.kept) <= INTERLEAVED_REGISTERS
            && count as usize * vectors.kept <= INTERLEAVED_KEPT
            && count as usize * size <= INTERLEAVED_SIZE
            && count * lanes <= vectors.most_lanes
    };
    let mut counts = [4, 2].into_iter().filter(fits);
    let together = |count| Stage::of(parts.iter().map(|body| interleaved(vectors, body, count)).collect(), count);
    // An inner loop takes about as long for one vector as for several.
    if parts.len() > 1 {
        return counts.map(together).collect();
    }
    let (count, copies) = (counts.next().unwrap_or(1), vectors.unrolling());
    let all = together(count);
    match hopeful(&all.parts[0]).filter(|_| is_free && vectors.shape().has_avx2()) {
        Some(body) => vec![Stage { parts: vec![body], is_hopeful: true, ..all }],
        None if count > 1 => vec![all],
        None if copies > 1 => vec![Stage { copies, trips: copies * lanes, ..all }],
        None => Vec::new(),
    }
}

/// Several vectors, operation by operation. A processor looks too short a way ahead to overlap long chains.
fn interleaved(vectors: &VectorLoop, body: &Body, count: u32) -> Body {
    let mut all = Body { order: Vec::new(), stores: Vec::new(), updates: Vec::new(), ..body.clone() };
    let moved = |address: Address, copy| Address { offset: vectors.displacement(address, copy), ..address };
    let own = |register: usize, copy: u32| register + copy as usize * vectors.kept;
    let mut copies = vec![(0..body.nodes.len()).map(Id).collect::<Vec<Id>>(); count as usize];
    for &id in &body.order {
        all.order.push(id);
        for (copy, ids) in (0..).zip(&mut copies).skip(1) {
            let mut node = body.nodes[id.0].clone();
            match &mut node {
                Node::Load(address, _) => *address = moved(*address, copy),
                Node::Carried(register) => *register = own(*register, copy),
                Node::Apply(_, operands) | Node::Move(_, operands) => operands.iter_mut().for_each(|x| *x = ids[x.0]),
                _ => {}
            }
            if node != body.nodes[id.0] {
                ids[id.0] = Id(all.nodes.len());
                all.order.push(ids[id.0]);
                all.nodes.push(node);
            }
        }
    }
    for (copy, ids) in (0..).zip(&copies) {
        let copied = |store: &Store| Store { address: moved(store.address, copy), value: ids[store.value.0], ..*store };
        all.stores.extend(body.stores.iter().map(copied));
        all.updates.extend(body.updates.iter().map(|&(register, next)| (own(register, copy), ids[next.0])));
    }
    all
}
