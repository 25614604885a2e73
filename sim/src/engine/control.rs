//! Follows the control program through one run.

use std::collections::BTreeMap;

use ipusim_core::{Array, Buffer, Code, Error, Result, text};

use super::{
    Observer, Trace,
    machine::{Failure, Running},
};
use crate::{
    executable::{Action, BlockKind, ComputeSet, Executable, Instruction, Step, Stream},
    sanitize::{self, DEFINED, Finding, Tag},
};

/// One run, from its first step to its last.
pub struct Run<'a, 'run> {
    pub machine: &'a Running<'a, 'run>,
    pub inputs: &'a BTreeMap<String, Array>,
    pub outputs: &'a mut BTreeMap<String, Array>,
    pub trace: &'a mut Trace,
    pub observer: &'a mut dyn Observer,
    pub max_supersteps: u64,
}

/// What a run keeps from step to step.
struct Progress {
    previous_step: Option<usize>,
    /// Host streams since the last superstep.
    streams_in_a_row: u64,
    has_run: Vec<bool>,
    tile_used: Vec<bool>,
    /// The run's supersteps, if they do not depend on data.
    expected: Option<u64>,
}

impl<'run> Run<'_, 'run> {
    pub fn complete(mut self) -> Result<()> {
        let executable = self.machine.executable();
        let (least, exact) = count_supersteps(executable, &executable.program);
        if least > self.max_supersteps {
            return Err(self.too_long());
        }
        let mut progress = Progress {
            previous_step: None,
            streams_in_a_row: 0,
            has_run: vec![false; executable.steps.len()],
            tile_used: vec![false; executable.target.tiles()],
            expected: exact.then_some(least),
        };
        let outcome = self.follow(&executable.program, &mut progress);
        self.trace.totals.tiles_used = progress.tile_used.iter().filter(|&&used| used).count();
        outcome
    }

    fn follow(&mut self, program: &[Instruction], progress: &mut Progress) -> Result<()> {
        for instruction in program {
            match instruction {
                Instruction::Run(step) => _ = self.step(*step, progress)?,
                Instruction::Repeat { times, body } => {
                    (0..*times).try_for_each(|_| self.follow(body, progress))?
                }
                Instruction::While { prelude, test, body } => loop {
                    self.follow(prelude, progress)?;
                    if !self.step(*test, progress)? {
                        break;
                    }
                    self.follow(body, progress)?;
                },
                Instruction::If { test, then_body, else_body } => {
                    let holds = self.step(*test, progress)?;
                    self.follow(if holds { then_body } else { else_body }, progress)?;
                }
            }
        }
        Ok(())
    }

    /// Runs a step. Returns whether its predicate holds, if it has one.
    fn step(&mut self, number: usize, progress: &mut Progress) -> Result<bool> {
        let executable = self.machine.executable();
        let step = &executable.steps[number];
        let _span = tracing::trace_span!("step", name = step.name).entered();
        let at_step = |error: Error| error.or_at(&executable.origins[step.origin]);
        if self.machine.is_sanitized() {
            self.forget_newborn(step, progress.previous_step);
        }
        if let Action::Compute(set) = &step.action
            && !std::mem::replace(&mut progress.has_run[number], true)
        {
            set.tiles.iter().for_each(|work| progress.tile_used[work.tile as usize] = true);
        }
        let supersteps = self.trace.totals.supersteps;
        let holds = self.act(number, step).map_err(at_step)?;

        progress.previous_step = Some(number);
        // A loop of host streams alone takes no supersteps, and must end too.
        progress.streams_in_a_row =
            if self.trace.totals.supersteps > supersteps { 0 } else { progress.streams_in_a_row + 1 };
        let most_streams = self.max_supersteps.saturating_add(executable.steps.len() as u64);
        if self.trace.totals.supersteps > self.max_supersteps || progress.streams_in_a_row > most_streams {
            return Err(at_step(self.too_long()));
        }
        self.observer.progress(self.trace.totals.supersteps, progress.expected);
        Ok(holds)
    }

    fn act(&mut self, number: usize, step: &'run Step) -> Result<bool> {
        let (target, start) = (&self.machine.executable().target, self.trace.totals.cycles);
        let mut holds = false;
        match &step.action {
            Action::Compute(set) => return self.compute(number, step, set).map(|()| false),
            Action::Copy(copy) => {
                self.machine.copy(copy);
                self.trace.totals.add_superstep(target, &step.exchange, 0);
            }
            Action::Test(stream) => {
                holds = self.read(stream, || "a branch".to_owned())?.get(0) != 0.0;
                self.trace.totals.add_superstep(
                    target,
                    &step.exchange,
                    step.exchange.longest + target.branch_cycles,
                );
            }
            Action::StreamIn(stream) => {
                self.machine.stream_in(stream, self.inputs[&step.name].bytes());
                stream.pieces.first().inspect(|piece| self.machine.tag(piece.block as usize, DEFINED));
            }
            Action::StreamOut(stream) => {
                let array = self.read(stream, || format!("output `{}`", step.name))?;
                self.outputs.insert(step.name.clone(), array);
            }
            Action::Print(stream) => {
                let array = self.read(stream, || format!("the printed tensor `{}`", step.name))?;
                self.observer.print(&step.name, &array);
            }
        }
        if let Action::StreamIn(stream) | Action::StreamOut(stream) | Action::Print(stream) = &step.action {
            self.trace.totals.cycles = start.saturating_add(stream.cycles);
            self.trace.totals.host_cycles += self.trace.totals.cycles - start;
        }
        if !self.trace.steps.is_empty() {
            self.trace.record(number, start, [].into_iter(), &[]);
        }
        Ok(holds)
    }

    fn compute(&mut self, number: usize, step: &Step, set: &'run ComputeSet) -> Result<()> {
        let (target, start) = (&self.machine.executable().target, self.trace.totals.cycles);
        let tally = self.machine.compute(set);
        if let Some(failure) = tally.failure {
            return Err(self.explain(failure, step, set));
        }
        let totals = &mut self.trace.totals;
        totals.vertices += set.vertices.len() as u64;
        totals.compute_tile_cycles += tally.compute_cycles;
        totals.add_superstep(target, &step.exchange, tally.end);
        if let Some(write_back) = &step.write_back {
            totals.add_superstep(target, write_back, 0);
        }
        if !self.trace.steps.is_empty() {
            self.trace.record(number, start, self.machine.tile_cycles(set), &tally.cycles_by_codelet);
        }
        Ok(())
    }

    /// Reads a view, which under the sanitizer must be defined, for the `purpose` that an error names.
    fn read(&self, stream: &'run Stream, purpose: impl FnOnce() -> String) -> Result<Array> {
        let mut bytes = Buffer::zeroed(stream.bytes())?;
        let tag_bytes = self.machine.is_sanitized().then_some(stream.bytes() * size_of::<Tag>());
        let mut tags = tag_bytes.map(Buffer::zeroed).transpose()?;
        let mut tags = tags.as_deref_mut().map(bytemuck::cast_slice_mut::<u8, Tag>);
        self.machine.stream_out(stream, &mut bytes, tags.as_deref_mut());
        if let Some((byte, tag)) = tags.and_then(|tags| sanitize::first_undefined(tags)) {
            let element = if stream.shape.is_empty() {
                String::new()
            } else {
                format!("element {} of ", byte / stream.dtype.size())
            };
            let step = self.trace.totals.supersteps;
            return Err(
                self.undefined(tag, &format!("reaches {element}{}, after superstep {step}", purpose()))
            );
        }
        Array::from_buffer(stream.dtype, &stream.shape, bytes)
    }

    /// Marks the blocks whose lives start here as undefined, unless a loop has only come round again.
    fn forget_newborn(&self, step: &Step, previous_step: Option<usize>) {
        for &block in &step.births {
            let live = &self.machine.executable().memory.blocks[block].live;
            if previous_step.is_none_or(|previous| !live.contains(&previous)) {
                self.machine.tag(block, sanitize::tag_of(block));
            }
        }
    }

    fn explain(&self, Failure { tile, codelet, finding }: Failure, step: &Step, set: &ComputeSet) -> Error {
        let (codelet, superstep) = (&set.codelets[codelet], self.trace.totals.supersteps + 1);
        let error = match finding {
            Finding::Error(error) => error,
            Finding::Steered { field, tag } => {
                let field = &codelet.variant().fields()[field].name;
                self.undefined(tag, &format!("reaches an index or a branch, through `{field}`"))
            }
        };
        error
            .context(format!("`{}` on tile {tile}", codelet.name()))
            .at(&self.machine.executable().origins[codelet.origin], "")
            .note(format!("this was superstep {superstep}, in compute set `{}`", step.name))
    }

    fn undefined(&self, tag: Tag, consequence: &str) -> Error {
        let Executable { memory, origins, .. } = self.machine.executable();
        let block = &memory.blocks[sanitize::block_of(tag)];
        let error = Error::new(
            Code::Uninitialized,
            format!("data in `{}` that nothing wrote {consequence}", block.name),
        )
        .note(format!("`{}` is made at {}", block.name, origins[block.origin]));
        if block.kind == BlockKind::Variable {
            error.help("write all of it first, with `fill` or `copy`")
        } else {
            error
        }
    }

    fn too_long(&self) -> Error {
        Error::new(
            Code::Limit,
            format!("the run takes more than {} supersteps", text::grouped(self.max_supersteps)),
        )
        .help("check that every loop ends, or raise the bound with `--max-supersteps`")
    }
}

/// The fewest supersteps that `program` can take, and whether it always takes that many.
fn count_supersteps(executable: &Executable, program: &[Instruction]) -> (u64, bool) {
    let counts = program.iter().map(|instruction| match instruction {
        Instruction::Run(step) => match &executable.steps[*step] {
            Step { action: Action::Compute(_) | Action::Copy(_), write_back, .. } => {
                (1 + u64::from(write_back.is_some()), true)
            }
            _ => (0, true),
        },
        Instruction::Repeat { times, body } => {
            let (each, exact) = count_supersteps(executable, body);
            (each.saturating_mul(*times), exact)
        }
        Instruction::While { .. } | Instruction::If { .. } => (1, false),
    });
    counts.fold((0, true), |(total, all_exact), (count, exact)| {
        (total.saturating_add(count), all_exact && exact)
    })
}
