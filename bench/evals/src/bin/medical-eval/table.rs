//! The measures of each configuration, with paired bootstrap intervals.

use crate::dialogue::Tally;

fn ratio<'a>(measure: &str, tallies: impl Iterator<Item = &'a Tally>) -> f64 {
    let counts = tallies.filter_map(|tally| tally.counts.get(measure));
    let (part, whole) = counts.fold((0.0, 0.0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    part / f64::max(whole, 1.0)
}

/// The middle 95% of a statistic over 1,000 resamples of the dialogues.
fn interval(dialogues: usize, statistic: impl Fn(&[usize]) -> f64) -> (f64, f64) {
    let mut random = fastrand::Rng::with_seed(0);
    let resample = |_| {
        statistic(
            &(0..dialogues)
                .map(|_| random.usize(..dialogues))
                .collect::<Vec<_>>(),
        )
    };
    let mut values: Vec<_> = (0..1000).map(resample).collect();
    values.sort_by(f64::total_cmp);
    (values[25], values[974])
}

/// The first column is the baseline.
pub(crate) fn print(columns: &[(&str, Vec<Tally>)]) {
    let baseline = &columns[0].1;
    let measures: std::collections::BTreeSet<_> = baseline
        .iter()
        .flat_map(|tally| tally.counts.keys())
        .collect();
    let of = |measure, tallies: &[Tally], sample: &[usize]| {
        ratio(measure, sample.iter().map(|&at| &tallies[at]))
    };
    let is_shared = |measure: &&String| {
        columns
            .iter()
            .all(|(_, tallies)| ratio(measure, tallies.iter()) == ratio(measure, baseline.iter()))
    };
    let (shared, differing): (Vec<_>, Vec<_>) = measures.into_iter().partition(is_shared);

    println!(
        "| The same in every configuration | Value | 95% interval | Cases |\n|---|---|---|---|"
    );
    for measure in shared {
        let (low, high) = interval(baseline.len(), |sample| of(measure, baseline, sample));
        let cases: f64 = baseline
            .iter()
            .filter_map(|tally| tally.counts.get(measure))
            .map(|count| count.1)
            .sum();
        println!(
            "| {measure} | {:.2} | {low:.2} to {high:.2} | {cases} |",
            ratio(measure, baseline.iter())
        );
    }
    println!("\nIn brackets, the paired 95% interval of the difference from the baseline.\n");
    println!(
        "| | {} |\n|---|{}",
        differing
            .iter()
            .map(|measure| measure.as_str())
            .collect::<Vec<_>>()
            .join(" | "),
        "---|".repeat(differing.len())
    );
    for (name, tallies) in columns {
        let cell = |measure: &&String| {
            let value = ratio(measure, tallies.iter());
            let digits = if value > 10.0 { 0 } else { 2 };
            let difference = |sample: &[usize]| {
                ratio(measure, sample.iter().map(|&at| &tallies[at]))
                    - ratio(measure, sample.iter().map(|&at| &baseline[at]))
            };
            match interval(baseline.len(), difference) {
                (0.0, 0.0) => format!("{value:.digits$}"),
                (low, high) => format!("{value:.digits$} ({low:+.digits$}, {high:+.digits$})"),
            }
        };
        println!(
            "| {name} | {} |",
            differing.iter().map(cell).collect::<Vec<_>>().join(" | ")
        );
    }
}
