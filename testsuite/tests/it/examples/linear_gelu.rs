use serde_json::json;

use super::*;

/// The chance that a standard normal lies below `x`, by the midpoint rule.
fn below(x: f64) -> f64 {
    let density = |step: u32| (-0.5 * (x * (f64::from(step) + 0.5) / 2000.0).powi(2)).exp();
    0.5 + (0..2000).map(density).sum::<f64>() * x / 2000.0 / std::f64::consts::TAU.sqrt()
}

#[test]
fn a_layer_is_the_gelu_of_its_sums() {
    let (example, mut random) = (Example::new("linear_gelu"), Lcg(1));
    for (rows, inputs, outputs) in [(3, 16, 8), (22, 48, 24)] {
        let [x, weights, bias] = [rows * inputs, outputs * inputs, outputs].map(|len| numbers(&mut random, len, 1));
        let sums =
            x.chunks(inputs).flat_map(|row| weights.chunks(inputs).zip(&bias).map(|(own, bias)| dot(row, own) + bias));
        let expected: Vec<f64> = sums.map(|sum| sum * below(sum)).collect();
        let fields =
            json!({"x": x, "weights": weights, "bias": bias, "rows": rows, "inputs": inputs, "outputs": outputs});
        assert_close(&example.run("LinearGelu", fields)["y"], &expected, 3e-6);
    }
}
