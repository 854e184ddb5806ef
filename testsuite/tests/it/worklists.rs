//! Inputs for compare-and-swap: one tile's share of a step of a bitonic sort, dealt out to six workers.

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Debug, Deserialize)]
pub struct Sort {
    pub comparisons: u32,
    pub distance: u32,
    pub change_order: u32,
    /// The number of this tile's first comparison in the whole step.
    pub first: u32,
    pub ascending: bool,
    /// `random`, `sorted` or `ties`.
    pub keys: String,
    pub key_offset: u32,
    pub value_offset: u32,
}

/// Comparisons that share a distance: `count` of them, after `before` others.
struct Segment {
    before: u32,
    count: u32,
    distance: u32,
}

impl Sort {
    /// The `fields` of a case.
    pub fn fields(&self) -> Value {
        let keys = match self.keys.as_str() {
            "random" => json!({ "grid": { "bits": 24, "step": 1.0 / 1024.0 } }),
            "sorted" => json!({ "ramp": { "start": -f64::from(self.comparisons), "step": 1 } }),
            _ => json!({ "choose": ["-inf", -1.5, -0.0, 0, 1.5, 1.5, 3, "inf"] }),
        };
        json!({
            "keys": { "len": 2 * self.comparisons, "fill": keys, "offsets": [self.key_offset] },
            "values": { "len": 2 * self.comparisons, "fill": "bits", "offsets": [self.value_offset] },
            "worklists": { "values": self.worklists(), "offsets": [4] },
            "change_order": self.change_order,
        })
    }

    /// The first block, which may have begun on an earlier tile, the whole blocks after it, and the start of one more.
    fn segments(&self) -> [Segment; 3] {
        let head = (self.distance - self.first % self.distance).min(self.comparisons);
        let rest = (self.comparisons - head) % self.distance;
        [
            Segment { before: 0, count: head, distance: head },
            Segment { before: head, count: self.comparisons - head - rest, distance: self.distance },
            Segment { before: self.comparisons - rest, count: rest, distance: rest },
        ]
    }

    fn worklists(&self) -> Vec<Vec<u32>> {
        let share = self.comparisons.div_ceil(6);
        (0..self.comparisons).step_by(share as usize).map(|start| self.worklist(start, start + share)).collect()
    }

    fn worklist(&self, start: u32, end: u32) -> Vec<u32> {
        let segments = self.segments();
        let overlap =
            |segment: &Segment| end.min(segment.before + segment.count).saturating_sub(start.max(segment.before));
        let met: Vec<&Segment> = segments.iter().filter(|segment| overlap(segment) > 0).collect();
        let (number, within) = (self.first + start, (start - met[0].before) % met[0].distance);
        let ascending = self.ascending ^ (number / self.change_order % 2 == 1);
        let order = (number % self.change_order) << 1 | u32::from(ascending);
        let first_run = (met[0].distance - within).min(overlap(met[0]));
        let header = [met.len() as u32 - 1, 2 * start - within, order & 0xFFFF, order >> 16, first_run];
        header.into_iter().chain(met.iter().flat_map(|segment| [segment.distance, overlap(segment)])).collect()
    }
}
