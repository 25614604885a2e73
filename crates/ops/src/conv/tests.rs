//! That the planner's estimates are what the engine takes.

use ipusim::Engine;
use ipusim_core::{
    Array,
    DType::{self, Float16, Float32},
    Result, Target,
};
use ipusim_graph::{Graph, op};
use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

use super::{ConvOptions, Convolution, Geometry, conv, create_conv_input, problem::Estimator};

/// The estimate over the engine's cycles. The input is on other tiles, as an earlier layer would have left it.
fn ratio(target: Target, dtype: DType, [x, w]: [[usize; 4]; 2], options: &ConvOptions) -> Result<f64> {
    let tiles = target.tiles();
    let mut graph = Graph::new(target.with_tiles(2 * tiles))?;
    let input =
        graph.on_tiles(tiles..2 * tiles, |graph| create_conv_input(graph, "x", dtype, &x, &w, options))?;
    let estimate = graph.on_tiles(0..tiles, |graph| {
        let weights = graph.constant(Array::zeros(dtype, &w)?)?;
        conv(graph, &input, &weights, options)?;
        op(graph, "estimate", |op| {
            let (problem, plan) =
                Convolution::of_floats(op, Geometry::new(&x, &w, options)?.shape, dtype, options)?
                    .plan(op, usize::MAX)?;
            let estimator = Estimator::new(op.target(), &problem);
            Ok(estimator.estimate(estimator.blocks(&plan), u64::MAX).expect("there is no bound").cycles)
        })
    })?;
    Ok(estimate as f64 / Engine::new(&graph)?.run()?.cycles.device() as f64)
}

#[test]
fn estimates_are_near_the_engines_cycles_for_random_layers_and_chips() -> Result<()> {
    let chips = (select(vec![Target::mk2(), Target::mk1()]), 2..100_usize, select(vec![2, 4, 8]));
    let types = select(vec![[Float32, Float32], [Float16, Float32], [Float16, Float16]]);
    let widths = prop_oneof![3 => [1..2_usize, 1..12, 1..12], 1 => [2..9_usize, 1..3, 1..3]];
    let kernels = (select(vec![1, 3, 3, 5]), [1..3_usize, 1..3]);
    let cases = (chips, types, widths, kernels, [1..4_usize, 5..25, 5..25]);
    let mut runner = TestRunner::deterministic();
    let mut ratios = Vec::new();
    for _ in 0..60 {
        let case = cases.new_tree(&mut runner).expect("nothing is filtered").current();
        let (
            (chip, tiles, width),
            [dtype, partials],
            [groups, channels, filters],
            kernels,
            [batch, rows, columns],
        ) = case;
        let (kernel, [stride, dilation]) = kernels;
        let mut target = chip.with_tiles(tiles);
        target.exchange_bytes_per_cycle = width;
        let options = ConvOptions::default().groups(groups).partials(partials).strides(&[stride; 2]);
        let options = options.dilations(&[dilation; 2]).pads(&[(kernel / 2 * dilation) as isize; 4]);
        let shapes = [
            [batch, groups * 8 * channels, rows, columns],
            [groups * 8 * filters, 8 * channels, kernel, kernel],
        ];
        let case = format!("{shapes:?} {dtype} {partials} {kernels:?} on {tiles} tiles of width {width}");
        ratios.push((ratio(target, dtype, shapes, &options)?, case));
    }
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [least, median, most] = [0, ratios.len() / 2, ratios.len() - 1].map(|at| ratios[at].0);
    assert!(least > 0.8 && (median - 1.0).abs() < 0.03 && most < 1.15, "{ratios:?}");
    Ok(())
}
