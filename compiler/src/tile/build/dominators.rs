//! The dominator tree of a function that is still being built, and facts that hold in a subtree of it.
//!
//! Loops in sequence make the tree as deep as the function is long, so no query walks it a block at a time.

use crate::tile::mir::BlockId;
use smallvec::SmallVec;

pub struct Dominators {
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    parent: BlockId,
    /// A further ancestor, spaced as in a skew-binary list, so that any ancestor is reached in logarithmic time.
    jump: BlockId,
    depth: u32,
    is_finished: bool,
    /// The children in whose subtrees some block is unfinished.
    open_children: u32,
}

impl Node {
    fn is_open(self) -> bool {
        !self.is_finished || self.open_children > 0
    }
}

impl Dominators {
    pub fn new() -> Dominators {
        let entry =
            Node { parent: BlockId::ENTRY, jump: BlockId::ENTRY, depth: 0, is_finished: false, open_children: 0 };
        Dominators { nodes: vec![entry] }
    }

    fn node(&self, block: BlockId) -> Node {
        self.nodes[block.index()]
    }

    /// Adds the next block.
    pub fn add(&mut self, parent: BlockId) {
        let above = self.node(parent);
        let far = self.node(above.jump);
        let jump = if above.depth - far.depth == far.depth - self.node(far.jump).depth { far.jump } else { parent };
        self.nodes.push(Node { parent, jump, depth: above.depth + 1, is_finished: false, open_children: 0 });
        let mut block = parent;
        loop {
            let node = self.node(block);
            self.nodes[block.index()].open_children += 1;
            if node.is_open() || block == BlockId::ENTRY {
                return;
            }
            block = node.parent;
        }
    }

    /// Notes that the block has its exit.
    pub fn finish(&mut self, mut block: BlockId) {
        if std::mem::replace(&mut self.nodes[block.index()].is_finished, true) {
            return;
        }
        while !self.node(block).is_open() && block != BlockId::ENTRY {
            block = self.node(block).parent;
            self.nodes[block.index()].open_children -= 1;
        }
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: BlockId, mut block: BlockId) -> bool {
        if above == BlockId::ENTRY {
            return true;
        }
        let depth = self.node(above).depth;
        while self.node(block).depth > depth {
            let Node { parent, jump, .. } = self.node(block);
            block = if self.node(jump).depth >= depth { jump } else { parent };
        }
        block == above
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: BlockId, b: BlockId) -> BlockId {
        while !self.dominates(a, b) {
            let Node { parent, jump, .. } = self.node(a);
            a = if self.dominates(jump, b) { parent } else { jump };
        }
        a
    }
}

/// Items that each hold in the blocks that some block dominates.
pub struct Scoped<T>(SmallVec<[(BlockId, T); 1]>);

impl<T> Default for Scoped<T> {
    fn default() -> Scoped<T> {
        Scoped(SmallVec::new())
    }
}

impl<T: Copy> Scoped<T> {
    /// Drops the items of subtrees that are finished, which keeps the list short.
    pub fn push(&mut self, tree: &Dominators, block: BlockId, item: T) {
        self.0.retain(|&mut (other, _)| tree.node(other).is_open() || tree.dominates(other, block));
        self.0.push((block, item));
    }

    /// Those that hold in `block`, oldest first.
    pub fn visible(&self, tree: &Dominators, block: BlockId) -> impl DoubleEndedIterator<Item = T> {
        self.0.iter().filter(move |(other, _)| tree.dominates(*other, block)).map(|&(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use codelet_ir::arith::Generator;

    #[test]
    fn queries_agree_with_walking_the_tree() {
        let mut generator = Generator::for_workers(1)[0];
        let (mut tree, mut paths) = (Dominators::new(), vec![vec![BlockId::ENTRY]]);
        for block in 1..200 {
            let parent = block - 1 - generator.step() as usize % block.min(3);
            tree.add(BlockId(parent as u32));
            paths.push([&paths[parent][..], &[BlockId(block as u32)]].concat());
        }
        for (to_a, to_b) in paths.iter().flat_map(|a| paths.iter().map(move |b| (a, b))) {
            let (a, b) = (to_a[to_a.len() - 1], to_b[to_b.len() - 1]);
            assert_eq!(tree.dominates(a, b), to_b.contains(&a));
            assert_eq!(Some(&tree.common(a, b)), to_a.iter().rfind(|block| to_b.contains(block)));
        }
    }

    #[test]
    fn only_the_items_of_finished_subtrees_are_dropped() {
        let (mut tree, mut items) = (Dominators::new(), Scoped::default());
        let [finished, waiting, below, here] = [1, 2, 3, 4].map(BlockId);
        [BlockId::ENTRY, BlockId::ENTRY, waiting, BlockId::ENTRY].into_iter().for_each(|parent| tree.add(parent));
        items.push(&tree, finished, 'a');
        items.push(&tree, waiting, 'b');
        [BlockId::ENTRY, finished, waiting].into_iter().for_each(|block| tree.finish(block));
        items.push(&tree, here, 'c');
        let seen = |block| items.visible(&tree, block).collect::<String>();
        assert_eq!([seen(finished), seen(below), seen(here)], ["", "b", "c"]);
    }
}
