//! A class that GCC has built for the host. Each vertex is sent to a child process, and its results are read back.
//!
//! This is for a machine without clang. It has none of the tile's image: pointers have 64 bits, nothing lasts from one
//! vertex to the next, workers run one after another, and cycles are rough.

mod fault;
mod image;
mod protocol;
mod runner;

use std::{
    io::{self, Write},
    path::Path,
    sync::{Arc, OnceLock},
};

use bytemuck::{Contiguous, Zeroable};
use image::Image;
use ipusim_core::{Code, Error, Result, ensure};
use ipusim_sim::{
    codelet::{Cost, Frame, Kernel, Kind},
    floats,
};
use protocol::{Reply, Request, Status};
use runner::Runner;

use crate::{
    build::{Files, Unit, link_with_gcc},
    reflect::WORKERS,
};

pub struct Class {
    files: Arc<Files>,
    unit: Arc<Unit>,
    number: usize,
    program: OnceLock<Arc<Path>>,
}

impl Class {
    pub fn new(files: Arc<Files>, unit: Arc<Unit>, number: usize) -> Self {
        Self { files, unit, number, program: OnceLock::new() }
    }

    /// Links the class against every file added so far, when it first runs.
    fn program(&self) -> Result<&Arc<Path>> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let units = self.files.units();
        let others = units.iter().filter(|other| other.key != self.unit.key);
        let keys: Vec<&str> = [&self.unit].into_iter().chain(others).map(|unit| &*unit.key).collect();
        let linked = link_with_gcc(&self.files.tools, &self.unit.entry_point(self.number), &keys)?;
        Ok(self.program.get_or_init(|| linked.into()))
    }
}

impl Drop for Class {
    fn drop(&mut self) {
        self.program.get().inspect(|program| Runner::end_all(program));
    }
}

impl Kernel for Class {
    fn run(&self, frame: &mut Frame<'_, '_>) -> Result<Cost> {
        let class = &self.unit.classes[self.number];
        class.check_workers(frame.target())?;
        let controls = floats::controls().trap(false);
        ensure!(
            controls.is_ieee(),
            Unsupported,
            "code that GCC has built rounds only as IEEE 754 does; install clang"
        );
        let is_multi = class.kind == Kind::MultiWorker;
        let program = self.program()?;

        let mut image = Image::new(class.members()?, class.bytes, frame.words(), frame.take_operands())?;
        let request = Request {
            first_worker: frame.worker().unwrap_or(0) as u64,
            workers: if is_multi && frame.worker().is_none() { WORKERS as u64 } else { 1 },
            sanitize: frame.is_sanitized().into(),
            ..Request::zeroed()
        };
        let mut runner = Runner::take(program)?;
        runner.send(&image.message(request));

        let (reply, status, detail) = read_report(&mut runner, frame.is_rehearsal()).map_err(died)?;
        if status != Status::Done {
            let error = fault::explain(status, &reply, &detail, &image);
            let error = if is_multi { error.context(format!("worker {}", reply.worker)) } else { error };
            let line = fault::locate(program, self.unit.folder.as_ref(), &reply);
            return Err(line.into_iter().fold(error, |error, at| error.label(at, "")));
        }
        image.results().try_for_each(|bytes| runner.fill(bytes)).map_err(died)?;
        runner.give_back();
        Ok(Cost::slots(reply.slots))
    }
}

/// Reads how a run ended, and shows what it printed.
fn read_report(runner: &mut Runner, quiet: bool) -> io::Result<(Reply, Status, String)> {
    let mut reply = Reply::zeroed();
    runner.fill(bytemuck::bytes_of_mut(&mut reply))?;
    let status = Status::from_integer(reply.status).ok_or(io::ErrorKind::InvalidData)?;
    let printed = runner.text(reply.printed)?;
    let detail = runner.text(reply.detail)?;
    if !quiet && !printed.is_empty() {
        // Standard output may be carrying JSON.
        _ = io::stderr().write_all(printed.as_bytes());
    }
    Ok((reply, status, detail))
}

fn died(_: io::Error) -> Error {
    Error::new(Code::Fault, "the process that runs the codelet ended without a result")
        .help("look for a call to `exit`, or a write past the end of a local array")
}
