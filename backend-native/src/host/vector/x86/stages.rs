//! Chooses the loops that take the trips in turn: a long one, and then ever shorter ones for what is left.

use super::hopeful::hopeful;
use super::registers;
use crate::host::vector::Body;
use crate::host::vector::body::Store;
use crate::host::vector::graph::{Address, Id, Node};

/// The values that interleaved vectors may keep alive, and their operations. A few spills cost less than waiting.
const INTERLEAVED_REGISTERS: usize = 20;
const INTERLEAVED_SIZE: usize = 400;

pub struct Stage {
    pub body: Body,
    /// How often the body stands in the loop.
    pub copies: u32,
    /// How many one round of the loop takes.
    pub trips: u32,
}

/// The first stage has every node of the others.
pub fn stages(body: &Body) -> Vec<Stage> {
    let lanes = body.shape.lanes();
    let fits = |&vectors: &u32| {
        vectors as usize * registers::crowd(body) <= INTERLEAVED_REGISTERS
            && vectors as usize * body.size() <= INTERLEAVED_SIZE
            && vectors * lanes <= body.most_lanes
    };
    let vectors = [4, 2].into_iter().find(fits).filter(|_| body.carried.is_empty()).unwrap_or(1);
    let all = interleaved(body, vectors);
    let main = match hopeful(&all).filter(|_| body.carried.is_empty() && body.shape.has_avx2()) {
        Some(body) => Some(Stage { body, copies: 1, trips: vectors * lanes }),
        None if vectors > 1 => Some(Stage { body: all, copies: 1, trips: vectors * lanes }),
        None => Some(body.unrolling()).filter(|&copies| copies > 1).map(|copies| Stage {
            body: all,
            copies,
            trips: copies * lanes,
        }),
    };
    let narrower = |body: &Body| (body.shape.lanes() > body.shape.least_lanes()).then(|| halved(body));
    let singles = std::iter::successors(Some(body.clone()), narrower);
    let singles = singles.map(|body| Stage { trips: body.shape.lanes(), body, copies: 1 });
    main.into_iter().chain(singles).collect()
}

fn halved(body: &Body) -> Body {
    let mut half = body.clone();
    half.shape.bytes /= 2;
    half.stores.iter_mut().filter_map(|store| store.bytes.as_mut()).for_each(|bytes| *bytes /= 2);
    half
}

/// Several vectors, operation by operation. A processor looks too short a way ahead to overlap long chains.
fn interleaved(body: &Body, vectors: u32) -> Body {
    let mut all = Body { order: Vec::new(), stores: Vec::new(), ..body.clone() };
    let moved = |address: Address, copy| Address { offset: body.displacement(address, copy), ..address };
    let mut copies = vec![(0..body.nodes.len()).map(Id).collect::<Vec<Id>>(); vectors as usize];
    for &id in &body.order {
        all.order.push(id);
        for (copy, ids) in (0..).zip(&mut copies).skip(1) {
            let mut node = body.nodes[id.0].clone();
            match &mut node {
                Node::Load(address, _) => *address = moved(*address, copy),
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
    }
    all
}
