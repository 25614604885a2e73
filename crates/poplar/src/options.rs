//! An engine's options, and the environment variables that override them.

use std::{
    env,
    path::{Path, PathBuf},
};

use ipusim::{
    __internal::{file::Drafts, text},
    Code, Error, FloatControls, Overflow, Profile, Result,
};

use crate::protocol::Options;

/// These tune Poplar's own compiler, profiler and driver. Any name in them is accepted.
const TUNING_FAMILIES: &[&str] =
    &["opt.", "exchange.", "streamCallbacks.", "profiler.", "remoteBuffer.", "gatewayWriteCombining"];

/// Options that are on or off, and that make no difference here: every step is always profiled, by tile and by line.
const IDLE_SWITCHES: &[&str] = &[
    "autoReport.outputArchive",
    "autoReport.outputDebugInfo",
    "autoReport.outputLoweredVars",
    "autoReport.outputSerializedGraph",
    "autoReport.streamAtEachRun",
    "debug.branchRecordFlush",
    "debug.instrument",
    "debug.instrumentCompute",
    "debug.instrumentControlFlow",
    "debug.instrumentExternalExchange",
    "debug.outputAllSymbols",
    "debug.retainDebugInformation",
    "debug.runtimeVerify",
    "debug.trace",
    "debug.verify",
    "target.extendedMemory",
    "target.gatewayMode",
    "target.syncReplicasIndependently",
];

/// The same, with values of other kinds.
const IDLE_SETTINGS: &[&str] = &[
    "autoReport.executionProfileProgramRunCount",
    "debug.branchRecordTile",
    "debug.computeInstrumentationLevel",
    "debug.cpuMultiThreadExecution",
    "debug.dumpDirectory",
    "debug.executionProfile",
    "debug.loweredVarDumpFile",
    "debug.profilingTile",
    "debug.traceFile",
    "target.deterministicWorkers",
    "target.exceptionPollPeriodUs",
    "target.hostSyncTimeout",
    "target.ipuLinkDomainSize",
    "target.maxStreamCallbackThreadsPerNumaNode",
    "target.saveArchive",
    "target.supervisorStackSizeInBytes",
    "target.syncMethod",
    "target.syncPollPeriodUs",
];

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub allows_out_of_memory: bool,
    pub stack_bytes: Option<usize>,
    pub seed: u64,
    pub float_controls: FloatControls,
    reports: bool,
    report_folder: PathBuf,
}

impl Settings {
    /// These settings, changed by a program's options, and then by the JSON in the environment's `variable`.
    pub fn with(mut self, options: &Options, variable: &str) -> Result<Self> {
        options.iter().try_for_each(|(name, value)| self.set(name, value))?;
        if let Some(json) = env::var(variable).ok().filter(|json| !json.is_empty()) {
            let set = |options: Options| options.iter().try_for_each(|(name, value)| self.set(name, value));
            parse(&json).and_then(set).map_err(|error| error.context(variable))?;
        }
        Ok(self)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match name {
            "autoReport.all" => self.reports = switch(name, value)?,
            "autoReport.outputGraphProfile" | "autoReport.outputExecutionProfile" => {
                self.reports |= switch(name, value)?;
            }
            "autoReport.directory" => self.report_folder = value.into(),
            "debug.allowOutOfMemory" => self.allows_out_of_memory = switch(name, value)?,
            "target.workerStackSizeInBytes" => {
                self.stack_bytes = Some(number(name, value, "a number of bytes")? as usize)
            }
            "debug.floatPointOpException" => {
                self.float_controls = self.float_controls.trap(switch(name, value)?)
            }
            "debug.nanOverflowMode" => {
                let overflow = if switch(name, value)? { Overflow::Nan } else { Overflow::Saturate };
                self.float_controls = self.float_controls.overflow(overflow);
            }
            "prng.enableStochasticRounding" => {
                self.float_controls = self.float_controls.stochastic_rounding(switch(name, value)?);
            }
            "prng.seed" => self.seed = number(name, value, "a whole number")?,
            _ if IDLE_SWITCHES.contains(&name) => _ = switch(name, value)?,
            _ if IDLE_SETTINGS.contains(&name) || TUNING_FAMILIES.iter().any(|it| name.starts_with(it)) => {}
            _ => {
                let acted_on = ["autoReport.all", "autoReport.directory", "debug.allowOutOfMemory"];
                return Err(unknown(name, &[&acted_on, IDLE_SWITCHES, IDLE_SETTINGS].concat()));
            }
        }
        Ok(())
    }

    /// Saves a profile wherever one is wanted, and returns one of the places.
    pub fn save_profile(&self, profile: impl FnOnce() -> Result<Profile>) -> Result<Option<PathBuf>> {
        let named = env::var_os("IPUSIM_PROFILE").filter(|path| !path.is_empty()).map(PathBuf::from);
        if named.is_none() && !self.reports {
            return Ok(None);
        }
        let profile = profile()?;
        let reported = self.reports.then(|| report(&profile, &self.report_folder)).transpose()?;
        named.iter().try_for_each(|path| profile.save(path))?;
        Ok(named.or(reported))
    }
}

fn report(profile: &Profile, folder: &Path) -> Result<PathBuf> {
    let mut folders = Drafts::default();
    folders.make_folder(folder)?;
    let path = folder.join("ipusim.profile");
    profile.save(&path)?;
    profile.save_html(path.with_extension("html"))?;
    folders.commit().map(|()| path)
}

/// The members of a JSON object, with each value as text.
pub fn parse(json: &str) -> Result<Options> {
    let members: serde_json::Map<_, _> = serde_json::from_str(json).map_err(|cause| {
        Error::new(Code::InvalidArgument, format!("the options are not a JSON object: {cause}"))
            .help(r#"write them as `{"autoReport.all": "true"}`"#)
    })?;
    let text = |value: serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(members.into_iter().map(|(name, value)| (name, text(value))).collect())
}

pub fn switch(name: &str, value: &str) -> Result<bool> {
    value.parse().map_err(|_| refusal(name, value, "`true` or `false`"))
}

fn number(name: &str, value: &str, wanted: &str) -> Result<u64> {
    let parsed = value.strip_prefix("0x").map_or_else(|| value.parse(), |hex| u64::from_str_radix(hex, 16));
    parsed.map_err(|_| refusal(name, value, wanted))
}

fn refusal(name: &str, value: &str, wanted: &str) -> Error {
    Error::new(Code::InvalidArgument, format!("option `{name}` takes {wanted}, not `{value}`"))
}

pub fn unknown(name: &str, known: &[&str]) -> Error {
    Error::new(Code::UnknownName, format!("there is no option `{name}`"))
        .help(text::suggest(name, known.iter().copied()))
}
