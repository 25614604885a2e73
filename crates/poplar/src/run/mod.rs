//! A Poplar `Engine`.

mod host;
mod print;
mod summary;

use std::{cell::RefCell, env, rc::Rc};

use host::ProgramHost;
pub use host::watch_program;
use ipusim::{Array, DType, Engine, EngineOptions, Profile, Recording, Result, RunOptions};
use serde_bytes::ByteBuf;
use serde_json::json;

use crate::{
    channel::Channel,
    compile::{Compiled, LOAD},
    failure::{Outcome, Throwing, numbered},
    options::Settings,
    protocol::{Answer, Entry, Options, RemoteRow},
};

pub struct Runner {
    compiled: Rc<Compiled>,
    settings: Settings,
    engine: Option<Engine>,
    /// Whether the engine's profile is of runs that the program still wants.
    has_profile: bool,
}

impl Runner {
    pub fn new(compiled: Rc<Compiled>, options: &Options) -> Result<Self> {
        let settings = compiled.settings.clone().with(options, "POPLAR_RUNTIME_OPTIONS")?;
        Ok(Self { compiled, settings, engine: None, has_profile: false })
    }

    pub fn load(&mut self, channel: &mut Channel) -> Result<()> {
        self.save_profile()?;
        self.engine = None;
        self.has_profile = false;
        let sanitize = env::var_os("IPUSIM_SANITIZE").is_some_and(|value| !value.is_empty() && value != "0");
        // A program may rightly run for as long as its streams last, and Ctrl-C stops it.
        let options = EngineOptions::default().sanitize(sanitize).profile(true).max_supersteps(u64::MAX);
        let options = options.seed(self.settings.seed).float_controls(self.settings.float_controls);
        self.engine = Some(Engine::load(self.compiled.executable.clone(), options)?);
        self.enter(LOAD, Recording::Skip, channel)
    }

    /// Answers with the engine's clock.
    pub fn run(&mut self, entry: &Entry, is_profiled: bool, channel: &mut Channel) -> Outcome<Answer> {
        let recording = match (is_profiled, self.has_profile) {
            (false, _) => Recording::Skip,
            (true, false) => Recording::Replace,
            (true, true) => Recording::Append,
        };
        self.has_profile |= is_profiled;
        let outcome = self.enter(&entry.name(), recording, channel);
        if outcome.is_err() {
            // An exception that nothing catches ends the program at once. The run's own error matters more.
            _ = self.save_profile();
        }
        outcome.throwing("application_runtime_error")?;
        Ok(json!(self.engine.as_ref().map(Engine::elapsed_cycles)).into())
    }

    fn enter(&mut self, entry_point: &str, recording: Recording, channel: &mut Channel) -> Result<()> {
        let host = ProgramHost::new(&self.compiled.host, channel);
        let host = RefCell::new(host);
        let [streams, observer] = &mut [&host; 2].map(host::Shared);
        let options = RunOptions::default().entry_point(entry_point).recording(recording);
        let engine = numbered(self.engine.as_mut(), "loaded engine")?;
        engine.run_with_options(options.streams(streams).observer(observer)).map(drop)
    }

    pub fn write_remote(&mut self, row: &RemoteRow, dtype: DType, data: Vec<u8>) -> Result<()> {
        let values = Array::from_bytes(dtype, &[data.len() / dtype.size()], data)?;
        let name = self.compiled.host.remote_name(row)?;
        numbered(self.engine.as_mut(), "loaded engine")?.write_remote(name, row.index, values)
    }

    pub fn read_remote(&self, row: &RemoteRow) -> Result<Answer> {
        let name = self.compiled.host.remote_name(row)?;
        let values = numbered(self.engine.as_ref(), "loaded engine")?.read_remote(name, row.index)?;
        Ok(Answer::Bytes(ByteBuf::from(values.bytes())))
    }

    pub fn reset_profile(&mut self) {
        self.has_profile = false;
    }

    pub fn profile(&self) -> Result<Profile> {
        match &self.engine {
            Some(engine) if self.has_profile => engine.profile(),
            _ => Ok(self.compiled.executable.profile()),
        }
    }

    pub fn summary(&self, options: &Options) -> Outcome<Answer> {
        let shown = summary::Shown::new(options).throwing("invalid_option")?;
        let summary = match &self.engine {
            Some(engine) if self.has_profile => engine.summary(),
            _ => self.compiled.executable.summary(),
        };
        Ok(json!(summary::Text { summary: &summary, profile: &self.profile()?, shown }.to_string()).into())
    }

    /// Replaces the profile that was saved when the graph was compiled, if anything has run since.
    pub fn save_profile(&self) -> Result<()> {
        if self.has_profile { self.settings.save_profile(|| self.profile()).map(drop) } else { Ok(()) }
    }
}
