use serde_json::json;

use super::*;

const STEPS: [[isize; 2]; 9] = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
const RELAXATION: f64 = 1.25;

/// Nine flows, then 1 for a wall.
type Cell = [f64; 10];

fn weight([x, y]: [isize; 2]) -> f64 {
    [4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0][(x * x + y * y) as usize]
}

/// Streams into a cell, then bounces back or collides by the BGK rule.
fn step(grid: &[Vec<Cell>], x: usize, y: usize) -> Cell {
    let arriving = |d: usize| grid[y.strict_sub_signed(STEPS[d][1])][x.strict_sub_signed(STEPS[d][0])][d];
    let density: f64 = (0..9).map(arriving).sum();
    let [ux, uy] = [0, 1].map(|axis| (0..9).map(|d| arriving(d) * STEPS[d][axis] as f64).sum::<f64>() / density);
    let mut cell = grid[y][x];
    for (d, [dx, dy]) in STEPS.into_iter().enumerate() {
        let along = dx as f64 * ux + dy as f64 * uy;
        let settled =
            weight([dx, dy]) * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy));
        let back = STEPS.iter().position(|&step| step == [-dx, -dy]).unwrap();
        cell[d] = if cell[9] == 1.0 { arriving(back) } else { (1.0 - RELAXATION) * arriving(d) + RELAXATION * settled };
    }
    cell
}

#[test]
fn cells_stream_and_collide() {
    let (example, mut random) = (Example::new("lattice_boltzmann"), Lcg(5));
    let mut cell = || -> Cell {
        let (noise, is_wall) = (numbers(&mut random, 9, 1), random.below(5) == 0);
        std::array::from_fn(|d| STEPS.get(d).map_or(is_wall.into(), |&step| weight(step) * (1.0 + 0.3 * noise[d])))
    };
    for (rows, cols) in [(0, 2), (2, 0), (1, 1), (5, 3), (13, 10)] {
        let grid: Vec<Vec<Cell>> = (0..rows + 2).map(|_| (0..cols + 2).map(|_| cell()).collect()).collect();
        let inside = (1..=rows).flat_map(|y| (1..=cols).map(move |x| (x, y)));
        let expected: Vec<f64> = inside.flat_map(|(x, y)| step(&grid, x, y)).collect();
        let fields = json!({ "rows": rows, "cols": cols, "before": grid.concat(), "relaxation": RELAXATION });
        assert_close(&example.run("LatticeBoltzmann", fields)["after"], &expected, 1e-6);
    }
}
