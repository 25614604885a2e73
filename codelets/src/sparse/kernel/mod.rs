//! The arithmetic of the sparse codelets.
//!
//! For single elements, each product is rounded to the input type and then added to a float, with no fused
//! multiply-add, as in PopLibs' C++. SIMD lanes hold different sums and never parts of one, so every host gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx;
mod block;
mod weight;

pub use block::{Product, add_block_product};
pub use weight::{LANES, Weight};

/// Adds `scale * row[z]` to each `sums[z]`.
#[inline]
pub fn add_scaled<T: Weight>(sums: &mut [f32], scale: T, row: &[T]) {
    let done = cfg_select! {
        target_arch = "x86_64" => avx::add_scaled(sums, scale, row),
        _ => 0,
    };
    for (sum, &element) in sums[done..].iter_mut().zip(&row[done..]) {
        *sum += scale.times(element);
    }
}

/// Adds the dot product of each pair of rows to its own sum, first element first. The rows have one length.
#[inline]
pub fn add_dot_products<T: Weight>(sums: &mut [f32; LANES], pairs: &[[&[T]; 2]; LANES]) {
    let done = cfg_select! {
        target_arch = "x86_64" => avx::add_dot_products(sums, pairs),
        _ => 0,
    };
    if done == pairs[0][0].len() {
        return;
    }
    for (sum, [left, right]) in sums.iter_mut().zip(pairs) {
        *sum = left[done..].iter().zip(&right[done..]).fold(*sum, |sum, (&a, &b)| sum + a.times(b));
    }
}
