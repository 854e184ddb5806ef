use serde_json::json;

use super::*;

fn dot(p: &[f64], q: &[f64]) -> f64 {
    p.iter().zip(q).map(|(p, q)| p * q).sum()
}

fn turn(p: &[f64], q: &[f64], angle: f64) -> [Vec<f64>; 2] {
    let (sin, cos) = angle.sin_cos();
    [(cos, -sin), (sin, cos)].map(|(a, b)| p.iter().zip(q).map(|(p, q)| a * p + b * q).collect())
}

#[test]
fn two_columns_turn_until_they_are_orthogonal() {
    let (example, mut random) = (Example::new("jacobi_rotation"), Lcg(4));
    let rotate = |[a_p, a_q, v_p, v_q]: &[Vec<f64>; 4]| {
        let fields = json!({ "a_p": a_p, "a_q": a_q, "v_p": v_p, "v_q": v_q, "tolerance": 1e-4 });
        let outputs = example.run("JacobiRotation", fields);
        (["a_p", "a_q", "v_p", "v_q"].map(|name| outputs[name].clone()), outputs["rotated"] == [1.0])
    };
    for (height, width) in [(2, 0), (3, 1), (4, 2), (7, 7), (16, 5), (101, 30)] {
        let before = [height, height, width, width].map(|len| numbers(&mut random, len, 1));
        let [a_p, a_q, v_p, v_q] = &before;
        let angle = 0.5 * (2.0 * dot(a_p, a_q) / (dot(a_q, a_q) - dot(a_p, a_p))).atan();
        let (after, rotated) = rotate(&before);
        assert!(rotated);
        assert_close(&after.concat(), &[turn(a_p, a_q, angle), turn(v_p, v_q, angle)].concat().concat(), 1e-5);
        assert_eq!(rotate(&after), (after, false));
    }
}
