//! Follows the control program through one run.

use std::{collections::BTreeMap, sync::Arc};

use ipusim_core::{Array, Buffer, Result, limits};

use super::{
    EngineOptions, Observer, Streams, Superstep, Time, Trace, findings,
    machine::Running,
    remote::{self, RemoteMemory},
};
use crate::{
    executable::{Action, ComputeSet, Entry, Executable, Instruction, Point, Remote, Step, Stream},
    sanitize::{self, Tag},
};

/// From so many iterations on, it pays to look whether tiles can run ahead.
const LONG_LOOP: u64 = 16;

/// What a run has of the host.
pub struct Host<'a> {
    pub inputs: &'a BTreeMap<String, Array>,
    pub outputs: &'a mut BTreeMap<String, Array>,
    /// If there is one, it takes the outputs that end the run, by their steps, and they stay on the tiles.
    pub left: Option<&'a mut BTreeMap<String, usize>>,
    pub remote: &'a mut RemoteMemory,
    pub streams: &'a mut dyn Streams,
    pub observer: &'a mut dyn Observer,
    /// What the tiles' cycle counters showed when the trace began.
    pub clock: u64,
}

/// One run, from its first step to its last.
struct Run<'a, 'run> {
    machine: &'a Running<'a, 'run>,
    executable: &'run Executable,
    host: Host<'a>,
    trace: &'a mut Trace,
    max_supersteps: u64,
    is_timing_only: bool,
    /// The supersteps that the trace has of earlier runs.
    earlier_supersteps: u64,
    /// The run's supersteps, if they do not depend on data.
    expected: Option<u64>,
    previous_point: Option<usize>,
    /// Host streams since the last superstep.
    streams_in_a_row: u64,
    items_read: BTreeMap<&'run str, u64>,
    has_run: Vec<bool>,
    /// Whether only outputs are to come, so that the tiles will not change again.
    is_ending: bool,
}

/// Runs `entry` to its end, or to its first error.
pub fn run<'a>(
    machine: &'a Running<'a, '_>,
    entry: &Entry,
    host: Host<'a>,
    options: &EngineOptions,
    trace: &'a mut Trace,
) -> Result<()> {
    let executable = machine.executable();
    let (least, is_exact) = count_supersteps(executable, &entry.program);
    // Whoever sets a bound on a profiled run wants to see it up to there. Otherwise, why wait for the error?
    let wants_the_start = options.profile && options.max_supersteps != limits::SUPERSTEPS;
    if least > options.max_supersteps && !wants_the_start {
        return Err(findings::too_long(options.max_supersteps));
    }
    let mut run = Run {
        machine,
        executable,
        host,
        earlier_supersteps: trace.totals.supersteps,
        trace,
        max_supersteps: options.max_supersteps,
        is_timing_only: options.timing_only,
        expected: is_exact.then_some(least),
        previous_point: None,
        streams_in_a_row: 0,
        items_read: BTreeMap::new(),
        has_run: vec![false; executable.steps.len()],
        is_ending: false,
    };
    let can_stay = |instruction: &&Instruction| match **instruction {
        Instruction::Run(point) => {
            let step = &executable.steps[executable.points[point].step];
            matches!(step.action, Action::StreamOut(_)) && !executable.ports.outputs[&step.name].is_stream
        }
        _ => false,
    };
    let (body, ending) =
        entry.program.split_at(entry.program.len() - entry.program.iter().rev().take_while(can_stay).count());
    run.follow(body)?;
    run.is_ending = true;
    run.follow(ending)
}

impl<'run> Run<'_, 'run> {
    fn follow(&mut self, program: &[Instruction]) -> Result<()> {
        for instruction in program {
            match instruction {
                Instruction::Run(point) => _ = self.step(*point)?,
                Instruction::Repeat { number, times, body } => {
                    self.in_loop(*number, |run| run.repeat(*number, *times, body))?
                }
                Instruction::While { number, prelude, test, ends_on, body } => {
                    self.in_loop(*number, |run| {
                        loop {
                            run.follow(prelude)?;
                            if (run.step(*test)? != 0.0) == *ends_on {
                                return Ok(());
                            }
                            run.iterate(*number, body)?;
                        }
                    })?
                }
                Instruction::If { test, then_body, else_body } => {
                    let holds = self.step(*test)? != 0.0;
                    self.follow(if holds { then_body } else { else_body })?;
                }
                Instruction::Switch { test, cases, default } => {
                    let value = self.step(*test)? as i64;
                    self.follow(cases.get(&value).unwrap_or(default))?;
                }
            }
        }
        Ok(())
    }

    /// Counts what `follow` does towards a loop, even if it ends in an error.
    fn in_loop(&mut self, number: usize, follow: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let before = (!self.trace.loops.is_empty()).then(|| self.trace.clocks.times.clone());
        let outcome = follow(self);
        if let Some(before) = before {
            self.trace.leave_loop(number, &before);
        }
        outcome
    }

    fn repeat(&mut self, number: usize, times: u64, body: &[Instruction]) -> Result<()> {
        let mut local = None;
        let mut done = 0;
        while done < times {
            let stretch = local.as_ref().map_or(1, |local| self.machine.run_ahead(local, times - done));
            (0..stretch).try_for_each(|_| self.iterate(number, body))?;
            if done == 0 && times >= LONG_LOOP {
                local = self.machine.local_body(body).map(Arc::new);
            }
            done += stretch;
        }
        Ok(())
    }

    fn iterate(&mut self, number: usize, body: &[Instruction]) -> Result<()> {
        if let Some(trace) = self.trace.loops.get_mut(number) {
            trace.iterations += 1;
        }
        self.follow(body)
    }

    /// Runs the step at a point. Returns the scalar that it tests, if it is a test.
    fn step(&mut self, point: usize) -> Result<f64> {
        let Point { step: number, births } = &self.executable.points[point];
        let step = &self.executable.steps[*number];
        let _span = tracing::trace_span!("step", name = step.name).entered();
        if self.machine.is_sanitized() {
            self.mark_undefined(births);
        }
        self.previous_point = Some(point);
        let supersteps = self.trace.totals.supersteps;
        let outcome =
            self.act(*number, step).and_then(|tested| self.check_progress(supersteps).map(|()| tested));
        outcome.map_err(|error| error.or_at(&self.executable.origins[step.origin]))
    }

    /// Marks the blocks whose lives start here as undefined, unless a loop has only come round again.
    fn mark_undefined(&self, births: &[usize]) {
        for &block in births {
            let live = &self.executable.memory.blocks[block].live;
            if self.previous_point.is_none_or(|previous| !live.contains(previous)) {
                self.machine.tag(block, sanitize::tag_of(block));
            }
        }
    }

    /// Decides whether the run goes on, after a step that began with so many supersteps done.
    fn check_progress(&mut self, supersteps_before: u64) -> Result<()> {
        let supersteps = self.trace.totals.supersteps;
        // A loop of host streams alone takes no supersteps, and must end too.
        self.streams_in_a_row = if supersteps > supersteps_before { 0 } else { self.streams_in_a_row + 1 };
        let supersteps = supersteps - self.earlier_supersteps;
        let most_streams = self.max_supersteps.saturating_add(self.executable.points.len() as u64);
        if supersteps > self.max_supersteps || self.streams_in_a_row > most_streams {
            return Err(findings::too_long(self.max_supersteps));
        }
        self.host.observer.progress(supersteps, self.expected);
        if self.host.observer.should_stop() { Err(findings::interrupted(supersteps)) } else { Ok(()) }
    }

    fn act(&mut self, number: usize, step: &'run Step) -> Result<f64> {
        let target = &self.executable.target;
        let mut tested = 0.0;
        match &step.action {
            Action::Compute(set) => return self.compute(number, step, set).map(|()| tested),
            Action::Copy(copy) => self.machine.copy(copy),
            Action::Test(stream) => tested = self.read(stream, || "a branch".to_owned())?.get(0),
            Action::StreamIn(stream) => self.stream_in(&step.name, stream)?,
            Action::StreamOut(_) | Action::Print(_) if self.is_timing_only => {}
            Action::StreamOut(stream) => self.stream_out(number, &step.name, stream)?,
            Action::Print(stream) => {
                let array = self.read(stream, || format!("the printed tensor `{}`", step.name))?;
                self.host.observer.print(&step.name, &array);
            }
            Action::Remote(remote) => self.remote(remote)?,
        }
        let at = Superstep { step: number, writes_back: false };
        let spans = self.trace.advance(at, &step.exchange, |part| match step.action {
            Action::Copy(_) => Time::on_device(target, part, 0, 0),
            Action::Test(_) => Time::on_device(target, part, part.longest + target.branch_cycles, 0),
            _ => Time::on_host(part),
        });
        self.trace.totals.supersteps += u64::from(matches!(step.action, Action::Copy(_) | Action::Test(_)));
        self.trace.record(number, spans, [].into_iter(), &[]);
        Ok(tested)
    }

    fn compute(&mut self, number: usize, step: &Step, set: &'run ComputeSet) -> Result<()> {
        let target = &self.executable.target;
        let trace = &mut *self.trace;
        if !std::mem::replace(&mut self.has_run[number], true) {
            trace.note_tiles_used(set);
        }
        for group in step.exchange.groups() {
            let met = self.host.clock.wrapping_add(trace.clocks.times[trace.clocks.last_of(group)].cycles);
            for part in group {
                self.machine.set_clock(part.chip, met.wrapping_add(target.sync_cycles + part.link_cycles));
            }
        }
        let mut tally = self.machine.compute(number, set);
        if let Some(failure) = tally.failure {
            return Err(findings::failed_vertex(
                self.executable,
                failure,
                step,
                set,
                trace.totals.supersteps + 1,
            ));
        }
        trace.totals.vertices += set.vertices.len() as u64;
        trace.totals.supersteps += 1 + u64::from(step.write_back.is_some());

        let by_chip = tally.by_chip();
        let at = Superstep { step: number, writes_back: false };
        let spans = trace.advance(at, &step.exchange, |part| {
            let vertices = by_chip(part.chip);
            Time::on_device(target, part, vertices.end, vertices.compute_cycles)
        });
        if !trace.steps.is_empty() {
            trace.record(number, spans, tally.cycles_by_tile.iter().copied(), &tally.cycles_by_codelet);
            for (position, (codelet, usage)) in set.codelets.iter().zip(&tally.usages).enumerate() {
                if let Some(routine) = codelet.routine {
                    let by_line = self.executable.images.routines[routine].cycles_by_line(&usage.counts);
                    trace.steps[number].break_down(position, &usage.cycles_by_worker, by_line);
                }
            }
        }
        if let Some(write_back) = &step.write_back {
            let at = Superstep { writes_back: true, ..at };
            let spans = trace.advance(at, write_back, |part| Time::on_device(target, part, 0, 0));
            trace.record_write_back(number, spans);
        }
        Ok(())
    }

    fn remote(&mut self, &Remote { buffer: number, ref rows, ref data, stores }: &'run Remote) -> Result<()> {
        let buffer = &self.executable.remote_buffers[number];
        let rows =
            remote::rows(buffer, &self.read(rows, || format!("the choice of a row of `{}`", buffer.name))?)?;
        if stores {
            let array = self.read(data, || format!("remote buffer `{}`", buffer.name))?;
            return self.host.remote.store(number, buffer, &rows, array.bytes());
        }
        self.machine.stream_in(data, &self.host.remote.load(number, buffer, &rows)?);
        Ok(())
    }

    fn stream_in(&mut self, name: &'run str, stream: &'run Stream) -> Result<()> {
        let port = &self.executable.ports.inputs[name];
        if port.is_stream {
            let items = self.items_read.entry(name).or_default();
            let item = self.host.streams.read(name)?.ok_or_else(|| findings::end_of_stream(name, *items))?;
            port.check(name, &item).map_err(|error| error.context(format!("item {items}")))?;
            *items += 1;
            self.machine.stream_in(stream, item.bytes());
        } else {
            self.machine.stream_in(stream, self.host.inputs[name].bytes());
        }
        Ok(())
    }

    fn stream_out(&mut self, step: usize, name: &str, stream: &'run Stream) -> Result<()> {
        if let Some(left) = self.host.left.as_mut().filter(|_| self.is_ending && !self.machine.is_sanitized())
        {
            left.insert(name.to_owned(), step);
            return Ok(());
        }
        let array = self.read(stream, || format!("output `{name}`"))?;
        if self.executable.ports.outputs[name].is_stream {
            return self.host.streams.write(name, array);
        }
        self.host.outputs.insert(name.to_owned(), array);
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
            let supersteps = self.trace.totals.supersteps;
            let consequence = format!("reaches {element}{}, after superstep {supersteps}", purpose());
            return Err(findings::undefined(self.executable, tag, &consequence));
        }
        Array::from_buffer(stream.dtype, &stream.shape, bytes)
    }
}

/// The fewest supersteps that `program` can take, and whether it always takes that many.
fn count_supersteps(executable: &Executable, program: &[Instruction]) -> (u64, bool) {
    let counts = program.iter().map(|instruction| match instruction {
        Instruction::Run(point) => match &executable.steps[executable.points[*point].step] {
            Step { action: Action::Compute(_) | Action::Copy(_), write_back, .. } => {
                (1 + u64::from(write_back.is_some()), true)
            }
            _ => (0, true),
        },
        Instruction::Repeat { times, body, .. } => {
            let (each, exact) = count_supersteps(executable, body);
            (each.saturating_mul(*times), exact || *times == 0)
        }
        Instruction::While { .. } | Instruction::If { .. } | Instruction::Switch { .. } => (1, false),
    });
    counts.fold((0, true), |(total, all_exact), (count, exact)| {
        (total.saturating_add(count), all_exact && exact)
    })
}
