//! Each operator against values worked out from its definition, both on tiles and folded.

use ipusim_onnx::proto::DataType;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{Builder, Code, Data, OPSET, assert_close, counting, floats, longs, open, run, typed};

/// Checks one node. Its inputs are `a`, `b` and so on, from `operands`, and then `p` to `s`, from `lists`.
#[track_caller]
pub fn check_in(opset: i64, node: &str, operands: &[Data], lists: &[&[f64]], wanted: &[Data]) {
    let mut base = Builder::default().node(node);
    for (name, &list) in ["p", "q", "r", "s"].into_iter().zip(lists) {
        base = base.constant(name, &longs(&[list.len()], list.to_vec()));
    }
    let base = node.split(' ').take(wanted.len()).fold(base, Builder::output);
    for known in [0, 1, operands.len()] {
        // The last operands are the known ones, as weights and indices are.
        let streamed = operands.len().saturating_sub(known);
        let mut builder = base.clone();
        for (at, (name, data)) in "a b c d e f g h i".split(' ').zip(operands).enumerate() {
            builder = if at < streamed {
                builder.input(name, data.stored, &data.shape)
            } else {
                builder.constant(name, data)
            };
        }
        let (outputs, _) = run(&open(&builder, opset).unwrap(), operands).unwrap();
        for (found, wanted) in outputs.iter().zip(wanted) {
            assert_close(found, wanted, &format!("{node}, with {known} known"));
        }
    }
}

#[track_caller]
pub fn check(node: &str, operands: &[Data], wanted: Data) {
    check_in(OPSET, node, operands, &[], &[wanted]);
}

#[test]
fn functions_of_one_tensor() {
    let x = [floats(&[2], [0.25, 2.0])];
    for (function, wanted) in [
        ("Sqrt a", [0.5, std::f64::consts::SQRT_2]),
        ("Exp a", [1.284025, 7.389056]),
        ("Log a", [-1.386294, std::f64::consts::LN_2]),
        ("Erf a", [0.276326, 0.995322]),
        ("Tanh a", [0.244919, 0.964028]),
        ("Sigmoid a", [0.562177, 0.880797]),
        ("Gelu a", [0.149677, 1.954500]),
        ("Gelu a approximate=tanh", [0.149675, 1.954598]),
        ("Identity a", [0.25, 2.0]),
        ("Cast a to=7", [0.0, 2.0]),
        ("Cast a to=9", [1.0, 1.0]),
    ] {
        check(&format!("y = {function}"), &x, floats(&[2], wanted));
    }
    for x in [floats(&[2], [-3, 2]), longs(&[2], [-3, 2])] {
        for (function, wanted) in [("Neg", [3, -2]), ("Abs", [3, 2]), ("Relu", [0, 2])] {
            check(&format!("y = {function} a"), std::slice::from_ref(&x), floats(&[2], wanted));
        }
    }
    check("y = Cast a to=3", &[longs(&[2], [200, -129])], floats(&[2], [-56, 127]));
}

#[test]
fn functions_of_two_broadcast() {
    let operands = [longs(&[2, 1], [-7, 3]), longs(&[2], [2, 3])];
    for (function, wanted) in [
        ("Add", [-5, -4, 5, 6]),
        ("Sub", [-9, -10, 1, 0]),
        ("Mul", [-14, -21, 6, 9]),
        ("Div", [-3, -2, 1, 1]),
        ("Pow", [49, -343, 9, 27]),
        ("Equal", [0, 0, 0, 1]),
        ("Less", [1, 1, 0, 0]),
        ("Greater", [0, 0, 1, 0]),
    ] {
        check(&format!("y = {function} a b"), &operands, floats(&[2, 2], wanted));
    }
    check("y = Div a b", &[floats(&[], [1]), floats(&[1, 1], [4])], floats(&[1, 1], [0.25]));
    check("y = Pow a b", &[longs(&[2], [2, 9]), floats(&[2], [5.0, 0.5])], floats(&[2], [32, 3]));
    let bytes = |values| typed(DataType::Uint8, floats(&[1], values));
    check("y = Add a b", &[bytes([200]), bytes([100])], floats(&[1], [44]));
}

#[test]
fn truth_values() {
    let truths = |values| typed(DataType::Bool, floats(&[3], values));
    check("y = Not a", &[truths([1, 0, 1])], floats(&[3], [0, 1, 0]));
    check("y = And a b", &[truths([1, 0, 1]), truths([1, 1, 0])], floats(&[3], [1, 0, 0]));
    let operands = [truths([1, 0, 1]), longs(&[2, 1], [5, 6]), longs(&[], [-1])];
    check("y = Where a b c", &operands, floats(&[2, 3], [5, -1, 5, 6, -1, 6]));
}

#[test]
fn products() {
    for stored in [DataType::Float, DataType::Int64] {
        let operands = |a: &[usize], b: &[usize]| [typed(stored, counting(a)), typed(stored, counting(b))];
        check("y = MatMul a b", &operands(&[2, 3], &[3, 2]), floats(&[2, 2], [10, 13, 28, 40]));
        check("y = MatMul a b", &operands(&[2], &[2, 2, 2]), floats(&[2, 2], [2, 3, 6, 7]));
        check("y = MatMul a b", &operands(&[2, 1, 2], &[2]), floats(&[2, 1], [1, 3]));
    }
    let operands = [counting(&[3, 2]), counting(&[2, 3]), floats(&[2], [1, 2])];
    check(
        "y = Gemm a b c transA=1 transB=1 alpha=0.5 beta=2.0",
        &operands,
        floats(&[2, 2], [7.0, 18.0, 8.5, 24.0]),
    );
    let operands = [counting(&[2]), counting(&[2, 2]), floats(&[], [f64::NAN])];
    check("y = Gemm a b c beta=0.0", &operands, floats(&[2], [2, 3]));
}

#[test]
fn reductions() {
    let x = [counting(&[2, 3])];
    check_in(11, "y = ReduceSum a axes=0, keepdims=0", &x, &[], &[floats(&[3], [3, 5, 7])]);
    check_in(OPSET, "y = ReduceMean a p", &x, &[&[-1.0]], &[floats(&[2, 1], [1, 4])]);
    check("y = ReduceMax a", &x, floats(&[1, 1], [5]));
    check("y = ReduceMin a keepdims=0", &x, floats(&[], [0]));
    check("y = ReduceSum a noop_with_empty_axes=1", &x, counting(&[2, 3]));
    check("y = ReduceMax a keepdims=0", &[counting(&[0])], floats(&[], [f64::NEG_INFINITY]));
}

#[test]
fn softmax_flattens_before_opset_13() {
    let x = [floats(&[1, 2, 2], [0.0, 0.0, 0.0, 3_f64.ln()])];
    check_in(
        12,
        "y = Softmax a",
        &x,
        &[],
        &[floats(&[1, 2, 2], [1.0, 1.0, 1.0, 3.0].map(|share| share / 6.0))],
    );
    check_in(13, "y = Softmax a", &x, &[], &[floats(&[1, 2, 2], [0.5, 0.5, 0.25, 0.75])]);
}

#[test]
fn layer_normalization() {
    let x = floats(&[2, 2], [1, 5, 3, 2]);
    let wanted = [floats(&[2, 2], [-2, 3, 2, -3]), floats(&[2, 1], [3.0, 2.5]), floats(&[2, 1], [0.5, 2.0])];
    let node = "y mean factor = LayerNormalization a b epsilon=0.0";
    check_in(OPSET, node, &[x.clone(), floats(&[2], [2, 3])], &[], &wanted);
    let by_row = [x, floats(&[2, 1], [2, 3]), floats(&[], [10])];
    check("y = LayerNormalization a b c epsilon=0.0", &by_row, floats(&[2, 2], [8, 12, 13, 7]));
}

#[test]
fn gathers() {
    let with = |shape: &[usize], indices: &[i32]| [counting(&[2, 3]), longs(shape, indices.to_vec())];
    check("y = Gather a b axis=1", &with(&[3], &[2, 0, -2]), floats(&[2, 3], [2, 0, 1, 5, 3, 4]));
    check("y = Gather a b axis=1", &with(&[1, 2], &[2, 0]), floats(&[2, 1, 2], [2, 0, 5, 3]));
    check("y = Gather a b", &with(&[], &[-1]), floats(&[3], [3, 4, 5]));
    check("y = Gather a b", &with(&[0], &[]), counting(&[0, 3]));
    check("y = GatherElements a b", &with(&[2, 2], &[1, 0, 0, -1]), floats(&[2, 2], [3, 1, 0, 4]));
    check("y = GatherND a b", &with(&[2, 2], &[1, 0, 0, -1]), floats(&[2], [3, 2]));
    check("y = GatherND a b", &with(&[1, 1], &[1]), floats(&[1, 3], [3, 4, 5]));
    check("y = GatherND a b batch_dims=1", &with(&[2, 2, 1], &[2, 0, 1, 1]), floats(&[2, 2], [2, 0, 4, 4]));
}

#[test]
fn scatters() {
    let data = longs(&[3], [2, 8, 9]);
    let updates = longs(&[3], [-3, -4, 5]);
    for (reduction, wanted) in [
        ("none", [-4, 8, 5]),
        ("add", [-5, 8, 14]),
        ("mul", [24, 8, 45]),
        ("max", [2, 8, 9]),
        ("min", [-4, 8, 5]),
        ("mean", [-2, 8, 7]),
    ] {
        for (operator, shape) in [("ScatterElements", &[3][..]), ("ScatterND", &[3, 1])] {
            let operands = [data.clone(), longs(shape, [0, 0, -1]), updates.clone()];
            check(&format!("y = {operator} a b c reduction={reduction}"), &operands, floats(&[3], wanted));
        }
    }
    let operands = [counting(&[2, 2]), longs(&[2, 1], [1, 0]), floats(&[2, 1], [7, 8])];
    check_in(9, "y = Scatter a b c axis=1", &operands, &[], &[floats(&[2, 2], [0, 7, 8, 3])]);
    let whole = [counting(&[2]), longs(&[2, 0], [0; 0]), counting(&[2, 2])];
    check("y = ScatterND a b c reduction=add", &whole, floats(&[2], [2, 5]));
}

#[test]
fn shapes() {
    let x = [counting(&[2, 1, 3])];
    let reshapes =
        |opset, node, list: &[f64], shape: &[usize]| check_in(opset, node, &x, &[list], &[counting(shape)]);
    reshapes(OPSET, "y = Reshape a p", &[0.0, -1.0], &[2, 3]);
    reshapes(OPSET, "y = Flatten a axis=3", &[], &[6, 1]);
    reshapes(OPSET, "y = Squeeze a", &[], &[2, 3]);
    reshapes(OPSET, "y = Unsqueeze a p", &[-1.0, 0.0], &[1, 2, 1, 3, 1]);
    reshapes(11, "y = Squeeze a axes=-2,", &[], &[2, 3]);
    check("y = Shape a start=-2", &x, floats(&[2], [1, 3]));
    check("y = Transpose a", &x, floats(&[3, 1, 2], [0, 3, 1, 4, 2, 5]));
    check(
        "y = Concat a b axis=-1",
        &[counting(&[2, 1]), counting(&[2, 2])],
        floats(&[2, 3], [0, 0, 1, 1, 2, 3]),
    );
    check_in(OPSET, "y = Expand a p", &[counting(&[2, 1])], &[&[1.0, 2.0]], &[floats(&[2, 2], [0, 0, 1, 1])]);
    check_in(
        OPSET,
        "y z = Split a num_outputs=2",
        &[counting(&[3])],
        &[],
        &[counting(&[2]), floats(&[1], [2])],
    );
    check_in(9, "y z = Split a split=0,3", &[counting(&[3])], &[], &[counting(&[0]), counting(&[3])]);
    check_in(9, "y = Slice a starts=1, ends=9, axes=2,", &x, &[], &[floats(&[2, 1, 2], [1, 2, 4, 5])]);
    let backwards: [&[f64]; 4] = [&[-1.0], &[i64::MIN as f64], &[-1.0], &[-2.0]];
    check_in(OPSET, "y = Slice a p q r s", &x, &backwards, &[floats(&[2, 1, 2], [2, 0, 5, 3])]);
}

#[test]
fn constants() {
    check_in(OPSET, "y = ConstantOfShape p", &[], &[&[1.0, 2.0]], &[floats(&[1, 2], [0, 0])]);
    check_in(OPSET, "y = Range p q r", &[], &[&[10.0], &[3.0], &[-3.0]], &[floats(&[3], [10, 7, 4])]);
    check("y = Constant value_ints=4,5", &[], floats(&[2], [4, 5]));
    check("y = Constant value_float=0.5", &[], floats(&[], [0.5]));
}

#[test]
fn misuse_names_the_node() {
    for (node, code) in [
        ("y = Add x i", Code::TypeMismatch),
        ("y = Add x", Code::BadFile),
        ("y = Add x nothing", Code::BadFile),
        ("y = MatMul x x", Code::ShapeMismatch),
        ("y = Softmax x axis=2", Code::ShapeMismatch),
        ("y = Softmax x axis=last", Code::BadFile),
        ("y = Transpose x perm=0,0", Code::BadFile),
        ("y = Reshape x i", Code::Unsupported),
        ("y = Reshape x huge", Code::Limit),
        ("y = Add i huge", Code::TypeMismatch),
        ("y = Div huge zero", Code::InvalidArgument),
        ("y = Gather x huge", Code::IndexOutOfRange),
        ("y = Cast x to=16", Code::Unsupported),
    ] {
        let builder =
            Builder::default().input("x", DataType::Float, &[2, 3]).input("i", DataType::Int64, &[1]);
        let builder = builder.constant("huge", &longs(&[1], [1e15])).constant("zero", &longs(&[], [0]));
        let error =
            open(&builder.node(node).output("y"), OPSET).and_then(|model| run(&model, &[])).unwrap_err();
        assert!(error.code() == code && error.to_string().contains("make_y"), "{node}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn slices_visit_what_a_loop_would(extent in 0..6_i32, start in -8..8, end in -8..8, step in prop_oneof![-3..0_i32, 1..4_i32]) {
        let counted = |bound: i32| if bound < 0 { bound + extent } else { bound };
        let mut at = counted(start).max(0);
        let mut wanted = Vec::new();
        at = if step < 0 { at.min(extent - 1) } else { at };
        while (0..extent).contains(&at) && (counted(end) - at) * step > 0 {
            wanted.push(at);
            at += step;
        }
        let bounds = [start, end, 0, step].map(|bound: i32| [f64::from(bound)]);
        let lists = bounds.each_ref().map(|list| &list[..]);
        check_in(OPSET, "y = Slice a p q r s", &[counting(&[extent as usize])], &lists, &[floats(&[wanted.len()], wanted)]);
    }
}

#[test]
fn random_operators_have_their_means_and_deviations() {
    let x = floats(&[100, 100], [0.2; 10_000]);
    for (node, mean, std) in [
        ("y = RandomUniform shape=100,100 low=1.0 high=13.0", 7.0, 12_f64.sqrt()),
        ("y = RandomUniformLike x", 0.5, 12_f64.sqrt().recip()),
        ("y = RandomNormal shape=50,200 mean=3.0 scale=2.0", 3.0, 2.0),
        ("y = RandomNormalLike x dtype=10", 0.0, 1.0),
        ("y = Bernoulli x", 0.2, 0.4),
        ("y = Dropout x rate training", 0.2, 0.2),
    ] {
        let builder =
            Builder::default().input("x", DataType::Float, &x.shape).constant("rate", &floats(&[], [0.5]));
        let builder =
            builder.constant("training", &typed(DataType::Bool, floats(&[], [1.0]))).node(node).output("y");
        let y = run(&open(&builder, OPSET).unwrap(), std::slice::from_ref(&x)).unwrap().0[0].to_f64();
        let moment = |power| y.iter().map(|it| ((it - mean) / std).powi(power)).sum::<f64>() / 1e4;
        assert!(moment(1).abs() < 0.05 && (moment(2) - 1.0).abs() < 0.05, "{node}");
    }
}
