//! The embedding planner and the variables that it lays out.

use ipusim::{Engine, Summary};

use super::*;

/// Runs a graph whose variables need no data from the host.
fn summary(target: Target, build: impl FnOnce(&mut Graph) -> Result<()>) -> Result<Summary> {
    let mut graph = Graph::new(target)?;
    build(&mut graph)?;
    Engine::new(&graph)?.run()
}

#[test]
fn a_plan_prints_as_the_options_that_pin_it() {
    let plan = |options: &EmbeddingOptions| {
        ops::plan_embedding(&Graph::default(), DType::Float16, &[1000, 200], 21600, options).unwrap()
    };
    let chosen = plan(&EmbeddingOptions::default());
    let splits = [
        chosen.group_split(),
        chosen.row_split(),
        chosen.column_split(),
        chosen.lookup_split(),
        chosen.serial_split(),
    ];
    assert_eq!(plan(&pinned(splits)), chosen);
    assert_eq!(
        plan(&pinned([1, 2, 25, 8, 3])).to_string().split_once(", about").unwrap().0,
        "21,600 lookups in float16[1000, 200]: group_split=1, row_split=2, column_split=25, lookup_split=8, \
         serial_split=3 (400 tiles"
    );
}

/// The splits are the least by PopLibs' objective, as an exhaustive search outside ipusim finds them.
#[test]
fn the_default_plan_is_poplibs() -> Result<()> {
    let slices = EmbeddingOptions::default().update(None);
    let additions = EmbeddingOptions::default().used_for_slice(false);
    for (options, shape, lookups, expected) in [
        (&slices, [16, 512], 32768, [1, 4, 365]),
        (&slices, [4096, 128], 32, [23, 64, 1]),
        (&slices, [4096, 16], 1024, [16, 8, 11]),
        (&additions, [32768, 512], 16, [23, 64, 1]),
        (&additions, [1024, 128], 256, [9, 32, 5]),
        (&additions, [32, 512], 4096, [1, 32, 46]),
        (&EmbeddingOptions::default(), [32768, 16], 4096, [19, 8, 9]),
    ] {
        let plan = ops::plan_embedding(&Graph::default(), DType::Float32, &shape, lookups, options)?;
        assert_eq!([plan.row_split(), plan.column_split(), plan.lookup_split()], expected, "{plan}");
    }
    Ok(())
}

#[test]
fn the_quickest_plan_needs_no_slow_division() -> Result<()> {
    let [poplibs, quickest] = [Planner::Poplibs, Planner::Quickest].map(|planner| {
        let run = summary(chip(64), |graph| {
            let options = policy(OutOfRange::Remap).planner(planner);
            let table =
                ops::create_gather_input(graph, "table", DType::Float32, &[3000, 16], 0, 32, &options)?;
            let at = graph.constant(indices_in(0..3000, &[32], 1))?;
            ops::multi_slice(graph, &table, &at, &options).map(drop)
        });
        run.map(|run| run.cycles.device())
    });
    assert!(quickest? * 3 < poplibs? * 2);
    Ok(())
}

proptest! {
    #![proptest_config(cases(40))]

    /// With one lookup in each group, a table that stays where it is has next to nothing to send.
    #[test]
    fn a_table_stays_where_either_planner_put_it(
        groups in 1..4_usize, rows in 3000..6000_usize, width in 8..40_usize, lookups in 1..200_usize,
        planners in prop::array::uniform2(select(Planner::ALL)), tiles in 8..40_usize,
    ) {
        let shape = [groups, rows, width];
        let used = summary(chip(tiles), |graph| {
            let options = EmbeddingOptions::default().planner(planners[0]).lookup_split(1);
            let plan = ops::plan_embedding(graph, DType::Float32, &shape, lookups, &options)?;
            let table = ops::create_sliceable_tensor(graph, "table", &plan)?;
            let at = graph.constant(indices_in(0..rows as i64, &[groups, 1], 1))?;
            ops::multi_slice(graph, &table, &at, &IndexOptions::default().planner(planners[1])).map(drop)
        })?;
        prop_assert!(used.exchange_bytes < (groups * rows * width / 4) as u64, "{} bytes", used.exchange_bytes);
    }
}

#[test]
fn a_crowded_tile_gets_a_smaller_plan() -> Result<()> {
    const FREE: usize = 160 * 1024;
    let table = whole_numbers(DType::Float32, &[1, 20_000, 8], 1);
    let indices = indices_in(0..20_000, &[1, 8000], 2);
    let updates = whole_numbers(DType::Float32, &[1, 8000, 8], 3);
    let additions = EmbeddingOptions::default().used_for_slice(false);
    let alone = ops::plan_embedding(&Graph::new(chip(16))?, DType::Float32, table.shape(), 8000, &additions)?;
    assert!(alone.temporary_bytes() > FREE, "{alone}");

    let ballast = Array::zeros(DType::Uint8, &[16 * (Target::mk2().tile_bytes - FREE)])?;
    let found = run(16, [&table, &updates, &indices, &ballast], |graph, [table, updates, at, ballast]| {
        ops::multi_update(graph, table, updates, at, UpdateOp::Add, &IndexOptions::default())?;
        let found = ops::multi_slice(graph, table, at, &IndexOptions::default())?;
        graph.output("ballast", ballast).map(|()| found)
    })?;
    let sums = updated(&table, &updates, &indices, UpdateOp::Add, OutOfRange::Error);
    assert_close(&found, &looked_up(&sums, &indices, OutOfRange::Error), 0.0);
    Ok(())
}

#[test]
fn operands_that_nearly_fill_the_tiles_get_the_leaner_steps() -> Result<()> {
    let slices = EmbeddingOptions::default().update(None);
    let plan = |lookups| {
        ops::plan_embedding(&Graph::new(chip(50))?, DType::Float32, &[300_000, 16], lookups, &slices)
    };
    assert!(!plan(100)?.to_string().contains("planner="));
    assert!(plan(100_000)?.to_string().contains("planner=quickest"));
    Ok(())
}

#[test]
fn less_memory_costs_cycles() {
    let [roomy, tight] = [0.6, 0.05].map(|proportion| {
        let options = EmbeddingOptions::default().available_memory_proportion(proportion);
        ops::plan_embedding(&Graph::default(), DType::Float32, &[4096, 512], 32768, &options).unwrap()
    });
    assert!(tight.temporary_bytes() <= Target::mk2().tile_bytes / 20, "{tight}");
    assert!(tight.estimated_cycles() > roomy.estimated_cycles(), "{tight} against {roomy}");
}

#[test]
fn estimates_are_near_the_simulated_cycles() -> Result<()> {
    let shapes = [(16, 64, 4000), (5000, 16, 1000), (300, 128, 300)];
    for (planner, (rows, width, lookups)) in
        Planner::ALL.iter().flat_map(|&it| shapes.map(|shape| (it, shape)))
    {
        let mut graph = Graph::new(chip(64))?;
        let plan = ops::plan_embedding(
            &graph,
            DType::Float32,
            &[rows, width],
            lookups,
            &EmbeddingOptions::default().planner(planner),
        )?;
        let table = ops::create_sliceable_tensor(&mut graph, "table", &plan)?;
        let updates = ops::create_slice_tensor(&mut graph, "updates", &plan)?;
        let at = graph.constant(indices_in(0..rows as i64, &[lookups], 1))?;
        let options = IndexOptions::default().plan(&plan);
        ops::multi_slice(&mut graph, &table, &at, &options)?;
        ops::multi_update(&mut graph, &table, &updates, &at, UpdateOp::Add, &options)?;
        let cycles = Engine::new(&graph)?.run()?.cycles.device();
        assert!(plan.estimated_cycles().abs_diff(cycles) < cycles / 4, "{cycles} cycles for {plan}");
    }
    Ok(())
}

#[test]
fn created_operands_need_no_exchange() -> Result<()> {
    let moved = summary(chip(8), |graph| {
        let plan = ops::plan_embedding(graph, DType::Int32, &[100, 64], 32, &pinned([1, 1, 8, 1, 1]))?;
        let table = ops::create_sliceable_tensor(graph, "table", &plan)?;
        let updates = ops::create_slice_tensor(graph, "updates", &plan)?;
        let at = ops::create_indices_tensor(graph, "indices", &plan)?;
        ops::multi_update(graph, &table, &updates, &at, UpdateOp::Max, &IndexOptions::default().plan(&plan))
    })?;
    assert_eq!(moved.exchange_bytes, 7 * 32 * 4, "only the indices go to the other tiles");

    let shape = [40, 500, 3];
    let options = IndexOptions::default();
    let moved = summary(chip(8), |graph| {
        let input = ops::create_gather_input(graph, "input", DType::Float32, &shape, 1, 4, &options)?;
        assert_eq!(input.shape(), shape);
        let at = graph.constant([1, 2, 3, 4])?;
        ops::take(graph, &input, &at, 1, &options).map(drop)
    })?;
    assert!(moved.exchange_bytes < 2000, "{} bytes moved", moved.exchange_bytes);
    Ok(())
}

#[test]
fn a_table_that_nearly_fills_the_chip_is_used_where_it_lies() -> Result<()> {
    let shape = [9000, 128];
    let used = summary(chip(10), |graph| {
        let table =
            ops::create_gather_input(graph, "table", DType::Float32, &shape, 0, 5, &IndexOptions::default())?;
        let at = graph.constant(indices_in(0..9000, &[300], 1))?;
        let found = ops::multi_slice(graph, &table, &at, &IndexOptions::default())?;
        ops::multi_update(graph, &table, &found, &at, UpdateOp::Add, &IndexOptions::default())
    })?;
    assert!(used.exchange_bytes < 9000 * 128 * 4 / 2, "{} bytes moved", used.exchange_bytes);
    Ok(())
}

#[test]
fn a_plan_moves_to_the_tiles_that_it_is_used_on() -> Result<()> {
    let mut graph = Graph::new(chip(4).with_ipus(2))?;
    let plan = graph
        .on_ipu(0, |graph| ops::plan_embedding(graph, DType::Int8, &[8, 64], 9, &pinned([1, 2, 2, 1, 1])))?;
    let table = graph.on_ipu(1, |graph| ops::create_sliceable_tensor(graph, "table", &plan))?;
    let used = Vec::from_iter(graph.tile_mapping(&table)?.iter().map(|runs| runs.len()));
    assert_eq!(used, [0, 0, 0, 0, 4, 4, 4, 4]);
    Ok(())
}
