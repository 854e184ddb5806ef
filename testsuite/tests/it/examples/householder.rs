use serde_json::json;

use super::*;

#[test]
fn the_reflection_clears_the_first_column() {
    let (example, mut random) = (Example::new("householder"), Lcg(1));
    for (n, m) in [(1, 1), (3, 5), (8, 64), (2, 301)] {
        let columns = numbers(&mut random, n * m, 2);
        let (mut normal, top) = (columns[..m].to_vec(), -dot(&columns[..m], &columns[..m]).sqrt().copysign(columns[0]));
        normal[0] -= top;
        let mirror =
            |i: usize, j: usize| f64::from(u8::from(i == j)) - 2.0 * normal[i] * normal[j] / dot(&normal, &normal);
        let rows: Vec<Vec<f64>> = (0..m).map(|i| (0..m).map(|j| mirror(i, j)).collect()).collect();
        let expected: Vec<f64> = columns.chunks(m).flat_map(|column| rows.iter().map(|row| dot(row, column))).collect();
        let actual = &example.run("Householder", json!({"columns": columns, "n": n, "m": m}))["columns"];
        assert_close(actual, &expected, 2e-5);
        assert_close(&actual[..m], &[vec![top], vec![0.0; m - 1]].concat(), 2e-5);
    }
}
