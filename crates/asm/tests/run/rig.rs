//! A tile with one field, at `$mvertex_base`.

use std::{ops::Range, sync::Arc};

use ipusim_asm::{
    Linker, assemble,
    run::{Entry, Region, Tile, Timing, Use, Watch, run_vertex},
};
use ipusim_core::{Error, Result, Target};
use ipusim_sim::codelet::{Kind, image::Window};

/// Where the field is, and a second one in interleaved memory.
pub const FIELD: u32 = 0x50000;
pub const INTERLEAVED: u32 = 0x80000;

#[derive(Clone)]
pub struct Rig {
    pub target: Target,
    kind: Kind,
    code: String,
    bytes: Vec<u8>,
    is_sanitized: bool,
    is_traced: bool,
}

#[derive(Debug)]
pub struct Outcome {
    pub bytes: Vec<u8>,
    pub timing: Timing,
    pub trace: String,
    pub cycles_by_line: Vec<(u32, u64)>,
}

impl Outcome {
    pub fn values<T: bytemuck::Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.bytes)
    }
}

impl Rig {
    /// One worker runs `code`, and exits.
    pub fn worker(code: &str) -> Self {
        Self::of(Kind::Worker, &format!(".worker; {code}\nexitz $mzero"))
    }

    pub fn workers(code: &str) -> Self {
        Self { kind: Kind::MultiWorker, ..Self::worker(code) }
    }

    /// The supervisor runs `code` and returns. It may start workers at `job`.
    pub fn supervisor(code: &str, job: &str) -> Self {
        Self::of(
            Kind::Supervisor,
            &format!(".supervisor; {code}\nbr $lr\n.worker; .align 8; job: {job}\nexitz $mzero"),
        )
    }

    fn of(kind: Kind, code: &str) -> Self {
        let code = format!(".allow_invalid_repeat; .align 8; .globl main; main: {code}");
        Self { target: Target::mk2(), kind, code, bytes: vec![0; 64], is_sanitized: false, is_traced: false }
    }

    pub fn field<T: bytemuck::Pod>(self, values: &[T]) -> Self {
        Self { bytes: bytemuck::cast_slice(values).to_vec(), ..self }
    }

    pub fn sanitized(self) -> Self {
        Self { is_sanitized: true, ..self }
    }

    pub fn traced(self) -> Self {
        Self { is_traced: true, ..self }
    }

    pub fn run(&self) -> Outcome {
        self.attempt().unwrap_or_else(|error| panic!("{}", show(&error)))
    }

    pub fn error(&self) -> String {
        show(&self.attempt().expect_err("it should fail"))
    }

    fn attempt(&self) -> Result<Outcome> {
        let target = &self.target;
        let mut linker = Linker::new(vec![Arc::new(assemble("test.S", &self.code)?)]);
        let mut sections = Vec::new();
        let main = linker.require("main", &mut sections)?.expect("it is global");
        let addresses = vec![target.memory_base as u32; sections.len()];
        let program = linker.finish(&mut sections)?.program(&addresses, target)?;

        let field = FIELD..FIELD + self.bytes.len() as u32;
        let stacks: Vec<Range<u32>> =
            (0..7).map(|number| 0x60000 + 512 * number).map(|at| at..at + 512).collect();
        let mut regions = vec![Region { addresses: field.clone(), use_: Use::Output }];
        regions.push(Region { addresses: INTERLEAVED..INTERLEAVED + 64, use_: Use::Read });
        regions.extend(stacks.iter().map(|stack| Region { addresses: stack.clone(), use_: Use::Scratch }));
        let mut window = Window::new(target.addresses())?;
        let Range { start, end } = window.addresses();
        window.bytes(&field).copy_from_slice(&self.bytes);
        for Region { addresses, .. } in &regions {
            window.storage()[(end - start + addresses.start - start) as usize..][..addresses.len()]
                .fill(Window::WRITABLE);
        }

        let mut trace = String::new();
        let mut list = |line: &str| {
            trace.extend([line, "\n"]);
            Ok(())
        };
        let mut counts = vec![0; program.counters()];
        let mut watch = Watch::new(&regions);
        let mut tile = Tile {
            target,
            clock: 1000,
            storage: window.storage(),
            start,
            registers: &mut [[0; _]; 7],
            describe: &|address| {
                (FIELD..FIELD + 4096)
                    .contains(&address)
                    .then(|| format!("byte {} of the field", address - FIELD))
            },
            counts: Some(&mut counts),
            trace: self.is_traced.then_some(&mut list),
            watch: self.is_sanitized.then_some(&mut watch),
        };
        let entry = Entry {
            kind: self.kind,
            worker: 0,
            address: main.address(&addresses),
            state: FIELD,
            stacks: &stacks,
        };
        let timing = run_vertex(&program, &mut tile, &entry)?;
        let cycles_by_line =
            program.cycles_by_line(&counts).into_iter().map(|(at, cycles)| (at.line, cycles)).collect();
        Ok(Outcome { bytes: window.bytes(&field).to_vec(), timing, trace, cycles_by_line })
    }
}

fn show(error: &Error) -> String {
    let mut lines = vec![format!("{:?}: {}", error.code(), error.message())];
    lines
        .extend(error.labels().iter().map(|label| format!("  line {}: {}", label.location.line, label.text)));
    lines.extend(error.notes().iter().map(|note| format!("  {note}")));
    lines.join("\n")
}

pub fn seeded() -> proptest::prelude::ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::prelude::ProptestConfig { cases: 48, rng_seed, failure_persistence: None, ..Default::default() }
}
