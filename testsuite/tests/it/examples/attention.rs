use serde_json::json;

use super::*;

const WIDTH: usize = 32;

#[test]
fn each_query_gets_the_weighted_mean_of_the_values() {
    let (example, mut random) = (Example::new("attention"), Lcg(1));
    for (m, n) in [(20, 32), (3, 16), (5, 7), (1, 1)] {
        let [queries, keys, values] = [m, n, n].map(|rows| numbers(&mut random, rows * WIDTH, 2));
        let mean = |query: &[f64]| {
            let weights: Vec<f64> =
                keys.chunks(WIDTH).map(|key| (dot(query, key) / (WIDTH as f64).sqrt()).exp()).collect();
            let column = |j: usize| values[j..].iter().step_by(WIDTH).copied().collect::<Vec<f64>>();
            (0..WIDTH).map(|j| dot(&weights, &column(j)) / weights.iter().sum::<f64>()).collect::<Vec<f64>>()
        };
        let expected: Vec<f64> = queries.chunks(WIDTH).flat_map(mean).collect();
        let fields = json!({"queries": queries, "keys": keys, "values": values, "m": m, "n": n});
        assert_close(&example.run("Attention", fields)["result"], &expected, 2e-6);
    }
}
