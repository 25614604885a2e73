//! A program's C++ as native code.

use std::sync::{Arc, OnceLock};

use ipusim_core::{Code, Error, Result};
use libloading::Library;

use super::coroutine::Export;
use crate::{
    abi::{EXPORT, Tables},
    build::Toolchain,
    link::Program,
    native::{self, Options},
};

pub struct Builds {
    tools: Arc<Toolchain>,
    /// By whether they count, sanitize and heed the float controls. Each is built when it is first wanted.
    builds: [[[OnceLock<Result<Build>>; 2]; 2]; 2],
}

pub struct Build {
    options: Options,
    pub tables: Tables,
    pub export: Export,
    _library: Library,
}

impl Builds {
    pub fn new(tools: Arc<Toolchain>) -> Self {
        Self { tools, builds: Default::default() }
    }

    /// Any that counts, since all of those have the same meters.
    pub fn counted(&self) -> Option<&Build> {
        self.builds[1].iter().flatten().find_map(|build| build.get()?.as_ref().ok())
    }

    pub fn get(&self, program: &Program, options: Options) -> Result<&Build> {
        let [counts, sanitizes, heeds] =
            [options.is_counted, options.is_sanitized, options.is_controlled].map(usize::from);
        let slot = &self.builds[counts][sanitizes][heeds];
        let build =
            slot.get_or_init(|| self.load(program, options.clone())).as_ref().map_err(Error::clone)?;
        assert_eq!(build.options, options, "a routine is linked for one size of window");
        Ok(build)
    }

    #[expect(unsafe_code, reason = "native code has to be loaded")]
    fn load(&self, program: &Program, options: Options) -> Result<Build> {
        let (text, tables) = native::translate(program, &options);
        let path = self.tools.build_for_host(&text)?;
        let unusable = |cause: libloading::Error| {
            let cause =
                std::error::Error::source(&cause).map_or_else(|| cause.to_string(), ToString::to_string);
            Error::new(Code::BadFile, format!("cannot load `{}`: {cause}", path.display()))
                .help("set IPUSIM_CACHE_DIR to a folder from which programs may run")
        };
        // SAFETY: the library is that text, which has no initialisers, and whose export has this type.
        let (export, library) = unsafe {
            let library = Library::new(path.as_os_str()).map_err(unusable)?;
            (*library.get::<Export>(EXPORT).map_err(unusable)?, library)
        };
        Ok(Build { options, tables, export, _library: library })
    }
}
