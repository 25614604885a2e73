//! The compiled files of one program, and the processes that run their classes.

use std::{
    io::{self, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use bytemuck::Pod;
use ipusim_core::{Code, Error, Result};

use crate::build::{Toolchain, Unit};

/// Each process holds two file descriptors here, of which a program usually has 1024.
const MOST_IDLE: usize = 256;

pub struct Host {
    tools: Toolchain,
    units: Mutex<Vec<Arc<Unit>>>,
    /// The most recently used comes last.
    idle: Mutex<Vec<Runner>>,
}

impl Host {
    pub fn new(tools: Toolchain) -> Self {
        Self { tools, units: Mutex::default(), idle: Mutex::default() }
    }

    pub fn add(&self, path: &Path, include: &[&Path]) -> Result<Arc<Unit>> {
        let unit = Arc::new(Unit::compile(&self.tools, path, include)?);
        lock(&self.units).push(unit.clone());
        Ok(unit)
    }

    /// Links a class against every file added so far.
    pub fn link(&self, unit: &Unit, class: usize) -> Result<Arc<Path>> {
        let units = lock(&self.units);
        let others: Vec<&Unit> =
            units.iter().map(Arc::as_ref).filter(|other| other.key != unit.key).collect();
        unit.link(&self.tools, class, &others).map(Arc::from)
    }

    /// A process of `program` that no other thread is using.
    pub fn take(&self, program: &Arc<Path>) -> Result<Runner> {
        let mut idle = lock(&self.idle);
        match idle.iter().rposition(|runner| Arc::ptr_eq(&runner.program, program)) {
            Some(position) => Ok(idle.remove(position)),
            None => Runner::start(program.clone()),
        }
    }

    /// Keeps a process whose last vertex went well.
    pub fn give_back(&self, runner: Runner) {
        let mut idle = lock(&self.idle);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(runner);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A process that runs the vertices of one class.
pub struct Runner {
    program: Arc<Path>,
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Runner {
    fn start(program: Arc<Path>) -> Result<Self> {
        let mut command = Command::new(&*program);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|cause| {
            Error::new(Code::BadFile, format!("cannot start `{}`: {cause}", program.display()))
                .help("delete it, or set IPUSIM_CACHE_DIR to a folder from which programs may run")
        })?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { program, child, requests, replies: BufReader::new(replies) })
    }

    /// If the process has died, the next read says so, or gives its last words.
    pub fn send(&mut self, message: &[u8]) {
        _ = self.requests.write_all(message);
    }

    pub fn receive<T: Pod>(&mut self) -> io::Result<T> {
        let mut value = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn fill(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.replies.read_exact(bytes)
    }

    pub fn text(&mut self, bytes: u64) -> io::Result<String> {
        let mut text = Vec::new();
        self.replies.by_ref().take(bytes).read_to_end(&mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
