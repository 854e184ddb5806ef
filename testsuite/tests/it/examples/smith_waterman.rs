use serde_json::json;

use super::*;

const OPEN: i32 = 3;
const EXTEND: i32 = 1;

fn similarity(a: u32, b: u32) -> i32 {
    // Not symmetric, so that a transposed table shows.
    if a == b { 4 } else { -1 - (a > b) as i32 }
}

/// The whole table, trying every length of gap at every cell, as Smith and Waterman did.
fn table(target: &[u32], query: &[u32]) -> Vec<Vec<i32>> {
    let mut table = vec![vec![0; query.len() + 1]; target.len() + 1];
    let cost = |gap: usize| OPEN + EXTEND * (gap as i32 - 1);
    for i in 1..=target.len() {
        for j in 1..=query.len() {
            let gaps = (1..=i).map(|k| table[i - k][j] - cost(k)).chain((1..=j).map(|k| table[i][j - k] - cost(k)));
            table[i][j] = gaps.fold(0, i32::max).max(table[i - 1][j - 1] + similarity(target[i - 1], query[j - 1]));
        }
    }
    table.split_off(1).into_iter().map(|mut row| row.split_off(1)).collect()
}

#[test]
fn row_by_row_it_fills_the_table_and_finds_its_peak() {
    let (example, mut random) = (Example::new("smith_waterman"), Lcg(3));
    let similarities: Vec<i32> = (0..16).map(|pair| similarity(pair / 4, pair % 4)).collect();
    for (height, width) in [(1, 0), (3, 1), (4, 2), (6, 7), (24, 41)] {
        let [target, query] = [height, width].map(|len| (0..len).map(|_| random.below(4)).collect::<Vec<_>>());
        let (mut scores, mut gaps, mut best) = (vec![0.0; width], vec![0.0; width], vec![0.0; 3]);
        let mut peak = [0.0; 3];
        for (row, expected) in table(&target, &query).into_iter().enumerate() {
            let fields = json!({
                "query": query, "scores": scores, "gaps": gaps, "similarity": similarities,
                "best": best, "row": row, "letter": target[row],
            });
            let outputs = example.run("SmithWaterman_4_3_1", fields);
            [scores, gaps, best] = ["scores", "gaps", "best"].map(|name| outputs[name].clone());
            let expected: Vec<f64> = expected.into_iter().map(f64::from).collect();
            for (column, &score) in expected.iter().enumerate() {
                if score > peak[0] {
                    peak = [score, row as f64, column as f64];
                }
            }
            assert_eq!((&scores, &best[..]), (&expected, &peak[..]), "row {row} of {height} by {width}");
        }
    }
}
