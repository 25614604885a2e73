//! The functions that native code calls.

#![allow(unsafe_code)]

use std::sync::LazyLock;

use corosensei::Yielder;
use ipusim_core::{Error, Result};
use ipusim_sim::codelet::image::Registers;

use super::tile::{Caller, Tile};
use crate::{
    abi::{Context, Hook},
    maths,
};

/// Why native code has stopped.
pub enum Stop {
    /// It has passed its horizon.
    Wait,
    /// It can go on when this has run.
    Assembly(Visit),
    /// With a bit for each register of the row that has a part of its result.
    Returned(u32),
}

/// Some assembly that C++ runs.
#[derive(Clone, Copy)]
pub struct Visit {
    pub site: u32,
    pub start: u32,
    /// Where a statement ends, and how many labels it has. A function returns instead.
    pub end: Option<(u32, u32)>,
    /// A bit for each register of the row that it is given.
    pub given: u32,
}

/// A hook finds this from its context.
#[repr(C)]
pub struct Worker<'a> {
    pub context: Context,
    pub tile: *mut Tile<'a>,
    /// After an error it is never resumed.
    pub yielder: *const Yielder<(), Result<Stop>>,
}

/// The addresses of the hooks, as [`Context::hooks`] has them.
pub static HOOKS: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let mut hooks = vec![0; Hook::COUNT];
    for (hook, function) in [
        (Hook::Fault, fault as *const ()),
        (Hook::Wait, wait as _),
        (Hook::Check, check as _),
        (Hook::Remember, remember as _),
        (Hook::Recall, recall as _),
        (Hook::Bound, bound as _),
        (Hook::Copy, copy as _),
        (Hook::Fill, fill as _),
        (Hook::Format, format as _),
        (Hook::Control, control as _),
        (Hook::Statement, statement as _),
        (Hook::Call, call as _),
    ] {
        hooks[hook as usize] = function.expose_provenance();
    }
    let functions = maths::FUNCTIONS.iter().flat_map(|it| [it.of_floats as *const (), it.of_doubles as _]);
    hooks.extend(functions.map(<*const ()>::expose_provenance));
    hooks
});

/// The worker on whose coroutine native code calls a hook. Only native code makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Current<'a>(*mut Worker<'a>);

impl<'a> Current<'a> {
    fn with_tile<T>(self, act: impl FnOnce(&mut Tile<'a>) -> T) -> T {
        // SAFETY: the tile outlives the coroutines, and none of them suspends while it has it.
        act(unsafe { &mut *(*self.0).tile })
    }

    fn suspend(self, stop: Result<Stop>) {
        // SAFETY: the yielder is that of the running coroutine.
        unsafe { &*(*self.0).yielder }.suspend(stop);
    }

    /// Does something on behalf of the code at `site`, and stops the worker if that fails.
    fn attempt<T>(self, site: u32, act: impl FnOnce(&mut Tile<'a>, Caller) -> Result<T>) -> T {
        // SAFETY: native code is waiting for this hook.
        let Context { worker, call_site, .. } = unsafe { (*self.0).context };
        let caller = Caller { worker: worker as usize, site };
        match self.with_tile(|tile| act(tile, caller).map_err(|error| tile.blame(error, site, call_site))) {
            Ok(value) => value,
            Err(error) => self.stop(error),
        }
    }

    fn stop(self, error: Error) -> ! {
        self.suspend(Err(error));
        unreachable!("a worker that has faulted is never resumed")
    }
}

extern "C" fn fault(worker: Current, site: u32, detail: u32) {
    worker.attempt(site, |tile, caller| Err(tile.fault(caller, detail)))
}

extern "C" fn wait(worker: Current) {
    worker.suspend(Ok(Stop::Wait));
}

extern "C" fn statement(worker: Current, site: u32, start: u32, end: u32, labels: u32, given: u32) {
    worker.suspend(Ok(Stop::Assembly(Visit { site, start, end: Some((end, labels)), given })));
}

extern "C" fn call(worker: Current, site: u32, start: u32, given: u32) {
    worker.suspend(Ok(Stop::Assembly(Visit { site, start, end: None, given })));
}

extern "C" fn check(worker: Current, site: u32, pointer: u64) {
    worker.attempt(site, |tile, caller| tile.check(caller, pointer));
}

extern "C" fn remember(worker: Current, address: u32, pointer: u64) {
    worker.with_tile(|tile| tile.watch.as_mut().map(|watch| watch.remember(address, pointer)));
}

extern "C" fn recall(worker: Current, address: u32, value: u32) -> u64 {
    worker.with_tile(|tile| tile.watch.as_ref().map_or(value.into(), |watch| watch.recall(address, value)))
}

extern "C" fn bound(worker: Current, address: u32, bytes: u32) -> u64 {
    worker.with_tile(|tile| tile.watch.as_mut().map_or(address.into(), |watch| watch.bound(address, bytes)))
}

extern "C" fn copy(worker: Current, site: u32, to: u64, from: u64, bytes: u32) {
    worker.attempt(site, |tile, caller| tile.copy(caller, to, from, bytes));
}

extern "C" fn fill(worker: Current, site: u32, to: u64, byte: u32, bytes: u32) {
    worker.attempt(site, |tile, caller| tile.fill(caller, to, byte as u8, bytes));
}

extern "C" fn control(worker: Current, site: u32, result: f32, a: f32, b: f32, c: f32) -> f32 {
    // SAFETY: native code is waiting for this hook, and the registers are its own.
    let registers = unsafe { &mut *(*worker.0).context.registers.cast::<Registers>() };
    worker.attempt(site, |tile, caller| tile.control(caller, registers, result, [a, b, c]))
}

extern "C" fn format(worker: Current, site: u32, buffer: u64, size: u32, format: u64, arguments: u32) -> u32 {
    worker.attempt(site, |tile, caller| tile.format(caller, buffer, size, format, arguments))
}
