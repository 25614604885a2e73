//! What whole networks ask of planners and of the compiler: half transposes, free memory, and layers that are alike.

use ipusim::{
    Executable, Summary,
    ops::{self, MatMulOptions},
    prelude::*,
};
use proptest::prelude::*;

use crate::support::{Placement::*, *};

fn product(graph: &mut Graph, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    ops::matmul(graph, a, b, &MatMulOptions::default())
}

fn device_cycles(summary: &Summary) -> u64 {
    summary.cycles.total - summary.cycles.host
}

#[test]
fn a_backward_pass_is_quicker_in_half() -> Result<()> {
    for (tiles, [batch, inputs, outputs]) in
        [(64, [128, 256, 256]), (16, [64, 100, 72]), (300, [96, 384, 200])]
    {
        let cycles = |dtype| {
            let mut graph = Graph::new(Target::mk2().with_tiles(tiles))?;
            let x = graph.constant(Array::zeros(dtype, &[batch, inputs])?)?;
            let w = graph.constant(Array::zeros(dtype, &[inputs, outputs])?)?;
            let y = product(&mut graph, &x, &w)?;
            product(&mut graph, &x.transpose(&[1, 0])?, &y)?;
            product(&mut graph, &y, &w.transpose(&[1, 0])?)?;
            Engine::new(&graph)?.run().map(|summary| device_cycles(&summary))
        };
        let half = cycles(DType::Float16)?;
        let float = cycles(DType::Float32)?;
        assert!(half < float, "{half} cycles in half and {float} in float, on {tiles} tiles");
    }
    Ok(())
}

/// A product, and then a read of a constant that takes `resident` bytes of each tile.
fn beside_a_table(
    graph: &mut Graph,
    a: &Tensor,
    b: &Tensor,
    resident: usize,
    options: &MatMulOptions,
) -> Result<Tensor> {
    let result = ops::matmul(graph, a, b, options)?;
    let table = graph.constant(Array::zeros(DType::Uint8, &[resident * graph.target().tiles()])?)?;
    graph.map_linearly(&table)?;
    graph.output("row", &table.slice(..8, 0)?)?;
    ops::relu(graph, &result)
}

proptest! {
    #![proptest_config(cases(12))]

    /// The weights that fill the tiles come after the product, which cannot know of them when it is built.
    #[test]
    fn a_product_of_regular_operands_fits_where_a_small_plan_leaves_a_sixth_free(
        [m, k, n] in [40..110_usize, 40..110, 40..110],
        resident in 20_000..36_000_usize,
        placed in prop::array::uniform2(prop::sample::select(vec![Unmapped, Linear])),
    ) {
        let mut target = Target::mk2().with_tiles(16);
        target.tile_bytes = 64 << 10;
        let a = whole_numbers(DType::Float32, &[2 * m, k], 1);
        let b = whole_numbers(DType::Float32, &[k, 2 * n], 2);
        let run = |options: MatMulOptions| {
            let inputs = [(&a, placed[0]), (&b, placed[1])];
            evaluate(target.clone(), inputs, |graph, [a, b]| beside_a_table(graph, a, b, resident, &options))
        };
        if let Ok((expected, small)) = run(MatMulOptions::default().available_memory_proportion(0.1))
            && small.memory.max_tile_bytes < small.target.tile_bytes * 5 / 6
        {
            assert_eq!(run(MatMulOptions::default())?.0, expected);
        }
    }
}

#[test]
fn a_profile_has_the_plan_that_ran() -> Result<()> {
    let plans = |resident| {
        let mut graph = Graph::new(Target::mk2().with_tiles(8))?;
        let a = graph.input("a", DType::Float32, &[256, 512])?;
        let b = graph.input("b", DType::Float32, &[512, 256])?;
        graph.repeat(2, |graph| product(graph, &a, &b).and_then(|it| graph.write_stream("products", &it)))?;
        beside_a_table(&mut graph, &a, &b, resident, &MatMulOptions::default())?;
        let executable = Executable::new(&graph)?;
        executable.check_fit()?;
        Ok::<_, Error>(Vec::from_iter(executable.profile().plans().map(|(_, plan)| plan.contains("serial"))))
    };
    assert_eq!(plans(8)?, [false, false]);
    assert_eq!(plans(300 << 10)?, [true, true]);
    Ok(())
}

/// So many layers with weights of their own, each of which also scales by a number of its own.
fn layers(graph: &mut Graph, x: &Tensor, numbers: std::ops::Range<u64>) -> Result<Tensor> {
    let width = x.shape()[1];
    numbers.into_iter().try_fold(x.clone(), |x, number| {
        let weights = graph.constant(Array::random(DType::Float32, &[width, width], -0.2..0.2, number)?)?;
        let bias = graph.constant(Array::random(DType::Float32, &[width], -1.0..1.0, number)?)?;
        let x = product(graph, &x, &weights)?;
        let x = ops::add(graph, &x, &bias)?;
        let x = ops::mul(graph, &x, 1.0 / (1.0 + number as f64))?;
        ops::softmax(graph, &x, 1)
    })
}

#[test]
fn layers_that_are_alike_keep_their_own_weights_and_state() -> Result<()> {
    let target = Target::mk2().with_tiles(48);
    let x = whole_numbers(DType::Float32, &[24, 96], 1);
    let run =
        |x: &Array, numbers| evaluate(target.clone(), [(x, Linear)], |graph, [x]| layers(graph, x, numbers));
    let one_at_a_time =
        (0..5).try_fold(x.clone(), |x, number| run(&x, number..number + 1).map(|(y, _)| y))?;
    assert_eq!(run(&x, 0..5)?.0, one_at_a_time);
    Ok(())
}

#[test]
fn layers_that_are_alike_share_their_exchange_code() -> Result<()> {
    let exchange_code = |count| {
        let mut graph = Graph::new(Target::mk2())?;
        let x = graph.input("x", DType::Float32, &[32, 384])?;
        let y = layers(&mut graph, &x, 0..count)?;
        graph.output("y", &y)?;
        let tiles = &ipusim_graph::compile(&graph)?.memory.tiles;
        Ok::<_, Error>(tiles.iter().map(|tile| tile.overheads.exchange_code).max().unwrap())
    };
    let first = exchange_code(1)?;
    let further = (exchange_code(12)? - exchange_code(2)?) / 10;
    assert!(further <= first / 3, "the first layer has {first} bytes, and each further one {further}");
    Ok(())
}
