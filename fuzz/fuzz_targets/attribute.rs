//! The attribute of `grouped_gather_scatter`: any text is refused, or says just what its operands are.

#![no_main]

use ipusim::{DType, Graph, Target, ops};

libfuzzer_sys::fuzz_target!(|attribute: &str| {
    let mut graph = Graph::new(Target::mk2().with_tiles(2)).unwrap();
    let operand = graph.input("operand", DType::Float16, &[1, 2, 1]).unwrap();
    let indices = graph.input("indices", DType::Int32, &[1, 2]).unwrap();
    if let Ok(result) = ops::grouped_gather_scatter(&mut graph, attribute, &operand, &indices) {
        let words: Vec<&str> = attribute.split_ascii_whitespace().collect();
        let rows = words[if words[1] == "gather" { 6 } else { 4 }].parse().unwrap();
        assert_eq!(result.shape(), [1, rows, 1]);
    }
});
