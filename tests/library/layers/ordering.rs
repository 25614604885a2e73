use super::*;

/// A shape with one dimension that may be long, and that dimension.
fn shapes() -> impl Strategy<Value = (Vec<usize>, usize)> {
    let others = prop::collection::vec(1..4_usize, 1..4);
    (others, prop_oneof![1..10_usize, 10..700_usize], 0..3_usize).prop_map(|(shape, length, dim)| {
        let dim = dim % shape.len();
        (with(&shape, dim, length), dim)
    })
}

fn numbers() -> impl Strategy<Value = DType> {
    one_of(&[DType::Float32, DType::Float16, DType::Int32, DType::Int8, DType::Uint16])
}

/// Many are equal.
fn scores(dtype: DType, shape: &[usize]) -> Array {
    let range = if dtype.is_signed() { -50.0..50.0 } else { 0.0..100.0 };
    Array::random(DType::Int32, shape, range, 1).unwrap().cast(dtype).unwrap()
}

/// The first `k` along `dim` after a stable sort, stacked on their indices.
fn sorted(x: &Array, k: usize, dim: usize, descending: bool) -> Array {
    let mut orders = std::collections::BTreeMap::new();
    let shape = [&[2], &with(x.shape(), dim, k)[..]].concat();
    let sign = if descending { -1.0 } else { 1.0 };
    let result = |position| {
        let at = coordinates(&shape, position);
        let order = orders.entry(with(&at[1..], dim, 0)).or_insert_with_key(|first| {
            let mut order = Vec::from_iter(line(x, first, dim).into_iter().zip(0..));
            order.sort_by(|a: &(f64, u32), b| (sign * a.0).partial_cmp(&(sign * b.0)).unwrap());
            order
        });
        let (value, index) = order[at[1 + dim]];
        if at[0] == 0 { value } else { index.into() }
    };
    Array::from_fn(DType::Float32, &shape, result).unwrap()
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn the_first_or_the_last_of_the_extremes_wins(
        target in chips(), (shape, dim) in shapes(), dtype in numbers(), placement in placements(),
        largest: bool, last: bool,
    ) {
        let x = scores(dtype, &shape);
        let expected = tabulate(DType::Uint32, &with(&shape, dim, 1), |at| {
            let line = line(&x, at, dim);
            let extreme = line.iter().copied().reduce(if largest { f64::max } else { f64::min });
            let mut winners = (0..line.len()).filter(|&index| Some(line[index]) == extreme);
            (if last { winners.next_back() } else { winners.next() }).unwrap() as f64
        });
        let find = if largest { ops::arg_max } else { ops::arg_min };
        let (actual, _) = evaluate(target, [(&x, placement)], |graph, [x]| find(graph, x, dim, last)?.expand(&[dim]))?;
        assert_close(&actual, &expected, 0.0);
    }

    #[test]
    fn top_k_and_sort_are_a_stable_sort(
        target in chips(), (shape, dim) in shapes(), dtype in numbers(), placement in placements(), largest: bool,
        k in prop_oneof![0..6_usize, 0..100_usize, Just(usize::MAX)],
    ) {
        let x = scores(dtype, &shape);
        let (actual, _) = evaluate(target, [(&x, placement)], |graph, [x]| {
            let both = if k < shape[dim] { ops::top_k(graph, x, k, dim, largest) } else { ops::sort(graph, x, dim, largest) };
            stacked(graph, both?)
        })?;
        assert_close(&actual, &sorted(&x, k.min(shape[dim]), dim, largest), 0.0);
    }

    #[test]
    fn running_results_run_either_way(
        target in chips(), (shape, dim) in shapes(), dtype in one_of(&[DType::Float32, DType::Float16, DType::Int16]),
        placement in placements(), exclusive: bool, reverse: bool, multiplies: bool,
    ) {
        let terms = whole_numbers(dtype, &shape, 1);
        let x = Array::from_fn(dtype, &shape, |at| if multiplies { 1_f64.copysign(terms.get(at)) } else { terms.get(at) })?;
        let all = x.to_f64();
        let step: usize = shape[dim + 1..].iter().product();
        let expected = Array::from_fn(dtype, &shape, |at| {
            let own = at / step % shape[dim];
            let entries = if reverse { own + usize::from(exclusive)..shape[dim] } else { 0..own + usize::from(!exclusive) };
            let terms = entries.map(|entry| all[at - own * step + entry * step]);
            if multiplies { terms.product() } else { terms.sum() }
        })?;
        let run = if multiplies { ops::cumprod } else { ops::cumsum };
        let options = ops::ScanOptions::default().exclusive(exclusive).reverse(reverse);
        let (actual, _) = evaluate(target, [(&x, placement)], |graph, [x]| run(graph, x, dim, &options))?;
        assert_close(&actual, &expected, 0.0);
    }
}

#[test]
fn a_vocabulary_of_logits_spreads_over_the_chip() {
    let x = Array::random(DType::Float32, &[1, 50_257], -9.0..9.0, 1).unwrap();
    for (k, most_cycles) in [(50, 80_000), (50_257, 150_000)] {
        let (actual, summary) = evaluate(Target::mk2(), [(&x, Linear)], |graph, [x]| {
            ops::top_k(graph, x, k, 1, true).and_then(|both| stacked(graph, both))
        })
        .unwrap();
        assert_close(&actual, &sorted(&x, k, 1, true), 0.0);
        assert!(summary.cycles.device() < most_cycles, "{summary:?}");
    }
    let (best, summary) =
        evaluate(Target::mk2(), [(&x, Linear)], |graph, [x]| ops::arg_max(graph, x, 1, false)).unwrap();
    assert_eq!(best.get(0), sorted(&x, 1, 1, true).get(1));
    assert!(summary.cycles.device() < 5000, "{summary:?}");
}

#[test]
fn nan_sorts_last_and_wins_either_extreme() {
    let x = Array::from([1.0, f32::NAN, f32::INFINITY, 0.0, -0.0, -f32::NAN, f32::NEG_INFINITY]);
    let (indices, _) = evaluate(Target::mk2(), [(&x, Linear)], |graph, [x]| {
        let extremes =
            [ops::arg_max(graph, x, 0, false)?.flatten(), ops::arg_min(graph, x, 0, true)?.flatten()];
        concat(&[ops::sort(graph, x, 0, false)?.1, concat(&extremes, 0)?], 0)
    })
    .unwrap();
    assert_eq!(indices.values::<u32>().unwrap(), [6, 3, 4, 0, 2, 1, 5, 1, 5]);
}
