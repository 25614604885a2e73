//! Runs one vertex under the checks.

use ipusim_core::{Code, Error, Target};
use smallvec::SmallVec;

use super::{DEFINED, Tag, first_undefined, words::WordOwners};
use crate::{
    codelet::{
        Access, Cost, Frame, Kind, Operand, Port, Variant,
        image::{Mode, Site},
    },
    floats::{self, Checkpoint, FloatControls},
};

/// What outputs hold before the real run.
const UNWRITTEN: u8 = 0xa5;

/// What undefined bytes become in rehearsals: NaN or -1, a huge positive number, and zero. Between them they
/// fall on both sides of nearly any comparison.
const PROBES: [u8; 3] = [0xff, 0x7b, 0x00];

/// An operand with a tag for each byte.
pub struct TaggedOperand<'tile> {
    pub field: usize,
    pub port: Port,
    pub bytes: Operand<'tile>,
    /// The tags before the run.
    pub tags: &'tile [Tag],
}

impl TaggedOperand<'_> {
    fn bytes(&self) -> &[u8] {
        self.bytes.bytes()
    }
}

/// Why a vertex failed.
pub enum Finding {
    Error(Error),
    /// Undefined data in this field steered the vertex. Only the caller can name the variable.
    Steered {
        field: usize,
        tag: Tag,
    },
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A copy of an operand, aligned for any field.
#[derive(Default)]
struct ScratchCopy {
    storage: Vec<u8>,
    start: usize,
}

impl ScratchCopy {
    fn fill_from(&mut self, bytes: &[u8]) -> &mut [u8] {
        const ALIGN: usize = 64;
        self.storage.clear();
        self.storage.reserve(bytes.len() + ALIGN);
        self.start = self.storage.as_ptr().align_offset(ALIGN);
        self.storage.resize(self.start, 0);
        self.storage.extend_from_slice(bytes);
        self.bytes()
    }

    fn bytes(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }
}

/// What is kept for one operand while its vertex is checked.
#[derive(Default)]
struct Record {
    undefined: Option<Tag>,
    original: Vec<u8>,
    scratch: ScratchCopy,
    owners: WordOwners,
    /// Empty while every byte is defined.
    tags_after: Vec<Tag>,
}

/// Checks vertices, reusing its buffers.
#[derive(Default)]
pub struct Inspector {
    records: Vec<Record>,
    /// The tile's generators and float controls around the real run, since rehearsals must draw what it did.
    before: Checkpoint,
    after: Checkpoint,
    /// The cost of each worker of the last vertex.
    pub worker_costs: Vec<Cost>,
}

/// What does not change from one run of a vertex to the next.
pub struct Subject<'a, 'site> {
    pub variant: &'a Variant,
    pub kind: Kind,
    pub words: &'a [u32],
    pub target: &'a Target,
    pub clock: u64,
    /// Where it runs, if it is a routine.
    pub site: Option<&'a mut Site<'site>>,
}

impl Subject<'_, '_> {
    fn run(&mut self, operands: &mut [Operand], worker: Option<usize>, mode: Mode) -> Result<Cost, Error> {
        if let Some(site) = &mut self.site {
            return site.run(operands, self.words, self.target, mode);
        }
        let frame = Frame::new(operands, self.words, self.target).at(self.clock);
        self.variant.run(if mode == Mode::Rehearsal { frame.rehearsing() } else { frame.for_worker(worker) })
    }

    fn field_name(&self, operand: &TaggedOperand) -> &str {
        &self.variant.fields()[operand.field].name
    }
}

impl Inspector {
    /// Runs a vertex as the engine would, and checks it.
    pub fn run(&mut self, subject: &mut Subject, operands: &mut [TaggedOperand]) -> Result<Cost, Finding> {
        self.prepare(operands);
        let steering = operands
            .iter()
            .zip(&self.records)
            .find_map(|(operand, record)| record.undefined.map(|tag| (operand.field, tag)));
        self.before.save();
        let outcome = self.run_workers(subject, operands)?;
        self.after.save();
        if steering.is_none() {
            outcome.as_ref().map_err(Error::clone)?;
        }

        for &probe in &PROBES[..if steering.is_some() { PROBES.len() } else { 1 }] {
            self.before.restore();
            let rehearsed = self.rehearse(subject, operands, probe);
            self.after.restore();
            if rehearsed != outcome {
                return Err(match steering {
                    Some((field, tag)) => Finding::Steered { field, tag },
                    None => unrepeatable("its cost or its fault").into(),
                });
            }
            if outcome.is_ok() {
                self.compare(subject, operands, probe, steering.map(|(_, tag)| tag))?;
            }
        }
        Ok(outcome?)
    }

    /// Checks that the last vertex, which had this `cost`, has it too with no values but those that it is timed by.
    pub fn check_timing(
        &mut self,
        subject: &Subject,
        operands: &[TaggedOperand],
        cost: Cost,
    ) -> Result<(), Error> {
        let Subject { variant, words, target, .. } = *subject;
        if !variant.can_skip_values() {
            return Ok(());
        }
        let mut copies = Vec::from_iter(operands.iter().zip(&mut self.records).map(|(operand, record)| {
            let scratch = record.scratch.fill_from(if operand.port.writes() {
                &record.original
            } else {
                operand.bytes()
            });
            if !variant.is_timed_by(operand.field) {
                scratch.fill(PROBES[1]);
            }
            if operand.port.writes() { Operand::Exclusive(scratch) } else { Operand::Shared(scratch) }
        }));
        floats::set_controls(FloatControls::IEEE);
        if variant.run(Frame::new(&mut copies, words, target).needing_values(false)) == Ok(cost) {
            return Ok(());
        }
        Err(Error::new(Code::Fault, "its cost or its fault changes when its values are not needed")
            .help("list each field whose values decide those in `timed_by`"))
    }

    /// Writes the tags of an operand that the last vertex wrote.
    pub fn update_tags(&self, operand: usize, tags: &mut [Tag]) {
        match &self.records[operand].tags_after[..] {
            [] => tags.fill(DEFINED),
            after => tags.copy_from_slice(after),
        }
    }

    fn prepare(&mut self, operands: &mut [TaggedOperand]) {
        self.records.resize_with(self.records.len().max(operands.len()), Record::default);
        for (operand, record) in operands.iter_mut().zip(&mut self.records) {
            record.undefined =
                operand.port.reads().then(|| first_undefined(operand.tags)).flatten().map(|(_, tag)| tag);
            if let Operand::Exclusive(bytes) = &mut operand.bytes {
                if operand.port.access == Access::Output {
                    bytes.fill(UNWRITTEN);
                }
                (**bytes).clone_into(&mut record.original);
                record.tags_after.clear();
            }
        }
    }

    /// The real run, a worker at a time. The outer error is a finding, and the inner one the vertex's own.
    fn run_workers(
        &mut self,
        subject: &mut Subject,
        operands: &mut [TaggedOperand],
    ) -> Result<Result<Cost, Error>, Finding> {
        // A routine's workers may wait for one another, so they run together, and it looks for their races.
        let several = subject.kind == Kind::MultiWorker && subject.site.is_none();
        for (operand, record) in operands.iter().zip(&mut self.records) {
            if several && operand.port.writes() {
                record.owners.watch(operand.bytes(), subject.target.atomic_store_bytes);
            }
        }
        self.worker_costs.clear();
        for worker in 0..if several { subject.target.workers } else { 1 } {
            let mut borrowed: SmallVec<[Operand; 8]> =
                operands.iter_mut().map(|operand| operand.bytes.reborrow()).collect();
            match subject.run(&mut borrowed, several.then_some(worker), Mode::Sanitized) {
                Ok(cost) => self.worker_costs.push(cost),
                Err(fault) => return Ok(Err(fault)),
            }
            drop(borrowed);
            for (operand, record) in operands.iter().zip(&mut self.records) {
                if several
                    && operand.port.writes()
                    && let Some((byte, other)) = record.owners.credit(worker, operand.bytes())
                {
                    let name = subject.field_name(operand);
                    let element = byte / operand.port.dtype.size();
                    let message = format!(
                        "workers {other} and {worker} write the same word, at element {element} of `{name}`"
                    );
                    return Err(Error::new(Code::Race, message)
                        .note("a store narrower than a word rewrites all of it, so one worker's data can be lost")
                        .help("align the field, and split the work on word boundaries as `Worker::elements` does")
                        .into());
                }
            }
        }
        Ok(Ok(self.worker_costs.iter().copied().fold(Cost::default(), Cost::max)))
    }

    /// Runs the vertex on copies of its operands, in which everything undefined is `probe`.
    fn rehearse(
        &mut self,
        subject: &mut Subject,
        operands: &[TaggedOperand],
        probe: u8,
    ) -> Result<Cost, Error> {
        let mut copies: SmallVec<[Operand; 8]> = (operands.iter().zip(&mut self.records))
            .map(|(operand, record)| {
                if !operand.port.writes() && record.undefined.is_none() {
                    return Operand::Shared(operand.bytes());
                }
                let scratch = record.scratch.fill_from(if operand.port.writes() {
                    &record.original
                } else {
                    operand.bytes()
                });
                if operand.port.access == Access::Output {
                    scratch.fill(probe);
                } else if record.undefined.is_some() {
                    for (byte, &tag) in scratch.iter_mut().zip(operand.tags) {
                        *byte = if tag == DEFINED { *byte } else { probe };
                    }
                }
                if operand.port.writes() { Operand::Exclusive(scratch) } else { Operand::Shared(scratch) }
            })
            .collect();
        subject.run(&mut copies, None, Mode::Rehearsal)
    }

    /// Marks what the rehearsal computed differently as undefined, with the tag of its likely `source`.
    fn compare(
        &mut self,
        subject: &Subject,
        operands: &[TaggedOperand],
        probe: u8,
        source: Option<Tag>,
    ) -> Result<(), Error> {
        for (operand, record) in operands.iter().zip(&mut self.records).filter(|(it, _)| it.port.writes()) {
            let real = operand.bytes();
            let rehearsed = &*record.scratch.bytes();
            if real == rehearsed {
                continue;
            }
            let name = subject.field_name(operand);
            let size = operand.port.dtype.size();
            let pairs = real.chunks_exact(size).zip(rehearsed.chunks_exact(size)).enumerate();
            for (element, (real, rehearsed)) in
                pairs.filter(|(_, (real, rehearsed))| !real.iter().eq(*rehearsed))
            {
                let is_all = |bytes: &[u8], value| bytes.iter().all(|&byte| byte == value);
                if operand.port.access == Access::Output
                    && is_all(real, UNWRITTEN)
                    && is_all(rehearsed, probe)
                {
                    let message = format!("element {element} of the output `{name}` is left unwritten");
                    return Err(Error::new(Code::Uninitialized, message)
                        .help("write every element, or declare the field `InOut`"));
                }
                let own =
                    Some(operand.tags[element * size]).filter(|&tag| tag != DEFINED && operand.port.reads());
                let tag =
                    own.or(source).ok_or_else(|| unrepeatable(&format!("element {element} of `{name}`")))?;
                record.tags_after.resize(operand.tags.len(), DEFINED);
                record.tags_after[element * size..][..size].fill(tag);
            }
        }
        Ok(())
    }
}

fn unrepeatable(what: &str) -> Error {
    Error::new(Code::Uninitialized, format!("{what} changes from run to run on the same inputs"))
        .note("it reads an output before writing it, or its `compute_all` disagrees with its `compute`")
        .help("declare a field `InOut` if the codelet builds on what it holds")
}
