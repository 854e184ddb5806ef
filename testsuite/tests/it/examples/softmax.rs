use serde_json::json;

use super::*;

fn softmax(row: &[f64]) -> Vec<f64> {
    let total: f64 = row.iter().map(|x| x.exp()).sum();
    row.iter().map(|x| x.exp() / total).collect()
}

#[test]
fn rows_become_probabilities() {
    let (example, mut random) = (Example::new("softmax"), Lcg(1));
    // The powers of the last row overflow an `f32`, unless its peak is subtracted first.
    let mut rows: Vec<_> = (0..=13).chain([64, 301]).map(|len| numbers(&mut random, len, 2)).collect();
    rows.push(vec![100.0, 101.0, 99.5]);
    let expected: Vec<f64> = rows.iter().flat_map(|row| softmax(row)).collect();
    // The power, the scale and their product are each rounded to the element type.
    for (kernel, epsilon) in [("Softmax_f32", f64::from(f32::EPSILON)), ("Softmax_f16", 0.5f64.powi(10))] {
        let actual = &example.run(kernel, json!({ "rows": rows }))["rows"];
        let ratios: Vec<f64> = actual.iter().zip(&expected).map(|(actual, expected)| actual / expected).collect();
        assert_close(&ratios, &vec![1.0; expected.len()], 4.0 * epsilon);
    }
}
