//! What native code and the simulator agree on.

use std::ptr;

use ipusim_core::Location;

use crate::{
    inline::registers,
    ir::{Line, Mistake},
};

/// The slots after which a worker is taken to be stuck: about five seconds on a chip.
pub const SLOT_LIMIT: u64 = 1 << 30;

/// The one function that native code exports. It takes a context and the number of a constructor, of a class's entry or
/// of a function that assembly calls. It returns a bit for each register that has a part of the result.
pub const EXPORT: &str = "ipusim_run";

/// One worker's state, which every native function takes first.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    /// Where the host would keep address 0 of the window.
    pub memory: *mut u8,
    /// The functions of [`Hook`], and then each of [`crate::maths::FUNCTIONS`] for floats and for doubles.
    pub hooks: *const usize,
    pub sections: *const u32,
    pub registers: *mut u32,
    /// A count for each of [`Tables::meters`], if they are kept.
    pub counts: *mut u64,
    /// The worker's time. A function keeps it in a register, and stores it for whoever it calls or returns to.
    pub slots: u64,
    /// The last slot in which the worker may touch shared memory without waiting for the others.
    pub horizon: u64,
    /// The tile's cycle counter at slot 0.
    pub clock: u64,
    /// How low the host's stack may go.
    pub host_stack_end: usize,
    pub stack_pointer: u32,
    pub stack_end: u32,
    pub tile: u32,
    pub worker: u32,
    pub vertex: u32,
    /// Set by each store to shared memory.
    pub has_stored: bool,
    /// The site of the latest call in the user's code, to blame for a fault in a library function.
    pub call_site: u32,
    /// The label by which the last `asm goto` left.
    pub label: u32,
    /// The registers in which values go to and from assembly.
    pub row: [u32; registers::COUNT],
}

impl Context {
    /// One that has yet to run, on no tile.
    pub const BLANK: Self = Self {
        memory: ptr::null_mut(),
        hooks: ptr::null(),
        sections: ptr::null(),
        registers: ptr::null_mut(),
        counts: ptr::null_mut(),
        slots: 0,
        horizon: u64::MAX,
        clock: 0,
        host_stack_end: 0,
        stack_pointer: 0,
        stack_end: 0,
        tile: 0,
        worker: 0,
        vertex: 0,
        has_stored: false,
        call_site: u32::MAX,
        label: 0,
        row: [0; _],
    };
}

/// The functions that native code calls. Each takes the context first.
#[derive(Clone, Copy)]
pub enum Hook {
    /// `(site, detail)`. It does not return.
    Fault,
    /// `()`. It returns when no other worker is behind this one.
    Wait,
    /// `(site, pointer)`, before each access under the sanitizer.
    Check,
    /// `(address, pointer)`, as a pointer is stored under the sanitizer.
    Remember,
    /// `(address, value) -> pointer`, as one is loaded.
    Recall,
    /// `(address, bytes) -> pointer`, for a local.
    Bound,
    /// `(site, to, from, bytes)`.
    Copy,
    /// `(site, to, byte, bytes)`.
    Fill,
    /// `(site, buffer, size, format, arguments) -> length`.
    Format,
    /// `(site, result, a, b, c) -> result`, after an operation on one lane of floats, if the float controls may be set.
    Control,
    /// `(site, start, end, labels, given)`, which runs an `asm` statement. `given` has a bit for each input in the row.
    Statement,
    /// `(site, address, given)`, which calls a function in assembly.
    Call,
}

impl Hook {
    pub const COUNT: usize = Self::Call as usize + 1;
}

/// Under the sanitizer a pointer has 64 bits: an address, and above it what the pointer was derived from. The top two
/// bits of that say how to read the rest.
pub mod origin {
    pub const PAYLOAD: u32 = (1 << 30) - 1;
    /// An address in the object, or at its end. That is all there is to know of a pointer made from an integer.
    pub const WITHIN: u32 = 0;
    /// The address at which the object starts.
    pub const START: u32 = 1 << 30;
    /// The number of a local.
    pub const LOCAL: u32 = 2 << 30;

    pub fn pointer(kind: u32, payload: u32, address: u32) -> u64 {
        u64::from(kind | payload & PAYLOAD) << 32 | u64::from(address)
    }
}

/// A place in the code that a hook may hear of.
pub struct Site {
    pub line: Option<Line>,
    pub event: Event,
}

#[derive(Clone, Copy)]
pub enum Event {
    /// A fault here comes with the address.
    Access {
        bytes: u32,
        align: u32,
        writes: bool,
        is_shared: bool,
    },
    Mistake(Mistake),
    /// An operation on so many floats.
    Float {
        operands: usize,
        gives_half: bool,
    },
    Call,
}

/// What the numbers in native code refer to.
#[derive(Default)]
pub struct Tables {
    pub sites: Vec<Site>,
    /// For each counter, the slots that one count stands for on each line.
    pub meters: Vec<Vec<(Location, u64)>>,
}
