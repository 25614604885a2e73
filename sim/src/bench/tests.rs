use ipusim_core::{Code, Element, Result, f16};

use super::Bench;
use crate::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

crate::choices! {
    enum Flaw {
        None = "none",
        SharesWords = "shares_words",
        SkipsTheLast = "skips_the_last",
        Accumulates = "accumulates",
        Overruns = "overruns",
        Panics = "panics",
    }
}

#[derive(Codelet)]
#[codelet(multi_worker, types(floats))]
struct Double<'tile, T: Element = f32> {
    x: Input<'tile, [T]>,
    y: Output<'tile, [T]>,
    flaw: Flaw,
}

impl<T: Element> Compute for Double<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        assert!(self.flaw != Flaw::Panics, "it had to");
        let share = match self.flaw {
            Flaw::SharesWords => worker.share(self.x.len(), 1),
            Flaw::SkipsTheLast => worker.elements::<T>(self.x.len() - 1),
            Flaw::Overruns => worker.elements::<T>(self.x.len() + 1),
            _ => worker.elements::<T>(self.x.len()),
        };
        for at in share.clone() {
            let base = if self.flaw == Flaw::Accumulates { self.y[at] } else { self.x[at] };
            self.y[at] = T::from_f64(base.to_f64() + self.x[at].to_f64());
        }
        Ok(worker.cost::<T>(Work::new().setup(5).loads(1).vector_ops(1).stores(1), share.len()))
    }
}

fn doubling(flaw: Flaw) -> Bench {
    let x = [1.0, 2.0, 3.0, 4.0, 5.0].map(f16::from_f32);
    Bench::of::<Double>().connect("x", x).output::<f16>("y", 5).set("flaw", flaw)
}

#[test]
fn a_run_gives_outputs_and_cycles() {
    let run = doubling(Flaw::None).run().unwrap();
    run.assert_close("y", [2, 4, 6, 8, 10]).assert_cycles_at_most(42);
    let expected =
        "Double<float16>\ny = [2.0, 4.0, 6.0, 8.0, 10.0]\ncycles = 42, by worker [42, 42, 30, 30, 30, 30]";
    assert_eq!(run.to_string(), expected);
}

#[test]
#[should_panic(expected = "element 4 of `y` is 10, but the reference has 10.1")]
fn a_wrong_value_fails_the_comparison() {
    doubling(Flaw::None).run().unwrap().assert_close("y", [2.0, 4.0, 6.0, 8.0, 10.1]);
}

#[test]
fn each_flaw_is_named() {
    for (flaw, code, words) in [
        (Flaw::SharesWords, Code::Race, "workers 0 and 1 write the same word, at element 1 of `y`"),
        (Flaw::SkipsTheLast, Code::Uninitialized, "element 4 of the output `y` is left unwritten"),
        (Flaw::Accumulates, Code::Uninitialized, "reads an output before writing it"),
        (Flaw::Overruns, Code::OutOfBounds, "the index is 5"),
        (Flaw::Panics, Code::Fault, "it had to"),
    ] {
        let error = doubling(flaw).run().unwrap_err();
        assert!(error.code() == code && error.to_string().contains(words), "{flaw:?} gave {error}");
    }
}

#[test]
fn an_undeclared_need_for_alignment_is_found() {
    let error = doubling(Flaw::None).run_at_every_alignment().unwrap_err();
    assert_eq!(error.code(), Code::Race);
    assert!(error.to_string().contains("with `y` 2 bytes past"), "{error}");
}

#[test]
fn wrong_fields_are_explained() {
    let refusal = |bench: Bench| bench.run().unwrap_err().to_string();
    assert!(
        refusal(Bench::of::<Double>().connect("x", [1.0_f32])).contains("`y` of `Double` is not connected")
    );
    assert!(refusal(doubling(Flaw::None).set("flaws", 1)).contains("did you mean `flaw`?"));
    assert!(refusal(doubling(Flaw::None).set("flaw", "panic")).contains("did you mean `panics`?"));
    assert!(refusal(doubling(Flaw::None).set("x", 1)).contains("so it takes a tensor"));
    assert!(refusal(doubling(Flaw::None).connect("x", [1_i32])).contains("takes float16, not int32"));
}
