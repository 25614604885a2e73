//! The state of every tile, and a thread's view of the one that it is running.

use std::{
    cell::{Cell, RefCell},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
};

use half::slice::HalfFloatSliceExt;
use ipusim_core::{Target, f16};

use super::{FloatControls, Generator, traps};

thread_local! {
    static UNITS: RefCell<Option<Arc<FloatUnits>>> = const { RefCell::new(None) };
    static TILE: Cell<usize> = const { Cell::new(0) };
    /// The first worker of the running vertex.
    static WORKER: Cell<usize> = const { Cell::new(0) };
    static CONTROLS: Cell<FloatControls> = const { Cell::new(FloatControls::IEEE) };
}

/// The state of a machine's tiles. Only the thread that runs a tile touches its part.
pub struct FloatUnits {
    seed: u64,
    contexts: usize,
    controls: Vec<AtomicU32>,
    /// For each worker, and last the supervisor. They are seeded when the tile first draws.
    generators: Vec<Mutex<Vec<Generator>>>,
}

/// While this lasts, the thread can run tiles.
pub struct Attached<'units>(&'units FloatUnits);

impl FloatUnits {
    pub fn new(target: &Target, tiles: usize, seed: u64, controls: FloatControls) -> Arc<Self> {
        Arc::new(Self {
            seed,
            contexts: target.workers + 1,
            controls: (0..tiles).map(|_| controls.bits().into()).collect(),
            generators: (0..tiles).map(|_| Mutex::default()).collect(),
        })
    }

    pub fn attach(self: &Arc<Self>) -> Attached<'_> {
        // The thread keeps its reference, since threads that counted it up and down in every step would contend.
        UNITS.with_borrow_mut(|units| {
            if !units.as_ref().is_some_and(|units| Arc::ptr_eq(units, self)) {
                *units = Some(self.clone());
            }
        });
        Attached(self)
    }
}

impl Attached<'_> {
    #[inline]
    pub fn turn_to(&self, tile: usize) {
        TILE.set(tile);
        CONTROLS.set(FloatControls::from_bits(self.0.controls[tile].load(Ordering::Relaxed)));
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        CONTROLS.set(FloatControls::IEEE);
        WORKER.set(0);
    }
}

/// Says which worker the next vertex starts on.
#[inline]
pub fn on_worker(worker: usize) {
    WORKER.set(worker);
}

fn with_units<R>(act: impl FnOnce(&FloatUnits, usize) -> R) -> R {
    UNITS.with_borrow(|units| act(units.as_ref().expect("a vertex is running"), TILE.get()))
}

/// Lends the tile's generators as they are, which may be none yet.
fn with_stored<R>(act: impl FnOnce(&FloatUnits, &mut Vec<Generator>) -> R) -> R {
    with_units(|units, tile| {
        act(units, &mut units.generators[tile].lock().unwrap_or_else(PoisonError::into_inner))
    })
}

/// The running tile's controls.
#[inline]
pub fn controls() -> FloatControls {
    CONTROLS.get()
}

/// Sets them, for this vertex and all later ones.
pub fn set_controls(controls: FloatControls) {
    CONTROLS.set(controls);
    with_units(|units, tile| units.controls[tile].store(controls.bits(), Ordering::Relaxed));
}

/// Lends all of the running tile's generators, and says which is that of the vertex's first worker.
pub fn with_generators<R>(act: impl FnOnce(&mut [Generator], usize) -> R) -> R {
    with_stored(|&FloatUnits { seed, contexts, .. }, generators| {
        let sequence = |context| (TILE.get() * contexts + context) as u64;
        generators
            .extend((generators.len()..contexts).map(|context| Generator::seeded(seed, sequence(context))));
        act(generators, WORKER.get())
    })
}

/// Rounds floats to halves as the tile's controls say.
#[inline]
pub fn narrow_all(values: &[f32], out: &mut [f16]) {
    if controls().is_ieee() { out.convert_from_f32_slice(values) } else { narrow_controlled(values, out, 0) }
}

/// The same for one float, on a `worker` that is counted from the vertex's first.
#[inline]
pub fn narrow(value: f32, worker: usize) -> f16 {
    let mut half = [f16::from_f32(value)];
    if !controls().is_ieee() {
        narrow_controlled(&[value], &mut half, worker);
    }
    half[0]
}

fn narrow_controlled(values: &[f32], out: &mut [f16], worker: usize) {
    let controls = controls();
    with_generators(|generators, first| {
        let mut generator = generators[first + worker];
        for (half, &value) in out.iter_mut().zip(values) {
            let exception;
            (*half, exception) = controls.narrow(value, || generator.draw());
            if let Some(exception) = exception {
                traps::raise(exception, half, || {
                    format!("{value:?} is beyond the largest half, {}", f16::MAX)
                });
            }
        }
        generators[first + worker] = generator;
    });
}

/// The running tile's state at some moment, so that the sanitizer can run a vertex again from there.
#[derive(Default)]
pub struct Checkpoint {
    controls: FloatControls,
    generators: Vec<Generator>,
}

impl Checkpoint {
    pub fn save(&mut self) {
        self.controls = controls();
        with_stored(|_, generators| self.generators.clone_from(generators));
    }

    pub fn restore(&self) {
        set_controls(self.controls);
        with_stored(|_, generators| generators.clone_from(&self.generators));
    }
}
