//! ONNX models, which the tests build.

mod attention;
mod builder;
mod control;
mod files;
mod fit;
mod formulas;
mod graphs;
mod layers;
mod operators;
mod precision;
mod quantized;
mod rearranged;
mod recurrent;
mod runtime;
mod stages;
mod types;

use builder::{Builder, Data, floats, longs};
use ipusim::{
    Summary,
    onnx::{LoadOptions, Model},
    prelude::*,
};
use ipusim_onnx::proto::{AttributeProto, AttributeType, DataType};
use prost::Message;

const OPSET: i64 = 21;

fn small_graph() -> Graph {
    Graph::new(Target::mk2().with_tiles(16)).unwrap()
}

fn open(builder: &Builder, opset: i64) -> Result<Model> {
    open_bytes(&builder.model(&[opset]).encode_to_vec())
}

fn open_bytes(bytes: &[u8]) -> Result<Model> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Model::open(file.path())
}

fn typed(stored: DataType, data: Data) -> Data {
    Data { stored, ..data }
}

fn subgraph(name: &str, builder: Builder) -> AttributeProto {
    let g = Some(builder.0.into());
    AttributeProto { name: name.into(), r#type: AttributeType::Graph.into(), g, ..Default::default() }
}

/// Runs a model under the sanitizer, on data for its inputs in order.
fn run(model: &Model, inputs: &[Data]) -> Result<(Vec<Array>, Summary)> {
    run_with(model, &LoadOptions::default(), inputs)
}

fn run_with(model: &Model, options: &LoadOptions, inputs: &[Data]) -> Result<(Vec<Array>, Summary)> {
    let mut graph = small_graph();
    let ports = model.load(&mut graph, options)?;
    let executable = ipusim::Executable::new(&graph)?;
    let run = |options: EngineOptions| {
        let mut engine = Engine::load(executable.clone(), options.threads(1))?;
        for (port, data) in ports.inputs.iter().zip(inputs) {
            engine.write(
                port.name(),
                Array::from_fn(port.tensor().dtype(), &data.shape, |at| data.values[at])?,
            )?;
        }
        engine.run().map(|summary| (engine, summary))
    };
    let (engine, summary) = run(EngineOptions::default().sanitize(true))?;
    assert_eq!(run(EngineOptions::default().timing_only(true))?.1.cycles, summary.cycles);
    Ok((ports.outputs.iter().map(|port| engine.read(port.name()).unwrap()).collect(), summary))
}

#[track_caller]
fn assert_close(found: &Array, wanted: &Data, what: &str) {
    let close = |(found, wanted): (f64, &f64)| found == *wanted || (found - wanted).abs() < 1e-4;
    let same = found.shape() == wanted.shape && found.to_f64().into_iter().zip(&wanted.values).all(close);
    assert!(same, "{what}: found {found:?}, wanted {wanted:?}");
}

/// Multiples of an eighth between -1 and 1, in no order.
fn scattered(shape: &[usize], seed: u32) -> Data {
    let len = shape.iter().product::<usize>() as u32;
    floats(shape, (0..len).map(|at| f64::from((at * at * 7 + at * 3 + seed * 5) % 17) / 8.0 - 1.0))
}

/// 0, 1, 2 and so on, in `shape`.
fn counting(shape: &[usize]) -> Data {
    floats(shape, 0..shape.iter().product::<usize>() as u32)
}
