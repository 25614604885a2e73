//! Between [`Value`]s and the Rust types that entries of the table are written with.

use std::sync::Arc;

use ipusim::{
    Code, DType, Error, Overflow, Result, Scalar, Tensor,
    ops::{ConvPlan, MatMulPlan, Operand, OutOfRange, Planner, ReduceOp, UpdateOp},
};

use crate::{
    literal::Literal,
    types::Type,
    value::{Class, Foreign, ForeignKind, Value},
};

/// A Rust type that stands for a [`Type`].
pub(crate) trait Typed {
    fn ty() -> Type;
}

/// What a parameter can be.
pub(crate) trait FromValue: Typed + Sized {
    /// `None` if `value` is of another type. An error is for one of the right type that will not do.
    fn from_value(value: &Value) -> Result<Option<Self>>;
}

/// What a result can be.
pub(crate) trait IntoValue: Typed {
    fn into_value(self) -> Value;
}

/// Gives `$rust` its [`Type`], and whichever of the two conversions follow.
macro_rules! convert {
    ($rust:ty = $type:expr $(, from |$value:ident| $from:expr)? $(; into |$it:pat_param| $into:expr)?) => {
        impl $crate::convert::Typed for $rust {
            fn ty() -> $crate::types::Type {
                $type
            }
        }
        $(impl $crate::convert::FromValue for $rust {
            fn from_value($value: &$crate::value::Value) -> ipusim::Result<Option<Self>> {
                $from
            }
        })?
        $(impl $crate::convert::IntoValue for $rust {
            fn into_value(self) -> $crate::value::Value {
                let $it = self;
                $into
            }
        })?
    };
}
pub(crate) use convert;

convert!(() = Type::None; into |()| Value::None);
convert!(Value = Type::Any, from |value| Ok(Some(value.clone())); into |value| value);
convert!(Scalar = Type::Number, from | value | value.number());
convert!(f64 = Type::Number, from | value | Ok(value.number()?.map(Scalar::to_f64)));
convert!(
    bool = Type::Bool,
    from | value
        | Ok(match *value {
            Value::Number(Scalar::Bool(truth)) => Some(truth),
            _ => None,
        })
);
convert!(
    isize = Type::Int,
    from | value
        | Ok(match value.number()? {
            Some(Scalar::Int(whole)) => whole.try_into().ok(),
            _ => None,
        })
);
convert!(usize = Type::Int, from |value| isize::from_value(value)?.map(size).transpose();
    into |size| Value::Number(size.into()));
convert!(u64 = Type::Int, from |value| Ok(usize::from_value(value)?.map(|count| count as u64));
    into |count| (count as usize).into_value());
convert!(i32 = Type::Int, from |value| isize::from_value(value)?.map(|whole| Scalar::Int(whole as i64).to()).transpose();
    into |whole| Value::Number(whole.into()));
convert!(String = Type::Text, from |value| Ok(text(value).map(str::to_owned)); into |text| Value::Text(text));
convert!(DType = Type::DType, from |value| parsed(value); into |dtype| Value::Text(dtype.name().to_owned()));
convert!(ConvPlan = Type::Text, from |value| parsed(value); into |plan| Value::Text(plan.to_string()));
convert!(MatMulPlan = Type::Text, from |value| parsed(value); into |plan| Value::Text(plan.to_string()));
convert!(Planner = Type::Choice(Planner::NAMES), from | value | parsed(value));
convert!(ReduceOp = Type::Choice(ReduceOp::NAMES), from | value | parsed(value));
convert!(Overflow = Type::Choice(Overflow::NAMES), from | value | parsed(value));
convert!(UpdateOp = Type::Choice(UpdateOp::NAMES), from | value | parsed(value));
convert!(OutOfRange = Type::Choice(OutOfRange::NAMES), from | value | parsed(value));
convert!(Tensor = Type::TENSOR, from |value| Ok(match value {
    Value::Tensor(tensor) => Some(tensor.clone()),
    _ => None,
}); into |tensor| Value::Tensor(tensor));
convert!(
    Operand = Type::TENSOR.or(Type::Number),
    from | value
        | Ok(match value {
            Value::Tensor(tensor) => Some(tensor.into()),
            other => other.number()?.map(Operand::Number),
        })
);
convert!(Arc<Literal> = Type::Values, from |value| Ok(Some(match value {
    Value::Literal(literal) => Arc::clone(literal),
    other => Arc::new(Literal::from_nested(other, Value::items, Value::element)?),
})));
convert!((usize, usize) = Type::Tuple(vec![Type::Int; 2]);
    into |(first, second)| Value::Tuple(vec![first.into_value(), second.into_value()]));
convert!((Tensor, Tensor) = Type::Tuple(vec![Type::TENSOR; 2]);
    into |(first, second)| Value::Tuple(vec![first.into_value(), second.into_value()]));

/// A count, an extent, a dimension or a tile.
pub(crate) fn size(whole: isize) -> Result<usize> {
    whole
        .try_into()
        .map_err(|_| Error::new(Code::InvalidArgument, format!("expected 0 or more, but got {whole}")))
}

/// A dimension of `t`, which counts from the end if it is negative. One that is too large is left for the op to refuse.
pub(crate) fn from_either_end(t: &Tensor, dim: isize) -> Result<usize> {
    usize::try_from(dim).ok().or(t.rank().checked_add_signed(dim)).ok_or_else(|| {
        Error::new(Code::ShapeMismatch, format!("shape {:?} has no dimension {dim}", t.shape()))
    })
}

impl Dims<isize> {
    /// Each as a dimension of `t`.
    pub fn of(self, t: &Tensor) -> Result<Vec<usize>> {
        self.iter().map(|&dim| from_either_end(t, dim)).collect()
    }
}

fn text(value: &Value) -> Option<&str> {
    if let Value::Text(text) = value { Some(text) } else { None }
}

fn parsed<T: std::str::FromStr<Err = Error>>(value: &Value) -> Result<Option<T>> {
    text(value).map(str::parse).transpose()
}

/// A function of the program's own, which the front end can call.
pub(crate) struct Callback(pub Foreign);

convert!(
    Callback = Type::Function,
    from | value
        | Ok(match value {
            Value::Foreign(function) if function.kind == ForeignKind::Function =>
                Some(Self(function.clone())),
            _ => None,
        })
);

/// A list of sizes or dimensions. One integer stands for a list of one.
pub(crate) struct Dims<T = usize>(pub Vec<T>);

impl<T> Typed for Dims<T> {
    fn ty() -> Type {
        Type::list(Type::Int).or(Type::Int)
    }
}

impl<T: FromValue> FromValue for Dims<T> {
    fn from_value(value: &Value) -> Result<Option<Self>> {
        Ok(each(value.items().unwrap_or(std::slice::from_ref(value)))?.map(Self))
    }
}

impl<T> std::ops::Deref for Dims<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

fn each<T: FromValue>(items: &[Value]) -> Result<Option<Vec<T>>> {
    items.iter().map(T::from_value).collect()
}

impl<T: Typed> Typed for Vec<T> {
    fn ty() -> Type {
        Type::list(T::ty())
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Option<Self>> {
        value.items().map_or(Ok(None), each)
    }
}

impl<T: IntoValue> IntoValue for Vec<T> {
    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(T::into_value).collect())
    }
}

impl<T: Typed> Typed for Option<T> {
    fn ty() -> Type {
        T::ty().or(Type::None)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Result<Option<Self>> {
        if matches!(value, Value::None) { Ok(Some(None)) } else { Ok(T::from_value(value)?.map(Some)) }
    }
}

/// A value of either of two types. The first is tried first.
pub(crate) enum Either<A, B> {
    Left(A),
    Right(B),
}

impl<A: Typed, B: Typed> Typed for Either<A, B> {
    fn ty() -> Type {
        A::ty().or(B::ty())
    }
}

impl<A: FromValue, B: FromValue> FromValue for Either<A, B> {
    fn from_value(value: &Value) -> Result<Option<Self>> {
        Ok(match A::from_value(value)? {
            Some(left) => Some(Self::Left(left)),
            None => B::from_value(value)?.map(Self::Right),
        })
    }
}

impl<T: Class> Typed for T {
    fn ty() -> Type {
        Type::Class(T::NAME)
    }
}

impl<T: Class> FromValue for T {
    fn from_value(value: &Value) -> Result<Option<Self>> {
        Ok(if let Value::Object(object) = value { T::inside(object).cloned() } else { None })
    }
}

impl<T: Class> IntoValue for T {
    fn into_value(self) -> Value {
        Value::Object(Arc::new(self.wrap()))
    }
}
