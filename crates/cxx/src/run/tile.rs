//! What the workers of one vertex share, and what native code asks of it.

#![allow(unsafe_code)]

use std::{ops::Range, slice};

use ipusim_core::{Error, Result, Target};
use ipusim_sim::{
    codelet::image::{Registers, Window, registers},
    floats::Exception,
};

use super::{
    print::{self, Memory},
    races::{Races, Touch},
    regions::{self, Region},
    watch::Watch,
};
use crate::{
    abi::{Event, Site, origin},
    faults,
    ir::Mistake,
    reflect::WORKERS,
};

/// The most that one vertex prints.
const PRINTED_BYTES: usize = 1 << 20;
/// The most of an assertion's text that is shown.
const CONDITION_BYTES: u32 = 1 << 10;

pub struct Tile<'a> {
    /// The window's storage. Native code writes it too, so it is borrowed only within a hook.
    storage: *mut u8,
    /// Likewise.
    registers: *mut [Registers],
    pub addresses: Range<u32>,
    sites: &'a [Site],
    /// Lists the vertex's objects, which only a diagnostic needs.
    pub regions: &'a dyn Fn() -> Vec<Region<'a>>,
    pub watch: Option<Watch<'a>>,
    pub printed: Vec<u8>,
}

/// A worker's call of a hook.
#[derive(Clone, Copy)]
pub struct Caller {
    pub worker: usize,
    pub site: u32,
}

impl<'a> Tile<'a> {
    pub fn new(
        window: &'a mut Window,
        registers: &'a mut [Registers],
        sites: &'a [Site],
        regions: &'a dyn Fn() -> Vec<Region<'a>>,
    ) -> Self {
        let addresses = window.addresses();
        Self {
            storage: window.storage().as_mut_ptr(),
            registers,
            addresses,
            sites,
            regions,
            watch: None,
            printed: Vec::new(),
        }
    }

    /// Where the host would keep address 0.
    pub fn origin(&self) -> *mut u8 {
        self.storage.wrapping_sub(self.addresses.start as usize)
    }

    /// Where the host keeps the registers of the first context, which the others' follow.
    pub fn first_registers(&self) -> *mut Registers {
        self.registers.cast()
    }

    /// The window's storage, and each context's registers.
    pub fn contents(&mut self) -> (&mut [u8], &mut [Registers]) {
        // SAFETY: both are borrowed for as long as this lives, and no native code runs while this is borrowed.
        unsafe { (slice::from_raw_parts_mut(self.storage, 2 * self.addresses.len()), &mut *self.registers) }
    }

    /// The window's bytes, and their marks.
    fn halves(&mut self) -> (&mut [u8], &mut [u8]) {
        let len = self.addresses.len();
        self.contents().0.split_at_mut(len)
    }

    /// Has the sanitizer start afresh to look for races among the workers of `target`, or else stop.
    pub fn look_for_races(&mut self, target: Option<&Target>) {
        if let Some(watch) = &mut self.watch {
            watch.races =
                target.filter(|it| it.workers == WORKERS).map(|it| Races::new(it.atomic_store_bytes));
        }
    }

    /// Sets a word that guards some constructors, and says whether it was clear.
    pub fn claim(&mut self, address: u32) -> bool {
        let offset = (address - self.addresses.start) as usize;
        std::mem::replace(&mut self.halves().0[offset], 1) == 0
    }

    /// The error for a check that native code made itself.
    pub fn fault(&mut self, caller: Caller, detail: u32) -> Error {
        match self.sites[caller.site as usize].event {
            Event::Access { align, .. } if !detail.is_multiple_of(align) => {
                faults::misaligned(self.describe(detail))
            }
            Event::Access { bytes, writes, .. } => match self.locate(detail, bytes, writes) {
                Ok(_) => faults::stray(writes, self.describe(detail)),
                Err(error) => error,
            },
            Event::Mistake(Mistake::Assertion) => {
                let mut reader = Reader { tile: self, caller };
                let condition = reader.string(reader.pointer(detail), CONDITION_BYTES).unwrap_or_default();
                faults::mistake(Mistake::Assertion, &String::from_utf8_lossy(&condition))
            }
            Event::Mistake(mistake) => faults::mistake(mistake, ""),
            Event::Call | Event::Float { .. } => unreachable!("only hooks check these"),
        }
    }

    /// Adds the line of `site` to an error that has none, or else that of the call which led there.
    pub fn blame(&self, error: Error, site: u32, call_site: u32) -> Error {
        let [own, call] = [site, call_site].map(|site| self.sites.get(site as usize)?.line.as_ref());
        match own.filter(|line| line.is_users).or(call).or(own) {
            Some(line) if error.labels().is_empty() && own.is_some() => {
                error.label(line.location.clone(), "")
            }
            _ => error,
        }
    }

    fn describe(&self, address: u32) -> Option<String> {
        regions::describe(&(self.regions)(), address)
    }

    /// Shows the sanitizer the access that native code is about to make.
    pub fn check(&mut self, caller: Caller, pointer: u64) -> Result<()> {
        match self.sites[caller.site as usize].event {
            Event::Access { bytes, writes, is_shared, .. } => {
                self.show(caller, pointer, bytes, writes, is_shared)
            }
            _ => Ok(()),
        }
    }

    fn show(
        &mut self,
        caller: Caller,
        pointer: u64,
        bytes: u32,
        writes: bool,
        is_shared: bool,
    ) -> Result<()> {
        let Some(watch) = &mut self.watch else { return Ok(()) };
        watch.check(pointer, bytes, Touch::new(caller.worker, writes, is_shared, caller.site), self.sites)
    }

    /// The offsets in the window of a run, which must lie in it, and be writable if it is written.
    fn locate(&mut self, address: u32, bytes: u32, writes: bool) -> Result<Range<usize>> {
        let start = address.wrapping_sub(self.addresses.start) as usize;
        let offsets = start..start + bytes as usize;
        let (_, marks) = self.halves();
        let is_bad =
            |offset: &usize| marks.get(*offset).is_none_or(|&mark| writes && mark != Window::WRITABLE);
        if marks.get(offsets.clone()).is_some_and(|marks| !writes || !marks.contains(&0)) {
            return Ok(offsets);
        }
        let good_bytes = offsets.take_while(|offset| !is_bad(offset)).count();
        Err(faults::stray(writes, self.describe(address.wrapping_add(good_bytes as u32))))
    }

    /// Checks a hook's own access.
    fn access(&mut self, caller: Caller, pointer: u64, bytes: u32, writes: bool) -> Result<Range<usize>> {
        if bytes == 0 {
            return Ok(0..0);
        }
        self.show(caller, pointer, bytes, writes, false)?;
        self.locate(pointer as u32, bytes, writes)
    }

    pub fn copy(&mut self, caller: Caller, to: u64, from: u64, bytes: u32) -> Result<()> {
        let from = self.access(caller, from, bytes, false)?;
        let to = self.access(caller, to, bytes, true)?;
        self.halves().0.copy_within(from, to.start);
        Ok(())
    }

    pub fn fill(&mut self, caller: Caller, to: u64, byte: u8, bytes: u32) -> Result<()> {
        let to = self.access(caller, to, bytes, true)?;
        self.halves().0[to].fill(byte);
        Ok(())
    }

    /// What the float controls in `words` make of the `result` of an operation.
    pub fn control(
        &self,
        caller: Caller,
        words: &mut Registers,
        result: f32,
        arguments: [f32; 3],
    ) -> Result<f32> {
        let Event::Float { operands, gives_half } = self.sites[caller.site as usize].event else {
            return Ok(result);
        };
        let operands = &arguments[..operands];
        let trap = |exception: Exception| exception.error("").note(format!("the operands are {operands:?}"));
        let controls = registers::float_controls(words);
        match Exception::of(operands.iter().copied(), result)
            .filter(|&exception| controls.traps_on(exception))
        {
            Some(exception) => Err(trap(exception)),
            None if gives_half => registers::narrow(words, result).map(f32::from).map_err(trap),
            None => Ok(result),
        }
    }

    /// Formats into a buffer of `size` bytes, or prints if that is 0. Returns the length of the whole text.
    pub fn format(
        &mut self,
        caller: Caller,
        buffer: u64,
        size: u32,
        format: u64,
        arguments: u32,
    ) -> Result<u32> {
        let mut text = print::format(&mut Reader { tile: self, caller }, format, arguments)?;
        let len = text.len() as u32;
        if size == 0 {
            self.printed.extend(text.iter().take(PRINTED_BYTES - self.printed.len()));
            return Ok(len);
        }
        text.truncate(size as usize - 1);
        text.push(0);
        let to = self.access(caller, buffer, text.len() as u32, true)?;
        self.halves().0[to].copy_from_slice(&text);
        Ok(len)
    }
}

struct Reader<'t, 'a> {
    tile: &'t mut Tile<'a>,
    caller: Caller,
}

impl Memory for Reader<'_, '_> {
    fn read(&mut self, pointer: u64, bytes: u32) -> Result<&[u8]> {
        let offsets = self.tile.access(self.caller, pointer, bytes, false)?;
        Ok(&self.tile.halves().0[offsets])
    }

    fn pointer(&self, address: u32) -> u64 {
        origin::pointer(origin::WITHIN, address, address)
    }
}
