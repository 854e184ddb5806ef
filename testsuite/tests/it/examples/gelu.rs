use serde_json::json;

use super::*;

/// The standard normal's distribution function, by Simpson's rule.
fn chance_below(x: f64) -> f64 {
    let (steps, density) = (2000, |t: f64| (-t * t / 2.0).exp() / std::f64::consts::TAU.sqrt());
    let width = x / f64::from(steps);
    let strip = |left: f64| density(left) + 4.0 * density(left + width / 2.0) + density(left + width);
    0.5 + (0..steps).map(|step| strip(f64::from(step) * width)).sum::<f64>() * width / 6.0
}

#[test]
fn elements_are_weighed_by_the_normal_distribution() {
    let (example, x) = (Example::new("gelu"), numbers(&mut Lcg(6), 301, 8));
    let expected: Vec<f64> = x.iter().map(|&x| x * chance_below(x)).collect();
    for (kernel, tolerance) in [("Gelu_f32", 1e-6), ("Gelu_f16", 0.5f64.powi(9))] {
        assert_close(&example.run(kernel, json!({ "in": x }))["out"], &expected, tolerance);
    }
}
