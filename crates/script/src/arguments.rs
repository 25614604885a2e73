//! The types that calls take their arguments as.

use std::{fmt, ops::Deref, str::FromStr};

use ipusim::{Code, Error, Scalar, Tensor, ops};
use starlark::{
    typing::Ty,
    values::{
        UnpackValue, UnpackValueError, Value, ValueLike, float::StarlarkFloat, list::ListRef,
        tuple::TupleRef, type_repr::StarlarkTypeRepr,
    },
};

use crate::tensor::TensorValue;

/// Why an argument of the right kind is refused. Starlark keeps only the source of such an error.
#[derive(Debug)]
pub(crate) struct Rejected(Error);

impl From<Error> for Rejected {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Rejected {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0)
    }
}

impl UnpackValueError for Rejected {
    fn into_error(this: Self) -> starlark::Error {
        starlark::Error::new_native(this)
    }
}

/// Lets a call take `$type`. Starlark names it `$shown` when `$unpack` finds another kind of value.
macro_rules! argument {
    ($type:ty, $($shown:ty)|+, |$value:ident| $unpack:expr) => {
        impl StarlarkTypeRepr for $type {
            type Canonical = Self;

            fn starlark_type_repr() -> Ty {
                Ty::unions(vec![$(<$shown>::starlark_type_repr()),+])
            }
        }

        impl<'v> UnpackValue<'v> for $type {
            type Error = Rejected;

            fn unpack_value_impl($value: Value<'v>) -> Result<Option<Self>, Rejected> {
                $unpack
            }
        }
    };
}

/// The items of a list or a tuple.
pub(crate) fn items<'v>(value: Value<'v>) -> Option<&'v [Value<'v>]> {
    ListRef::from_value(value)
        .map(ListRef::content)
        .or_else(|| TupleRef::from_value(value).map(TupleRef::content))
}

/// An integer, of which 64 bits are enough.
pub(crate) fn integer(value: Value) -> Result<Option<i64>, Error> {
    i64::unpack_value(value).map_err(|_| Error::new(Code::Limit, "an integer does not fit in 64 bits"))
}

/// A count, an extent, a dimension or a tile.
#[derive(Clone, Copy)]
pub(crate) struct Size(pub usize);

argument!(Size, i32, |value| {
    let Some(number) = integer(value)? else { return Ok(None) };
    let negative = || Error::new(Code::InvalidArgument, format!("expected 0 or more, but got {number}"));
    Ok(Some(Self(number.try_into().map_err(|_| negative())?)))
});

/// A list of sizes or dimensions. One integer stands for a list of one.
pub(crate) struct Dims(pub Vec<usize>);

argument!(Dims, Vec<i32>, |value| {
    let alone = [value];
    let sizes = items(value)
        .unwrap_or(&alone)
        .iter()
        .map(|&item| Ok(Size::unpack_value_impl(item)?.map(|size| size.0)));
    Ok(sizes.collect::<Result<Option<_>, Rejected>>()?.map(Self))
});

impl Deref for Dims {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

/// An integer, a float or a truth value.
#[derive(Clone, Copy)]
pub(crate) struct Number(pub Scalar);

impl Number {
    /// The number that `value` is, if it is one.
    pub fn from_value(value: Value) -> Result<Option<Scalar>, Error> {
        let other = || {
            let float = value.downcast_ref::<StarlarkFloat>().map(|float| float.0.into());
            float.or(value.unpack_bool().map(Scalar::from))
        };
        Ok(integer(value)?.map(Scalar::from).or_else(other))
    }
}

argument!(Number, i32 | f64, |value| Ok(Self::from_value(value)?.map(Self)));

/// A tensor, or a number that adopts the type of the tensor it meets.
pub(crate) struct Operand(pub ops::Operand);

impl From<Operand> for ops::Operand {
    fn from(operand: Operand) -> Self {
        operand.0
    }
}

argument!(Operand, TensorValue | Number, |value| Ok(match TensorValue::from_value(value) {
    Some(tensor) => Some(Self(tensor.0.clone().into())),
    None => Number::from_value(value)?.map(|number| Self(number.into())),
}));

/// A list of tensors.
pub(crate) struct Tensors(pub Vec<Tensor>);

argument!(Tensors, Vec<TensorValue>, |value| {
    let tensor = |&item| TensorValue::from_value(item).map(|tensor| tensor.0.clone());
    Ok(items(value).and_then(|items| items.iter().map(tensor).collect()).map(Self))
});

impl Deref for Tensors {
    type Target = [Tensor];

    fn deref(&self) -> &[Tensor] {
        &self.0
    }
}

/// A string that names a `T`, such as an element type or an op.
pub(crate) struct Named<T>(pub T);

impl<T> StarlarkTypeRepr for Named<T> {
    type Canonical = <String as StarlarkTypeRepr>::Canonical;

    fn starlark_type_repr() -> Ty {
        Ty::string()
    }
}

impl<'v, T: FromStr<Err = Error>> UnpackValue<'v> for Named<T> {
    type Error = Rejected;

    fn unpack_value_impl(value: Value<'v>) -> Result<Option<Self>, Rejected> {
        Ok(value.unpack_str().map(str::parse).transpose()?.map(Self))
    }
}
