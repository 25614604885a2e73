//! What a host thread does for its tiles in one step.
//!
//! A tile's exchange, compute and write-back run back to back, while its operands are in the host's cache.
//! That gives what separate phases would, because no byte that a step writes is read by another tile in
//! that step. The same guarantee of the [`Executable`] is what makes the raw access here sound.

#![allow(unsafe_code)]

use std::{
    ops::Range,
    slice,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, AtomicU64, Ordering},
    },
};

use ipusim_core::{Buffer, Result};
use smallvec::SmallVec;

use super::{
    crew::Crew,
    memory::{Address, Direction, Memory},
};
use crate::{
    codelet::{Cost, Frame, Operand, Role},
    executable::{
        Action, ComputeSet, CopyStep, Executable, OperandEntry, Piece, Place, Stream, TileWork, VertexEntry,
    },
    sanitize::{Finding, Inspector, Tag, Watched},
    timing::Schedule,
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
    Copy(&'run CopyStep),
    /// `host` is the array, and `tags` is the array of its tags if they are wanted.
    Stream {
        pieces: &'run [Piece],
        direction: Direction,
        host: Address,
        tags: Option<Address>,
    },
}

/// What the vertices of a step came to.
#[derive(Default)]
pub struct Tally {
    /// When the last tile ends, counted from the sync.
    pub end: u64,
    pub compute_cycles: u128,
    /// For each of the compute set's codelets; empty unless profiling.
    pub cycles_by_codelet: Vec<u64>,
    /// The failure on the lowest tile, so that it does not depend on the threads.
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub tile: u32,
    pub codelet: usize,
    pub finding: Finding,
}

impl Tally {
    fn fail(&mut self, failure: Option<Failure>) {
        self.failure = self.failure.take().into_iter().chain(failure).min_by_key(|failure| failure.tile);
    }
}

/// One thread's own things.
struct Lane {
    staging: Buffer,
    staging_tags: Buffer,
    inspector: Inspector,
    tally: Tally,
}

/// The tiles' memories and the threads' buffers.
pub struct Machine {
    executable: Executable,
    data: Memory<1>,
    tags: Option<Memory<TAG>>,
    lanes: Vec<crossbeam::utils::CachePadded<Mutex<Lane>>>,
    /// The compute cycles of each tile of the last compute set; empty unless profiling.
    tile_cycles: Vec<AtomicU64>,
    /// The lowest tile that has failed in this compute set. Those above it need not run, and may be slow to fail.
    failed_tile: AtomicU32,
}

impl Machine {
    pub fn new(executable: Executable, threads: usize, sanitize: bool, profile: bool) -> Result<Self> {
        let sets = executable.steps.iter().map(|step| match &step.action {
            Action::Compute(set) => set.staging_bytes,
            _ => 0,
        });
        let staging_bytes = sets.max().unwrap_or(0);
        let lane = |_| {
            let staging_tags = Buffer::zeroed(if sanitize { staging_bytes * TAG } else { 0 })?;
            let (staging, inspector) = (Buffer::zeroed(staging_bytes)?, Inspector::default());
            Ok(Mutex::new(Lane { staging, staging_tags, inspector, tally: Tally::default() }).into())
        };
        let profiled_tiles = if profile { executable.target.tiles() } else { 0 };
        Ok(Self {
            data: Memory::new(&executable.memory)?,
            tags: sanitize.then(|| Memory::new(&executable.memory)).transpose()?,
            lanes: (0..threads).map(lane).collect::<Result<_>>()?,
            tile_cycles: (0..profiled_tiles).map(|_| AtomicU64::new(0)).collect(),
            failed_tile: AtomicU32::new(u32::MAX),
            executable,
        })
    }

    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    /// Starts the threads, for as long as `lead` runs. It has the machine to itself meanwhile.
    pub fn start<'run, T>(&'run mut self, lead: impl FnOnce(&Running<'_, 'run>) -> T) -> T {
        let machine = &*self;
        let work = |thread: usize, job: &Job, items: Range<usize>| machine.work(thread, &job.0, items);
        Crew::assemble(machine.lanes.len(), &work, |crew| lead(&Running { machine, crew }))
    }

    fn lane(&self, thread: usize) -> MutexGuard<'_, Lane> {
        self.lanes[thread].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, thread: usize, task: &Task, items: Range<usize>) {
        match *task {
            Task::Compute(set) => {
                let lane = &mut *self.lane(thread);
                if !self.tile_cycles.is_empty() {
                    lane.tally.cycles_by_codelet.resize(set.codelets.len(), 0);
                }
                for position in items {
                    if set.tiles[position].tile < self.failed_tile.load(Ordering::Relaxed)
                        && let Err(failure) = self.run_tile(set, position, lane)
                    {
                        self.failed_tile.fetch_min(failure.tile, Ordering::Relaxed);
                        lane.tally.fail(Some(failure));
                    }
                }
            }
            Task::Copy(copy) => {
                for destination in &copy.tiles[items] {
                    let (tile, block) = (destination.tile as usize, destination.block as usize);
                    let address = self.executable.memory.blocks[block].span(tile).address as usize;
                    let (flat, tags) =
                        (self.data.at(tile, address), self.tags.as_ref().map(|tags| tags.at(tile, address)));
                    // SAFETY: the flat side of these pieces is this tile's part of this block.
                    unsafe {
                        self.transfer(part(&copy.pieces, &destination.pieces), flat, tags, Direction::Gather)
                    };
                }
            }
            Task::Stream { pieces, direction, host, tags } => {
                // SAFETY: `Running` checked the size of the host's arrays, and keeps them borrowed.
                unsafe { self.transfer(&pieces[items], host.0, tags.map(|tags| tags.0), direction) };
            }
        }
    }

    /// # Safety
    ///
    /// The pieces must be of the current step, and both buffers must hold their flat sides.
    #[inline]
    unsafe fn transfer(
        &self,
        pieces: &[Piece],
        flat: *mut u8,
        flat_tags: Option<*mut u8>,
        direction: Direction,
    ) {
        for piece in pieces {
            // SAFETY: the caller vouches for the buffers, and the executable for the other threads.
            unsafe {
                self.data.transfer(&self.executable, piece, flat, direction);
                if let Some((tags, flat_tags)) = self.tags.as_ref().zip(flat_tags) {
                    tags.transfer(&self.executable, piece, flat_tags, direction);
                }
            }
        }
    }

    #[inline]
    fn run_tile(&self, set: &ComputeSet, position: usize, lane: &mut Lane) -> Result<(), Failure> {
        let TileWork { tile, ready, vertices, gathers, scatters } = &set.tiles[position];
        let target = &self.executable.target;
        let (staging, staging_tags) = (lane.staging.as_mut_ptr(), lane.staging_tags.as_mut_ptr());
        // SAFETY: the staging buffers are as large as any tile needs, and are this thread's own.
        unsafe { self.transfer(part(&set.gathers, gathers), staging, Some(staging_tags), Direction::Gather) };

        let mut schedule = Schedule::new(target);
        for vertex in part(&set.vertices, vertices) {
            let number = vertex.codelet as usize;
            let codelet = &set.codelets[number];
            let cost = match &self.tags {
                None => {
                    let mut operands = SmallVec::<[Operand; 8]>::new();
                    for entry in part(&set.operands, &vertex.operands) {
                        // SAFETY: the operands are of one vertex, and are dropped before the next.
                        operands.push(unsafe { self.operand(entry, staging) });
                    }
                    let frame = Frame::new(&mut operands, part(&set.words, &vertex.words), target);
                    codelet.variant().run(frame).map_err(Finding::Error)
                }
                Some(tags) => self.inspect(set, vertex, (staging, staging_tags), tags, &mut lane.inspector),
            };
            let cost = cost.map_err(|finding| Failure { tile: *tile, codelet: number, finding })?;
            let cycles = codelet.given_cycles.unwrap_or_else(|| cost.cycles(target));
            schedule.launch(codelet.definition.kind(), cycles);
            if let Some(total) = lane.tally.cycles_by_codelet.get_mut(number) {
                *total = total.saturating_add(cycles);
            }
        }
        // SAFETY: as for the gathers.
        unsafe {
            self.transfer(part(&set.scatters, scatters), staging, Some(staging_tags), Direction::Scatter)
        };

        let cycles = schedule.end();
        lane.tally.end = lane.tally.end.max(cycles.saturating_add(u64::from(*ready)));
        lane.tally.compute_cycles += u128::from(cycles);
        if let Some(slot) = self.tile_cycles.get(position) {
            slot.store(cycles, Ordering::Relaxed);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The entry must be of the vertex that this thread is about to run, and the result must not outlive that run.
    #[inline]
    unsafe fn operand<'tile>(&self, entry: &OperandEntry, staging: *mut u8) -> Operand<'tile> {
        let (start, len) = (locate(&self.data, entry, staging), entry.bytes as usize);
        // SAFETY: the executable keeps the operand in bounds, and apart from all else if it is written.
        unsafe {
            match entry.writes {
                true => Operand::Exclusive(slice::from_raw_parts_mut(start, len)),
                false => Operand::Shared(slice::from_raw_parts(start, len)),
            }
        }
    }

    /// Runs a vertex under the sanitizer.
    #[inline(never)]
    fn inspect(
        &self,
        set: &ComputeSet,
        vertex: &VertexEntry,
        (staging, staging_tags): (*mut u8, *mut u8),
        tags: &Memory<TAG>,
        inspector: &mut Inspector,
    ) -> Result<Cost, Finding> {
        let (codelet, entries) =
            (&set.codelets[vertex.codelet as usize], part(&set.operands, &vertex.operands));
        let tags_of = |entry: &OperandEntry| locate(tags, entry, staging_tags).cast::<Tag>();
        let watch = |entry: &OperandEntry| {
            let field = usize::from(entry.field);
            let Role::Tensor(port) = codelet.variant().fields()[field].role else {
                unreachable!("it is an operand")
            };
            // SAFETY: the operands are of one vertex, and tags lie as their bytes do.
            let (bytes, tags) = unsafe {
                (self.operand(entry, staging), slice::from_raw_parts(tags_of(entry), entry.bytes as usize))
            };
            Watched { field, port, bytes, tags: tags.to_vec() }
        };
        let mut watched: Vec<_> = entries.iter().map(watch).collect();
        let (words, target) = (part(&set.words, &vertex.words), &self.executable.target);
        let cost =
            inspector.run((codelet.variant(), codelet.definition.kind()), &mut watched, words, target)?;
        for (entry, operand) in entries.iter().zip(&watched).filter(|(entry, _)| entry.writes) {
            // SAFETY: the vertex has these bytes to itself, and so their tags.
            unsafe { slice::from_raw_parts_mut(tags_of(entry), entry.bytes as usize) }
                .copy_from_slice(&operand.tags);
        }
        Ok(cost)
    }
}

#[inline]
fn locate<const SCALE: usize>(memory: &Memory<SCALE>, entry: &OperandEntry, staging: *mut u8) -> *mut u8 {
    match entry.place {
        Place::Tile(tile) => memory.at(tile as usize, entry.offset as usize),
        Place::Staged => staging.wrapping_add(entry.offset as usize * SCALE),
    }
}

#[inline]
fn part<'a, T>(table: &'a [T], range: &Range<u32>) -> &'a [T] {
    &table[range.start as usize..range.end as usize]
}

/// A machine whose threads are up. Each method is one step, and returns when all tiles are done with it.
/// The steps must be those of the machine's own executable.
pub struct Running<'crew, 'run> {
    machine: &'run Machine,
    crew: &'crew Crew<'crew, Job<'run>>,
}

impl<'run> Running<'_, 'run> {
    pub fn executable(&self) -> &'run Executable {
        &self.machine.executable
    }

    pub fn is_sanitized(&self) -> bool {
        self.machine.tags.is_some()
    }

    pub fn compute(&self, set: &'run ComputeSet) -> Tally {
        let sharing = set.operand_bytes + set.vertices.len() * ITEM_BYTES >= SHARED_FROM_BYTES;
        self.crew.run(Job(Task::Compute(set)), set.tiles.len(), sharing);
        let mut total = std::mem::take(&mut self.machine.lane(0).tally);
        for thread in 1..if sharing { self.machine.lanes.len() } else { 1 } {
            let tally = std::mem::take(&mut self.machine.lane(thread).tally);
            total.end = total.end.max(tally.end);
            total.compute_cycles += tally.compute_cycles;
            total
                .cycles_by_codelet
                .resize(total.cycles_by_codelet.len().max(tally.cycles_by_codelet.len()), 0);
            for (total, cycles) in total.cycles_by_codelet.iter_mut().zip(tally.cycles_by_codelet) {
                *total = total.saturating_add(cycles);
            }
            total.fail(tally.failure);
        }
        if total.failure.is_some() {
            self.machine.failed_tile.store(u32::MAX, Ordering::Relaxed);
        }
        total
    }

    /// The compute cycles of each tile of the compute set that has just run, when profiling.
    pub fn tile_cycles(&self, set: &ComputeSet) -> impl Iterator<Item = u64> + Clone {
        self.machine.tile_cycles[..set.tiles.len()].iter().map(|cycles| cycles.load(Ordering::Relaxed))
    }

    pub fn copy(&self, copy: &'run CopyStep) {
        let sharing = copy.bytes + copy.pieces.len() * ITEM_BYTES >= SHARED_FROM_BYTES;
        self.crew.run(Job(Task::Copy(copy)), copy.tiles.len(), sharing);
    }

    /// Writes a whole variable. Its tags are the caller's to set.
    pub fn stream_in(&self, stream: &'run Stream, bytes: &[u8]) {
        assert_eq!(bytes.len(), stream.bytes());
        // A scatter only reads its flat side.
        self.stream(stream, Direction::Scatter, Address(bytes.as_ptr().cast_mut()), None);
    }

    /// Reads a view, and its tags too under the sanitizer.
    pub fn stream_out(&self, stream: &'run Stream, bytes: &mut [u8], tags: Option<&mut [Tag]>) {
        assert!(bytes.len() == stream.bytes() && tags.as_ref().is_none_or(|tags| tags.len() == bytes.len()));
        let tags = tags.map(|tags| Address(tags.as_mut_ptr().cast()));
        self.stream(stream, Direction::Gather, Address(bytes.as_mut_ptr()), tags);
    }

    fn stream(&self, stream: &'run Stream, direction: Direction, host: Address, tags: Option<Address>) {
        let task = Task::Stream { pieces: &stream.pieces, direction, host, tags };
        self.crew.run(Job(task), stream.pieces.len(), stream.bytes() >= SHARED_FROM_BYTES);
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
