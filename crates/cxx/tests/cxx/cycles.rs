//! Derived cycles, against silicon and against the instruction set.

use ipusim_core::Target;
use ipusim_cxx::CxxCodelets;
use ipusim_sim::bench::Bench;

fn codelets() -> Option<&'static CxxCodelets> {
    fixture!("loops.cpp")
}

fn cycles(codelets: &CxxCodelets, body: &str, trips: usize, target: &Target) -> u64 {
    let (data, row) = (vec![1.0_f32; 4096], vec![1.0_f32; trips]);
    let bench = Bench::new(codelets.get(&format!("Loop<{body}>")).unwrap()).target(target.clone());
    let bench = ["a", "b", "c"].iter().fold(bench, |bench, field| bench.connect(field, data.clone()));
    bench.connect_list("rows", [row.clone(), row]).set("trips", trips).run().unwrap().cycles()
}

fn slots_a_trip(codelets: &CxxCodelets, body: &str, target: &Target) -> u64 {
    (cycles(codelets, body, 101, target) - cycles(codelets, body, 100, target)) / target.workers as u64
}

#[test]
fn loops_cost_what_they_do_on_silicon() {
    let Some(codelets) = codelets() else { return };
    // Published measurements: 90 cycles a step for pi, and 36.5 for the loop on a volatile counter.
    for (body, trips, silicon) in [("Pi", 1000, 90_084.0), ("Volatile", 100, 3650.0)] {
        let ratio = cycles(codelets, body, trips, &Target::mk2()) as f64 / silicon;
        assert!((ratio - 1.0).abs() < 0.05, "{body} takes {ratio} of its time on silicon");
    }
}

#[test]
fn a_trip_costs_its_instructions() {
    let Some(codelets) = codelets() else { return };
    for (body, instructions) in [
        ("Dot", "load load multiply add"),
        ("Add", "load load add store"),
        ("AddRows", "load load add store"),
        ("SquareQuads", "load multiply store"),
        ("SquareHalves", "load multiply load merge store"),
        ("Strided", "load add"),
    ] {
        assert_eq!(
            slots_a_trip(codelets, body, &Target::mk2()),
            instructions.split(' ').count() as u64,
            "{body}"
        );
    }
}

#[test]
fn slow_instructions_are_priced_by_the_target() {
    let Some(codelets) = codelets() else { return };
    let (usual, mut slow) = (Target::mk2(), Target::mk2());
    slow.divide_slots += 10;
    slow.exp_slots += 20;
    let extra = |body| slots_a_trip(codelets, body, &slow) - slots_a_trip(codelets, body, &usual);
    assert_eq!(["Pi", "Exp", "Dot"].map(extra), [10, 20, 0]);
}

#[test]
fn cost_follows_the_data() {
    let Some(codelets) = codelets() else { return };
    let collatz = |start| cycles(codelets, "Collatz", start, &Target::mk2());
    let halving = collatz(64) - collatz(32);
    assert_eq!(collatz(54) - collatz(27), halving);
    // 27 takes 111 steps to reach 1, and 32 takes 5.
    assert!(collatz(27) - collatz(32) >= 106 * halving);
}
