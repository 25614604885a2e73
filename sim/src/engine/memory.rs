//! Tile memory on the host, and the loops that move pieces through it.

#![allow(unsafe_code)]

use std::ptr;

use ipusim_core::{Buffer, Result};

use crate::executable::{Axis, Block, Executable, Piece};

/// A host address that threads may pass around. Whoever uses it answers for what it points to.
#[derive(Clone, Copy)]
pub struct Address(pub *mut u8);

// SAFETY: it is only a number until it is dereferenced, and each place that does so argues for itself.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// Which way a piece moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From the spread side to the flat side.
    Gather,
    /// From the flat side to the spread side.
    Scatter,
}

/// The memory of all tiles, addressed as on the hardware.
///
/// Only the addresses that hold variables are backed, tile after tile with no gaps, so a program pays for
/// what it uses. Each byte is `SCALE` host bytes: 1 for data, and more for the sanitizer's tags.
pub struct Memory<const SCALE: usize> {
    _storage: Buffer,
    base: Address,
    interleaved_base: usize,
    /// What to add to an address on each tile to get its offset in the storage: for the linear region, and for
    /// the interleaved one. They differ by the unused addresses between the two.
    origins: Vec<[isize; 2]>,
}

impl<const SCALE: usize> Memory<SCALE> {
    pub fn new(Executable { target, memory, .. }: &Executable) -> Result<Self> {
        let interleaved_base = target.interleaved_base();
        let mut len = 0;
        let origins = memory.tiles.iter().map(|tile| {
            // Host and tile addresses agree in their low bits, so they agree on alignment.
            let round_down = |bytes: usize| bytes / Buffer::ALIGN * Buffer::ALIGN;
            let start = round_down(tile.data.start as usize);
            let end = tile.data.end as usize;
            let unused = round_down(interleaved_base.min(end).saturating_sub(tile.linear_end as usize));
            let origin = len as isize - start as isize;
            len += (end - start - unused).next_multiple_of(Buffer::ALIGN);
            [origin, origin - unused as isize]
        });
        let origins = origins.collect();
        let mut storage = Buffer::zeroed(len * SCALE)?;
        Ok(Self { base: Address(storage.as_mut_ptr()), _storage: storage, interleaved_base, origins })
    }

    /// Where the host keeps `address` of `tile`.
    #[inline]
    pub fn at(&self, tile: usize, address: usize) -> *mut u8 {
        let origin = self.origins[tile][usize::from(address >= self.interleaved_base)];
        self.base.0.wrapping_offset((origin + address as isize) * SCALE as isize)
    }

    /// Where the host keeps the byte at `offset` in a block's part on `tile`.
    #[inline(always)]
    pub fn locate(&self, block: &Block, tile: isize, offset: isize) -> *mut u8 {
        let address = block.span(tile as usize).address as isize + offset;
        self.at(tile as usize, address as usize)
    }

    /// Moves a piece between its block and the buffer at `flat`.
    ///
    /// # Safety
    ///
    /// This must be the memory of `executable`, the piece must be one of its own, and `flat` must hold the
    /// piece's flat side. No other thread may write the bytes read, or touch the bytes written.
    #[inline(always)]
    pub unsafe fn transfer(
        &self,
        executable: &Executable,
        piece: &Piece,
        flat: *mut u8,
        direction: Direction,
    ) {
        let pattern = &executable.patterns[piece.pattern as usize];
        let block = &executable.memory.blocks[piece.block as usize];
        let walk = Walk { memory: self, block, run: pattern.run * SCALE, direction };
        let tile = piece.tile as isize;
        let spread = piece.spread as isize;
        let flat = flat.wrapping_add(piece.flat * SCALE);
        // SAFETY: the caller's promises are those that the walk needs.
        unsafe {
            match &pattern.axes[..] {
                [] => walk.runs::<ANY>(ONCE, walk.locate(tile, spread), flat),
                axes => walk.follow(axes, tile, spread, flat),
            }
        }
    }
}

/// As `RUN`: the length is not known until run time.
const ANY: usize = 0;
/// As `RUN`: the same, but it is from one to a few of the host's vectors.
const SHORT: usize = usize::MAX;
const VECTOR: usize = 16;
const ONCE: Axis = Axis { count: 1, tile: 0, spread: 0, flat: 0 };

/// One transfer under way. Its methods need what [`Memory::transfer`] does.
#[derive(Clone, Copy)]
struct Walk<'a, const SCALE: usize> {
    memory: &'a Memory<SCALE>,
    block: &'a Block,
    run: usize,
    direction: Direction,
}

impl<const SCALE: usize> Walk<'_, SCALE> {
    #[inline(always)]
    fn locate(self, tile: isize, spread: isize) -> *mut u8 {
        self.memory.locate(self.block, tile, spread)
    }

    #[inline(never)]
    unsafe fn follow(&self, axes: &[Axis], tile: isize, spread: isize, flat: *mut u8) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            // Short runs would spend longer calling `memcpy` than in it.
            match self.run {
                1 => self.outer::<1>(axes, tile, spread, flat),
                2 => self.outer::<2>(axes, tile, spread, flat),
                4 => self.outer::<4>(axes, tile, spread, flat),
                8 => self.outer::<8>(axes, tile, spread, flat),
                16 => self.outer::<16>(axes, tile, spread, flat),
                32 => self.outer::<32>(axes, tile, spread, flat),
                64 => self.outer::<64>(axes, tile, spread, flat),
                run if (VECTOR..128).contains(&run) => self.outer::<SHORT>(axes, tile, spread, flat),
                _ => self.outer::<ANY>(axes, tile, spread, flat),
            }
        }
    }

    /// Walks one or more axes. The last two are plain loops, since most pieces have no others.
    unsafe fn outer<const RUN: usize>(&self, axes: &[Axis], tile: isize, spread: isize, flat: *mut u8) {
        let walk = *self;
        let steps = |axis: Axis| {
            (0..axis.count as isize).map(move |step| {
                let flat = flat.wrapping_offset(step * axis.flat * SCALE as isize);
                (tile + step * axis.tile, spread + step * axis.spread, flat)
            })
        };
        // SAFETY: each call covers a part of the piece.
        unsafe {
            match *axes {
                [last] if last.tile == 0 => walk.runs::<RUN>(last, walk.locate(tile, spread), flat),
                [last] => {
                    for (tile, spread, flat) in steps(last) {
                        walk.runs::<RUN>(ONCE, walk.locate(tile, spread), flat);
                    }
                }
                [first, last] if last.tile == 0 => {
                    for (tile, spread, flat) in steps(first) {
                        walk.runs::<RUN>(last, walk.locate(tile, spread), flat);
                    }
                }
                _ => {
                    for (tile, spread, flat) in steps(axes[0]) {
                        self.outer::<RUN>(&axes[1..], tile, spread, flat);
                    }
                }
            }
        }
    }

    /// Walks an axis that stays on one tile.
    #[inline(always)]
    unsafe fn runs<const RUN: usize>(self, axis: Axis, spread: *mut u8, flat: *mut u8) {
        let spread = (spread, axis.spread * SCALE as isize);
        let flat = (flat, axis.flat * SCALE as isize);
        let ((from, from_step), (to, to_step)) =
            if self.direction == Direction::Gather { (spread, flat) } else { (flat, spread) };
        for step in 0..axis.count as isize {
            // SAFETY: both runs are part of the piece, and the compiler lets no transfer overlap itself.
            unsafe {
                let (from, to) = (from.offset(step * from_step), to.offset(step * to_step));
                let copy = |at: usize, len| ptr::copy_nonoverlapping(from.add(at), to.add(at), len);
                match RUN {
                    ANY => copy(0, self.run),
                    SHORT => {
                        (0..self.run).step_by(VECTOR).for_each(|at| copy(at.min(self.run - VECTOR), VECTOR))
                    }
                    _ => copy(0, RUN),
                }
            }
        }
    }
}
