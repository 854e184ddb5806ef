//! Two-sample tests, for outputs that draw random numbers in different orders.
//!
//! Each test raises a false alarm at most about once in a hundred million, since a comparison runs thousands.

/// Standard deviations that count as a difference.
const SIGMAS: f64 = 5.8;

/// The Kolmogorov-Smirnov statistic that counts as a difference.
const KOLMOGOROV: f64 = 3.1;

/// The values of one field, launch by launch.
pub type Sample = Vec<Vec<f64>>;

/// Picks some of the values of one launch.
type Part = fn(&[f64]) -> &[f64];

/// Says how the samples differ, if they do. Values within `resolution` times the largest of them are taken as
/// equal, so that another rounding is no difference.
pub fn difference(expected: &Sample, actual: &Sample, resolution: f64) -> Option<String> {
    let largest = expected.iter().flatten().filter(|x| x.is_finite()).fold(0.0, |a: f64, x| a.max(x.abs()));
    let parts: [(&str, Part); 3] = [
        ("all elements", |values| values),
        ("the first element", |values| &values[..values.len().min(1)]),
        ("the last element", |values| &values[values.len().saturating_sub(1)..]),
    ];
    let in_part = |(name, part): (&str, Part)| {
        let [a, b] = [expected, actual].map(|sample| sorted(sample.iter().flat_map(|values| part(values))));
        let slack = largest * resolution;
        let found = distributions(&a, &b, slack).or_else(|| commonest(&a, &b, slack))?;
        Some(format!("over {name}, {found}"))
    };
    parts.into_iter().find_map(in_part).or_else(|| (1..=4).find_map(|lag| neighbours(expected, actual, lag)))
}

/// NaNs sort last, as infinity.
fn sorted<'a>(values: impl Iterator<Item = &'a f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.map(|&x| if x.is_nan() { f64::INFINITY } else { x }).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

fn share_up_to(sorted: &[f64], limit: f64) -> f64 {
    sorted.partition_point(|&x| x <= limit) as f64 / sorted.len() as f64
}

/// The Kolmogorov-Smirnov test.
fn distributions(a: &[f64], b: &[f64], slack: f64) -> Option<String> {
    let lead = |a: &[f64], b: &[f64]| {
        let leads = a.chunk_by(|x, y| x == y).map(|x| (share_up_to(a, x[0]) - share_up_to(b, x[0] + slack), x[0]));
        leads.max_by(|x, y| x.0.total_cmp(&y.0))
    };
    let (ab, ba) = (lead(a, b)?, lead(b, a)?);
    let (distance, at) = if ab.0 > ba.0 { ab } else { ba };
    let [expected, actual] = [a, b].map(|values| 100.0 * share_up_to(values, at));
    (distance * (a.len() as f64 / 2.0).sqrt() > KOLMOGOROV)
        .then(|| format!("{actual:.1}% are at most {:?}, against {expected:.1}% (Kolmogorov-Smirnov)", at as f32))
}

/// A test of two proportions, on the commonest value of each sample: a fallback or a mask leaves one.
fn commonest(a: &[f64], b: &[f64], slack: f64) -> Option<String> {
    [a, b].into_iter().find_map(|values| {
        let mode = values.chunk_by(|x, y| x == y).max_by_key(|run| run.len())?[0];
        let count = |values: &[f64], slack: f64| {
            (values.partition_point(|&x| x <= mode + slack) - values.partition_point(|&x| x < mode - slack)) as f64
        };
        let exceeds = |a, b| {
            let (more, fewer) = (count(a, slack), count(b, 2.0 * slack));
            more - fewer > SIGMAS * (more + fewer).sqrt()
        };
        let (expected, actual) = (count(a, slack), count(b, slack));
        (exceeds(a, b) || exceeds(b, a))
            .then(|| format!("{actual} of {} equal {:?}, against {expected} (two proportions)", b.len(), mode as f32))
    })
}

/// Compares how much an element depends on the one `lag` before it.
fn neighbours(expected: &Sample, actual: &Sample, lag: usize) -> Option<String> {
    let (a, pairs) = correlation(expected, lag);
    let (b, _) = correlation(actual, lag);
    ((a - b).abs() * (pairs as f64 / 2.0).sqrt() > SIGMAS)
        .then(|| format!("elements {lag} apart have a correlation of {b:.3}, against {a:.3}"))
}

/// The correlation of the ranks of elements that lie `lag` apart, and the number of such pairs. Ranks keep one
/// huge value from deciding the result.
pub fn correlation(sample: &Sample, lag: usize) -> (f64, usize) {
    let all = sorted(sample.iter().flatten());
    let rank = |x: f64| {
        let x = if x.is_nan() { f64::INFINITY } else { x };
        (all.partition_point(|&y| y < x) + all.partition_point(|&y| y <= x)) as f64 - all.len() as f64
    };
    let (mut products, mut squares, mut pairs) = (0.0, 0.0, 0);
    for values in sample {
        let ranks: Vec<f64> = values.iter().map(|&x| rank(x)).collect();
        for (x, y) in ranks.iter().zip(ranks.iter().skip(lag)) {
            products += x * y;
            squares += (x * x + y * y) / 2.0;
            pairs += 1;
        }
    }
    (if squares > 0.0 { products / squares } else { 0.0 }, pairs)
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = ratios.into_iter().fold((0.0, 0u32), |(sum, count), ratio| (sum + ratio.ln(), count + 1));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}
