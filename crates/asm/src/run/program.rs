//! Linked code, decoded.

use std::{collections::BTreeMap, ops::Range};

use ipusim_core::{Location, Target};

use super::decode;
use crate::isa::{
    Instruction,
    cpu::{Cpu, Flow, Op},
    csr,
    form::{Number, Unit},
};

/// The most bundles in a loop that is taken to be waiting.
const POLLING_BUNDLES: usize = 32;

/// An instruction in its place.
#[derive(Clone, Debug)]
pub struct Word {
    /// Its address.
    pub address: u32,
    /// What it is.
    pub instruction: Instruction,
    /// Whether it issues together with the next.
    pub opens_bundle: bool,
    /// Its source.
    pub location: Location,
}

/// What a context issues in one turn: a bundle, or a lone instruction.
pub(super) struct Issue {
    pub words: Range<usize>,
    pub ops: Range<usize>,
    /// Only an `rpt` has one.
    pub body: Option<Body>,
}

/// The bundles that an `rpt` repeats.
pub(super) struct Body {
    pub addresses: Range<u32>,
    pub ops: Range<usize>,
    /// Of one trip.
    pub slots: u64,
    /// What a chip would trap on: a word, and what is wrong with it.
    pub flaw: Option<(usize, &'static str)>,
}

/// An op, with what the loops around it need.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub op: Op,
    /// Its issue's, if it is the last op of that, and else none.
    pub slots: u32,
    pub issue: u32,
}

/// Code at its addresses on a tile, ready to run.
pub struct Program {
    pub(super) words: Vec<Word>,
    pub(super) issues: Vec<Issue>,
    pub(super) entries: Vec<Entry>,
    pub(super) addresses: Range<u32>,
    /// For each word of `addresses`, the first op of the issue that starts there, or else `u32::MAX`.
    starts: Vec<u32>,
    /// Whether it has a loop that only another context or the clock can end.
    pub(super) polls: bool,
}

impl Program {
    /// Decodes `words`. Those of a section must be together and in order.
    pub fn new(words: Vec<Word>, target: &Target) -> Self {
        let addresses = words.iter().map(|word| word.address);
        let addresses = addresses.clone().min().unwrap_or(0)..addresses.max().map_or(0, |last| last + 4);
        let mut program = Self {
            words: Vec::new(),
            issues: Vec::new(),
            entries: Vec::new(),
            starts: vec![u32::MAX; addresses.len() / 4],
            addresses,
            polls: false,
        };
        let mut first = 0;
        for issue in words.chunk_by(|word, _| word.opens_bundle) {
            let following = words.get(first + issue.len()).map(|word| word.address);
            program.add(issue, first, following, target);
            first += issue.len();
        }
        program.words = words;
        for number in 0..program.issues.len() {
            program.issues[number].body = program.body(number);
            program.polls |= program.ends_polling_loop(number);
        }
        program
    }

    /// How long [`Tile::counts`](super::Tile::counts) must be.
    pub fn counters(&self) -> usize {
        self.issues.len()
    }

    /// The cycles on each line. Programs of the same sections have the same counters, wherever those lie.
    pub fn cycles_by_line(&self, counts: &[u64]) -> BTreeMap<Location, u64> {
        let mut cycles = BTreeMap::new();
        for (issue, &count) in self.issues.iter().zip(counts).filter(|(_, count)| **count > 0) {
            *cycles.entry(self.leading_word(issue).location.clone()).or_default() += count;
        }
        cycles
    }

    /// Whether an instruction or a bundle starts at `address`.
    pub fn has(&self, address: u32) -> bool {
        self.start(address).is_some()
    }

    /// The line of what starts at `address`.
    pub fn location(&self, address: u32) -> Option<&Location> {
        Some(&self.leading_word(self.issue_of(self.start(address)?)).location)
    }

    /// Whether it may write `$FP_CTL` or `$FP_ICTL`.
    pub fn sets_float_controls(&self) -> bool {
        self.words.iter().any(|Word { instruction, .. }| {
            let register = || instruction.number(|_| true);
            match instruction.mnemonic() {
                "uput" => register() == Some(csr::FP_CTL),
                "put" => register() == Some(csr::FP_ICTL),
                _ => false,
            }
        })
    }

    /// Whether contexts must take strict turns, since one may be waiting for another.
    pub fn polls(&self) -> bool {
        self.polls
    }

    #[inline(always)]
    pub(super) fn start(&self, address: u32) -> Option<usize> {
        // This puts an address that is not a multiple of four out of range.
        let word = address.wrapping_sub(self.addresses.start).rotate_right(2);
        self.starts.get(word as usize).filter(|&&op| op != u32::MAX).map(|&op| op as usize)
    }

    pub(super) fn run_issue(&self, issue: &Issue, cpu: &mut Cpu) -> Flow {
        let mut flows = self.entries[issue.ops.clone()].iter().map(|entry| (entry.op.run)(cpu, &entry.op));
        flows.find(|&flow| flow != Flow::Next).unwrap_or(Flow::Next)
    }

    pub(super) fn issue_of(&self, op: usize) -> &Issue {
        &self.issues[self.entries[op].issue as usize]
    }

    pub(super) fn words_of(&self, issue: &Issue) -> &[Word] {
        &self.words[issue.words.clone()]
    }

    /// The word that an issue's time is put down to.
    pub(super) fn leading_word(&self, issue: &Issue) -> &Word {
        let words = self.words_of(issue);
        words.iter().find(|word| !word.instruction.is_idle()).unwrap_or(&words[0])
    }

    fn add(&mut self, words: &[Word], first_word: usize, following: Option<u32>, target: &Target) {
        let address = words[0].address;
        let next_address = address + 4 * words.len() as u32;
        let blank = decode::blank(address..next_address);
        let issue = self.issues.len() as u32;
        let first = self.entries.len();
        self.entries.extend(
            decode::issue(words.iter().map(|word| &word.instruction), blank).into_iter().map(|op| Entry {
                op,
                slots: 0,
                issue,
            }),
        );
        let ops = first..self.entries.len();
        let slots = words.iter().map(|word| word.instruction.slots(target)).max().unwrap_or(1);
        self.entries[ops.end - 1].slots = slots.try_into().unwrap_or(u32::MAX);
        self.starts[(address - self.addresses.start) as usize / 4] = first as u32;
        self.issues.push(Issue { words: first_word..first_word + words.len(), ops, body: None });

        // Where the code stops, a free jump to the next address lets the loops go on with no test of their own.
        if following != Some(next_address) {
            let run = |cpu: &mut Cpu, op: &Op| cpu.flow(Flow::Jump, op.next_address);
            self.entries.push(Entry { op: Op { run, ..blank }, slots: 0, issue });
        }
    }

    fn body(&self, number: usize) -> Option<Body> {
        let rpt = &self.issues[number];
        let bundles = self.words[rpt.words.start].instruction.number(|kind| kind == Number::Size)? + 1;
        let start = self.entries[rpt.ops.start].op.next_address;
        let mut body = Body {
            addresses: start..start + 8 * bundles,
            ops: rpt.ops.end..rpt.ops.end,
            slots: 0,
            flaw: None,
        };
        let mut issues = self.issues[number + 1..].iter();
        body.flaw = body.addresses.clone().step_by(8).find_map(|address| {
            if !address.is_multiple_of(8) {
                return Some((rpt.words.start, "the body of this `rpt` is not aligned to 8 bytes"));
            }
            let Some(issue) = issues.next().filter(|issue| self.words[issue.words.start].address == address)
            else {
                return Some((rpt.words.start, "the body of this `rpt` runs past the end of the code"));
            };
            body.ops.end = issue.ops.end;
            body.slots += u64::from(self.entries[issue.ops.end - 1].slots);
            match self.words_of(issue) {
                [_] => Some((issue.words.start, "the body of an `rpt` can hold only bundles")),
                [main, ..] if !main.instruction.form.unit.may_repeat() => Some((
                    issue.words.start,
                    "the body of an `rpt` cannot hold a branch or a system instruction",
                )),
                _ => None,
            }
        });
        Some(body)
    }

    /// Whether an issue branches back round a loop that loads, and whose trips otherwise come to be all alike.
    fn ends_polling_loop(&self, number: usize) -> bool {
        let last = self.issues[number].words.clone();
        let target = self.words[last.start].instruction.number(|kind| kind == Number::Address);
        let Some(first) =
            target.and_then(|address| self.start(address)).map(|op| self.entries[op].issue as usize)
        else {
            return false;
        };
        if first > number || number - first > POLLING_BUNDLES {
            return false;
        }
        let words = &self.words[self.issues[first].words.start..last.start];
        let units = || words.iter().map(|word| word.instruction.form.unit);
        units().any(|unit| unit == Unit::Load)
            && !units().any(|unit| matches!(unit, Unit::Store | Unit::Jump | Unit::Exit | Unit::Repeat))
            && self.settles(&self.issues[first..=number])
    }

    /// Whether a loop's registers stop changing if memory does. A counter never does, but a load for the next trip does.
    fn settles(&self, issues: &[Issue]) -> bool {
        let instructions = |issue| self.words_of(issue).iter().map(|word| &word.instruction);
        let mut changing = issues.iter().flat_map(instructions).fold(0, |mask, it| mask | it.target_mask());
        loop {
            let after = issues.iter().fold(changing, |before, issue| {
                instructions(issue).fold(before, |mask, it| match it.source_mask() & before {
                    0 => mask & !it.target_mask(),
                    _ => mask | it.target_mask(),
                })
            });
            if after == changing {
                return after == 0;
            }
            changing = after;
        }
    }
}
