//! Matrix Market files: any bytes are refused, or give a matrix that can be saved and read again.

#![no_main]

// The command line's own source, since its crate would bring all of Starlark along.
#[path = "../../crates/cli/src/files/mod.rs"]
#[allow(dead_code)]
mod files;

use std::io::Write;

use files::matrix_market;
use ipusim::{Result, SparseMatrix};

fn read(bytes: &[u8]) -> Result<SparseMatrix> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    matrix_market::read(file.path())
}

fn saved(matrix: &SparseMatrix) -> Vec<u8> {
    let mut bytes = Vec::new();
    matrix_market::write(&mut bytes, matrix).unwrap();
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(matrix) = read(bytes) {
        // As text, because NaN equals nothing.
        let text = saved(&matrix);
        assert_eq!(saved(&read(&text).unwrap()), text);
    }
});
