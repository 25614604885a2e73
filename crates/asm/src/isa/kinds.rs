//! The kinds of operand: how each is written in assembly, and the value that an instruction's meaning gets.

use std::{array, marker::PhantomData};

use super::{
    cpu::{Cpu, RegisterFile},
    form::{Number, Shape},
    halves,
    memory::Faulted,
    register::{File, Suffix},
};

/// The floats in an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lanes {
    None,
    Floats(usize),
    Halves(usize),
}

pub trait Kind {
    type Value;
    const SHAPE: Shape;
    const LANES: Lanes = Lanes::None;

    fn read(file: &RegisterFile, index: u8, immediate: u32) -> Self::Value;
}

pub trait Writable: Kind {
    fn write(cpu: &mut Cpu, index: u8, value: Self::Value) -> Result<(), Faulted>;
}

const fn registers(file: File, count: usize, suffix: Suffix) -> Shape {
    Shape { register: Some((file, count as u8, suffix)), number: None, broadcasts: &[] }
}

/// The bytes of the registers from `index` on, as lanes.
#[inline(always)]
fn lanes<T: bytemuck::Pod>(file: &RegisterFile, index: u8) -> T {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&file[index.into()..][..size_of::<T>() / 4]))
}

#[inline(always)]
fn set_lanes<T: bytemuck::Pod>(cpu: &mut Cpu, index: u8, value: T) -> Result<(), Faulted> {
    let words = &mut cpu.file[index.into()..][..size_of::<T>() / 4];
    bytemuck::cast_slice_mut(words).copy_from_slice(bytemuck::bytes_of(&value));
    Ok(())
}

macro_rules! bits {
    ($($name:ident: $value:ty = $file:ident $suffix:ident $(, $lanes:expr)?;)*) => {$(
        pub struct $name;

        impl Kind for $name {
            type Value = $value;
            const SHAPE: Shape = registers(File::$file, size_of::<$value>() / 4, Suffix::$suffix);
            $(const LANES: Lanes = $lanes;)?

            #[inline(always)]
            fn read(file: &RegisterFile, index: u8, _: u32) -> $value {
                lanes(file, index)
            }
        }

        impl Writable for $name {
            #[inline(always)]
            fn write(cpu: &mut Cpu, index: u8, value: $value) -> Result<(), Faulted> {
                set_lanes(cpu, index, value)
            }
        }
    )*};
}

bits! {
    M: u32 = Main None;
    M64: u64 = Main None;
    Step: u32 = Main Step;
    Packed: u64 = Main Step;
    Increment: u32 = Main Increment;
    Replace: u32 = Main Replace;
    A: u32 = Aux None;
    A64: u64 = Aux None;
    A128: u128 = Aux None;
    Float: f32 = Aux None, Lanes::Floats(1);
}

/// `N` floats.
pub struct Floats<const N: usize>;

impl<const N: usize> Kind for Floats<N> {
    type Value = [f32; N];
    const SHAPE: Shape = registers(File::Aux, N, Suffix::None);
    const LANES: Lanes = Lanes::Floats(N);

    #[inline(always)]
    fn read(file: &RegisterFile, index: u8, _: u32) -> [f32; N] {
        lanes(file, index)
    }
}

impl<const N: usize> Writable for Floats<N> {
    #[inline(always)]
    fn write(cpu: &mut Cpu, index: u8, value: [f32; N]) -> Result<(), Faulted> {
        set_lanes(cpu, index, value)
    }
}

/// The bits of `N` halves.
pub struct Shorts<const N: usize>;

impl<const N: usize> Kind for Shorts<N> {
    type Value = [u16; N];
    const SHAPE: Shape = registers(File::Aux, N / 2, Suffix::None);

    #[inline(always)]
    fn read(file: &RegisterFile, index: u8, _: u32) -> [u16; N] {
        lanes(file, index)
    }
}

impl<const N: usize> Writable for Shorts<N> {
    #[inline(always)]
    fn write(cpu: &mut Cpu, index: u8, value: [u16; N]) -> Result<(), Faulted> {
        set_lanes(cpu, index, value)
    }
}

/// `N` halves, which are read as floats and rounded as they are written.
pub struct Halves<const N: usize>;

impl<const N: usize> Kind for Halves<N> {
    type Value = [f32; N];
    const SHAPE: Shape = Shorts::<N>::SHAPE;
    const LANES: Lanes = Lanes::Halves(N);

    #[inline(always)]
    fn read(file: &RegisterFile, index: u8, _: u32) -> [f32; N] {
        let bits: [u16; N] = lanes(file, index);
        array::from_fn(|lane| halves::widen(bits[lane]))
    }
}

impl<const N: usize> Writable for Halves<N> {
    #[inline(always)]
    fn write(cpu: &mut Cpu, index: u8, value: [f32; N]) -> Result<(), Faulted> {
        let halves = halves::narrow(cpu, value)?;
        set_lanes(cpu, index, halves)
    }
}

/// A vector, or with `HALF` one half and otherwise one float for all its lanes. The decoder spreads that.
pub struct Spread<Vector, const HALF: bool>(PhantomData<Vector>);

impl<Vector: Kind, const HALF: bool> Kind for Spread<Vector, HALF> {
    type Value = Vector::Value;
    const SHAPE: Shape = Shape {
        broadcasts: if HALF { &[Suffix::BroadcastLow, Suffix::BroadcastHigh] } else { &[Suffix::Broadcast] },
        ..Vector::SHAPE
    };
    const LANES: Lanes = Vector::LANES;

    #[inline(always)]
    fn read(file: &RegisterFile, index: u8, immediate: u32) -> Self::Value {
        Vector::read(file, index, immediate)
    }
}

macro_rules! numbers {
    ($($name:ident $(<$bits:ident>)?;)*) => {$(
        pub struct $name $(<const $bits: u32>)?;

        impl $(<const $bits: u32>)? Kind for $name $(<$bits>)? {
            type Value = u32;
            const SHAPE: Shape = Shape { register: None, number: Some(Number::$name $(($bits))?), broadcasts: &[] };

            #[inline(always)]
            fn read(_: &RegisterFile, _: u8, immediate: u32) -> u32 {
                immediate
            }
        }
    )*};
}

numbers! { Unsigned<BITS>; Signed<BITS>; Short; Mask; Address; Size; }

/// A register or a number.
pub struct Or<Register, Number>(PhantomData<(Register, Number)>);

impl<Register: Kind<Value = u32>, Number: Kind> Kind for Or<Register, Number> {
    type Value = u32;
    const SHAPE: Shape = Shape { number: Number::SHAPE.number, ..Register::SHAPE };

    /// Whichever was not given is zero.
    #[inline(always)]
    fn read(file: &RegisterFile, index: u8, immediate: u32) -> u32 {
        Register::read(file, index, 0) | immediate
    }
}
