//! The tables that set simulated cycles beside published ones.
//!
//! A table follows the comment `<!-- table: NAME -->`. `families` has a row for each family of measurements, and
//! `headline` is its short form. A family's own name gives a row for each of its workloads, with a column for the
//! `quickest` planner if the family has one.

use std::iter::successors;

use ipusim::__internal::text::grouped;

use super::{
    page::{Page, is_thorough, keep_current},
    published::{self, Counted, Family, Workload},
};
use crate::{
    cxx::compiler,
    support::{Folder, repository},
};

/// A family, and our cycles for each of its workloads.
struct Comparison {
    family: Family,
    simulated: Vec<u64>,
    /// The same under the `quickest` planner, or none.
    quickest: Vec<u64>,
}

/// For each planner, where a workload's row has its cycles, and the options that choose it.
const COLUMNS: [(usize, &[&str]); 2] = [(2, &[]), (4, &["--set", "planner=quickest"])];

#[test]
fn accuracy_tables_are_current() {
    let pages = Page::all();
    let comparisons: Vec<_> =
        published::families().into_iter().map(|it| Comparison::new(it, &pages)).collect();
    keep_current(|page| {
        // From the end, so that a table which changes its length moves none of those still to do.
        for at in (0..page.lines.len()).rev() {
            let Some(name) = page.directive(at, "table") else { continue };
            let len = page.lines[at + 1..].iter().take_while(|line| line.starts_with('|')).count();
            page.replace(at + 1..at + 1 + len, table(&name, &comparisons));
        }
    });
}

fn table(name: &str, comparisons: &[Comparison]) -> Vec<String> {
    let (header, rows): (&[&str], Vec<String>) = match name {
        "headline" => (
            &["Family", "Measurements", "Median error", "Worst", "Fitted on them"],
            comparisons.iter().map(|it| row(&[it.family.name, &it.errors(), it.family.fitted])).collect(),
        ),
        "families" => (
            &[
                "Family",
                "Workloads",
                "Count",
                "Median error",
                "Worst",
                "Held out: median",
                "Held out: worst",
                "Fitted on them",
            ],
            comparisons
                .iter()
                .map(|it| {
                    row(&[
                        it.family.name,
                        it.family.workloads_are,
                        &it.errors(),
                        &it.held_out_errors(),
                        it.family.fitted,
                    ])
                })
                .collect(),
        ),
        _ => {
            let named = comparisons.iter().find(|it| it.family.name == name);
            let named = named.unwrap_or_else(|| panic!("no table `{name}`"));
            let header = &["Workload", "Chip", "ipusim", "Error", "`quickest`"];
            (&header[..4 + usize::from(named.family.shows_quickest)], named.rows())
        }
    };
    [vec![row(header), "|---".repeat(header.len()) + "|"], rows].concat()
}

fn row(cells: &[&str]) -> String {
    format!("| {} |", cells.join(" | "))
}

impl Comparison {
    fn new(family: Family, pages: &[Page]) -> Self {
        let under = |(column, options)| {
            let cycles = |workload: &Workload| {
                let skips = workload.is_slow && !is_thorough()
                    || workload.program == published::CXX && compiler::is_missing();
                let printed = skips.then(|| as_printed(workload, pages, column)).flatten();
                printed.unwrap_or_else(|| simulate(workload, options))
            };
            family.workloads.iter().map(cycles).collect()
        };
        let simulated = under(COLUMNS[0]);
        let quickest = if family.shows_quickest { under(COLUMNS[1]) } else { Vec::new() };
        Self { family, simulated, quickest }
    }

    fn each_error(&self) -> Vec<f64> {
        let pairs = self.family.workloads.iter().zip(&self.simulated);
        pairs.map(|(workload, &cycles)| cycles as f64 / workload.measured - 1.0).collect()
    }

    /// The cells for the count, the median magnitude, and the worst.
    fn errors(&self) -> String {
        format!("{} | {}", self.simulated.len(), median_and_worst(self.each_error()))
    }

    fn held_out_errors(&self) -> String {
        let errors = self.each_error().into_iter().enumerate();
        median_and_worst(errors.filter(|&(row, _)| is_held_out(row)).map(|(_, error)| error).collect())
    }

    fn rows(&self) -> Vec<String> {
        let line = |(at, error): (usize, f64)| {
            let workload = &self.family.workloads[at];
            let measured = grouped(workload.measured.round() as u64);
            let mut cells =
                vec![workload.label.clone(), measured, grouped(self.simulated[at]), signed_percent(error)];
            cells.extend(self.quickest.get(at).map(|&cycles| grouped(cycles)));
            format!("| {} |", cells.join(" | "))
        };
        self.each_error().into_iter().enumerate().map(line).collect()
    }
}

/// Whether a family's `row` is in the third that no constant may be fitted on. Families sweep their sizes in threes, so
/// every third row would hold out one size; the sum of the base-3 digits takes some of each.
fn is_held_out(row: usize) -> bool {
    let digits = successors(Some(row), |&rest| (rest >= 3).then_some(rest / 3)).map(|rest| rest % 3);
    digits.sum::<usize>() % 3 == 2
}

#[test]
fn a_row_in_each_three_is_held_out() {
    assert!((0..27).filter(|&row| is_held_out(row)).eq([2, 4, 6, 10, 12, 17, 18, 23, 25]));
}

/// The cells for the median magnitude of the `errors`, and for the worst.
fn median_and_worst(mut errors: Vec<f64>) -> String {
    errors.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    let Some(&worst) = errors.last() else { return "– | –".to_owned() };
    let count = errors.len();
    let median = f64::midpoint(errors[(count - 1) / 2].abs(), errors[count / 2].abs());
    format!("{} | {}", percent(median), signed_percent(worst))
}

/// The fewest cycles of any of a workload's trials.
fn simulate(workload: &Workload, more_options: &[&str]) -> u64 {
    let folder = Folder::new();
    let program = repository().join("benchmarks/silicon").join(workload.program);
    let trial = |(options, scale): &(String, u64)| {
        let options = options.split(' ').chain(more_options.iter().copied());
        let output = folder.call(["run", program.to_str().unwrap(), "--json"].into_iter().chain(options));
        assert!(output.status.success(), "{}: {}", workload.label, String::from_utf8_lossy(&output.stderr));
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let cycles = |key: &str| summary["cycles"][key].as_u64().unwrap();
        scale
            * match workload.counted {
                Counted::Compute => cycles("compute"),
                Counted::Device => cycles("total") - cycles("host"),
            }
    };
    workload.trials.iter().map(trial).min().expect("there is a trial")
}

/// What the manual says now, for a workload that is not simulated this time.
fn as_printed(workload: &Workload, pages: &[Page], column: usize) -> Option<u64> {
    let start = format!("| {} | ", workload.label);
    let cells = pages.iter().flat_map(|page| &page.lines).find_map(|line| line.strip_prefix(&start))?;
    cells.split('|').nth(column - 1)?.trim().replace(',', "").parse().ok()
}

fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.0995), 100.0 * share)
}

fn signed_percent(share: f64) -> String {
    format!("{}{}", if share < 0.0 { '−' } else { '+' }, percent(share.abs()))
}
