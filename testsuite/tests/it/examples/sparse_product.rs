use serde_json::json;

use super::*;

#[test]
fn the_product_is_that_of_the_dense_matrix() {
    let (example, mut random) = (Example::new("sparse_product"), Lcg(2));
    for (height, width) in [(0, 3), (1, 1), (5, 4), (13, 40), (61, 23)] {
        let x = numbers(&mut random, width, 1);
        let (mut starts, mut values, mut columns, mut expected) = (vec![0], Vec::new(), Vec::new(), Vec::new());
        for row in 0..height {
            // From empty rows to full ones.
            let mut dense = numbers(&mut random, width, 1);
            dense.iter_mut().filter(|_| random.below(4) >= row % 5).for_each(|value| *value = 0.0);
            expected.push(dense.iter().zip(&x).map(|(a, x)| a * x).sum());
            values.extend(dense.iter().copied().filter(|&value| value != 0.0));
            columns.extend((0..width).filter(|&column| dense[column] != 0.0));
            starts.push(values.len());
        }
        let fields = json!({ "y": { "len": height }, "starts": starts, "values": values, "columns": columns, "x": x });
        // Products have 16 bits after the point, so these sums are exact in any order.
        for kernel in ["SparseProduct_f32", "SparseProduct_f16"] {
            assert_close(&example.run(kernel, fields.clone())["y"], &expected, 0.0);
        }
    }
}
