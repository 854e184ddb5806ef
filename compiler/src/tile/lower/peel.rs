//! Peels the first trips of a loop whose streams are known to be misaligned, as those of a stencil often are.

use super::Lowering;
use super::counted::Counted;
use super::flow::Merge;
use super::streams::StreamId;

impl Lowering<'_> {
    /// Runs as many single trips as make the wide loop cheapest. Tells whether that was any.
    pub(super) fn peel_known_skew(&mut self, each: &Counted, width: u32, done: &mut Merge) -> bool {
        let is_skewed = |this: &mut Self, id: StreamId| {
            let (stream, residue) = (this.streams[id].clone(), this.stream_facts(id).residue(8));
            stream.stride == Some(1) && residue.is_some_and(|residue| residue != 0 || stream.is_offset)
        };
        // A narrow store of unknown alignment needs its head, after which nothing is known.
        let needs_head = self.narrow_lead(each).is_some_and(|lead| self.stream_facts(lead).residue(4).is_none());
        if self.options.optimise_for_size || needs_head || !each.streams.iter().any(|&id| is_skewed(self, id)) {
            return false;
        }
        let costs: Vec<u32> = (0..width).map(|trips| self.cost_after(each, width, trips)).collect();
        let best = (0..width).min_by_key(|&trips| costs[trips as usize]).unwrap_or(0);
        for _ in 0..best {
            if self.is_reached {
                self.peel(each, 1, done);
            }
        }
        best > 0
    }

    /// The instructions of a group that starts so many trips from here.
    fn cost_after(&mut self, each: &Counted, width: u32, trips: u32) -> u32 {
        let state = self.state.clone();
        self.advance(each, trips as i32);
        self.look_ahead(each, width, true);
        let cost = self.cost(each, width, false);
        self.look_ahead(each, width, false);
        self.state = state;
        cost.instructions()
    }
}
