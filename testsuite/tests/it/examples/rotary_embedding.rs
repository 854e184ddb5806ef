use serde_json::json;

use super::*;

/// In polar form, a turn adds to the angle.
fn turned(pair: &[f64], angle: f64) -> [f64; 2] {
    let (length, angle) = (pair[0].hypot(pair[1]), pair[1].atan2(pair[0]) + angle);
    [length * angle.cos(), length * angle.sin()]
}

#[test]
fn each_pair_turns_at_its_own_rate() {
    let (example, mut random) = (Example::new("rotary_embedding"), Lcg(7));
    for (tokens, pairs, first) in [(0, 4, 0), (1, 1, 3), (7, 5, 0), (13, 32, 100)] {
        let x = numbers(&mut random, tokens * pairs * 2, 1);
        let angle = |k: usize| (first + k / pairs) as f64 / 1e4f64.powf((k % pairs) as f64 / pairs as f64);
        let expected: Vec<f64> = x.chunks(2).enumerate().flat_map(|(k, pair)| turned(pair, angle(k))).collect();
        let fields = json!({ "x": x, "tokens": tokens, "pairs": pairs, "first": first, "base": 1e4 });
        // An angle of 100 is itself rounded by 4e-6.
        for (kernel, tolerance) in [("RotaryEmbedding_f32", 2e-5), ("RotaryEmbedding_f16", 0.5f64.powi(10))] {
            assert_close(&example.run(kernel, fields.clone())["x"], &expected, tolerance);
        }
    }
}
