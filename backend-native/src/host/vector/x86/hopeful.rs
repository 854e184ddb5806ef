//! A body that hopes for no `f16` overflow and no infinity, and checks that before it stores.
//!
//! The tile's rules cost up to three instructions for each operation. Without them an overflow gives infinity, which
//! sums and products hand on, so it is enough to watch a few of the last values. Their squares are added up.

use crate::host::arithmetic::{LARGEST_HALF, Primitive};
use crate::host::vector::Body;
use crate::host::vector::body::live_nodes;
use crate::host::vector::graph::{Id, Node};
use codelet_ir::loops::CompareOp;

/// The instructions that it takes to test the sum.
const TEST_SIZE: usize = 3;

/// `None` if that is no shorter.
pub fn hopeful(careful: &Body) -> Option<Body> {
    let (mut body, mut stand_ins) = (careful.clone(), (0..careful.nodes.len()).map(Id).collect::<Vec<Id>>());
    let watched = watched(careful);
    for &id in &careful.order {
        if let Some(x) = infinity_to_nan(careful, id).or_else(|| saturation(careful, id)) {
            stand_ins[id.0] = stand_ins[x.0];
        } else if let Node::Apply(_, operands) | Node::Move(_, operands) = &mut body.nodes[id.0] {
            operands.iter_mut().for_each(|operand| *operand = stand_ins[operand.0]);
        }
    }
    body.stores.iter_mut().for_each(|store| store.value = stand_ins[store.value.0]);

    let mut squares = None;
    let mut order = Vec::new();
    let mut add = |order: &mut Vec<Id>, node| {
        order.push(Id(body.nodes.len()));
        body.nodes.push(node);
        order[order.len() - 1]
    };
    for &id in &careful.order {
        order.push(id);
        if watched[id.0] {
            let x = stand_ins[id.0];
            let square = Node::Apply(Primitive::FloatMul, [x, x][..].into());
            squares = Some(add(
                &mut order,
                squares.map_or(square, |sum| Node::Apply(Primitive::FloatMulAdd, [x, x, sum].into())),
            ));
        }
    }
    let limit = add(&mut order, Node::Constant((LARGEST_HALF * LARGEST_HALF).to_bits()));
    let verdict = add(&mut order, Node::Apply(Primitive::FloatCompare(CompareOp::Lt), [squares?, limit][..].into()));
    let live = live_nodes(&body.nodes, body.stores.iter().map(|store| store.value).chain([verdict]));
    body.order = order.into_iter().filter(|id| live.binary_search(id).is_ok()).collect();
    body.verdict = Some(verdict);
    (body.size() + TEST_SIZE <= careful.size()).then_some(body)
}

fn infinity_to_nan(body: &Body, id: Id) -> Option<Id> {
    let Node::Apply(Primitive::FloatMulAdd, x) = &body.nodes[id.0] else { return None };
    (x[0] == x[2] && body.nodes[x[1].0] == Node::Constant(0)).then_some(x[0])
}

fn saturation(body: &Body, id: Id) -> Option<Id> {
    let bounded = |id: Id, choice, bound: f32| match &body.nodes[id.0] {
        Node::Apply(op, x) if *op == choice && body.nodes[x[0].0] == Node::Constant(bound.to_bits()) => Some(x[1]),
        _ => None,
    };
    bounded(bounded(id, Primitive::Greater, -LARGEST_HALF)?, Primitive::Lesser, LARGEST_HALF)
}

/// For each node, whether it must be seen to be small.
fn watched(body: &Body) -> Vec<bool> {
    use Primitive::{FloatAdd, FloatMul, FloatMulAdd, FloatSub, RoundHalf};
    // `shows`: the test fails unless the node is finite. `escapes`: it is used other than by a rounding that shows.
    let [mut watched, mut shows, mut escapes] = [(); 3].map(|()| vec![false; body.nodes.len()]);
    body.stores.iter().for_each(|store| escapes[store.value.0] = true);
    for &id in body.order.iter().rev() {
        let node = &body.nodes[id.0];
        if let Some(x) = saturation(body, id) {
            (watched[id.0], shows[x.0]) = (escapes[id.0], true);
        } else if let Some(x) = infinity_to_nan(body, id) {
            (watched[id.0], shows[x.0]) = (!shows[id.0], true);
        } else if matches!(node, Node::Apply(FloatAdd | FloatSub | FloatMul | FloatMulAdd | RoundHalf, _))
            && shows[id.0]
        {
            node.operands().iter().for_each(|operand| shows[operand.0] = true);
        }
        if !(matches!(node, Node::Apply(RoundHalf, _)) && shows[id.0]) {
            node.operands().iter().for_each(|operand| escapes[operand.0] = true);
        }
    }
    watched
}
