//! The table itself, a topic to a file.

mod arithmetic;
mod control;
mod conv;
mod data;
mod dense;
mod element_wise;
mod embedding;
mod entry;
mod indexing;
mod layers;
mod mapping;
mod models;
mod parameter;
mod pod;
mod pooling;
mod sparse;
mod vertices;
mod views;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::call::{Call, Form, Section};

/// Every call, by topic.
pub fn sections() -> &'static [Section] {
    static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(|| {
        let section = |title, page, calls| Section { title, page, calls };
        vec![
            section("Data", "programs.md", data::calls()),
            section("Parameters", "programs.md", parameter::calls()),
            section("Views", "programs.md", views::calls()),
            section("Mapping", "programs.md", mapping::calls()),
            section("Vertices", "programs.md", vertices::calls()),
            section("Control", "programs.md", control::calls()),
            section("Element-wise functions", "ops.md", element_wise::calls()),
            section("Other dense ops", "ops.md", dense::calls()),
            section("Float controls and random numbers", "arithmetic.md", arithmetic::calls()),
            section("Pooling", "layers.md", pooling::calls()),
            section("Other layers", "layers.md", layers::calls()),
            section("Convolutions", "networks.md", conv::calls()),
            section("Indexing", "indexing.md", indexing::calls()),
            section("Embedding plans", "indexing.md", embedding::calls()),
            section("Sparsity", "sparse.md", sparse::calls()),
            section("Several IPUs", "pods.md", pod::calls()),
            section("Models", "onnx.md", models::calls()),
        ]
    });
    &SECTIONS
}

fn calls() -> impl Iterator<Item = &'static Call> {
    sections().iter().flat_map(|section| &section.calls)
}

/// The calls that stand alone.
pub fn functions() -> impl Iterator<Item = &'static Call> {
    calls().filter(|call| call.form == Form::Function)
}

/// The methods and the attributes of a class.
pub fn members(class: &str) -> impl Iterator<Item = &'static Call> {
    calls().filter(move |call| call.class() == Some(class))
}

/// The function called `name`.
pub fn function(name: &str) -> Option<&'static Call> {
    find(None, name)
}

/// The method or the attribute of `class` that is called `name`.
pub fn member(class: &str, name: &str) -> Option<&'static Call> {
    find(Some(class), name)
}

fn find(class: Option<&str>, name: &str) -> Option<&'static Call> {
    static BY_NAME: LazyLock<FxHashMap<&str, Vec<&Call>>> = LazyLock::new(|| {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        calls().for_each(|call| by_name.entry(call.name).or_default().push(call));
        by_name
    });
    BY_NAME.get(name)?.iter().copied().find(|call| call.class() == class)
}
