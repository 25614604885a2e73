//! Broken codelets.

use ipusim_core::{Code, Result, Target};
use ipusim_cxx::CxxCodelets;
use ipusim_sim::{
    bench::Bench,
    codelet::{Frame, Operand},
};

fn codelets() -> Option<&'static CxxCodelets> {
    fixture!("broken.cpp")
}

/// Runs as the engine does without `--sanitize`, and gives the first element of the row.
fn unsanitized(codelets: &CxxCodelets, mistake: u32, at: i32) -> Result<i32> {
    let (source, mut row) = ([7_i32; 4], [-1_i32; 2]);
    let mut operands = [
        Operand::Shared(bytemuck::cast_slice(&source)),
        Operand::Exclusive(bytemuck::cast_slice_mut(&mut row)),
    ];
    let words = [mistake, at.cast_unsigned(), 1];
    codelets.get("Broken")?.variants()[0].run(Frame::new(&mut operands, &words, &Target::mk2()))?;
    Ok(row[0])
}

#[test]
fn every_mistake_is_a_diagnostic() {
    let Some(codelets) = codelets() else { return };
    let bench = Bench::new(codelets.get("Broken").unwrap());
    let bench = bench.connect("source", vec![7; 4]).connect_list("rows", [vec![0; 2]]);
    let indexed = [(0, 4), (0, -1), (0, 900_000_000), (1, 2), (2, 1), (3, 1), (4, 12), (5, 2)];
    let mistakes = indexed.into_iter().chain((6..=14).map(|mistake| (mistake, 0)));
    let errors =
        mistakes.map(|(mistake, at)| bench.clone().set("mistake", mistake).set("at", at).run().unwrap_err());
    insta::assert_snapshot!(errors.map(|error| error.to_string()).collect::<Vec<_>>().join("\n"));
    assert_eq!(bench.set("mistake", 0).set("at", 3).run().unwrap().values::<i32>("rows"), [7, 0]);
}

#[test]
fn only_the_sanitizer_minds_what_a_chip_would_survive() {
    let Some(codelets) = codelets() else { return };
    assert_eq!(unsanitized(codelets, 0, 4), Ok(0), "a read just past the end");
    assert_eq!(unsanitized(codelets, 2, 0), Ok(-1), "a write to an input");
    assert_eq!(unsanitized(codelets, 0, 0), Ok(7));
    for (mistake, at) in [(0, 900_000_000), (1, 2), (1, i32::MIN), (3, 1), (4, -1)] {
        assert_eq!(unsanitized(codelets, mistake, at).unwrap_err().code(), Code::OutOfBounds);
    }
}

#[test]
fn endless_loops_end_whether_empty_or_busy() {
    let Some(codelets) = codelets() else { return };
    for mistake in [15, 16] {
        assert_eq!(unsanitized(codelets, mistake, 1).unwrap_err().code(), Code::Limit);
    }
}
