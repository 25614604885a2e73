//! Loads and stores, with the checks that a chip makes.

use std::ops::Range;

use ipusim_core::Target;
use ipusim_sim::{codelet::image::Window, floats::Exception};
use smallvec::SmallVec;

/// Why an instruction cannot complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Misaligned {
        address: u32,
        bytes: u32,
    },
    OutsideMemory {
        address: u32,
        is_store: bool,
    },
    StoreToCode(u32),
    NotInterleaved(u32),
    Clash(u32, u32),
    Trap,
    /// The float unit traps on this lane of the result, or on an accumulator.
    Float(Exception, Option<usize>),
    /// A control register, or a flag, that has no meaning here.
    Unknown(&'static str, u32),
    Invalid(&'static str),
}

/// Says that [`Memory::fault`] has been set. It is empty so that results stay in the host's registers.
pub struct Faulted;

/// One load or store.
#[derive(Clone, Copy)]
pub struct Access {
    pub address: u32,
    pub bytes: u32,
    pub is_store: bool,
    pub value: u128,
    /// What was there before.
    pub previous: u128,
}

pub type Accesses = SmallVec<[Access; 3]>;

/// Lets the trace and the sanitizer see accesses.
pub enum Tape {
    Off,
    Record(Accesses),
    /// Memory is left alone. Each access takes the place of the next of these, and a load gets its value.
    Replay(Accesses, usize),
}

pub struct Memory<'a> {
    pub target: &'a Target,
    bytes: &'a mut [u8],
    marks: &'a [u8],
    start: u32,
    code: Range<u32>,
    interleaved_base: u32,
    /// The bits of an offset within a memory element.
    element_bits: u32,
    /// All ones with a tape. Every address then looks misaligned, so a plain access needs no test of its own for that.
    detour: u32,
    tape: Tape,
    pub fault: Option<Fault>,
}

impl<'a> Memory<'a> {
    /// `storage` is a window's, whose first address is `start`.
    pub fn new(target: &'a Target, storage: &'a mut [u8], start: u32, code: Range<u32>) -> Self {
        let (bytes, marks) = storage.split_at_mut(storage.len() / 2);
        Self {
            target,
            bytes,
            marks,
            start,
            code,
            interleaved_base: target.interleaved_base() as u32,
            element_bits: target.element_bytes.ilog2(),
            detour: 0,
            tape: Tape::Off,
            fault: None,
        }
    }

    /// Puts a tape in, and returns what is on the last.
    pub fn swap_tape(&mut self, tape: Tape) -> Accesses {
        self.detour = if matches!(tape, Tape::Off) { 0 } else { u32::MAX };
        match std::mem::replace(&mut self.tape, tape) {
            Tape::Off => Accesses::new(),
            Tape::Record(accesses) | Tape::Replay(accesses, _) => accesses,
        }
    }

    #[cold]
    pub fn fail(&mut self, fault: Fault) -> Faulted {
        self.fault = Some(fault);
        Faulted
    }

    #[inline(always)]
    fn plain_offsets(&self, address: u32, bytes: usize) -> Option<Range<usize>> {
        let offset = address.wrapping_sub(self.start) as usize;
        let is_plain = address & ((bytes as u32 - 1) | self.detour) == 0;
        is_plain.then_some(offset..offset + bytes)
    }

    /// The `N` bytes at `address`, with zeros above them.
    #[inline(always)]
    pub fn load<const N: usize>(&mut self, address: u32) -> Result<u128, Faulted> {
        if N == 16 && address < self.interleaved_base {
            return self.access(address, N, None);
        }
        match self.plain_offsets(address, N).and_then(|offsets| self.bytes.get(offsets)) {
            Some(bytes) => Ok(little_endian(bytes)),
            None => self.access(address, N, None),
        }
    }

    /// Stores the low `N` bytes of `value`.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, address: u32, value: u128) -> Result<(), Faulted> {
        if let Some(offsets) = self.plain_offsets(address, N)
            && self.marks.get(offsets.clone()) == Some(&[Window::WRITABLE; N])
        {
            self.bytes[offsets].copy_from_slice(&value.to_le_bytes()[..N]);
            return Ok(());
        }
        self.access(address, N, Some(value)).map(drop)
    }

    /// Checks that one instruction may use both addresses: a memory element serves one access in a cycle.
    #[inline(always)]
    pub fn apart(&mut self, one: u32, other: u32) -> Result<(), Faulted> {
        let differ = one.wrapping_sub(self.interleaved_base) ^ other.wrapping_sub(self.interleaved_base);
        // Interleaved elements come in pairs, which take turns at each 8 bytes.
        let is_apart = match one < self.interleaved_base {
            true => differ >> self.element_bits != 0,
            false => differ >> self.element_bits > 1 || differ & 8 != 0,
        };
        if is_apart { Ok(()) } else { self.clash(one, other) }
    }

    #[cold]
    #[inline(never)]
    fn clash(&mut self, one: u32, other: u32) -> Result<(), Faulted> {
        // Outside memory, the access itself has more to say.
        let is_real =
            !matches!(self.tape, Tape::Replay(..)) && self.target.addresses().contains(&(one as usize));
        if is_real { Err(self.fail(Fault::Clash(one, other))) } else { Ok(()) }
    }

    /// Any access at all: a load, or a store of `stored`.
    #[cold]
    #[inline(never)]
    fn access(&mut self, address: u32, bytes: usize, stored: Option<u128>) -> Result<u128, Faulted> {
        if let Tape::Replay(accesses, next) = &mut self.tape {
            let access = &mut accesses[*next];
            *next += 1;
            let loaded = if access.address == address { access.value } else { !access.previous };
            *access = Access { address, value: stored.unwrap_or(loaded), ..*access };
            return Ok(loaded & u128::MAX >> (128 - 8 * bytes));
        }

        let is_store = stored.is_some();
        self.check(address, bytes, is_store).map_err(|fault| self.fail(fault))?;
        let offset = (address - self.start) as usize;
        let place = &mut self.bytes[offset..][..bytes];
        let previous = little_endian(place);
        let value = stored.unwrap_or(previous);
        // Bytes that are not the vertex's belong to no variable in its window, so a store to them is lost.
        for ((byte, new), &mark) in place.iter_mut().zip(value.to_le_bytes()).zip(&self.marks[offset..]) {
            if mark == Window::WRITABLE {
                *byte = new;
            }
        }
        if let Tape::Record(accesses) = &mut self.tape {
            accesses.push(Access { address, bytes: bytes as u32, is_store, value, previous });
        }
        Ok(previous)
    }

    fn check(&self, address: u32, bytes: usize, is_store: bool) -> Result<(), Fault> {
        let first = address as usize;
        if ![first, first + bytes - 1].iter().all(|byte| self.target.addresses().contains(byte)) {
            Err(Fault::OutsideMemory { address, is_store })
        } else if !first.is_multiple_of(bytes) {
            Err(Fault::Misaligned { address, bytes: bytes as u32 })
        } else if bytes == 16 && address < self.interleaved_base {
            Err(Fault::NotInterleaved(address))
        } else if is_store && self.code.contains(&address) {
            Err(Fault::StoreToCode(address))
        } else {
            Ok(())
        }
    }
}

#[inline(always)]
fn little_endian(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}
