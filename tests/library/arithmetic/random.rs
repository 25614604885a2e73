//! Random ops, against their distributions' moments.

use ipusim::DType::{Float16, Float32, Int32};

use super::*;

const SHAPE: &[usize] = &[101, 199];

/// The values have this mean and standard deviation, and none has to do with the one before.
#[track_caller]
fn assert_moments(values: &[f64], center: f64, std: f64) {
    let standard = Vec::from_iter(values.iter().map(|value| (value - center) / std));
    let moments = [
        mean(standard.iter().copied()),
        mean(standard.iter().map(|it| it * it)) - 1.0,
        mean(standard.windows(2).map(|pair| pair[0] * pair[1])),
    ];
    assert!(moments.iter().all(|moment| moment.abs() < 0.04), "{moments:?}");
}

#[test]
fn each_distribution_has_its_moments_and_its_bounds() -> Result<()> {
    for dtype in [Float32, Float16] {
        let uniform = sanitized(|graph| ops::uniform(graph, dtype, SHAPE, -3.0..5.0))?;
        assert_moments(&uniform, 1.0, 8.0 / 12_f64.sqrt());
        assert!(uniform.iter().all(|it| (-3.0..5.0).contains(it)));
        assert_moments(&sanitized(|graph| ops::normal(graph, dtype, SHAPE, 2.0, 3.0))?, 2.0, 3.0);
        let truncated = sanitized(|graph| ops::truncated_normal(graph, dtype, SHAPE, 0.0, 1.0, 2.0))?;
        assert_moments(&truncated, 0.0, 0.8796);
        assert!(truncated.iter().all(|it| it.abs() <= 2.0));
    }
    let dice = sanitized(|graph| ops::uniform(graph, Int32, SHAPE, 1.0..7.0))?;
    assert_moments(&dice, 3.5, (35.0_f64 / 12.0).sqrt());
    for dtype in [Float32, Float16, Int32] {
        assert_moments(&sanitized(|graph| ops::bernoulli(graph, dtype, SHAPE, 0.2))?, 0.2, 0.4);
    }
    Ok(())
}

#[test]
fn dropout_scales_what_it_keeps() -> Result<()> {
    for dtype in [Float32, Float16] {
        let dropped = |rate| {
            sanitized(|graph| {
                let x = filled(graph, dtype, SHAPE, 3.0)?;
                ops::dropout(graph, &x, rate)
            })
        };
        let values = dropped(0.25)?;
        assert!(values.iter().all(|&it| it == 0.0 || it == 4.0));
        assert_moments(&values, 3.0, 3_f64.sqrt());
        assert!(dropped(0.0)?.iter().all(|&it| it == 3.0));
        assert!(dropped(1.5).is_err());
    }
    Ok(())
}

#[test]
fn draws_are_new_each_time_unless_the_seed_is_set_again() -> Result<()> {
    let values = sanitized(|graph| {
        let seed = graph.constant(vec![1_u32, 2])?;
        let mut draws = Vec::new();
        for modifier in [Some(0), None, Some(0), Some(1)] {
            modifier.map(|modifier| ops::set_seed(graph, &seed, modifier)).transpose()?;
            draws.push(ops::uniform(graph, Float32, &[64], 0.0..1.0)?);
        }
        ipusim::concat(&draws, 0)
    })?;
    let (draws, _) = values.as_chunks::<64>();
    assert_eq!([1, 2, 3].map(|other| draws[other] == draws[0]), [false, true, false]);
    Ok(())
}
