//! Sharing a subgroup among workers.

use std::ops::Range;

use crate::sparse::RowLoop;

/// How the rows of a subgroup go to the workers of the forward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// So that they take about the same time.
    ByCycles,
    /// As PopLibs has it: so that they get about as many non-zeros. Where rows are short, starting one takes much of
    /// its time, so a worker that gets more rows is the slower.
    ByNonZeros,
}

/// A row as it will be written.
pub struct RowSpan {
    pub index: usize,
    pub values: Range<usize>,
}

/// Some rows, and some vectors of the batch.
pub type Rectangle = [Range<usize>; 2];

impl Sharing {
    /// What each of the `workers` takes of `rows` and of so many `vectors`. There is at least one of each.
    pub(super) fn rectangles(
        self,
        rows: &[RowSpan],
        vectors: usize,
        workers: usize,
        cost: RowLoop,
    ) -> Vec<Rectangle> {
        match self {
            // Workers share a row only when rows are scarce.
            Self::ByCycles => {
                let width = vectors.div_ceil((workers / rows.len()).max(1));
                let batches = (0..vectors).step_by(width).map(|first| first..vectors.min(first + width));
                let runs = row_runs(rows, workers, cost).into_iter();
                runs.flat_map(|run| batches.clone().map(move |batch| [run.clone(), batch])).collect()
            }
            Self::ByNonZeros if rows.len() > 2 * workers => {
                let share = rows[rows.len() - 1].values.end.div_ceil(workers);
                let end = |worker: usize| rows.partition_point(|row| row.values.end <= worker * share);
                let runs = (0..workers).map(|worker| end(worker)..end(worker + 1));
                runs.filter(|run| !run.is_empty()).map(|run| [run, 0..vectors]).collect()
            }
            Self::ByNonZeros => grid([rows.len(), vectors], workers),
        }
    }
}

/// Cuts `rows` into a run for each worker, or for each row if they are fewer, that take about the same time.
fn row_runs(rows: &[RowSpan], workers: usize, cost: RowLoop) -> Vec<Range<usize>> {
    let slots_through = |row: usize| cost.slots(row + 1, rows[row].values.end);
    let total = slots_through(rows.len() - 1);
    let count = workers.min(rows.len());
    let mut run = 0_usize..0;
    let next_run = |runs_after: usize| {
        let before = run.end.checked_sub(1).map_or(cost.slots(0, 0), slots_through);
        let goal = before + (total - before) / (runs_after as u64 + 1);
        let ends = run.end + 1..rows.len() - runs_after;
        // A row goes to the side of the goal on which most of it lies.
        let end = ends.clone().find(|&row| slots_through(row - 1) + slots_through(row) > 2 * goal);
        run = run.end..end.unwrap_or(ends.end);
        run.clone()
    };
    (0..count).rev().map(next_run).collect()
}

/// Cuts a few rows whatever their lengths: into a grid, whose largest cell is then halved while a worker is idle.
fn grid([rows, vectors]: [usize; 2], workers: usize) -> Vec<Rectangle> {
    let area = (rows * vectors).div_ceil(workers);
    let height = area.div_ceil(vectors);
    let mut cells = Vec::new();
    for run in equal_runs(rows, height) {
        cells.extend(equal_runs(vectors, area.div_ceil(height)).map(|batch| [run.clone(), batch]));
    }
    while cells.len() < workers.min(rows * vectors) {
        let largest =
            cells.iter_mut().max_by_key(|[run, batch]| run.len() * batch.len()).expect("there is a cell");
        let longer = usize::from(largest[1].len() >= largest[0].len());
        let mut second = largest.clone();
        second[longer] = halve(&mut largest[longer]);
        cells.push(second);
    }
    cells
}

/// Cuts the values among GradW's workers as PopLibs does: equal runs, of which the longest is then halved while a
/// worker is idle.
pub fn value_runs(values: usize, workers: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<_> = equal_runs(values, values.div_ceil(workers)).collect();
    while runs.len() < workers.min(values) {
        let second =
            halve(runs.iter_mut().max_by_key(|run| run.len()).expect("there is a value, hence a run"));
        runs.push(second);
    }
    runs
}

/// Runs of `length`, with the remainder joined to the last.
fn equal_runs(total: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    let count = total / length;
    (1..=count).map(move |run| (run - 1) * length..if run == count { total } else { run * length })
}

/// Takes the second half from `run`.
fn halve(run: &mut Range<usize>) -> Range<usize> {
    let second = run.start + run.len() / 2..run.end;
    run.end = second.start;
    second
}

#[cfg(test)]
mod tests {
    use ipusim_core::DType;

    use super::*;
    use crate::sparse::Pass;

    fn rectangles(sharing: Sharing, lengths: &[usize], vectors: usize) -> Vec<Rectangle> {
        let span = |index: usize| RowSpan {
            index,
            values: lengths[..index].iter().sum()..lengths[..=index].iter().sum(),
        };
        let rows = Vec::from_iter((0..lengths.len()).map(span));
        sharing.rectangles(&rows, vectors, 6, Pass::Forward.row_loop(DType::Float32, 2 * vectors))
    }

    #[test]
    fn the_remainder_joins_the_last_run_which_is_then_halved() {
        assert_eq!(value_runs(26, 6), [0..5, 5..10, 10..15, 15..20, 20..23, 23..26]);
        assert_eq!(value_runs(2, 6), [0..1, 1..2]);
    }

    #[test]
    fn workers_cover_every_row_and_vector_once() {
        for sharing in [Sharing::ByCycles, Sharing::ByNonZeros] {
            for (rows, vectors) in (1..30).flat_map(|rows| (1..10).map(move |vectors| (rows, vectors))) {
                let lengths = Vec::from_iter((0..rows).map(|row| [1, 40, 2, 3, 1][(row + vectors) % 5]));
                let shares = rectangles(sharing, &lengths, vectors);
                let owners = |row, vector| {
                    shares.iter().filter(|it| it[0].contains(&row) && it[1].contains(&vector)).count()
                };
                assert!(shares.len() <= 6 && shares.iter().flatten().all(|range| !range.is_empty()));
                assert!((0..rows * vectors).all(|at| owners(at / vectors, at % vectors) == 1), "{shares:?}");
            }
        }
    }

    #[test]
    fn poplibs_gives_one_worker_all_the_short_rows() {
        let lengths = [[1; 12].as_slice(), &[12; 5]].concat();
        assert_eq!(rectangles(Sharing::ByNonZeros, &lengths, 16)[0], [0..12, 0..16]);
        assert!(rectangles(Sharing::ByCycles, &lengths, 16)[0][0].len() < 6);
    }
}
