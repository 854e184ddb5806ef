use serde_json::json;

use super::*;

#[test]
fn a_row_gets_the_mean_and_the_spread_that_it_is_given() {
    let (example, mut random) = (Example::new("layer_norm"), Lcg(1));
    for len in [1, 2, 11, 25, 3001] {
        let [x, gain, bias] = [4, 1, 1].map(|limit| numbers(&mut random, len, limit));
        let mean = x.iter().sum::<f64>() / len as f64;
        let spread = (dot(&x, &x) / len as f64 - mean * mean + 0.001).sqrt();
        let expected: Vec<f64> = (0..len).map(|i| (x[i] - mean) / spread * gain[i] + bias[i]).collect();
        for (kernel, tolerance) in [("LayerNorm_f32", 2e-6), ("LayerNorm_f16", 3e-3)] {
            let fields = json!({"x": x, "gain": gain, "bias": bias, "epsilon": 0.001});
            assert_close(&example.run(kernel, fields)["x"], &expected, tolerance);
        }
    }
}
