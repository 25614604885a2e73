//! The types of a product on the matrix unit.

use ipusim_codelets::float8;
use ipusim_core::{Code, DType, Error, Result, Target, ensure};
use ipusim_graph::Tensor;

use crate::element_wise::operand::common_type;

/// The type to plan for. 8-bit floats may differ in their formats.
pub(crate) fn operand_type(a: &Tensor, b: &Tensor) -> Result<DType> {
    if a.dtype().is_float8() && b.dtype().is_float8() { Ok(a.dtype()) } else { common_type(a, b) }
}

/// The types of the partial sums and of the result, for operands of `dtype` when the user wants these `partials`.
/// `remedy` says what to do with integers.
pub(crate) fn sum_types(target: &Target, dtype: DType, partials: DType, remedy: &str) -> Result<[DType; 2]> {
    if !dtype.rounds() {
        return Err(Error::new(Code::Unsupported, format!("the matrix unit multiplies floats, not {dtype}"))
            .help(remedy));
    }
    let sound = partials == DType::Float32 || partials == DType::Float16 && dtype != DType::Float32;
    ensure!(sound, TypeMismatch, "partials are float32, or float16 for float16 operands; not {partials}");
    // The unit has no other sums for 8-bit floats.
    if dtype.is_float8() {
        float8::for_products(target).map(|_| [DType::Float16; 2])
    } else {
        Ok([partials, dtype])
    }
}
