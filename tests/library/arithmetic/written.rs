//! Codelets that users write, in each language, under the same controls.

use ipusim::{CxxCodelets, FloatControls, Overflow, add_codelets, f16};

use super::*;
use crate::cxx::compiler;

#[derive(Codelet)]
struct AddHalves<'tile> {
    a: Input<'tile, [f16]>,
    b: Input<'tile, [f16]>,
    sum: Output<'tile, [f16]>,
}

impl Compute for AddHalves<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        for (sum, (a, b)) in self.sum.iter_mut().zip(self.a.iter().zip(self.b.iter())) {
            *sum = worker.narrow(a.to_f32() + b.to_f32());
        }
        Ok(Cost::default())
    }
}

fn compiled() -> Option<CxxCodelets> {
    (!compiler::is_missing()).then(|| {
        let mut codelets = add_codelets("../../tests/library/arithmetic/written.cpp", &[]).unwrap();
        codelets.add("../../tests/library/arithmetic/written.S", &[]).unwrap();
        codelets
    })
}

#[test]
fn rust_cxx_and_assembly_follow_the_controls() -> Result<()> {
    const LEN: usize = 1024;
    let Some(codelets) = compiled() else { return Ok(()) };
    let rust = AddHalves::definition();
    for definition in [&rust, codelets.get("AddHalves")?, codelets.get("AddHalvesInAssembly")?] {
        let add = |controls, a, b| {
            let bench = Bench::new(definition).float_controls(controls).output::<f16>("sum", LEN);
            let bench =
                bench.connect("a", vec![f16::from_f64(a); LEN]).connect("b", vec![f16::from_f64(b); LEN]);
            bench.run().map(|run| run.array("sum").to_f64())
        };
        let ieee = FloatControls::default();
        assert_eq!(add(ieee, 1.0, PLACE / 4.0)?, [1.0; LEN]);
        assert_rounded_at_random(&add(ieee.stochastic_rounding(true), 1.0, PLACE / 4.0)?);
        assert_eq!(add(ieee, -6e4, -6e4)?, [f64::NEG_INFINITY; LEN]);
        assert_eq!(add(ieee.overflow(Overflow::Saturate), -6e4, -6e4)?, [-65504.0; LEN]);
        assert!(add(ieee.overflow(Overflow::Nan), 6e4, 6e4)?.iter().all(|it| it.is_nan()));
        assert_eq!(add(ieee.trap(true), 1.0, 2.0)?, [3.0; LEN]);
        let error = add(ieee.trap(true), 6e4, 6e4).unwrap_err();
        assert!(error.code() == Code::Fault && error.message().contains("an overflow"), "{error}");
    }
    Ok(())
}

#[test]
fn a_trap_names_the_line_of_cxx_or_of_assembly() -> Result<()> {
    let Some(codelets) = compiled() else { return Ok(()) };
    for (class, line) in [("AddHalves", "written.cpp:9"), ("AddHalvesInAssembly", "written.S:12")] {
        let bench = Bench::new(codelets.get(class)?).float_controls(FloatControls::default().trap(true));
        let bench = bench.connect("a", [f16::INFINITY; 2]).connect("b", [f16::NEG_INFINITY; 2]);
        let error = bench.output::<f16>("sum", 2).run().unwrap_err().to_string();
        assert!(error.contains("an invalid operation") && error.contains(line), "{error}");
    }
    Ok(())
}

#[test]
fn cxx_reads_quarters_by_their_metadata() -> Result<()> {
    let Some(codelets) = compiled() else { return Ok(()) };
    for &dtype in DType::FLOAT8 {
        let values = sanitized(|graph| {
            let x = graph.constant(vec![3.0_f32, -0.5, 640.0, 0.0])?;
            let x = ops::cast_scaled(graph, &x, dtype, 3)?;
            let y = graph.variable("y", DType::Float32, &[4])?;
            graph.map_to(&y, 1)?;
            let set = graph.compute_set("widen");
            graph.add_vertex(
                set,
                1,
                Vertex::new(codelets.get("WidenQuarters")?).connect("x", &x).connect("y", &y),
            )?;
            graph.execute(set).map(|()| y)
        })?;
        assert_eq!(values, [3.0, -0.5, 640.0, 0.0]);
    }
    Ok(())
}

#[test]
fn only_a_c600_has_instructions_for_quarters() -> Result<()> {
    let Some(codelets) = compiled() else { return Ok(()) };
    let round = |target, formats: u32| {
        let bench =
            Bench::new(codelets.get("ThroughQuartersInAssembly")?).target(target).set("formats", formats);
        bench.connect("pair", [1.1, -1000.0].map(f16::from_f32)).run().map(|run| run.array("pair").to_f64())
    };
    assert_eq!([round(Target::c600(), 0)?, round(Target::c600(), 2)?], [[1.0, -1024.0], [1.125, -240.0]]);
    assert!(round(Target::mk2(), 0).unwrap_err().to_string().contains("c600"));
    Ok(())
}
