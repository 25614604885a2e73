//! Arithmetic at the ends of each type, which must be exact, the same on tiles as folded, or refused.

use DataType::{Bool, Double, Float, Float16, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const MOST: f64 = i32::MAX as f64;
const LEAST: f64 = i32::MIN as f64;

fn vector(stored: DataType, values: &[f64]) -> Data {
    typed(stored, floats(&[values.len()], values.to_vec()))
}

/// The values of `y`. The operands are `a`, `b` and `c`; the first few are `streamed`, and the rest are known.
fn evaluate(nodes: &[&str], operands: &[Data], streamed: usize) -> Result<Vec<f64>> {
    let mut builder = Builder::default().nodes(nodes).output("y");
    for (at, (name, data)) in ["a", "b", "c"].into_iter().zip(operands).enumerate() {
        builder = if at < streamed {
            builder.input(name, data.stored, &data.shape)
        } else {
            builder.constant(name, data)
        };
    }
    Ok(run(&open(&builder, OPSET)?, operands)?.0[0].to_f64())
}

/// Checks that `y` is exactly `wanted`, however many of the operands are known.
#[track_caller]
fn exactly(nodes: &[&str], operands: &[Data], wanted: &[f64]) {
    for streamed in 0..=operands.len() {
        let found = evaluate(nodes, operands, streamed);
        assert_eq!(found.as_deref(), Ok(wanted), "{nodes:?} of {operands:?}, with {streamed} streamed");
    }
}

#[track_caller]
fn outgrows_int32(nodes: &[&str], operands: &[Data]) {
    for streamed in 0..=operands.len() {
        let error = evaluate(nodes, operands, streamed).expect_err(nodes[0]);
        assert!(error.code() == Code::TypeMismatch && error.message().contains("fit in int32"), "{error}");
    }
}

fn cast_to(stored: DataType) -> String {
    format!("y = Cast a to={}", stored as i32)
}

#[test]
fn casts_between_integers_wrap_and_those_from_floats_truncate() {
    type Wrap = fn(i64) -> f64;
    let integers: [(DataType, Wrap); 8] = [
        (Int8, |x| (x as i8).into()),
        (Uint8, |x| (x as u8).into()),
        (Int16, |x| (x as i16).into()),
        (Uint16, |x| (x as u16).into()),
        (Int32, |x| (x as i32).into()),
        (Int64, |x| (x as i32).into()),
        (Uint32, |x| (x as u32).into()),
        (Bool, |x| (x != 0).into()),
    ];
    let edges = [0, 1, -1, 127, 128, -129, 256, 32768, 65536, 16_777_217, i32::MAX.into(), i32::MIN.into()];
    for (from, into_source) in integers {
        let values = edges.map(into_source);
        let source = [vector(from, &values)];
        for (to, wrap) in integers.into_iter().filter(|&(to, _)| (from, to) != (Uint32, Int64)) {
            exactly(&[&cast_to(to)], &source, &values.map(|x| wrap(x as i64)));
        }
        for to in [Float, Double] {
            exactly(&[&cast_to(to)], &source, &values.map(|x| (x as f32).into()));
        }
        exactly(&[&cast_to(Float16)], &source, &values.map(|x| f16::from_f32(x as f32).into()));
        for float in [Float16, Float, Double] {
            let wanted = if from == Bool { [1.0, 1.0, 0.0] } else { [0.0, 126.0, 0.0] };
            exactly(&[&cast_to(from)], &[vector(float, &[-0.75, 126.75, -0.0])], &wanted);
        }
    }
}

#[test]
fn known_values_of_64_bits_are_rounded_once() {
    let folded = |nodes: &[&str], operands: &[Data]| evaluate(nodes, operands, 0).unwrap();
    // Each is off the midpoint of two halves by less than a float32 can hold.
    let near_ties = [1.0 + 2_f64.powi(-11) + 2_f64.powi(-30), -2_049.000_000_1, 65_519.999_999];
    assert_eq!(
        folded(&[&cast_to(Float16)], &[vector(Double, &near_ties)]),
        [1.0 + 2_f64.powi(-10), -2050.0, 65504.0]
    );
    assert_eq!(
        folded(&[&cast_to(Int32)], &[vector(Double, &[16_777_217.0, 2.999_999_999])]),
        [16_777_217.0, 2.0]
    );
    assert_eq!(folded(&[&cast_to(Bool)], &[vector(Double, &[1e-300, 0.0])]), [1.0, 0.0]);
    assert_eq!(folded(&[&cast_to(Float)], &[vector(Double, &[1e300])]), [f64::INFINITY]);

    let tie = 2_f64.powi(60) + 2_f64.powi(36);
    let above = folded(&["t = Add a b", "y = Cast t to=1"], &[longs(&[], [tie]), longs(&[], [1])]);
    assert_eq!(above, [2_f64.powi(60) + 2_f64.powi(37)]);
}

#[test]
fn folding_keeps_64_bits() {
    let doubles = [vector(Double, &[1e300, 1.0 + 2_f64.powi(-40)]), vector(Double, &[2e300, 1.0])];
    assert_eq!(evaluate(&["y = Div a b"], &doubles, 0), Ok(vec![0.5, 1.0]));
    assert_eq!(evaluate(&["y = Greater a b"], &doubles, 0), Ok(vec![0.0, 1.0]));
    let integers = [longs(&[], [3e9]), longs(&[], [3e9 - 1.0])];
    assert_eq!(
        evaluate(&["t = Mul a a", "u = Mul a b", "v = Sub t u", "y = Div v b"], &integers, 0),
        Ok(vec![1.0])
    );
}

#[test]
fn doubles_beyond_a_floats_range_still_mask_and_guard() {
    let hidden = vector(Double, &[0.0, 1.0, 0.0]);
    for lowest in [&[f64::MIN][..], &[-1e100; 3]] {
        let operands = [hidden.clone(), vector(Double, lowest)];
        for streamed in [0, 1] {
            assert_eq!(
                evaluate(&["t = Mul a b", "y = Softmax t"], &operands, streamed),
                Ok(vec![0.5, 0.0, 0.5])
            );
        }
    }
    let guarded = evaluate(&["t = Add a b", "y = Div a t"], &[hidden, vector(Double, &[1e-300])], 1);
    assert_eq!(guarded, Ok(vec![0.0, 1.0, 0.0]));
    let error = evaluate(&["y = Neg a"], &[vector(Double, &[1e300])], 0).unwrap_err();
    assert!(error.message().contains("-1e300 does not fit in float32"), "{error}");
}

#[test]
fn a_mask_beyond_a_floats_range_may_be_chosen_added_and_scaled_mildly() {
    let operands = [vector(Double, &[0.0, 1.0, 0.0]), vector(Double, &[-1e300]), vector(Double, &[0.5])];
    let chosen = ["h = Greater a c", "t = Where h b a", "u = Mul t c", "y = Softmax u"];
    let twice = ["t = Mul a b", "u = Add t t", "v = Div u c", "y = Softmax v"];
    let by_hand = ["t = Mul a b", "m = ReduceMax t", "u = Sub t m", "e = Exp u", "y = Mul e c"];
    for nodes in [&chosen[..], &twice, &by_hand] {
        assert_eq!(evaluate(nodes, &operands, 1), Ok(vec![0.5, 0.0, 0.5]), "{nodes:?}");
    }
    assert_eq!(evaluate(&["y = Greater a b"], &operands, 1), Ok(vec![1.0; 3]));
    // The tail of a window is as good as zero.
    let windowed = [vector(Double, &[2.0, 3.0]), vector(Double, &[0.5, 1e-200])];
    assert_eq!(evaluate(&["y = MatMul a b"], &windowed, 1), Ok(vec![1.0]));
}

#[test]
fn a_double_beyond_a_floats_range_is_refused_where_its_size_matters() {
    let refused = |nodes: &[&str], b: [f64; 2], c: f64| {
        let operands = [vector(Double, &[1e-30, 0.0]), vector(Double, &b), vector(Double, &[c])];
        let error = evaluate(nodes, &operands, 1).expect_err(nodes[0]);
        assert!(
            error.code() == Code::TypeMismatch && error.message().contains("its size matters"),
            "{error}"
        );
        assert!(["`b` holds", "`c` holds"].iter().any(|name| error.message().contains(name)), "{error}");
    };
    for number in [1e40, -1e300, 1e-44, 1e-300] {
        for node in ["y = Mul a b", "y = Div a b", "y = Div b a", "y = MatMul a b", "y = Pow b a"] {
            refused(&[node], [number; 2], 1.0);
        }
    }
    refused(&["t = Mul a b", "u = Mul t c", "y = Softmax u"], [1e300; 2], 1e-300);
    refused(&["t = Mul a b", "u = Div t c", "y = Tanh u"], [1e60; 2], 1e30);
    refused(&["t = Add a b", "y = Sub t c"], [1e40; 2], 1.01e40);
    refused(&["t = Add a b", "y = Softmax t"], [-1e300, -1e200], 1.0);
    refused(&["t = Add a b", "y = Log t"], [1e-300; 2], 1.0);
    refused(&["y = Div a b"], [1e-50, 1.0], 1.0);
}

#[test]
fn a_double_keeps_its_bits_for_folding_though_tiles_read_it_too() {
    let operands =
        [vector(Double, &[0.0, 0.0]), vector(Double, &[1.0 + 2_f64.powi(-40), 1.0]), vector(Double, &[1.0])];
    let nodes = ["t = Mul a b", "u = Sub b c", "y = Add t u"];
    assert_eq!(evaluate(&nodes, &operands, 1), Ok(vec![2_f64.powi(-40), 0.0]));
    let one = |value: f64| typed(Double, floats(&[1, 1], [value]));
    exactly(&["y = Gemm a b c beta=0.5"], &[one(2.0), one(3.0), one(8.0)], &[10.0]);
}

#[test]
fn a_known_number_meets_an_empty_constant() {
    exactly(&["y = Div a b"], &[longs(&[0], [0; 0]), longs(&[], [0])], &[]);
}

#[test]
fn an_int64_is_exact_up_to_32_bits_and_refused_beyond() {
    let long = |values: &[f64]| vector(Int64, values);
    exactly(&[&cast_to(Int64)], &[vector(Uint32, &[7.0, MOST])], &[7.0, MOST]);
    exactly(&[&cast_to(Int64)], &[vector(Float, &[LEAST, 2e9])], &[LEAST, 2e9]);
    exactly(&["y = Add a b"], &[long(&[MOST - 1.0, LEAST + 1.0]), long(&[1.0, -1.0])], &[MOST, LEAST]);
    exactly(&["y = ReduceSum a"], &[long(&[MOST, MOST, LEAST])], &[MOST - 1.0]);

    outgrows_int32(&[&cast_to(Int64)], &[vector(Uint32, &[7.0, MOST + 1.0])]);
    outgrows_int32(&[&cast_to(Int64)], &[vector(Float, &[MOST + 1.0])]);
    outgrows_int32(&[&cast_to(Int64)], &[vector(Double, &[-1e12])]);
    for node in ["y = Neg a", "y = Abs a", "y = Mul a a", "y = Add a a", "y = ReduceSum a", "y = MatMul a a"]
    {
        outgrows_int32(&[node], &[long(&[LEAST, -1.0])]);
    }
    outgrows_int32(&["y = Sub a b"], &[long(&[LEAST]), long(&[1.0])]);
    outgrows_int32(&["y = Div a b"], &[long(&[LEAST]), long(&[-1.0])]);
    for exponent in [long(&[31.0]), vector(Float, &[31.0]), vector(Float, &[31.5])] {
        outgrows_int32(&["y = Pow a b"], &[long(&[2.0]), exponent]);
    }
    for node in ["y = ScatterElements a b c reduction=add", "y = ScatterElements a b c reduction=mul"] {
        outgrows_int32(&[node], &[long(&[2.0]), long(&[0.0]), long(&[MOST])]);
    }
}

#[test]
fn a_half_gemm_rounds_once() {
    let matrix = |value: f64| typed(Float16, floats(&[2, 2], [value; 4]));
    exactly(&["y = Gemm a b alpha=0.25"], &[matrix(256.0), matrix(256.0)], &[32768.0; 4]);
    exactly(&["y = Gemm a b c"], &[matrix(256.0), matrix(128.0), matrix(-32768.0)], &[32768.0; 4]);
    exactly(&["y = Gemm a b c beta=-2.0"], &[matrix(256.0), matrix(128.0), matrix(49152.0)], &[-32768.0; 4]);
    // The product, 4418, lies between two halves.
    exactly(&["y = Gemm a b c"], &[matrix(47.0), matrix(47.0), matrix(-4400.0)], &[18.0; 4]);
    let tiny = format!("y = Gemm a b alpha={:?}", 2_f64.powi(-30));
    exactly(&[&tiny], &[matrix(32768.0), matrix(32768.0)], &[2.0; 4]);
}

#[test]
fn an_integer_gemm_keeps_every_bit() {
    let one = |stored, value: f64| typed(stored, floats(&[1, 1], [value]));
    for stored in [Int32, Int64, Uint32] {
        let operands = [one(stored, 40001.0), one(stored, 50001.0), one(stored, 3.0)];
        exactly(&["y = Gemm a b c alpha=0.5 beta=-0.5"], &operands, &[1_000_044_999.0]);
        exactly(&["y = Gemm a b c beta=-2.0"], &operands, &[2_000_089_995.0]);
    }
}

#[test]
fn a_power_of_mixed_types_loses_no_bit_of_an_integer() {
    for base in [Int32, Int64] {
        for exponent in [Float16, Float, Double] {
            let operands = [
                vector(base, &[4097.0, 259.0, -3.0, 24_999_999.0, 1_000_001.0, 2.0]),
                vector(exponent, &[2.0, 3.0, 19.0, 0.5, 1.5, -1.0]),
            ];
            let wanted = [16_785_409.0, 17_373_979.0, -1_162_261_467.0, 4999.0, 1_000_001_500.0, 0.0];
            exactly(&["y = Pow a b"], &operands, &wanted);
        }
    }
    for base in [Float16, Float, Double] {
        for exponent in [Int32, Int64, Uint32] {
            exactly(
                &["y = Pow a b"],
                &[vector(base, &[-1.0, 2.0]), vector(exponent, &[MOST, 3.0])],
                &[-1.0, 8.0],
            );
        }
        exactly(&["y = Pow a b"], &[vector(base, &[-1.0]), vector(Int16, &[2049.0])], &[-1.0]);
    }
}

#[test]
fn a_known_exponent_keeps_64_bits() {
    // Rounded to float32, these would give 10, 125,892,478 and 2.
    let exponents = vector(Double, &[0.333_333_333, 0.9, 0.999_999_999]);
    for base in [Int32, Int64] {
        let operands = [vector(base, &[1000.0, 1e9, 2.0]), exponents.clone()];
        for streamed in [0, 1] {
            assert_eq!(evaluate(&["y = Pow a b"], &operands, streamed), Ok(vec![9.0, 125_892_541.0, 1.0]));
        }
    }
    outgrows_int32(&["y = Pow a b"], &[vector(Int64, &[1.0, 2.0]), vector(Double, &[31.1])]);
}

#[test]
fn narrow_scatters_wrap_and_truth_values_join_by_logic() {
    for (stored, values, wanted) in [
        (Int8, [100.0, -3.0, 100.0], [-59.0, -48.0, 100.0, -3.0, 65.0]),
        (Uint8, [200.0, 3.0, 100.0], [47.0, 96.0, 200.0, 3.0, 101.0]),
        (Int16, [30000.0, -3.0, 10000.0], [-25539.0, 5888.0, 30000.0, -3.0, 13332.0]),
        (Uint16, [60000.0, 3.0, 10000.0], [4467.0, 53760.0, 60000.0, 3.0, 23334.0]),
        (Bool, [1.0, 0.0, 1.0], [1.0, 0.0, 1.0, 0.0, 0.0]),
    ] {
        let operands = [vector(stored, &values[..1]), longs(&[2], [0, 0]), vector(stored, &values[1..])];
        for (reduction, wanted) in ["add", "mul", "max", "min", "mean"].into_iter().zip(wanted) {
            exactly(&[&format!("y = ScatterElements a b c reduction={reduction}")], &operands, &[wanted]);
        }
    }
}

#[test]
fn a_mean_outlasts_its_sum() {
    exactly(&["y = ReduceMean a"], &[vector(Float16, &[60000.0; 4])], &[60000.0]);
    let many = Vec::from_iter((0..70_000).map(|at| MOST - f64::from(at % 2)));
    exactly(&["y = ReduceMean a"], &[vector(Int32, &many)], &[MOST - 1.0]);
    let huge = [longs(&[3], [9e18, 9e18, 6e18]), longs(&[], [1e12])];
    assert_eq!(evaluate(&["t = ReduceMean a", "y = Div t b"], &huge, 0), Ok(vec![8e6]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn integer_means_are_those_of_unbounded_sums(
        stored in prop_oneof![Just(Int32), Just(Int64), Just(Uint32)],
        words in prop::collection::vec(prop_oneof![any::<i32>(), -3..3, Just(i32::MIN), Just(i32::MAX)], 2..7),
    ) {
        let terms = Vec::from_iter(words.iter().map(|&x| if stored == Uint32 { (x as u32).into() } else { i64::from(x) }));
        let values = Vec::from_iter(terms.iter().map(|&x| x as f64));
        let sum: i64 = terms.iter().sum();
        let count = terms.len() as i64;
        exactly(&["y = ReduceMean a"], &[vector(stored, &values)], &[(sum / count) as f64]);
        let indices = vector(Int64, &vec![0.0; values.len() - 1]);
        let operands = [vector(stored, &values[..1]), indices, vector(stored, &values[1..])];
        exactly(&["y = ScatterElements a b c reduction=mean"], &operands, &[sum.div_euclid(count) as f64]);
    }
}

#[test]
fn casts_to_8_bit_floats_round_and_saturate_unless_told_not_to() {
    let x = [vector(Float, &[1.0625, -1.1875, 247.0, 1e6, -1e-9])];
    let there_and_back =
        |stored: DataType| [format!("q = Cast a to={}", stored as i32), "y = Cast q to=1".into()];
    let [there, back] = there_and_back(DataType::Float8E4M3Fnuz);
    exactly(&[&there, &back], &x, &[1.0, -1.25, 240.0, 240.0, 0.0]);
    let unsaturated = evaluate(&[&format!("{there} saturate=0"), &back], &x, 1).unwrap();
    assert!(unsaturated[2] == 240.0 && unsaturated[3].is_nan(), "{unsaturated:?}");
    let [there, back] = there_and_back(DataType::Float8E5M2Fnuz);
    exactly(&[&there, &back], &x, &[1.0, -1.25, 256.0, 57344.0, 0.0]);
}

#[test]
fn quantizing_to_8_bit_floats_keeps_fractions() {
    let nodes = ["q = QuantizeLinear a b output_dtype=18", "y = DequantizeLinear q b"];
    exactly(&nodes, &[vector(Float, &[0.7, -5.0, 1e4]), floats(&[], [2.0])], &[0.6875, -5.0, 480.0]);
}
