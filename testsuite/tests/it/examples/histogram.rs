use serde_json::json;

use super::*;

#[test]
fn every_byte_is_counted_once() {
    let (example, mut random) = (Example::new("histogram"), Lcg(1));
    for (len, kinds) in [(0, 1), (5, 256), (1000, 3), (5003, 256)] {
        let x: Vec<u32> = (0..len).map(|_| 255 - random.below(kinds)).collect();
        let expected: Vec<f64> = (0..256).map(|bin| x.iter().filter(|&&byte| byte == bin).count() as f64).collect();
        assert_eq!(example.run("Histogram", json!({ "x": x }))["counts"], expected);
    }
}
