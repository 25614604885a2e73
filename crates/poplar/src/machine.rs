//! The chips that a program gets.

use std::env;

use ipusim::{Code, Error, Result, Target, files};
use serde_json::json;

use crate::protocol::{Answer, Machine};

/// The chip for an architecture such as `ipu2`, or a system such as `IPU-POD16`. With neither, it is that of
/// hardware.
pub fn describe(architecture: &str) -> Result<Answer> {
    let chosen = env::var("IPUSIM_TARGET").ok().filter(|name| !name.is_empty());
    let chosen = chosen.map(|name| files::read_target(&name).map_err(|error| error.context("IPUSIM_TARGET")));
    let target = match architecture.to_ascii_lowercase().as_str() {
        "ipu1" | "c2" => Target::mk1(),
        "ipu21" | "c600" => Target::c600(),
        bow if bow.starts_with("bow") => Target::bow(),
        mk2 if ["", "ipu2", "m2000"].contains(&mk2) || mk2.contains("pod") => {
            chosen.transpose()?.unwrap_or_default()
        }
        _ => {
            return Err(Error::new(Code::UnknownName, format!("there is no chip `{architecture}`"))
                .help("ipusim has `ipu1`, `ipu2` and `ipu21`"));
        }
    };
    let architecture = match target.amp_float8_macs {
        _ if target.memory_base == Target::mk1().memory_base => "ipu1",
        0 => "ipu2",
        _ => "ipu21",
    };
    Ok(json!({ "architecture": architecture, "file": target.to_toml(), "target": target }).into())
}

impl Machine {
    pub fn target(&self) -> Result<Target> {
        let mut target = Target::from_toml(&self.file)?.with_ipus(self.ipus).with_tiles(self.tiles_per_ipu);
        target.workers = self.workers;
        target.tile_bytes = self.tile_bytes;
        target.clock_ghz = self.clock_ghz;
        target.exchange_bytes_per_cycle = self.exchange_bytes_per_cycle;
        target.sync_cycles = self.sync_cycles;
        target.sync_skew_cycles = self.sync_skew_cycles;
        target.validate().map(|()| target)
    }
}
