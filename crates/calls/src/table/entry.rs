//! How entries are written.

use ipusim::Result;

use crate::{
    call::{Arguments, Parameter, Passing},
    convert::FromValue,
    value::Value,
};

/// Makes a list of [`Call`](crate::Call)s. An entry is a line of help and something like a Rust function:
///
/// ```text
/// /// The `k` greatest elements of each row.
/// fn top_k(cx, t: Tensor, k: usize = 1, #[Named] sorted: bool = true) -> Tensor {
///     ops::top_k(&mut cx.graph(), &t, k, sorted)
/// }
/// ```
///
/// | Part | Meaning |
/// |---|---|
/// | `fn`, `method` or `attribute` | Its [`Form`](crate::Form). The last two belong to their first parameter |
/// | `cx` | The [`Context`](crate::builder::Context), or `_` |
/// | `name: T` | A parameter, where `T` is an [`Argument`] |
/// | `= default` | A literal, `None` or `[]`, as a program would give it. A negative number goes in brackets |
/// | `#[Named]` | Its [`Passing`], if that is not `Either` |
/// | `-> T` | The body gives a `Result<T>`, where `T` is `IntoValue` |
macro_rules! calls {
    ($(
        $(#[doc = $help:literal])+
        $form:ident $name:ident($cx:pat_param
            $(, $(#[$passing:ident])? $parameter:ident: $type:ty $(= $default:tt)?)* $(,)?
        ) -> $result:ty $body:block
    )*) => {
        vec![$($crate::call::Call {
            name: stringify!($name),
            form: calls!(@form $form),
            help: concat!($($help),+).trim().to_owned(),
            parameters: {
                #[allow(unused_mut, reason = "a call may have none")]
                let mut parameters = Vec::new();
                $(<$type as $crate::table::entry::Argument>::declare(
                    $crate::table::entry::keyword(stringify!($parameter)),
                    calls!(@passing $($passing)?),
                    calls!(@default $($default)?),
                    &mut parameters,
                );)*
                parameters
            },
            result: <$result as $crate::convert::Typed>::ty(),
            action: Box::new(|$cx: $crate::builder::Context, _arguments: &$crate::call::Arguments| {
                $(let $parameter = <$type as $crate::table::entry::Argument>::get(_arguments, $crate::table::entry::keyword(stringify!($parameter)))?;)*
                let result: ipusim::Result<$result> = $body;
                result.map($crate::convert::IntoValue::into_value)
            }),
        }),*]
    };
    (@form fn) => { $crate::call::Form::Function };
    (@form method) => { $crate::call::Form::Method };
    (@form attribute) => { $crate::call::Form::Attribute };
    (@passing) => { $crate::call::Passing::Either };
    (@passing $passing:ident) => { $crate::call::Passing::$passing };
    (@default) => { None };
    (@default None) => { Some($crate::value::Value::None) };
    (@default []) => { Some($crate::value::Value::List(Vec::new())) };
    (@default ($negative:literal)) => { Some($crate::value::Value::from($negative)) };
    (@default $literal:literal) => { Some($crate::value::Value::from($literal)) };
}
pub(super) use calls;

/// A parameter's name in programs, where it may be one of Rust's own keywords.
pub(super) fn keyword(identifier: &'static str) -> &'static str {
    identifier.trim_start_matches("r#")
}

/// The Rust type of a parameter, or of a set of options that several calls share.
pub(super) trait Argument: Sized {
    fn declare(name: &'static str, passing: Passing, default: Option<Value>, parameters: &mut Vec<Parameter>);

    fn get(arguments: &Arguments, name: &str) -> Result<Self>;
}

impl<T: FromValue> Argument for T {
    fn declare(
        name: &'static str,
        passing: Passing,
        default: Option<Value>,
        parameters: &mut Vec<Parameter>,
    ) {
        let ty = match passing {
            Passing::Rest => T::ty().item().expect("it gathers a list").clone(),
            _ => T::ty(),
        };
        // A call may declare a shared option itself, to take it by position too.
        if parameters.iter().all(|earlier| earlier.name != name) {
            parameters.push(Parameter { name, passing, ty, default });
        }
    }

    fn get(arguments: &Arguments, name: &str) -> Result<Self> {
        arguments.get(name)
    }
}

/// Lets an entry take `$options`, which stands for these parameters. The body puts them together.
macro_rules! options {
    ($options:ty = fn($($parameter:ident: $type:ty = $default:tt),* $(,)?) $body:block) => {
        impl $crate::table::entry::Argument for $options {
            fn declare(
                _: &'static str,
                _: $crate::call::Passing,
                _: Option<$crate::value::Value>,
                parameters: &mut Vec<$crate::call::Parameter>,
            ) {
                $(<$type as $crate::table::entry::Argument>::declare(
                    $crate::table::entry::keyword(stringify!($parameter)),
                    $crate::call::Passing::Shared,
                    calls!(@default $default),
                    parameters,
                );)*
            }

            fn get(arguments: &$crate::call::Arguments, _: &str) -> ipusim::Result<Self> {
                $(let $parameter: $type = arguments.get($crate::table::entry::keyword(stringify!($parameter)))?;)*
                Ok($body)
            }
        }
    };
}
pub(super) use options;
