//! The files that go in and out of a run: NumPy's `.npy` and `.npz`, and Matrix Market.
//!
//! ```
//! use ipusim_core::{Array, DType};
//! use ipusim_formats::{ArrayFile, write_npy};
//!
//! let mut saved = tempfile::NamedTempFile::new()?;
//! write_npy(&mut saved, &Array::new(&[2, 2], &[1, 2, 3, 4])?)?;
//! let rows: Vec<_> = ArrayFile::open(saved.path())?.items(DType::Uint8)?.collect();
//! assert_eq!(rows, [Ok(Array::from([1_u8, 2])), Ok(Array::from([3_u8, 4]))]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod input;
mod matrix_market;
mod npy;

pub use input::{bad_file, read_target, read_text};
pub use matrix_market::{read_matrix_market, write_matrix_market};
pub use npy::{ArrayFile, HostArray, Items, NpyWriter, write_npy, write_npy_as_int64, write_npy_header};

#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
