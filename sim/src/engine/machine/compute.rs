//! What a host thread does for its tiles in a compute set.
//!
//! A tile's exchange, compute and write-back run back to back, while its operands are in the host's cache.
//! That gives what separate phases would, because no byte that a step writes is read by another tile in it.

use std::{
    mem,
    ops::Range,
    slice,
    sync::{Arc, PoisonError, atomic::Ordering},
};

use ipusim_core::{Buffer, Result};
use smallvec::SmallVec;

use super::{Direction, Machine, Memory, TAG, part};
use crate::{
    codelet::{
        Cost, Frame, Operand,
        image::{LoadedImage, Mode, Site, Usage, Window},
    },
    executable::{ComputeSet, Executable, Gather, OperandEntry, Place, TileWork},
    floats,
    sanitize::{Finding, Inspector, Subject, Tag, TaggedOperand},
    timing::Schedule,
};

/// What the vertices of a step came to.
#[derive(Default)]
pub struct Tally {
    /// A chip may come more than once, until all threads' tallies are [merged](Self::by_chip).
    chips: SmallVec<[ChipTally; 1]>,
    /// For each of the compute set's codelets; empty unless profiling.
    pub cycles_by_codelet: Vec<u64>,
    /// Likewise, for each of its tiles.
    pub cycles_by_tile: Arc<[u64]>,
    /// Likewise, for the codelets that are routines.
    pub usages: Vec<Usage>,
    /// The failure on the lowest tile, so that it does not depend on the threads.
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Default)]
pub struct ChipTally {
    chip: usize,
    /// When its last tile ends, counted from the sync.
    pub end: u64,
    pub compute_cycles: u128,
}

impl ChipTally {
    /// Takes in `other`, if that is of the same chip.
    fn absorb(&mut self, other: &Self) -> bool {
        if self.chip == other.chip {
            self.end = self.end.max(other.end);
            self.compute_cycles += other.compute_cycles;
        }
        self.chip == other.chip
    }
}

pub struct Failure {
    pub tile: u32,
    pub codelet: usize,
    pub finding: Finding,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        self.chips.extend(other.chips);
        add(&mut self.cycles_by_codelet, &other.cycles_by_codelet);
        self.usages.resize_with(self.usages.len().max(other.usages.len()), Usage::default);
        for (total, usage) in self.usages.iter_mut().zip(other.usages) {
            add(&mut total.cycles_by_worker, &usage.cycles_by_worker);
            add(&mut total.counts, &usage.counts);
        }
        other.failure.into_iter().for_each(|failure| self.fail(failure));
    }

    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// A copy of its times.
    pub fn again(&self) -> Self {
        Self {
            chips: self.chips.clone(),
            cycles_by_codelet: self.cycles_by_codelet.clone(),
            cycles_by_tile: self.cycles_by_tile.clone(),
            ..Self::default()
        }
    }

    /// Finds what a chip's vertices came to.
    pub fn by_chip(&mut self) -> impl Fn(u32) -> ChipTally + use<> {
        let mut chips = std::mem::take(&mut self.chips);
        chips.sort_unstable_by_key(|tally| tally.chip);
        chips.dedup_by(|next, kept| kept.absorb(next));
        move |chip| {
            let found = chips.binary_search_by_key(&(chip as usize), |tally| tally.chip);
            found.map_or_else(|_| ChipTally::default(), |at| chips[at])
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, failure: Failure) {
        if self.failure.as_ref().is_none_or(|earlier| failure.tile < earlier.tile) {
            self.failure = Some(failure);
        }
    }
}

fn add(totals: &mut Vec<u64>, figures: &[u64]) {
    totals.resize(totals.len().max(figures.len()), 0);
    totals.iter_mut().zip(figures).for_each(|(total, &figure)| *total = total.saturating_add(figure));
}

/// One thread's own things.
pub struct Lane {
    staging: Buffer,
    staging_tags: Buffer,
    /// For each staging buffer, the end of the pieces that it has been filled with in this step, or 0.
    pub(super) held: Vec<u32>,
    inspector: Inspector,
    /// Where routines run, if there are any.
    window: Option<Window>,
    snapshot: LoadedImage,
    pub tally: Tally,
}

impl Lane {
    pub(super) fn staging(&mut self) -> Staging {
        Staging { data: self.staging.as_mut_ptr(), tags: self.staging_tags.as_mut_ptr() }
    }

    /// Ends its part in a step.
    pub(super) fn finish(&mut self) -> Tally {
        self.held.clear();
        mem::take(&mut self.tally)
    }

    pub fn new(executable: &Executable, staging_bytes: usize, sanitize: bool) -> Result<Self> {
        let has_routines = !executable.images.routines.is_empty();
        Ok(Self {
            staging: Buffer::zeroed(staging_bytes)?,
            staging_tags: Buffer::zeroed(if sanitize { staging_bytes * TAG } else { 0 })?,
            held: Vec::new(),
            inspector: Inspector::default(),
            window: has_routines.then(|| Window::new(executable.target.addresses())).transpose()?,
            snapshot: LoadedImage::default(),
            tally: Tally::default(),
        })
    }
}

impl Gather {
    /// Notes in a lane's [`held`](Lane::held) that its buffer is to have its pieces. True if they have yet to be copied.
    #[inline(always)]
    pub(super) fn claims_buffer(&self, held: &mut [u32]) -> bool {
        // What a buffer holds is still good, since two tiles share only what none writes.
        mem::replace(&mut held[self.buffer as usize], self.pieces.end) != self.pieces.end
    }
}

/// The start of a lane's staging buffer, and of its tags.
#[derive(Clone, Copy)]
pub(super) struct Staging {
    pub data: *mut u8,
    tags: *mut u8,
}

impl Machine {
    /// Runs the tiles whose turns in `set` these are.
    pub(super) fn compute(&self, set: &ComputeSet, mut turns: Range<usize>, lane: &mut Lane) {
        let target = &self.executable.target;
        while let tiles @ [first, ..] = &set.tiles[turns.clone()] {
            let chip = first.tile as usize / target.tiles_per_ipu;
            let end =
                turns.start + tiles.partition_point(|work| work.tile < target.tiles_of(chip).end as u32);
            match self.tags.is_none() && set.states.is_empty() {
                true => self.compute_on::<true>(chip, set, turns.start..end, lane),
                false => self.compute_on::<false>(chip, set, turns.start..end, lane),
            }
            turns.start = end;
        }
    }

    /// A `PLAIN` set has no routines and is not sanitized. Its vertices may be so small that those tests would show.
    #[inline(never)]
    fn compute_on<const PLAIN: bool>(
        &self,
        chip: usize,
        set: &ComputeSet,
        turns: Range<usize>,
        lane: &mut Lane,
    ) {
        let clock = self.clocks[chip].load(Ordering::Relaxed);
        let mut total = ChipTally { chip, ..ChipTally::default() };
        let staging = lane.staging();
        let Executable { target, images, .. } = &*self.executable;
        let Lane { held, inspector, window, snapshot, tally, .. } = lane;
        held.resize(set.staging_buffers, 0);
        if !self.tile_cycles.is_empty() {
            tally.cycles_by_codelet.resize(set.codelets.len(), 0);
            tally
                .usages
                .resize_with(if set.states.is_empty() { 0 } else { set.codelets.len() }, Usage::default);
        }
        let needs_values = self.computes(set);
        let floats = self.floats.attach();
        let mut operands = Vec::new();
        let mut schedule = Schedule::new(target);
        'tiles: for turn in turns {
            let position = set.position(turn);
            let work = &set.tiles[position];
            if work.tile > self.failed_tile.load(Ordering::Relaxed) {
                continue;
            }
            // SAFETY: it is this thread's own staging.
            unsafe { self.gather(set, work, staging, held) };
            self.prefetch(set, turn + 1, held);
            let tile = work.tile as usize;
            floats.turn_to(tile);
            let image = images.tiles.get(tile).filter(|_| !PLAIN).and_then(Option::as_ref);
            let mut loaded = image.map(|_| self.images[tile].lock().unwrap_or_else(PoisonError::into_inner));
            let listing = self.listing.as_ref().filter(|(traced, _)| !PLAIN && *traced == tile);
            let mut listing =
                listing.map(|(_, listing)| listing.lock().unwrap_or_else(PoisonError::into_inner));
            for (index, vertex) in work.vertices.clone().zip(part(&set.vertices, &work.vertices)) {
                let number = vertex.codelet as usize;
                let codelet = &set.codelets[number];
                let kind = codelet.definition.kind();
                let words = part(&set.words, &vertex.words);
                let (worker, start) = schedule.next(kind);
                floats::on_worker(worker);
                let clock = clock.wrapping_add(work.ready.into()).wrapping_add(start);
                let mut site = codelet.routine.filter(|_| !PLAIN).map(|routine| Site {
                    routine: &*images.routines[routine],
                    number: routine,
                    layout: &image.expect("a tile with a routine has an image").layout,
                    image: loaded.as_mut().expect("an image is loaded"),
                    snapshot,
                    window: window.as_mut().expect("a lane has a window for routines"),
                    state: set.states[index as usize].clone(),
                    addresses: part(&set.addresses, &vertex.operands),
                    tile,
                    worker,
                    clock,
                    usage: tally.usages.get_mut(number).filter(|_| codelet.given_cycles.is_none()),
                    listing: listing.as_deref_mut(),
                });
                let cost = if !PLAIN && let Some(tags) = &self.tags {
                    let variant = codelet.variant();
                    let subject = Subject { variant, kind, words, target, clock, site: site.as_mut() };
                    self.inspect(subject, part(&set.operands, &vertex.operands), staging, tags, inspector)
                } else {
                    // SAFETY: the operands are of one vertex, and are not used after it.
                    let operands = unsafe {
                        self.operands(part(&set.operands, &vertex.operands), staging, &mut operands)
                    };
                    let cost = match &mut site {
                        Some(site) => site.run(operands, words, target, Mode::Plain),
                        None => {
                            let frame = Frame::new(operands, words, target).at(clock);
                            codelet.variant().run(frame.needing_values(needs_values))
                        }
                    };
                    cost.map_err(Finding::Error)
                };
                let cycles = match cost {
                    Ok(cost) => codelet.given_cycles.unwrap_or(cost.cycles(target)),
                    Err(finding) => {
                        self.failed_tile.fetch_min(work.tile, Ordering::Relaxed);
                        tally.fail(Failure { tile: work.tile, codelet: number, finding });
                        continue 'tiles;
                    }
                };
                schedule.launch(kind, cycles);
                if let Some(total) = tally.cycles_by_codelet.get_mut(number) {
                    *total = total.saturating_add(cycles);
                }
            }
            // SAFETY: as for the gathers.
            unsafe { self.scatter(set, work, staging) };
            let cycles = schedule.finish();
            total.end = total.end.max(cycles.saturating_add(work.ready.into()));
            total.compute_cycles += u128::from(cycles);
            if let Some(slot) = self.tile_cycles.get(position) {
                slot.store(cycles, Ordering::Relaxed);
            }
        }
        if !tally.chips.last_mut().is_some_and(|last| last.absorb(&total)) {
            tally.chips.push(total);
        }
    }

    /// Fills the staging buffers for a tile.
    ///
    /// # Safety
    ///
    /// They must be this thread's own, and `held` must be their [`Lane::held`].
    #[inline(always)]
    pub(super) unsafe fn gather(
        &self,
        set: &ComputeSet,
        work: &TileWork,
        staging: Staging,
        held: &mut [u32],
    ) {
        for gather @ Gather { pieces, offset, .. } in part(&set.gathers, &work.gathers) {
            if gather.claims_buffer(held) {
                let data = staging.data.wrapping_add(*offset as usize);
                let tags = staging.tags.wrapping_add(*offset as usize * TAG);
                // SAFETY: the buffer is as large as the operand.
                unsafe { self.transfer(part(&set.pieces, pieces), data, Some(tags), Direction::Gather) };
            }
        }
    }

    /// # Safety
    ///
    /// The staging buffers must be this thread's own.
    #[inline(always)]
    pub(super) unsafe fn scatter(&self, set: &ComputeSet, work: &TileWork, staging: Staging) {
        if !work.scatters.is_empty() {
            let scatters = part(&set.scatters, &work.scatters);
            // SAFETY: the buffers are as large as any tile needs.
            unsafe { self.transfer(scatters, staging.data, Some(staging.tags), Direction::Scatter) };
        }
    }

    /// A vertex's operands, at the start of `room`.
    ///
    /// # Safety
    ///
    /// As for [`Self::operand`].
    #[inline(always)]
    pub(super) unsafe fn operands<'room, 'tile>(
        &self,
        entries: &[OperandEntry],
        staging: Staging,
        room: &'room mut Vec<Operand<'tile>>,
    ) -> &'room mut [Operand<'tile>] {
        if room.len() < entries.len() {
            room.resize_with(entries.len(), || Operand::Shared(&[]));
        }
        for (operand, entry) in room.iter_mut().zip(entries) {
            // SAFETY: the caller vouches for it.
            *operand = unsafe { self.operand(entry, staging) };
        }
        &mut room[..entries.len()]
    }

    /// # Safety
    ///
    /// The entry must be of the vertex that this thread is about to run, and the result must not outlive that run.
    #[inline]
    unsafe fn operand<'tile>(&self, entry: &OperandEntry, staging: Staging) -> Operand<'tile> {
        // SAFETY: the caller vouches for it.
        unsafe { operand_at(locate(&self.data, entry, staging.data), entry) }
    }

    /// Runs a vertex under the sanitizer.
    #[inline(never)]
    fn inspect(
        &self,
        mut subject: Subject,
        entries: &[OperandEntry],
        staging: Staging,
        tags: &Memory<TAG>,
        inspector: &mut Inspector,
    ) -> Result<Cost, Finding> {
        let tags_of = |entry: &OperandEntry| locate(tags, entry, staging.tags).cast::<Tag>();
        let watch = |entry: &OperandEntry| {
            let field = usize::from(entry.field);
            let port = subject.variant.fields()[field].role.port().expect("it is an operand");
            // SAFETY: the operands are of one vertex, and tags lie as their bytes do.
            let (bytes, tags) = unsafe {
                (self.operand(entry, staging), slice::from_raw_parts(tags_of(entry), entry.bytes as usize))
            };
            TaggedOperand { field, port, bytes, tags }
        };
        let mut watched: SmallVec<[_; 8]> = entries.iter().map(watch).collect();
        let cost = inspector.run(&mut subject, &mut watched)?;
        drop(watched);
        for (operand, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.writes) {
            // SAFETY: the vertex has these bytes to itself, and so their tags.
            inspector.update_tags(operand, unsafe {
                slice::from_raw_parts_mut(tags_of(entry), entry.bytes as usize)
            });
        }
        Ok(cost)
    }
}

/// # Safety
///
/// As for [`Machine::operand`], and the entry's bytes must be at `start`.
#[inline]
pub(super) unsafe fn operand_at<'tile>(start: *mut u8, entry: &OperandEntry) -> Operand<'tile> {
    let len = entry.bytes as usize;
    // SAFETY: the executable keeps the operand in bounds, and apart from all else if it is written.
    unsafe {
        match entry.writes {
            true => Operand::Exclusive(slice::from_raw_parts_mut(start, len)),
            false => Operand::Shared(slice::from_raw_parts(start, len)),
        }
    }
}

#[inline]
fn locate<const SCALE: usize>(memory: &Memory<SCALE>, entry: &OperandEntry, staging: *mut u8) -> *mut u8 {
    match entry.place {
        Place::Tile(tile) => memory.at(tile as usize, entry.offset as usize),
        Place::Staged => staging.wrapping_add(entry.offset as usize * SCALE),
    }
}
