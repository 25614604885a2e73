//! The gradient of sparse weights.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::{
    Pass, Weight,
    bucket::{Dense, GradWWorker, Listing, Subgroup},
    kernel::{self, LANES},
    search::Shares,
};

/// Adds `q_grad[x] · s[y]` to the gradient of each non-zero `(x, y)` that one bucket holds of one region.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info, sub_group_id_to_process), types(floats), apart(q_grad, s))]
pub struct SparseDenseMatMulGradWElementWise<'tile, T: Weight = f32> {
    /// The gradient of the layer's output, `[X, Z]`.
    #[codelet(align = 8)]
    q_grad: Input<'tile, [T]>,
    /// The gradients, laid out as the bucket's values.
    #[codelet(align = 8)]
    r_grad: InOut<'tile, [f32]>,
    /// The bucket's meta-info.
    meta_info: Input<'tile, [u16]>,
    /// The layer's input, `[Y, Z]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// The id of the region that `q_grad` and `s` belong to.
    sub_group_id_to_process: Input<'tile, u16>,
    /// Pairs of floats to clear at the start of `r_grad`.
    zero_info: u16,
    /// Z.
    num_z: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulGradWElementWise<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let entry = Pass::GradW.search().enter(&mut self.r_grad, self.zero_info)?;
        let operands = Operands {
            q_grad: Dense { name: "q_grad", elements: &self.q_grad },
            s: Dense { name: "s", elements: &self.s },
            // Empty rows are walked as any others, with no arithmetic.
            num_z: if worker.needs_values() { self.num_z.into() } else { 0 },
        };
        let row_loop = Pass::GradW.row_loop(T::DTYPE, self.num_z.into());
        let work = Pass::GradW.search().in_bucket(
            worker.target(),
            &self.meta_info,
            *self.sub_group_id_to_process,
            |subgroup| {
                let values = subgroup.values_within(self.r_grad.len())?;
                let gradients = &mut self.r_grad[values];
                subgroup.grad_w_workers()?.try_fold(Shares::default(), |shares, run| {
                    let run = run?;
                    let rows = operands.accumulate(subgroup, &run, &mut gradients[run.values.clone()])?;
                    Ok(shares.with(row_loop.slots(rows, run.values.len())))
                })
            },
        )?;
        Ok(entry + work)
    }
}

struct Operands<'tile, T> {
    q_grad: Dense<&'tile [T]>,
    s: Dense<&'tile [T]>,
    num_z: usize,
}

impl<T: Weight> Operands<'_, T> {
    /// Does one worker's run of values, and returns the number of rows that it touched.
    fn accumulate(&self, subgroup: &Subgroup, run: &GradWWorker, gradients: &mut [f32]) -> Result<usize> {
        let Self { q_grad, s, num_z } = *self;
        let mut cursor = run.rows_start;
        let mut skipped = run.skipped_columns;
        let mut rows = 0;
        let mut taken = 0;
        // Lanes are filled across rows, which are often shorter than a vector.
        let mut pairs: [[&[T]; 2]; LANES] = [[&[]; 2]; LANES];
        let count = gradients.len();
        let (vectors, rest) = gradients.as_chunks_mut();
        while taken < count {
            let row = subgroup.next_row(&mut cursor, Listing::Forward)?;
            let columns = row.columns.get(skipped..).ok_or_else(move || {
                subgroup.corrupt(format_args!("skips {skipped} columns of {}", row.columns.len()))
            })?;
            let q_row = q_grad.run(row.index * num_z, num_z)?;
            for &column in &columns[..columns.len().min(count - taken)] {
                pairs[taken % LANES] = [s.run(usize::from(column) / size_of::<T>(), num_z)?, q_row];
                taken += 1;
                if taken % LANES == 0 {
                    kernel::add_dot_products(&mut vectors[taken / LANES - 1], &pairs);
                }
            }
            (skipped, rows) = (0, rows + 1);
        }
        if !rest.is_empty() {
            let mut sums = [0.0; LANES];
            let spare = pairs[0];
            sums[..rest.len()].copy_from_slice(rest);
            pairs[rest.len()..].fill(spare);
            kernel::add_dot_products(&mut sums, &pairs);
            rest.copy_from_slice(&sums[..rest.len()]);
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{Array, Code, f16};
    use ipusim_sim::bench::Bench;
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing::{self, Problem, WANTED, halves};

    /// Half, Z = 4, id 2. Row 0 has columns 1 and 3, row 2 has column 0, and the second worker starts mid-row.
    const BUCKET: [u16; 36] = [
        2, 0, 1, 3, 35, 4, 1, 28, 2, 0, 4, 0, 0, 19, 2, 4, 0, 0, 18, 2, 0, 8, 0, 1, 1, 4, 1, 2, 0, 2, 8, 24,
        2, 1, 0, 0,
    ];

    fn example(meta_info: &[u16]) -> Bench {
        Bench::of::<SparseDenseMatMulGradWElementWise>()
            .connect("q_grad", halves([1., 1., 1., 1., 9., 9., 9., 9., 1., 0., 0., -1.]))
            .connect("s", halves(std::array::from_fn::<_, 16, _>(|at| at as f32)))
            .connect("r_grad", [100.0_f32, 200.0, 300.0, 400.0])
            .connect("meta_info", meta_info)
            .connect("sub_group_id_to_process", [2_u16])
            .set("zero_info", 1)
            .set("num_z", 4)
    }

    fn bench(problem: &Problem, meta_info: &[u16], before: &Array) -> Bench {
        Bench::of::<SparseDenseMatMulGradWElementWise>()
            .connect("q_grad", &problem.by_row)
            .connect("s", &problem.by_column)
            .connect("r_grad", before)
            .connect("meta_info", meta_info)
            .connect("sub_group_id_to_process", [WANTED])
            .set("zero_info", 0)
            .set("num_z", problem.num_z as u32)
    }

    #[test]
    fn a_worked_example_has_its_gradients_and_its_cycles() {
        let run = example(&BUCKET).run().unwrap();
        assert_eq!(run.values::<f32>("r_grad"), [22.0, 54.0, 297.0, 400.0]);
        assert_eq!(run.cycles(), 49 + (42 + 1) + 37 + 6 * (30 + 2 * 9 + 2 * 4));
    }

    #[test]
    fn other_subgroups_are_skipped_unread_and_clearing_happens_regardless() {
        let after_noise = [&[7, 9, 9, 1, 6, 65535], &BUCKET[..]].concat();
        assert_eq!(example(&after_noise).run().unwrap().values::<f32>("r_grad"), [0.0, 22.0, 354.0, 397.0]);
        assert_eq!(example(&[0]).run().unwrap().values::<f32>("r_grad"), [0.0, 0.0, 300.0, 400.0]);
    }

    #[test]
    fn half_products_underflow_and_overflow() {
        let tiny = f16::from_f32(1e-4);
        let huge = f16::from_f32(300.0);
        let run = |value| example(&BUCKET).connect("q_grad", [value; 12]).connect("s", [value; 16]).run();
        assert_eq!(run(tiny).unwrap().values::<f32>("r_grad")[0], 0.0);
        assert_eq!(run(huge).unwrap().values::<f32>("r_grad")[0], f32::INFINITY);
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        for (word, value, problem) in [
            (35, 1, "the bucket's 36 words have no end marker"),
            (4, 0, "the subgroup at word 0 cannot be 0 words long in a bucket of 36"),
            (3, 5, "subgroup 2 at word 0 has values 0..5 of a bucket of 4"),
            (19, 7, "subgroup 2 at word 0 has 7 workers; the most is 6"),
            (27, 3, "subgroup 2 at word 0 uses values 1..4 of its 3"),
            (26, 3, "subgroup 2 at word 0 skips 3 columns of 2"),
            (33, 2, "subgroup 2 at word 0 uses words 34..36 of its 35"),
            (32, 3, "a row uses elements 12..16 of `q_grad`, which has 12"),
            (31, 26, "a row uses elements 13..17 of `s`, which has 16"),
        ] {
            let mut damaged = BUCKET;
            damaged[word] = value;
            let error = example(&damaged).run().unwrap_err();
            assert!(error.code() == Code::OutOfBounds && error.message().contains(problem), "{error}");
        }
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn gradients_match_a_plain_loop_bit_for_bit(problem in Problem::any()) {
            let before = problem.floats(problem.non_zeros().count());
            let mut expected = before.values::<f32>()?.to_vec();
            for (sum, (_, [x, y])) in expected.iter_mut().zip(problem.non_zeros()).filter(|it| it.1.0 == WANTED) {
                for z in 0..problem.num_z {
                    *sum += problem.times(problem.row_element(x, z), problem.column_element(y, z));
                }
            }
            let run = bench(&problem, &problem.meta_info(Listing::Forward), &before).run()?;
            prop_assert_eq!(run.array("r_grad"), &expected.into());
        }

        #[test]
        fn damage_never_panics(problem in Problem::any(), damage in testing::damage()) {
            let before = problem.floats(problem.non_zeros().count());
            testing::assert_survives(&bench(&problem, &damage.done_to(problem.meta_info(Listing::Forward)), &before));
        }
    }
}
