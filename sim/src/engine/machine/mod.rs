//! The tiles' memories and the host's threads, and the steps that they take.
//!
//! The raw access here and in [`compute`] is sound by the guarantees of [`Trusted`].

#![allow(unsafe_code)]

mod ahead;
mod compute;
mod parts;
mod prefetch;
mod repeat;
mod replay;

use std::{
    ops::Range,
    slice,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU32, AtomicU64, Ordering},
    },
};

use ahead::{Lead, LocalBody};
use compute::Lane;
pub use compute::{Failure, Tally};
use crossbeam::utils::CachePadded;
use ipusim_core::Result;
use replay::{Replay, Replays};

use super::{
    EngineOptions,
    memory::{Address, Direction, Memory},
    threads::Threads,
};
use crate::{
    codelet::image::{Listing, LoadedImage},
    executable::{Action, ComputeSet, CopyStep, Executable, Piece, Stream, Trusted, part},
    floats::FloatUnits,
    sanitize::{DEFINED, Tag},
};

const TAG: usize = size_of::<Tag>();

/// Below this many bytes, a step is over before another thread could join it.
const SHARED_FROM_BYTES: usize = 48 << 10;
/// The host's overhead for a vertex or a piece, as the bytes that it could move in that time.
const ITEM_BYTES: usize = 128;

/// A step's work, in items that do not depend on each other. Only [`Machine`] makes one.
pub struct Job<'run>(Task<'run>);

enum Task<'run> {
    Compute(&'run ComputeSet),
    Repeat(&'run ComputeSet),
    Replay(&'run ComputeSet, &'run Replay),
    Copy(&'run CopyStep),
    Ahead {
        body: Arc<LocalBody<'run>>,
        times: usize,
    },
    /// `host` is the array, and `tags` is the array of its tags if they are wanted.
    Stream {
        pieces: &'run [Piece],
        direction: Direction,
        host: Address,
        tags: Option<Address>,
    },
}

/// The tiles' memories and the threads' buffers.
pub struct Machine {
    executable: Trusted,
    data: Memory<1>,
    tags: Option<Memory<TAG>>,
    /// What routines keep on each tile. Only the thread that runs a tile takes its lock.
    images: Vec<Mutex<LoadedImage>>,
    floats: Arc<FloatUnits>,
    /// Whether blocks that do not [steer](crate::executable::Block::steers) are left as they are.
    skips_values: bool,
    /// The tile whose instructions are listed, and where.
    listing: Option<(usize, Mutex<Listing>)>,
    lanes: Vec<CachePadded<Mutex<Lane>>>,
    /// What each chip's cycle counter shows as its tiles leave the sync.
    clocks: Vec<AtomicU64>,
    /// The compute cycles of each tile of the last compute set; empty unless profiling.
    tile_cycles: Vec<AtomicU64>,
    /// For each step that [can repeat](ComputeSet::can_repeat), what its first run came to. Empty under the sanitizer.
    tallies: Vec<OnceLock<Tally>>,
    replays: Replays,
    lead: Mutex<Lead>,
    /// The lowest tile that has failed in this compute set. Those above it need not run, and may be slow to fail.
    failed_tile: AtomicU32,
}

impl Machine {
    pub fn new(executable: Trusted, threads: usize, options: &EngineOptions) -> Result<Self> {
        let EngineOptions { sanitize, profile, seed, float_controls, timing_only, .. } = *options;
        let target = &executable.target;
        let sets = executable.steps.iter().map(|step| match &step.action {
            Action::Compute(set) => set.staging_bytes,
            _ => 0,
        });
        let staging_bytes = sets.max().unwrap_or(0);
        let lane = |_| Ok(Mutex::new(Lane::new(&executable, staging_bytes, sanitize)?).into());
        let profiled_tiles = if profile { target.tiles() } else { 0 };
        Ok(Self {
            data: Memory::new(&executable)?,
            tags: sanitize.then(|| Memory::new(&executable)).transpose()?,
            images: (executable.images.tiles.iter())
                .map(|image| Mutex::new(image.as_ref().map(LoadedImage::new).unwrap_or_default()))
                .collect(),
            floats: FloatUnits::new(target, target.tiles(), seed, float_controls),
            // Any rounding may draw random numbers, and any result may trap.
            skips_values: timing_only && float_controls.is_ieee() && !executable.sets_float_controls,
            listing: None,
            lanes: (0..threads).map(lane).collect::<Result<_>>()?,
            clocks: (0..target.ipus).map(|_| AtomicU64::new(0)).collect(),
            tile_cycles: (0..profiled_tiles).map(|_| AtomicU64::new(0)).collect(),
            tallies: executable.steps.iter().filter(|_| !sanitize).map(|_| OnceLock::new()).collect(),
            replays: Replays::new(executable.steps.len()),
            lead: Mutex::default(),
            failed_tile: AtomicU32::new(u32::MAX),
            executable,
        })
    }

    pub fn list_instructions(&mut self, tile: usize, listing: Listing) {
        self.listing = Some((tile, Mutex::new(listing)));
    }

    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    /// Starts the threads, for as long as `lead` runs. It has the machine to itself meanwhile.
    pub fn start<'run, T>(&'run mut self, lead: impl FnOnce(&Running<'_, 'run>) -> T) -> T {
        // A run may have stopped before it caught up.
        self.lead = Mutex::default();
        let machine = &*self;
        let work = |thread: usize, job: &Job, items: Range<usize>| machine.work(thread, &job.0, items);
        Threads::scope(machine.lanes.len(), &work, |threads| lead(&Running { machine, threads }))
    }

    /// Whether the values of a block are worked out.
    #[inline]
    fn keeps(&self, block: u32) -> bool {
        !self.skips_values || self.executable.memory.blocks[block as usize].steers
    }

    /// The same for what a compute set writes.
    #[inline]
    fn computes(&self, set: &ComputeSet) -> bool {
        !self.skips_values || set.steers
    }

    /// As [`Memory::locate`], for the block of this number.
    fn locate(&self, block: u32, tile: u32, offset: usize) -> Address {
        Address(self.data.locate(
            &self.executable.memory.blocks[block as usize],
            tile as isize,
            offset as isize,
        ))
    }

    fn lane(&self, thread: usize) -> MutexGuard<'_, Lane> {
        self.lanes[thread].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, thread: usize, task: &Task, items: Range<usize>) {
        match *task {
            Task::Compute(set) => self.compute(set, items, &mut self.lane(thread)),
            Task::Repeat(set) => self.repeat(set, items, &mut self.lane(thread)),
            Task::Replay(set, replay) => self.replay(set, replay, items, &mut self.lane(thread)),
            Task::Copy(copy) => self.copy(copy, items),
            Task::Ahead { ref body, times } => self.run_ahead(body, times, items, &mut self.lane(thread)),
            Task::Stream { pieces, direction, host, tags } => {
                // SAFETY: `Running` checked the size of the host's arrays, and keeps them borrowed.
                unsafe { self.transfer(&pieces[items], host.0, tags.map(|tags| tags.0), direction) };
            }
        }
    }

    /// Copies to the tiles at these positions in `copy`.
    #[inline(never)]
    fn copy(&self, copy: &CopyStep, positions: Range<usize>) {
        for destination in copy.tiles[positions].iter().filter(|destination| self.keeps(destination.block)) {
            let tile = destination.tile as usize;
            let address =
                self.executable.memory.blocks[destination.block as usize].span(tile).address as usize;
            let flat = self.data.at(tile, address);
            let tags = self.tags.as_ref().map(|tags| tags.at(tile, address));
            // SAFETY: the flat side of these pieces is this tile's part of this block.
            unsafe { self.transfer(part(&copy.pieces, &destination.pieces), flat, tags, Direction::Gather) };
        }
    }

    /// # Safety
    ///
    /// The pieces must be of the current step, and both buffers must hold their flat sides.
    #[inline(always)]
    unsafe fn transfer<'a>(
        &self,
        pieces: impl IntoIterator<Item = &'a Piece>,
        flat: *mut u8,
        flat_tags: Option<*mut u8>,
        direction: Direction,
    ) {
        for piece in pieces.into_iter().filter(|piece| self.keeps(piece.block)) {
            // SAFETY: the caller vouches for the buffers, and the executable for the other threads.
            unsafe {
                self.data.transfer(&self.executable, piece, flat, direction);
                if let Some((tags, flat_tags)) = self.tags.as_ref().zip(flat_tags) {
                    tags.transfer(&self.executable, piece, flat_tags, direction);
                }
            }
        }
    }
}

/// A machine whose threads are up. Each method is one step, and returns when all tiles are done with it.
/// The steps must be those of the machine's own executable.
pub struct Running<'threads, 'run> {
    machine: &'run Machine,
    threads: &'threads Threads<'threads, Job<'run>>,
}

impl<'run> Running<'_, 'run> {
    pub fn executable(&self) -> &'run Executable {
        &self.machine.executable
    }

    pub fn is_sanitized(&self) -> bool {
        self.machine.tags.is_some()
    }

    /// Counts off a step whose values are done [already](Self::run_ahead), if this is one.
    fn catches_up(&self) -> bool {
        let mut lead = self.machine.lead();
        lead.steps.checked_sub(1).map(|steps| lead.steps = steps).is_some()
    }

    /// Says when the tiles of `chip` leave the sync of the next compute set.
    pub fn set_clock(&self, chip: u32, clock: u64) {
        self.machine.clocks[chip as usize].store(clock, Ordering::Relaxed);
    }

    pub fn compute(&self, step: usize, set: &'run ComputeSet) -> Tally {
        let kept = self.machine.tallies.get(step).filter(|_| set.can_repeat());
        let earlier = kept.and_then(OnceLock::get);
        if let Some(tally) = earlier.filter(|_| self.catches_up()) {
            return tally.again();
        }
        if let Some(failure) = self.machine.lead().failure.take() {
            return Tally::failed(failure);
        }
        // The size of its operands says little of how long a user's own code runs.
        let may_be_long = !set.states.is_empty() && set.tiles.len() > 1;
        let sharing = may_be_long || set.operand_bytes + set.vertices.len() * ITEM_BYTES >= SHARED_FROM_BYTES;
        let task = match earlier {
            None => Task::Compute(set),
            Some(_) => {
                self.machine.replay_of(step, set).map_or(Task::Repeat(set), |it| Task::Replay(set, it))
            }
        };
        self.threads.run(Job(task), set.tiles.len(), sharing);
        let mut total = self.machine.lane(0).finish();
        for thread in 1..if sharing { self.machine.lanes.len() } else { 1 } {
            total.merge(self.machine.lane(thread).finish());
        }
        if total.failure.is_some() {
            self.machine.failed_tile.store(u32::MAX, Ordering::Relaxed);
            return total;
        }
        if let Some(tally) = earlier {
            return tally.again();
        }
        if let Some(cycles) = self.machine.tile_cycles.get(..set.tiles.len()) {
            total.cycles_by_tile = cycles.iter().map(|cycles| cycles.load(Ordering::Relaxed)).collect();
        }
        if let Some(kept) = kept {
            kept.get_or_init(|| total.again());
        }
        total
    }

    pub fn copy(&self, copy: &'run CopyStep) {
        if self.catches_up() {
            return;
        }
        let sharing = copy.bytes + copy.pieces.len() * ITEM_BYTES >= SHARED_FROM_BYTES;
        self.threads.run(Job(Task::Copy(copy)), copy.tiles.len(), sharing);
    }

    /// Writes a view, which is then defined.
    pub fn stream_in(&self, stream: &'run Stream, bytes: &[u8]) {
        assert_eq!(bytes.len(), stream.bytes());
        let mut defined = self.is_sanitized().then(|| vec![DEFINED; bytes.len()]);
        let tags = defined.as_mut().map(|tags| Address(tags.as_mut_ptr().cast()));
        // A scatter only reads its flat side.
        self.stream(stream, Direction::Scatter, Address(bytes.as_ptr().cast_mut()), tags);
    }

    /// Reads a view, and its tags too under the sanitizer.
    pub fn stream_out(&self, stream: &'run Stream, bytes: &mut [u8], tags: Option<&mut [Tag]>) {
        assert!(bytes.len() == stream.bytes() && tags.as_ref().is_none_or(|tags| tags.len() == bytes.len()));
        let tags = tags.map(|tags| Address(tags.as_mut_ptr().cast()));
        self.stream(stream, Direction::Gather, Address(bytes.as_mut_ptr()), tags);
    }

    fn stream(&self, stream: &'run Stream, direction: Direction, host: Address, tags: Option<Address>) {
        let task = Task::Stream { pieces: &stream.pieces, direction, host, tags };
        self.threads.run(Job(task), stream.pieces.len(), stream.bytes() >= SHARED_FROM_BYTES);
    }

    /// Gives every byte of a block the same tag, under the sanitizer.
    pub fn tag(&self, block: usize, tag: Tag) {
        let Some(tags) = &self.machine.tags else { return };
        for (tile, span) in self.executable().memory.blocks[block].placements() {
            let start = tags.at(tile, span.address as usize).cast::<Tag>();
            // SAFETY: variables' blocks are backed, and between steps no other thread is at work.
            unsafe { slice::from_raw_parts_mut(start, span.bytes as usize) }.fill(tag);
        }
    }
}
