//! The planners against the engine, on random shapes and targets.

use ipusim::Engine;
use ipusim_core::{Array, DType, Target};
use ipusim_graph::{Graph, op};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{MatMulOptions, MatMulPlan, Shapes, cycles::Timing, lowering::Lowering, matmul, poplibs::Model};
use crate::Planner;

/// How far an estimate may be out, unless the plan has passes.
const TOLERANCE: f64 = 0.02;

#[derive(Clone, Debug)]
struct Product {
    extents: [usize; 4],
    dtype: DType,
    options: MatMulOptions,
}

/// A plan, with the cycles that the planner expects and those that the engine counts.
struct Outcome {
    plan: MatMulPlan,
    estimated: f64,
    simulated: f64,
    /// The bound that PopLibs' model has for such plans, and what it expects of this one.
    modelled: Option<[u64; 2]>,
}

impl Product {
    fn by(self, planner: Planner) -> Self {
        Self { options: self.options.planner(planner), ..self }
    }

    fn run(&self, target: &Target, plan: Option<&MatMulPlan>) -> ipusim_core::Result<Outcome> {
        let [batch, m, k, n] = self.extents;
        let options = MatMulOptions { plan: plan.cloned(), ..self.options.clone() };
        let mut graph = Graph::new(target.clone())?;
        let a = graph.constant(Array::zeros(self.dtype, &[batch, m, k])?)?;
        let b = graph.constant(Array::zeros(self.dtype, &[batch, k, n])?)?;
        matmul(&mut graph, &a, &b, &options)?;
        let (problem, plan) = op(&mut graph, "plan", |op| {
            Shapes::new(a.shape(), b.shape())?.plan(op, self.dtype, &options, usize::MAX)
        })?;
        let blocks = problem.blocks(target, &plan);
        let estimated = Timing::new(target, &problem, blocks).cycles() as f64;
        let model = Model::all(target, &problem).find(|model| model.lowering() == plan.lowering);
        let modelled = model.map(|model| [model.least_cycles(), model.cycles(blocks)]);
        Ok(Outcome { plan, estimated, modelled, simulated: Engine::new(&graph)?.run()?.cycles.total as f64 })
    }
}

fn products(proportions: &'static [f64]) -> impl Strategy<Value = Product> {
    use DType::{Float16, Float32};
    let extent = || prop_oneof![1..200_usize, (1..16_usize).prop_map(|vectors| 16 * vectors)];
    let types = select(vec![(Float32, Float32), (Float16, Float32), (Float16, Float16)]);
    (select(vec![1, 1, 1, 2, 5]), [extent(), extent(), extent()], types, select(proportions)).prop_map(
        |(batch, [m, k, n], (dtype, partials), proportion)| Product {
            extents: [batch, m, k, n],
            dtype,
            options: MatMulOptions::default()
                .planner(Planner::Quickest)
                .partials(partials)
                .available_memory_proportion(proportion),
        },
    )
}

/// Products with so long a `k` that PopLibs adds in stages.
fn deep_products() -> impl Strategy<Value = Product> {
    (products(&[0.6]), 1..40_usize).prop_map(|(product, factor)| {
        let [batch, m, k, n] = product.extents;
        Product { extents: [batch, m.div_ceil(3), 256 + k * factor, n.div_ceil(3)], ..product }
    })
}

fn targets(tiles: impl Strategy<Value = usize>) -> impl Strategy<Value = Target> {
    let presets = select(vec![Target::mk2(), Target::mk1()]);
    (presets, tiles, select(vec![2, 4, 4, 8, 16]), any::<bool>(), 0..300_u64).prop_map(
        |(preset, tiles, width, is_paired, sync)| {
            let mut target = preset.with_tiles(tiles);
            target.exchange_bytes_per_cycle = width;
            target.paired_exchange = is_paired;
            target.sync_cycles = sync;
            target
        },
    )
}

fn tiles() -> impl Strategy<Value = usize> {
    prop_oneof![4..40_usize, 40..400_usize, Just(1472)]
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_estimate_is_what_the_engine_takes(product in products(&[0.6]), target in targets(tiles())) {
        let Outcome { plan, estimated, simulated, .. } = product.run(&target, None)?;
        prop_assert!((estimated / simulated - 1.0).abs() <= TOLERANCE, "`{plan}`: {estimated}, not {simulated}");
    }

    #[test]
    fn the_estimate_holds_for_passes(product in products(&[0.0, 0.05]), target in targets(4..12_usize)) {
        let Outcome { plan, estimated, simulated, .. } = product.run(&target, None)?;
        prop_assert!((estimated / simulated - 1.0).abs() <= 0.1, "`{plan}`: {estimated}, not {simulated}");
    }

    #[test]
    fn the_estimate_holds_for_poplibs_plans(product in products(&[0.6, 0.6, 0.0]), target in targets(tiles())) {
        let Outcome { plan, estimated, simulated, modelled } = product.by(Planner::Poplibs).run(&target, None)?;
        let tolerance = if plan.passes() > 1 { 0.1 } else { TOLERANCE };
        prop_assert!((estimated / simulated - 1.0).abs() <= tolerance, "`{plan}`: {estimated}, not {simulated}");
        prop_assert!(modelled.is_none_or(|[least, expected]| least <= expected), "`{plan}`: {modelled:?}");
    }

    #[test]
    fn the_estimate_holds_for_stages(product in deep_products(), target in targets(100..1473_usize)) {
        let Outcome { plan, estimated, simulated, .. } = product.by(Planner::Poplibs).run(&target, None)?;
        prop_assert!((estimated / simulated - 1.0).abs() <= TOLERANCE, "`{plan}`: {estimated}, not {simulated}");
    }

    #[test]
    fn the_quickest_plan_is_no_slower_than_poplibs(product in products(&[0.6]), target in targets(tiles())) {
        let ours = product.run(&target, None)?;
        let theirs = product.by(Planner::Poplibs).run(&target, None)?;
        prop_assert!(theirs.modelled.is_some());
        prop_assert!(ours.simulated <= (1.0 + TOLERANCE) * theirs.simulated, "`{}` loses to `{}`", ours.plan, theirs.plan);
    }

    #[test]
    fn a_faster_exchange_gives_no_slower_plan(
        product in products(&[0.6]),
        slow in targets(tiles()),
        factor in select(vec![2, 4]),
    ) {
        let mut fast = slow.clone();
        fast.exchange_bytes_per_cycle *= factor;
        let before = product.run(&slow, None)?;
        let kept = product.run(&fast, Some(&before.plan))?;
        let chosen = product.run(&fast, None)?;
        prop_assert!(chosen.simulated <= (1.0 + TOLERANCE) * kept.simulated, "`{}` loses to `{}`", chosen.plan, kept.plan);
        prop_assert!(chosen.simulated <= (1.0 + TOLERANCE) * before.simulated);
    }
}

#[test]
fn stages_share_out_every_term_among_tiles_of_their_own() {
    let lowering = "weights=a".parse::<MatMulPlan>().unwrap().lowering;
    let sums = |lowering: Lowering, tiles| Vec::from_iter(lowering.stages(tiles).map(|stage| stage.sums));
    assert_eq!(
        [1, 15, 16, 23, 125].map(|tiles| sums(lowering, tiles)),
        [&[][..], &[1], &[4, 1], &[5, 1], &[25, 5, 1]]
    );
    assert_eq!(sums(Lowering::Own, 125), [1]);
    for stage in (2..=1472).flat_map(|tiles| lowering.stages(tiles)) {
        let mut next = [0, 0];
        for groups in stage.groups() {
            assert!([groups.first_term, groups.first_tile] == next && groups.terms > 1);
            next = [next[0] + groups.count * groups.terms, next[1] + groups.count * groups.tiles];
        }
        assert!(next[0] == stage.terms && next[1] <= stage.tiles);
    }
}
