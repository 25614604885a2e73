//! Targets by parameter name: TOML files and single overrides.

use toml::{Table, Value};

use super::Target;
use crate::{Code, Error, Result, bail, ensure, text};

/// The newest `version` of the target file that this release reads.
const FORMAT_VERSION: i64 = 1;

/// Keeps every product of a parameter and a size far from overflow.
const LARGEST_PARAMETER: f64 = (1 << 28) as f64;
const SMALLEST_RATE: f64 = 1e-3;

impl Target {
    /// Reads a target file: an optional `version`, an optional `base` preset, and parameters to override.
    ///
    /// ```
    /// # use ipusim_core::Target;
    /// let target = Target::from_toml("base = 'bow'\ntiles = 64")?;
    /// assert_eq!((target.tiles(), target.clock_ghz), (64, 1.85));
    /// # Ok::<(), ipusim_core::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self> {
        let mut file: Table =
            text.parse().map_err(|cause| Error::new(Code::BadFile, format!("{cause}").trim_end()))?;
        match file.remove("version") {
            None | Some(Value::Integer(1..=FORMAT_VERSION)) => {}
            Some(other) => bail!(BadFile, "target file version {other} is not one that this release reads"),
        }
        let mut target = match file.remove("base") {
            None => Self::default(),
            Some(Value::String(name)) => Self::preset(&name)?,
            Some(other) => bail!(BadFile, "`base` must name a preset, and {other} does not"),
        };
        target.name += " (modified)";
        for (name, value) in file {
            target.assign(&name, value)?;
        }
        target.validate()?;
        Ok(target)
    }

    /// A target file that holds every parameter.
    pub fn to_toml(&self) -> String {
        format!("version = {FORMAT_VERSION}\n{}", toml::to_string(self).expect("a target is a flat table"))
    }

    /// Whether `name` is a parameter, as in a target file.
    #[doc(hidden)]
    pub fn has_parameter(name: &str) -> bool {
        Self::default().parameters().contains_key(canonical(name))
    }

    /// Sets one parameter by name, from its value as a target file would spell it.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.assign(name, value.parse().unwrap_or_else(|_| Value::from(value)))
    }

    fn parameters(&self) -> Table {
        Table::try_from(self).unwrap_or_default()
    }

    fn assign(&mut self, name: &str, value: Value) -> Result<()> {
        let mut parameters = self.parameters();
        let Some(parameter) = parameters.get_mut(canonical(name)) else {
            return Err(Error::new(Code::UnknownName, format!("a target has no parameter `{name}`"))
                .help(text::suggest(name, parameters.keys().map(String::as_str))));
        };
        *parameter = value.clone();
        *self = parameters.try_into().map_err(|cause: toml::de::Error| {
            Error::new(Code::InvalidArgument, format!("`{name}` cannot be {value}: {}", cause.message()))
        })?;
        Ok(())
    }

    /// Checks each number alone. Costs may be zero; counts, widths and rates may not.
    pub(super) fn validate_magnitudes(&self) -> Result<()> {
        const MAY_BE_ZERO: [&str; 8] = [
            "_float8_macs",
            "_cycles",
            "_slots",
            "_ns",
            "_code_bytes",
            "stack_bytes",
            "linear_bytes",
            "memory_base",
        ];
        let parameters = self.parameters();
        ensure!(!parameters.is_empty(), Limit, "a parameter of the target is more than {LARGEST_PARAMETER}");
        for (name, value) in parameters {
            let Some(number) = value.as_float().or(value.as_integer().map(|whole| whole as f64)) else {
                continue;
            };
            let may_be_zero = MAY_BE_ZERO.iter().any(|ending| name.ends_with(ending));
            let least = if may_be_zero {
                0.0
            } else if value.is_integer() {
                1.0
            } else {
                SMALLEST_RATE
            };
            ensure!(number >= least, InvalidArgument, "`{name}` is {value}, but must be at least {least}");
            ensure!(number <= LARGEST_PARAMETER, Limit, "`{name}` is more than {LARGEST_PARAMETER}");
        }
        Ok(())
    }
}

/// `tiles` means what it does on the command line.
fn canonical(name: &str) -> &str {
    if name == "tiles" { "tiles_per_ipu" } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_target_opens_unchanged() {
        assert_eq!(Target::from_toml(&Target::mk1().to_toml()).unwrap(), Target::mk1());
    }

    #[test]
    fn files_from_windows_editors_read_like_clean_ones() {
        let clean = Target::from_toml("name = 'é'\nclock_ghz = 2\n").unwrap();
        assert_eq!(Target::from_toml("\u{feff}name = 'é'\r\nclock_ghz = 2\r\n").unwrap(), clean);
    }

    #[test]
    fn bad_files_name_their_cause() {
        let refusal = |text| Target::from_toml(text).unwrap_err().to_string();
        assert!(refusal("worker = 4").contains("did you mean `workers`?"));
        assert!(refusal("workers = 0").contains("`workers` is 0, but must be at least 1"));
        assert!(refusal("workers = 'six'").contains("`workers` cannot be \"six\""));
        assert!(refusal("clock_ghz = nan").contains("`clock_ghz`"));
        assert!(refusal("tiles = 1000000").contains("error[limit]"));
        assert!(refusal("version = 2").contains("version 2"));
    }
}
