//! A linked class as a routine of the tile's image.

mod builds;
mod coroutine;
mod hooks;
mod interpreter;
mod mixed;
mod print;
mod races;
mod regions;
mod tile;
mod watch;
mod workers;

use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::Range,
    sync::Arc,
};

use builds::Builds;
use coroutine::Native;
use interpreter::{Decoded, Interpreter};
use ipusim_asm::{
    isa::Mode,
    run::{self, Timing},
};
use ipusim_core::{Location, Result, Target};
use ipusim_sim::{
    codelet::{
        Cost, Kind,
        image::{Launch, Routine, Section, Stacks, State},
    },
    floats,
};
use mixed::Mixed;
use regions::Places;
use smallvec::smallvec;
use tile::Tile;
use watch::Watch;

use crate::{
    abi::Context,
    build::Toolchain,
    link::{Constructors, Entry, Program},
    native::Options,
    reflect::{self, Member, Storage, WORKERS},
    state::{self, Given},
};

pub struct Class {
    program: Program,
    kind: Kind,
    bytes: usize,
    members: Vec<Member>,
    /// The cycles in a slot.
    workers: usize,
    /// What may be behind any fault.
    suspicion: Option<String>,
    sets_float_controls: bool,
    builds: Builds,
    decoded: Decoded,
}

impl Class {
    pub fn new(
        tools: Arc<Toolchain>,
        program: Program,
        class: &reflect::Class,
        target: &Target,
    ) -> Result<Self> {
        Ok(Self {
            suspicion: suspicion(&program, class),
            sets_float_controls: program.sets_float_controls(),
            program,
            kind: class.kind,
            bytes: class.bytes,
            members: class.members()?.to_vec(),
            workers: target.workers,
            builds: Builds::new(tools),
            decoded: Decoded::default(),
        })
    }

    fn parts<'a>(&'a self, words: &'a [u32]) -> impl Iterator<Item = state::Part<'a>> {
        state::parts(&self.members, self.bytes, words)
    }

    /// Points the state at the operands, and fills each array that is given a tensor.
    fn connect(&self, Launch { window, state, operands, words, .. }: &mut Launch) -> Result<()> {
        for part in self.parts(words) {
            if let (Storage::Array { .. }, Given::Operands(given)) = (part.member.storage, &part.given) {
                let values = window.bytes(&operands[given.start]).to_vec();
                window.bytes(state)[part.member.offset..][..values.len()].copy_from_slice(&values);
            }
            let connected = part.connect(window.bytes(state), state.start, operands);
            connected.map_err(|error| error.context(format!("field `{}`", part.member.name)))?;
        }
        Ok(())
    }

    /// Runs the constructors that this tile has yet to, and then the vertex, each by `run`.
    fn run_all(
        &self,
        native: Native,
        first: Range<usize>,
        sections: &[u32],
        target: &Target,
        mut run: impl FnMut(Entry, Range<usize>) -> Result<Timing>,
    ) -> Result<Timing> {
        for Constructors { guard, functions } in &self.program.constructors {
            if native.with_tile(|tile| tile.claim(sections[*guard])) {
                let one = first.start..first.start + 1;
                functions
                    .iter()
                    .try_for_each(|&function| run(Entry::Function(function), one.clone()).map(drop))?;
            }
        }
        native.with_tile(|tile| tile.look_for_races((first.len() > 1).then_some(target)));
        run(self.program.entry, first)
    }
}

fn suspicion(program: &Program, class: &reflect::Class) -> Option<String> {
    let Entry::Assembly(place) = program.entry else {
        let why = || {
            format!(
                "it is marked `isExternalCodelet`, but its C++ ran: no assembly defines `{}`",
                class.symbol()
            )
        };
        return class.is_external.then(why);
    };
    match (program.assembly.as_ref()?.mode(place)?, class.kind) {
        (Mode::Supervisor, Kind::Worker | Kind::MultiWorker) => Some(
            "its assembly is the supervisor's, but the class is no `SupervisorVertex`; it may need `__IPU__`"
                .to_owned(),
        ),
        _ => None,
    }
}

impl Routine for Class {
    fn sections(&self) -> &[Section] {
        &self.program.sections
    }

    fn is_assembly(&self) -> bool {
        matches!(self.program.entry, Entry::Assembly(_))
    }

    fn stacks(&self) -> Stacks {
        self.program.stacks
    }

    fn state(&self, operand_bytes: &[u32], words: &[u32]) -> Result<State> {
        state::initial(&self.members, self.bytes, operand_bytes, words)
    }

    #[expect(unsafe_code, reason = "it runs native code")]
    fn run(&self, mut launch: Launch<'_>) -> Result<Cost> {
        self.connect(&mut launch)?;
        let Launch { target, window, sections, stacks, registers, state, operands, mut usage, .. } = launch;
        assert!(sections.len() == self.program.sections.len() && registers.len() == stacks.len());
        // A rehearsal uses the build of its real run, and its counts go nowhere.
        let is_counted = usage.is_some() || launch.is_sanitized;
        let decode = |linked| self.decoded.at(sections, linked, target);
        let decoded = self.program.assembly.as_ref().map(decode).transpose()?;
        let has_cxx = !self.program.functions.is_empty();
        let assembly_sets_controls =
            || has_cxx && decoded.as_ref().is_some_and(|it| it.sets_float_controls());
        let options = Options {
            window: window.addresses(),
            workers: self.workers,
            is_sanitized: launch.is_sanitized,
            is_counted,
            is_controlled: !floats::controls().is_ieee()
                || self.sets_float_controls
                || assembly_sets_controls(),
        };
        let build = has_cxx.then(|| self.builds.get(&self.program, options)).transpose()?;

        // C++'s counters come first, and then assembly's.
        let meters = build.map_or(0, |build| build.tables.meters.len());
        let counters = decoded.as_ref().filter(|_| usage.is_some()).map(|program| program.counters());
        let mut spare_counts = Vec::new();
        let counts = usage.as_mut().map_or(&mut spare_counts, |usage| &mut usage.counts);
        counts.resize(meters + counters.unwrap_or(0), 0);
        let (cxx_counts, assembly_counts) = counts.split_at_mut(meters);

        let places = Places { state: state.start, operands, sections, stacks };
        let regions =
            || regions::of(&places, &self.members, self.bytes, self.parts(launch.words), self.sections());
        let mut tile = Tile::new(window, registers, build.map_or(&[], |build| &build.tables.sites), &regions);
        tile.watch = (launch.is_sanitized && has_cxx).then(|| Watch::new(regions(), state.clone()));
        let interpreter = decoded.as_deref().map(|program| Interpreter {
            program,
            target,
            clock: launch.clock,
            counts: counters.map(|_| assembly_counts),
            listing: launch.listing,
            watch: launch.is_sanitized.then(|| interpreter::watch(&regions(), has_cxx)),
        });

        let first = match self.kind {
            Kind::Worker => launch.worker..launch.worker + 1,
            Kind::MultiWorker => 0..WORKERS,
            Kind::Supervisor => target.workers..target.workers + 1,
        };
        let registers = tile.first_registers();
        let counts = cxx_counts.as_mut_ptr();
        let context = |number: usize| Context {
            sections: sections.as_ptr(),
            registers: registers.wrapping_add(number).cast(),
            counts,
            clock: launch.clock,
            stack_pointer: stacks[number].end,
            stack_end: stacks[number].start,
            tile: launch.tile as u32,
            worker: if number == target.workers { WORKERS } else { number } as u32,
            vertex: state.start,
            ..Context::BLANK
        };
        // SAFETY: the build is for this window and this mode, and the lengths were set or checked above.
        let native = build.map(|build| unsafe { Native::new(build.export, &raw mut tile) });
        let outcome = match (native, interpreter, self.program.entry) {
            (Some(native), Some(interpreter), _) => {
                let mut mixed = Mixed {
                    program: &self.program,
                    sections,
                    stacks,
                    native,
                    context: &context,
                    interpreter,
                };
                self.run_all(native, first, sections, target, |entry, first| {
                    mixed.run(entry, first, state.start)
                })
            }
            (Some(native), None, _) => self.run_all(native, first, sections, target, |entry, first| {
                let Entry::Function(function) = entry else { unreachable!("there is no assembly") };
                let mut busy = smallvec![0; stacks.len()];
                for (number, slots) in first.clone().zip(workers::run(native, function, first, &context)?) {
                    busy[number] = Cost::slots(slots).cycles(target);
                }
                Ok(Timing { end: busy.iter().copied().max().unwrap_or(0), busy })
            }),
            (None, Some(mut interpreter), Entry::Assembly(place)) => {
                let address = place.address(sections);
                let entry = run::Entry {
                    kind: self.kind,
                    worker: launch.worker,
                    address,
                    state: state.start,
                    stacks,
                };
                interpreter.on(&mut tile, |program, tile| run::run_vertex(program, tile, &entry))
            }
            _ => unreachable!("a program has its entry"),
        };
        if !launch.is_rehearsal && !tile.printed.is_empty() {
            // Standard output may be carrying JSON.
            _ = io::stderr().write_all(&tile.printed);
        }

        let Timing { end, busy } =
            outcome.map_err(|error| self.suspicion.iter().fold(error, |error, why| error.note(why)))?;
        if let Some(usage) = usage {
            usage.cycles_by_worker.resize(stacks.len(), 0);
            usage.cycles_by_worker.iter_mut().zip(busy).for_each(|(total, cycles)| *total += cycles);
        }
        Ok(Cost::supervisor(end))
    }

    fn cycles_by_line(&self, counts: &[u64]) -> BTreeMap<Location, u64> {
        let meters = self.builds.counted().map_or(&[][..], |build| &build.tables.meters);
        let assembly = self.decoded.any().zip(counts.get(meters.len()..));
        let mut cycles = assembly.map(|(program, counts)| program.cycles_by_line(counts)).unwrap_or_default();
        for (lines, &count) in meters.iter().zip(counts).filter(|(_, count)| **count > 0) {
            for (line, slots) in lines {
                *cycles.entry(line.clone()).or_default() += count * slots * self.workers as u64;
            }
        }
        cycles
    }
}
