//! Brings a vertex's image and operands into a window, runs it, and takes back what it may keep.

use std::ops::Range;

use ipusim_core::{Result, Target};
use smallvec::SmallVec;

use super::{
    layout::{Image, Layout},
    listing::Listing,
    registers::{self, Registers},
    routine::{Launch, Routine, Usage},
    window::Window,
};
use crate::codelet::{cost::Cost, frame::Operand, panics};

/// The part of a tile's image that its vertices change.
#[derive(Debug, Default)]
pub struct LoadedImage {
    variables: Vec<u8>,
    states: Vec<u8>,
    registers: Vec<Registers>,
}

impl LoadedImage {
    /// `image` before any vertex has run. It must fit its tile.
    pub fn new(Image { layout, states }: &Image) -> Self {
        Self {
            variables: layout.data[layout.constants.len()..].to_vec(),
            states: states.clone(),
            registers: vec![[0; _]; layout.stacks.len()],
        }
    }
}

/// Why a vertex is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// For its results.
    Plain,
    /// For its results, with each access checked.
    Sanitized,
    /// To see what the last sanitized run would have done with other operands. The image stays as it is.
    Rehearsal,
}

/// One vertex in its place.
pub struct Site<'a> {
    /// Its code.
    pub routine: &'a dyn Routine,
    /// The routine's number in the layout.
    pub number: usize,
    /// The tile's layout.
    pub layout: &'a Layout,
    /// The rest of the tile's image.
    pub image: &'a mut LoadedImage,
    /// Room for the sanitizer to keep what the vertex started from.
    pub snapshot: &'a mut LoadedImage,
    /// Where to run it.
    pub window: &'a mut Window,
    /// The addresses of its state.
    pub state: Range<u32>,
    /// The address of each of its operands.
    pub addresses: &'a [u32],
    /// As in [`Launch`].
    pub tile: usize,
    /// As in [`Launch`].
    pub worker: usize,
    /// As in [`Launch`].
    pub clock: u64,
    /// As in [`Launch`].
    pub usage: Option<&'a mut Usage>,
    /// Where its instructions are listed, if its tile is traced.
    pub listing: Option<&'a mut Listing>,
}

impl Site<'_> {
    /// Runs the vertex on `operands`.
    pub fn run(
        &mut self,
        operands: &mut [Operand],
        words: &[u32],
        target: &Target,
        mode: Mode,
    ) -> Result<Cost> {
        let Self { layout, window, snapshot, .. } = self;
        let LoadedImage { variables, states, registers } = &mut *self.image;
        let state = &mut states[(self.state.start - layout.end()) as usize..][..self.state.len()];
        if mode == Mode::Sanitized {
            variables.clone_into(&mut snapshot.variables);
            (*state).clone_into(&mut snapshot.states);
            registers.clone_into(&mut snapshot.registers);
        }
        let mut spare_registers;
        let (variables, state, registers) = if mode == Mode::Rehearsal {
            spare_registers = snapshot.registers.clone();
            (&mut snapshot.variables, &mut snapshot.states[..], &mut spare_registers)
        } else {
            (variables, state, registers)
        };

        let stacks = layout.variables.end..layout.end();
        window.bytes(&layout.constants).copy_from_slice(&layout.data[..layout.constants.len()]);
        window.open(&layout.variables).copy_from_slice(variables);
        window.open(&stacks);
        window.open(&self.state).copy_from_slice(state);
        let mut places = SmallVec::<[Range<u32>; 8]>::new();
        for (operand, &address) in operands.iter().zip(self.addresses) {
            let bytes = operand.bytes();
            // An empty operand lies nowhere, so it points at the code, where no access is right.
            let address = if bytes.is_empty() { layout.start } else { address };
            let place = address..address + bytes.len() as u32;
            // A chip does not guard inputs, so a store to one is only lost.
            window.open(&place).copy_from_slice(bytes);
            places.push(place);
        }

        registers::load(registers);
        let launch = Launch {
            target,
            tile: self.tile,
            worker: self.worker,
            clock: self.clock,
            window,
            sections: &layout.addresses[&self.number],
            stacks: &layout.stacks,
            registers,
            state: self.state.clone(),
            operands: &places,
            words,
            is_sanitized: mode != Mode::Plain,
            is_rehearsal: mode == Mode::Rehearsal,
            usage: self.usage.as_deref_mut().filter(|_| mode != Mode::Rehearsal),
            listing: self.listing.as_deref_mut().filter(|_| mode != Mode::Rehearsal),
        };
        let outcome = panics::contain(|| self.routine.run(launch));
        registers::store(registers);

        if mode != Mode::Rehearsal {
            variables.copy_from_slice(window.bytes(&layout.variables));
            state.copy_from_slice(window.bytes(&self.state));
        }
        for (operand, place) in operands.iter_mut().zip(&places) {
            if let Operand::Exclusive(bytes) = operand {
                bytes.copy_from_slice(window.bytes(place));
            }
        }
        for used in places.iter().chain([&(layout.constants.start..stacks.end), &self.state]) {
            window.clear(used);
        }
        let listed = self.listing.as_deref_mut().map_or(Ok(()), Listing::flush);
        outcome.and_then(|cost| listed.map(|()| cost))
    }
}
