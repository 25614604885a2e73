//! The kernels on AVX with F16C. Each handles whole groups of four along the batch, and returns how far it got:
//! nowhere, on a host without those instructions, or if halves are not to round as the host's do.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;
use ipusim_core::DType;
use ipusim_sim::floats;

use super::weight::{LANES, Weight};

#[inline]
fn available<T: Weight>() -> bool {
    (T::DTYPE == DType::Float32 || floats::controls().is_ieee())
        && is_x86_feature_detected!("avx")
        && is_x86_feature_detected!("f16c")
}

#[inline]
pub fn add_scaled<T: Weight>(sums: &mut [f32], scale: T, row: &[T]) -> usize {
    // SAFETY: the host has the instructions, which is all that the callee needs.
    if available::<T>() { unsafe { scaled(sums, scale, row) } } else { 0 }
}

#[inline]
pub fn add_dot_products<T: Weight>(sums: &mut [f32; LANES], pairs: &[[&[T]; 2]; LANES]) -> usize {
    // SAFETY: the host has the instructions, which is all that the callee needs.
    if available::<T>() { unsafe { dot_products(sums, pairs) } } else { 0 }
}

#[target_feature(enable = "avx,f16c")]
fn scaled<T: Weight>(sums: &mut [f32], scale: T, row: &[T]) -> usize {
    let scale = widen([scale; 4], [scale; 4]);
    let sums = sums.as_chunks_mut::<4>().0;
    let groups = row.as_chunks::<4>().0;
    let (sum_pairs, odd_sums) = sums.as_chunks_mut::<2>();
    let (pairs, odd) = groups.as_chunks::<2>();
    for (sums, &[low, high]) in sum_pairs.iter_mut().zip(pairs) {
        *sums = cast(_mm256_add_ps(cast(*sums), times::<T>(scale, widen(low, high))));
    }
    if let ([sums], &[last]) = (odd_sums, odd) {
        *sums = cast(_mm_add_ps(cast(*sums), _mm256_castps256_ps128(times::<T>(scale, widen(last, last)))));
    }
    4 * groups.len()
}

/// Multiplies along the batch, where memory is contiguous, and then transposes, so that a lane adds the
/// products of one non-zero in their order.
#[target_feature(enable = "avx,f16c")]
fn dot_products<T: Weight>(sums: &mut [f32; LANES], pairs: &[[&[T]; 2]; LANES]) -> usize {
    let count = pairs[0][0].len() / 4;
    let mut groups: [[&[[T; 4]]; 2]; LANES] = [[&[]; 2]; LANES];
    for lane in 0..LANES {
        let [left, right] = pairs[lane];
        groups[lane] = [&left.as_chunks().0[..count], &right.as_chunks().0[..count]];
    }
    let mut total: __m256 = cast(*sums);
    for group in 0..count {
        let mut products = [_mm256_setzero_ps(); 4];
        for lane in 0..4 {
            let low = groups[lane];
            let high = groups[lane + 4];
            products[lane] =
                times::<T>(widen(low[0][group], high[0][group]), widen(low[1][group], high[1][group]));
        }
        for terms in transpose_halves(products) {
            total = _mm256_add_ps(total, terms);
        }
    }
    *sums = cast(total);
    4 * count
}

/// Transposes the 4×4 matrix in the low halves, and the one in the high halves.
#[inline]
#[target_feature(enable = "avx")]
fn transpose_halves([a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
    let ab_front = _mm256_unpacklo_ps(a, b);
    let ab_back = _mm256_unpackhi_ps(a, b);
    let cd_front = _mm256_unpacklo_ps(c, d);
    let cd_back = _mm256_unpackhi_ps(c, d);
    [
        _mm256_shuffle_ps::<0x44>(ab_front, cd_front),
        _mm256_shuffle_ps::<0xee>(ab_front, cd_front),
        _mm256_shuffle_ps::<0x44>(ab_back, cd_back),
        _mm256_shuffle_ps::<0xee>(ab_back, cd_back),
    ]
}

#[inline]
#[target_feature(enable = "avx,f16c")]
fn widen<T: Weight>(low: [T; 4], high: [T; 4]) -> __m256 {
    match T::DTYPE {
        DType::Float16 => _mm256_cvtph_ps(_mm_set_epi64x(cast(high), cast(low))),
        _ => _mm256_set_m128(cast(high), cast(low)),
    }
}

#[inline]
#[target_feature(enable = "avx,f16c")]
fn times<T: Weight>(left: __m256, right: __m256) -> __m256 {
    let product = _mm256_mul_ps(left, right);
    match T::DTYPE {
        DType::Float16 => _mm256_cvtph_ps(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(product)),
        _ => product,
    }
}
