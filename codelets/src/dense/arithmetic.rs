//! What each operator means, as loops that the host vectorises.

use ipusim_core::{Code, Error, Result};

use super::{
    BinaryOp, ReduceOp, UnaryOp, math,
    number::{Number, Wide, map, vectorized},
};

/// One loop for each operator. Codelets check types first, so an operator that is not listed never arrives.
macro_rules! loops {
    ($op:ident, $out:ident <- $item:pat in $items:expr; $($variant:pat => $value:expr,)*) => {
        vectorized(
            #[inline(always)]
            || match $op {
                $($variant => for (out, $item) in $out.iter_mut().zip($items) {
                    *out = $value;
                })*
                #[allow(unreachable_patterns)]
                _ => unreachable!("the operator takes this type"),
            },
        )
    };
}

#[inline(always)]
fn truth<W: From<u8>>(holds: bool) -> W {
    u8::from(holds).into()
}

impl Wide for f32 {
    fn narrow<T: Number>(wide: &[Self], out: &mut [T]) {
        T::from_floats(wide, out);
    }

    fn unary(op: UnaryOp, input: &[Self], out: &mut [Self]) {
        use UnaryOp::*;
        loops! { op, out <- &x in input;
            Neg => -x,
            Abs => x.abs(),
            Sign => if x.abs() > 0.0 { 1_f32.copysign(x) } else { x },
            Square => x * x,
            Relu => if x < 0.0 { 0.0 } else { x },
            Floor => x.floor(),
            Ceil => x.ceil(),
            Round => x.round_ties_even(),
            Reciprocal => 1.0 / x,
            Sqrt => x.sqrt(),
            Rsqrt => 1.0 / x.sqrt(),
            Exp => math::exp(x),
            Log => math::log(x),
            Sin => libm::sinf(x),
            Cos => libm::cosf(x),
            Erf => math::erf(x),
            Tanh => math::tanh(x),
            Sigmoid => math::sigmoid(x),
            Gelu => math::gelu(x),
            GeluTanh => math::gelu_tanh(x),
        }
    }

    fn binary(op: BinaryOp, a: &[Self], b: &[Self], out: &mut [Self]) -> Result<()> {
        use BinaryOp::*;
        loops! { op, out <- (&x, &y) in a.iter().zip(b);
            Add => x + y,
            Sub => x - y,
            Mul => x * y,
            Div => x / y,
            Rem => x % y,
            Pow => if y == 2.0 { x * x } else { libm::powf(x, y) },
            Min => x.join(ReduceOp::Min, y),
            Max => x.join(ReduceOp::Max, y),
            Less => truth(x < y),
            LessEqual => truth(x <= y),
            Greater => truth(x > y),
            GreaterEqual => truth(x >= y),
            Equal => truth(x == y),
            NotEqual => truth(x != y),
        }
        Ok(())
    }

    #[inline(always)]
    fn join(self, op: ReduceOp, other: Self) -> Self {
        let keep = match op {
            ReduceOp::Add => return self + other,
            ReduceOp::Mul => return self * other,
            ReduceOp::Max => self >= other,
            ReduceOp::Min => self <= other,
        };
        if keep | self.is_nan() { self } else { other }
    }
}

/// A power that wraps, with a negative exponent truncating as a division would.
fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.abs() != 1 { 0 } else { base.wrapping_pow(exponent.unsigned_abs() as u32) }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Wide for $type {
            fn narrow<T: Number>(wide: &[Self], out: &mut [T]) {
                map(wide, out, |value| T::from_integer(value.into()));
            }

            fn unary(op: UnaryOp, input: &[Self], out: &mut [Self]) {
                use UnaryOp::*;
                loops! { op, out <- &x in input;
                    Neg => x.wrapping_neg(),
                    Abs => x.abs_diff(0) as Self,
                    Sign => x.cmp(&0) as Self,
                    Square => x.wrapping_mul(x),
                    Relu => Ord::max(x, Self::default()),
                    LogicalNot => truth(x == 0),
                    BitwiseNot => !x,
                }
            }

            fn binary(op: BinaryOp, a: &[Self], b: &[Self], out: &mut [Self]) -> Result<()> {
                use BinaryOp::*;
                if matches!(op, Div | Rem) && b.contains(&0) {
                    return Err(Error::new(Code::Fault, "integer division by zero")
                        .help("guard the divisor with `select`, or divide floats"));
                }
                loops! { op, out <- (&x, &y) in a.iter().zip(b);
                    Add => x.wrapping_add(y),
                    Sub => x.wrapping_sub(y),
                    Mul => x.wrapping_mul(y),
                    Div => x.wrapping_div(y),
                    Rem => x.wrapping_rem(y),
                    Pow => integer_power(x.into(), y.into()) as Self,
                    Min => x.min(y),
                    Max => x.max(y),
                    Less => truth(x < y),
                    LessEqual => truth(x <= y),
                    Greater => truth(x > y),
                    GreaterEqual => truth(x >= y),
                    Equal => truth(x == y),
                    NotEqual => truth(x != y),
                    LogicalAnd | BitwiseAnd => x & y,
                    LogicalOr | BitwiseOr => x | y,
                    BitwiseXor => x ^ y,
                    ShiftLeft => x.unbounded_shl(y as u32),
                    ShiftRight => x.unbounded_shr(y as u32),
                }
                Ok(())
            }

            #[inline(always)]
            fn join(self, op: ReduceOp, other: Self) -> Self {
                match op {
                    ReduceOp::Add => self.wrapping_add(other),
                    ReduceOp::Mul => self.wrapping_mul(other),
                    ReduceOp::Max => self.max(other),
                    ReduceOp::Min => self.min(other),
                }
            }
        }
    )*};
}

integers!(i32, u32);
