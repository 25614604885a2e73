//! The types that a codelet's fields may have.

use std::ops::{Deref, DerefMut};

use ipusim_core::Element;
use smallvec::SmallVec;

use super::{Access, Field, Form, Frame, Port, Role};

/// A type that can be a field of a codelet.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a codelet",
    note = "connect a tensor with `Input`, `Output` or `InOut` of an element or a slice, or a `List` of those",
    note = "state is `f32`, `f16`, `bool`, an integer of up to 32 bits, or an enum made by `choices!`"
)]
pub trait FieldType<'tile> {
    /// What a vertex must be given for it.
    fn role() -> Role;

    /// Takes the next field of a vertex.
    fn take(frame: &mut Frame<'_, 'tile>) -> Self;
}

/// Describes a field of type `F`.
pub fn field<'tile, F: FieldType<'tile>>(name: &str, doc: &str, align: usize, interleaved: bool) -> Field {
    let role = match F::role() {
        Role::Tensor(port) => Role::Tensor(Port { align: port.align.max(align), interleaved, ..port }),
        state => state,
    };
    Field { name: name.to_owned(), doc: doc.to_owned(), role }
}

/// An element `T`, or a vector `[T]`, that the vertex reads.
#[derive(Debug)]
pub struct Input<'tile, T: ?Sized>(&'tile T);

/// An element `T`, or a vector `[T]`, that the vertex must write whole, and must not read before that.
#[derive(Debug)]
pub struct Output<'tile, T: ?Sized>(&'tile mut T);

/// An element `T`, or a vector `[T]`, that the vertex may read, and may write in part.
#[derive(Debug)]
pub struct InOut<'tile, T: ?Sized>(&'tile mut T);

macro_rules! operand_field {
    ($field:ident, $next:ident, $cast:ident, $from:ident) => {
        impl<T: ?Sized> Deref for $field<'_, T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                self.0
            }
        }

        impl<'tile, T: Element> FieldType<'tile> for $field<'tile, [T]> {
            fn role() -> Role {
                Role::Tensor(Port::new(Access::$field, T::DTYPE, Form::Vector))
            }

            #[inline]
            fn take(frame: &mut Frame<'_, 'tile>) -> Self {
                Self(bytemuck::$cast(frame.$next()))
            }
        }

        impl<'tile, T: Element> FieldType<'tile> for $field<'tile, T> {
            fn role() -> Role {
                Role::Tensor(Port::new(Access::$field, T::DTYPE, Form::Scalar))
            }

            #[inline]
            fn take(frame: &mut Frame<'_, 'tile>) -> Self {
                Self(bytemuck::$from(frame.$next()))
            }
        }

        impl<'tile, T: Element> FieldType<'tile> for List<$field<'tile, [T]>> {
            fn role() -> Role {
                Role::Tensor(Port::new(Access::$field, T::DTYPE, Form::List))
            }

            #[inline]
            fn take(frame: &mut Frame<'_, 'tile>) -> Self {
                Self((0..frame.next_word()).map(|_| <$field<[T]>>::take(frame)).collect())
            }
        }
    };
}

operand_field!(Input, next_input, cast_slice, from_bytes);
operand_field!(Output, next_output, cast_slice_mut, from_bytes_mut);
operand_field!(InOut, next_output, cast_slice_mut, from_bytes_mut);

impl<T: ?Sized> DerefMut for Output<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

impl<T: ?Sized> DerefMut for InOut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

/// Any number of vectors, each with its own length and place: `List<Input<'tile, [T]>>` and so on.
#[derive(Debug)]
pub struct List<F>(SmallVec<[F; 8]>);

impl<F> Deref for List<F> {
    type Target = [F];

    #[inline]
    fn deref(&self) -> &[F] {
        &self.0
    }
}

impl<F> DerefMut for List<F> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [F] {
        &mut self.0
    }
}
