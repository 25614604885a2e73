//! Every element-wise function, defined once. The enum, the loops, the cycles and the ops all follow from this.
//!
//! | Part of an entry | Meaning |
//! |---|---|
//! | The comment | One line of help |
//! | `Variant = name(parameters)` | Its names in Rust and in programs. Functions stand in order of arity |
//! | `for Floats` | The types that it takes, and with `-> Bool`, that it compares them |
//! | `values` | Its result for `Self`: `f32` or `f64`, and `i32`, `u32` or `i64`. Narrower elements are widened first |
//! | `cycles` | A trip of its loop by type, in the terms of `cycles.rs` |
//! | `by_number` | The same where the other operands are numbers, if that is quicker |
//!
//! The cycles are those of PopLibs' assembly where it has some, and else of its estimators (graphcore/poplibs,
//! `popopsCycleEstimators.hpp`), loop overheads included. A type that PopLibs has no vertex for costs what `int32` does.

/// Hands the table to the macro `$reader`.
#[macro_export]
macro_rules! element_ops {
    ($reader:ident) => { $reader! {
        /// `-x`. Integers wrap.
        Neg = neg(x) for Numbers {
            values { float: -x, integer: x.wrapping_neg() }
            cycles { Float32 | Float16 => vector(2), _ => each(6) }
        }
        /// The magnitude. The least signed integer stays as it is.
        Abs = abs(x) for Numbers {
            values { float: x.abs(), integer: x.abs_diff(0) as Self }
            cycles { Float32 | Float16 => each(5), _ => each(6) }
        }
        /// -1, 0 or 1.
        Sign = sign(x) for Numbers {
            values { float: if x.abs() > 0.0 { Self::copysign(1.0, x) } else { x }, integer: x.cmp(&0) as Self }
            cycles { Float32 => vector(9), Float16 => vector(5).assembly(29, [4, 13, 12, 21]), _ => each(9) }
        }
        /// `x * x`.
        Square = square(x) for Numbers {
            values { float: x * x, integer: x.wrapping_mul(x) }
            cycles { Float32 | Float16 => vector(2), _ => group(2, 5) }
        }
        /// `x`, or zero where it is negative.
        Relu = relu(x) for Numbers {
            values { float: if x < 0.0 { 0.0 } else { x }, integer: Ord::max(x, Self::default()) }
            cycles {
                Float32 => vector(2).assembly(27, [0, 3, 3, 3]),
                Float16 => vector(2).assembly(27, [2, 6, 5, 9]),
                _ => each(6),
            }
        }
        /// Rounds down.
        Floor = floor(x) for Floats {
            values { float: x.floor() }
            cycles { _ => vector(6) }
        }
        /// Rounds up.
        Ceil = ceil(x) for Floats {
            values { float: x.ceil() }
            cycles { _ => vector(6) }
        }
        /// Rounds to the nearest whole number, and ties to the even one.
        Round = round(x) for Floats {
            values { float: x.round_ties_even() }
            cycles { _ => vector(6) }
        }
        /// `1 / x`.
        Reciprocal = reciprocal(x) for Floats {
            values { float: 1.0 / x }
            cycles { Float32 => group(2, 0).divides(2), _ => group(4, 3).divides(4) }
        }
        /// The square root.
        Sqrt = sqrt(x) for Floats {
            values { float: x.sqrt() }
            cycles { Float32 => group(2, 0).sqrts(2), _ => group(4, 3).sqrts(4) }
        }
        /// One over the square root.
        Rsqrt = rsqrt(x) for Floats {
            values { float: 1.0 / x.sqrt() }
            cycles { Float32 => group(2, 8), _ => group(4, 19) }
        }
        /// The exponential.
        Exp = exp(x) for Floats {
            values { float: math::exp(x) }
            cycles { Float32 => group(2, 0).exps(2).after(33), _ => group(4, 4).after(33) }
        }
        /// The natural logarithm.
        Log = log(x) for Floats {
            values { float: math::log(x) }
            cycles { Float32 => group(2, 6).exps(2), _ => group(4, 4) }
        }
        /// The sine, in radians.
        Sin = sin(x) for Floats {
            values { float: Libm::<Self>::sin(x) }
            cycles { Float32 => each(2304), _ => each(25) }
        }
        /// The cosine, in radians.
        Cos = cos(x) for Floats {
            values { float: Libm::<Self>::cos(x) }
            cycles { Float32 => each(2304), _ => each(25) }
        }
        /// The error function.
        Erf = erf(x) for Floats {
            values { float: math::erf(x) }
            cycles { Float32 => each(41), _ => each(13) }
        }
        /// The hyperbolic tangent.
        Tanh = tanh(x) for Floats {
            values { float: math::tanh(x) }
            cycles { Float32 => group(2, 0).tanhs(2).assembly(27, [0, 7, 7, 7]), _ => group(4, 2).assembly(27, [2, 6, 5, 9]) }
        }
        /// `1 / (1 + exp(-x))`.
        Sigmoid = sigmoid(x) for Floats {
            values { float: math::sigmoid(x) }
            cycles { Float32 => group(2, 0).tanhs(2).assembly(27, [0, 7, 7, 7]), _ => group(4, 4).assembly(27, [2, 7, 6, 11]) }
        }
        /// The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`.
        Gelu = gelu(x) for Floats {
            values { float: math::gelu(x) }
            cycles { Float32 => each(22), _ => each(16) }
        }
        /// The usual approximation of `gelu` by a hyperbolic tangent.
        GeluTanh = gelu_tanh(x) for Floats {
            values { float: math::gelu_tanh(x) }
            // This one is from popnn's estimators.
            cycles { Float32 => vector(10).after(36), _ => vector(5).after(32) }
        }
        /// The opposite truth value.
        LogicalNot = logical_not(x) for Truths {
            values { integer: truth(x == 0) }
            cycles { _ => each(21) }
        }
        /// Flips every bit.
        BitwiseNot = bitwise_not(x) for Integers {
            values { integer: !x }
            cycles { Int16 | Uint16 => vector(2), _ => group(2, 5) }
        }
        /// Rounds towards zero.
        Trunc = trunc(x) for Floats {
            values { float: x.trunc() }
            cycles { Float32 => group(2, 3), _ => group(4, 11) }
        }
        /// Rounds to the nearest whole number, and ties away from zero.
        RoundAway = round_away(x) for Floats {
            values { float: x.round() }
            cycles { _ => vector(6) }
        }
        /// The cube root.
        Cbrt = cbrt(x) for Floats {
            values { float: Libm::<Self>::cbrt(x) }
            cycles { Float32 => vector(31), _ => vector(21) }
        }
        /// 2 to the power `x`.
        Exp2 = exp2(x) for Floats {
            values { float: Libm::<Self>::exp2(x) }
            cycles { Float32 => group(2, 0).exps(2), _ => group(4, 4) }
        }
        /// `exp(x) - 1`, which stays accurate near zero.
        Expm1 = expm1(x) for Floats {
            values { float: Libm::<Self>::expm1(x) }
            cycles { Float32 => each(8), _ => vector(9) }
        }
        /// `log(1 + x)`, which stays accurate near zero.
        Log1p = log1p(x) for Floats {
            values { float: Libm::<Self>::log1p(x) }
            cycles { _ => vector(22) }
        }
        /// The tangent, in radians.
        Tan = tan(x) for Floats {
            values { float: Libm::<Self>::tan(x) }
            cycles { Float32 => each(5100), _ => each(5700) }
        }
        /// The inverse sine, in radians.
        Asin = asin(x) for Floats {
            values { float: Libm::<Self>::asin(x) }
            cycles { _ => each(106) }
        }
        /// Whether `x` is neither infinite nor NaN.
        IsFinite = is_finite(x) for Floats -> Bool {
            values { float: truth(x.is_finite()) }
            cycles { _ => vector(9) }
        }
        /// Whether `x` is infinite.
        IsInf = is_inf(x) for Floats -> Bool {
            values { float: truth(x.is_infinite()) }
            cycles { Float32 => vector(7), _ => vector(9) }
        }
        /// Whether `x` is NaN.
        IsNan = is_nan(x) for Floats -> Bool {
            values { float: truth(x.is_nan()) }
            cycles { _ => vector(7) }
        }
        /// The number of bits that are set.
        Popcount = popcount(x) for Words {
            values { integer: x.count_ones() as Self }
            cycles { _ => each(5) }
        }
        /// The number of zeros above the highest bit that is set.
        CountLeadingZeros = count_leading_zeros(x) for Words {
            values { integer: x.leading_zeros() as Self }
            cycles { _ => each(5) }
        }

        /// `a + b`. Integers wrap, and on `bool` it is *or*.
        Add = add(a, b) for Any {
            values { float: a + b, integer: a.wrapping_add(b) }
            cycles { Float32 => FLOAT_PAIRS, Float16 => HALF_PAIRS, _ => each(7) }
            by_number { Float32 => FLOATS_BY_NUMBER, Float16 => HALVES_BY_NUMBER, _ => each(6) }
        }
        /// `a - b`. Integers wrap.
        Sub = sub(a, b) for Numbers {
            values { float: a - b, integer: a.wrapping_sub(b) }
            cycles { Float32 => FLOAT_PAIRS, Float16 => HALF_PAIRS, _ => each(7) }
            by_number { Float32 => FLOATS_BY_NUMBER, Float16 => HALVES_BY_NUMBER, _ => each(6) }
        }
        /// `a * b`. Integers wrap, and on `bool` it is *and*.
        Mul = mul(a, b) for Any {
            values { float: a * b, integer: a.wrapping_mul(b) }
            cycles { Float32 => FLOAT_PAIRS, Float16 => HALF_PAIRS, _ => each(7) }
            by_number { Float32 => FLOATS_BY_NUMBER, Float16 => HALVES_BY_NUMBER, _ => each(6) }
        }
        /// `a / b`. Integer division truncates, and faults on zero.
        Div = div(a, b) for Numbers {
            values { float: a / b, integer: a.wrapping_div(divisor(b)?) }
            cycles {
                Float32 => group(2, 4).divides(2), Float16 => group(4, 9).divides(4),
                Uint32 => each(265), _ => each(277),
            }
            by_number {
                Float32 => group(2, 0).divides(2), Float16 => group(2, 2).divides(2),
                Uint32 => each(260), _ => each(277),
            }
        }
        /// The remainder of a truncating division, which has the sign of `a`.
        Rem = rem(a, b) for Numbers {
            values { float: a % b, integer: a.wrapping_rem(divisor(b)?) }
            cycles { Float32 => group(2, 133), Float16 => group(4, 300), Uint32 => each(282), _ => each(292) }
            by_number { Float32 => group(2, 93), Float16 => group(4, 225), Uint32 => each(267), _ => each(280) }
        }
        /// `a` to the power `b`. For integers, a negative power truncates.
        Pow = pow(a, b) for Numbers {
            values {
                float: if b == 2.0 { a * a } else { Libm::<Self>::pow(a, b) },
                integer: integer_power(a, b) as Self
            }
            cycles { Float32 => each(312), Float16 => each(325), _ => each(32) }
            by_number { Float32 => each(312), Float16 => each(325), _ => each(23) }
        }
        /// The lesser, or NaN if either is.
        Minimum = minimum(a, b) for Any {
            values { float: if (a <= b) | a.is_nan() { a } else { b }, integer: a.min(b) }
            cycles { Float32 => vector(3), Float16 => vector(4), Uint32 => each(8), _ => each(7) }
            by_number { Float32 | Float16 => vector(3), Uint32 => each(8), _ => each(6) }
        }
        /// The greater, or NaN if either is.
        Maximum = maximum(a, b) for Any {
            values { float: if (a >= b) | a.is_nan() { a } else { b }, integer: a.max(b) }
            cycles { Float32 => vector(3), Float16 => vector(4), Uint32 => each(8), _ => each(7) }
            by_number { Float32 | Float16 => vector(3), Uint32 => each(7), _ => each(6) }
        }
        /// Whether `a < b`.
        Less = less(a, b) for Any -> Bool {
            values { float: truth(a < b), integer: truth(a < b) }
            cycles { Float32 => group(4, 14), Float16 => group(4, 9), Bool => group(4, 28), _ => group(4, 22) }
            by_number { Float32 => group(4, 12), Float16 => group(4, 8), _ => group(4, 16) }
        }
        /// Whether `a <= b`.
        LessEqual = less_equal(a, b) for Any -> Bool {
            values { float: truth(a <= b), integer: truth(a <= b) }
            cycles { Float32 => group(4, 14), Float16 => group(4, 9), Bool => group(4, 28), _ => group(4, 26) }
            by_number { Float32 => group(4, 12), Float16 => group(4, 8), Bool => group(4, 16), _ => group(4, 20) }
        }
        /// Whether `a > b`.
        Greater = greater(a, b) for Any -> Bool {
            values { float: truth(a > b), integer: truth(a > b) }
            cycles { Float32 => group(4, 14), Float16 => group(4, 9), Bool => group(4, 31), _ => group(4, 22) }
            by_number { Float32 | Bool => group(4, 12), Float16 => group(4, 8), _ => group(4, 16) }
        }
        /// Whether `a >= b`.
        GreaterEqual = greater_equal(a, b) for Any -> Bool {
            values { float: truth(a >= b), integer: truth(a >= b) }
            cycles { Float32 => group(4, 14), Float16 => group(4, 9), Bool => group(4, 28), _ => group(4, 26) }
            by_number { Float32 | Bool => group(4, 12), Float16 => group(4, 8), _ => group(4, 20) }
        }
        /// Whether `a == b`.
        Equal = equal(a, b) for Any -> Bool {
            values { float: truth(a == b), integer: truth(a == b) }
            cycles { Float32 => group(4, 14), Float16 => group(4, 9), Bool => group(4, 6), _ => group(4, 22) }
            by_number { Float32 => group(4, 12), Float16 => group(4, 8), Bool => group(4, 14), _ => group(4, 16) }
        }
        /// Whether `a != b`.
        NotEqual = not_equal(a, b) for Any -> Bool {
            values { float: truth(a != b), integer: truth(a != b) }
            cycles { Float32 => group(4, 20), Float16 => group(4, 11), Bool => group(4, 5), _ => group(4, 22) }
            by_number { Float32 => group(4, 18), Float16 => group(4, 10), Bool => group(4, 4), _ => group(4, 16) }
        }
        /// Whether both truth values are true.
        LogicalAnd = logical_and(a, b) for Truths {
            values { integer: a & b }
            cycles { _ => group(4, 5) }
            by_number { _ => group(4, 4) }
        }
        /// Whether either truth value is true.
        LogicalOr = logical_or(a, b) for Truths {
            values { integer: a | b }
            cycles { _ => group(4, 5) }
            by_number { _ => group(4, 4) }
        }
        /// `a & b`.
        BitwiseAnd = bitwise_and(a, b) for Integers {
            values { integer: a & b }
            cycles { Int16 | Uint16 => vector(3), _ => each(7) }
            by_number { Int16 | Uint16 => vector(2), _ => each(6) }
        }
        /// The bits that are set in either integer.
        BitwiseOr = bitwise_or(a, b) for Integers {
            values { integer: a | b }
            cycles { Int16 | Uint16 => vector(3), _ => each(7) }
            by_number { Int16 | Uint16 => vector(2), _ => each(6) }
        }
        /// `a ^ b`.
        BitwiseXor = bitwise_xor(a, b) for Integers {
            values { integer: a ^ b }
            cycles { Int16 | Uint16 => group(2, 5), _ => each(7) }
            by_number { Int16 | Uint16 => group(2, 4), _ => each(6) }
        }
        /// `a << b`. A shift that is negative, or as wide as the type, moves every bit out.
        ShiftLeft = shift_left(a, b) for Integers {
            values { integer: a.unbounded_shl(shift(b)) }
            cycles { _ => each(7) }
            by_number { _ => each(6) }
        }
        /// `a >> b`, keeping the sign. A shift that is negative, or as wide as the type, moves every bit out.
        ShiftRight = shift_right(a, b) for Integers {
            values { integer: a.unbounded_shr(shift(b)) }
            cycles { _ => each(7) }
            by_number { _ => each(6) }
        }
        /// The angle of the point `(b, a)`, in radians from -π to π.
        Atan2 = atan2(a, b) for Floats {
            values { float: Libm::<Self>::atan2(a, b) }
            cycles { Float32 => group(2, 272), _ => group(4, 578) }
        }

        /// `a` where `condition` is true, and otherwise `b`. Two numbers give `float32`, `int32` or `bool`.
        Select = select(condition, a, b) for Any {
            values { float: if condition != 0.0 { a } else { b }, integer: if condition != 0 { a } else { b } }
            cycles { _ => each(5) }
            by_number {
                Float16 => each(4).after(40), Bool => group(4, 17).after(76), _ => each(4).after(18),
            }
        }
        /// `x` held between two bounds, as `minimum(maximum(x, low), high)`.
        Clamp = clamp(x, low, high) for Numbers {
            values {
                float: {
                    let raised = if (x >= low) | x.is_nan() { x } else { low };
                    if (raised <= high) | raised.is_nan() { raised } else { high }
                },
                integer: x.max(low).min(high)
            }
            cycles { Float32 | Float16 => vector(2), _ => each(7) }
        }
    } };
}
