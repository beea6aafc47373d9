//! Prints the measures of each configuration, with paired bootstrap intervals.

use std::collections::BTreeSet;

use crate::tally::{Tally, total};

const RESAMPLES: usize = 1000;

/// The results of one configuration.
pub(crate) struct Column {
    pub name: &'static str,
    /// One for each dialogue, in the same order in every column.
    pub tallies: Vec<Tally>,
}

impl Column {
    /// `None` if the measure has no cases.
    pub(crate) fn value(&self, measure: &str) -> Option<f64> {
        let total = total(measure, &self.tallies);
        (total.whole > 0.0).then(|| total.part / total.whole)
    }

    /// The measure on the dialogues with these indices. It is 0 if they have no cases.
    fn value_on(&self, measure: &str, sample: &[usize]) -> f64 {
        let total = total(measure, sample.iter().map(|&at| &self.tallies[at]));
        total.part / total.whole.max(1.0)
    }
}

/// The middle 95% of a statistic over resamples of the dialogues.
fn interval(dialogues: usize, statistic: impl Fn(&[usize]) -> f64) -> (f64, f64) {
    let mut random = fastrand::Rng::with_seed(0);
    let mut values = Vec::new();
    for _ in 0..RESAMPLES {
        let sample: Vec<usize> = (0..dialogues).map(|_| random.usize(..dialogues)).collect();
        values.push(statistic(&sample));
    }
    values.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    (values[tail], values[RESAMPLES - 1 - tail])
}

/// The other columns are compared with the first.
pub(crate) fn print(columns: &[Column]) {
    let first = &columns[0];
    let measures: BTreeSet<&str> = first
        .tallies
        .iter()
        .flat_map(|tally| tally.counts.keys().map(String::as_str))
        .collect();
    let (shared, differing): (Vec<&str>, Vec<&str>) = measures.into_iter().partition(|measure| {
        let value = first.value(measure);
        columns.iter().all(|column| column.value(measure) == value)
    });
    let title = match columns {
        [only] => only.name,
        _ => "The same in every configuration",
    };
    print_shared(title, first, &shared);
    if !differing.is_empty() {
        print_differing(columns, &differing);
    }
}

fn print_shared(title: &str, column: &Column, measures: &[&str]) {
    println!("| {title} | Value | 95% interval | Cases |\n|---|---|---|---|");
    for measure in measures {
        let value = column.value(measure).unwrap_or(0.0);
        let (low, high) = interval(column.tallies.len(), |sample| {
            column.value_on(measure, sample)
        });
        let cases = total(measure, &column.tallies).whole;
        println!("| {measure} | {value:.3} | {low:.2} to {high:.2} | {cases} |");
    }
}

fn print_differing(columns: &[Column], measures: &[&str]) {
    println!("\nIn brackets, the paired 95% interval of the difference from the baseline.\n");
    println!("| | {} |", measures.join(" | "));
    println!("|---|{}", "---|".repeat(measures.len()));
    for column in columns {
        let cells: Vec<String> = measures
            .iter()
            .map(|measure| cell(measure, column, &columns[0]))
            .collect();
        println!("| {} | {} |", column.name, cells.join(" | "));
    }
}

fn cell(measure: &str, column: &Column, baseline: &Column) -> String {
    let value = column.value(measure).unwrap_or(0.0);
    // Counts of tokens need no decimals, and shares need two.
    let digits = if value > 10.0 { 0 } else { 2 };
    let difference =
        |sample: &[usize]| column.value_on(measure, sample) - baseline.value_on(measure, sample);
    match interval(baseline.tallies.len(), difference) {
        (0.0, 0.0) => format!("{value:.digits$}"),
        (low, high) => format!("{value:.digits$} ({low:+.digits$}, {high:+.digits$})"),
    }
}
