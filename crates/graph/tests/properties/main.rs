//! Property tests of the builder and the compiler, each against a model that shares no code with them.

// The derive names its support through `::ipusim`.
extern crate ipusim_sim as ipusim;

mod allocation;
mod programs;
mod views;

use ipusim_graph::Graph;
use ipusim_sim::engine::{Engine, EngineOptions};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1472), failure_persistence: None, ..Config::default() }
}

fn load(graph: &Graph, options: EngineOptions) -> Engine {
    Engine::new(ipusim_graph::compile(graph).unwrap(), options).unwrap()
}
