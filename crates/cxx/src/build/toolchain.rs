//! The host's compiler, and the cache of what it has built.

use std::{
    env, fs, io,
    path::{self, Path, PathBuf},
    process::Command,
};

use ipusim_core::{Code, Error, Result};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// The first GCC with `_Float16` in C++.
const OLDEST_GCC: u32 = 12;

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../include/", $name))),)*]
    };
}

const HEADERS: &[(&str, &str)] = embed![
    "ipudef.h",
    "print.h",
    "poplar/AvailableVTypes.h",
    "poplar/FieldTypes.hpp",
    "poplar/HalfFloat.hpp",
    "poplar/Loops.hpp",
    "poplar/StackSizeDefs.hpp",
    "poplar/TileConstants.hpp",
    "poplar/VectorTypes.hpp",
    "poplar/Vertex.hpp",
];

const RUNNER: &str = include_str!("../../runtime/runner.cpp");

/// A compiler that is known to work, and a cache that holds our headers.
pub struct Toolchain {
    compiler: PathBuf,
    /// The compiler's predefined macros, which name its version and its machine.
    identity: String,
    cache: PathBuf,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let mut compiler = setting("IPUSIM_CXX").unwrap_or_else(|| "g++".into());
        if compiler.components().count() > 1 {
            compiler = path::absolute(&compiler).unwrap_or(compiler);
        }
        let identity = identify(&compiler)?;

        let root = setting("IPUSIM_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("ipusim")));
        let cache = root.unwrap_or_else(|| ".ipusim-cache".into()).join(concat!("cxx-", env!("FINGERPRINT")));
        let cache =
            fs::create_dir_all(&cache).and_then(|()| cache.canonicalize()).map_err(unusable(&cache))?;
        let tools = Self { compiler, identity, cache };
        tools.unpack_headers()?;
        Ok(tools)
    }

    fn unpack_headers(&self) -> Result<()> {
        for (name, text) in HEADERS {
            let home = self.headers().join(name);
            if !home.exists() {
                let folder = home.parent().expect("a header is in a folder");
                fs::create_dir_all(folder).map_err(unusable(folder))?;
                let scratch = self.scratch()?;
                scratch.write("header", text)?;
                scratch.keep("header", &home)?;
            }
        }
        Ok(())
    }

    pub fn compiler(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        // Some of its messages are read here.
        command.env("LC_ALL", "C");
        command
    }

    /// The folder of Poplar's headers.
    pub fn headers(&self) -> PathBuf {
        self.cached("include")
    }

    /// The object file of the process that runs a codelet.
    pub fn runner(&self) -> Result<PathBuf> {
        let object = self.cached(&format!("{}.o", self.digest(["runner"])));
        if !object.exists() {
            let scratch = self.scratch()?;
            scratch.write("runner.cpp", RUNNER)?;
            let flags = ["-std=gnu++17", "-O2", "-fPIE", "-fno-exceptions", "-c", "runner.cpp"];
            run(self.compiler().current_dir(scratch.folder()).args(flags))?
                .map_err(|said| unsuitable(&self.compiler, "cannot build ipusim's runtime").note(said))?;
            scratch.keep("runner.o", &object)?;
        }
        Ok(object)
    }

    /// A name for what this compiler makes of `parts`.
    pub fn digest(&self, parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut hasher = Sha256::new_with_prefix(&self.identity);
        parts.into_iter().for_each(|part| hasher.update(part.as_ref()));
        hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn cached(&self, name: &str) -> PathBuf {
        self.cache.join(name)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        TempDir::new_in(&self.cache).map(Scratch).map_err(unusable(&self.cache))
    }
}

/// A folder for one build. Files enter the cache from it whole, so that builds can run side by side.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name)).map_err(unusable(self.folder()))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path(name), contents).map_err(unusable(self.folder()))
    }

    pub fn keep(&self, name: &str, home: &Path) -> Result<()> {
        fs::rename(self.path(name), home).map_err(unusable(home))
    }
}

/// Runs a tool. It gives what the tool printed, or else its complaints.
pub fn run(command: &mut Command) -> Result<Result<String, String>> {
    let output = command
        .output()
        .map_err(|cause| unsuitable(command.get_program().as_ref(), &format!("cannot be run: {cause}")))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
}

fn identify(compiler: &Path) -> Result<String> {
    let macros = run(Command::new(compiler).args(["-x", "c++", "-E", "-dM", "-"]))?
        .map_err(|said| unsuitable(compiler, "cannot compile C++").note(said))?;
    let value = |name: &str| macros.lines().find_map(|line| line.strip_prefix(&format!("#define {name} ")));
    let version = value("__GNUC__").and_then(|major| major.parse::<u32>().ok());
    if version < Some(OLDEST_GCC) || value("__clang__").is_some() || value("__linux__").is_none() {
        return Err(unsuitable(compiler, &format!("is not GCC {OLDEST_GCC} or later for Linux")));
    }
    Ok(macros)
}

fn unsuitable(compiler: &Path, why: &str) -> Error {
    Error::new(Code::Unsupported, format!("C++ codelets need a compiler, and `{}` {why}", compiler.display())).help(
        format!(
            "install g++ {OLDEST_GCC} or later (`apt install g++`, `dnf install gcc-c++`), or set IPUSIM_CXX to it"
        ),
    )
}

fn unusable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        Error::new(Code::BadFile, format!("cannot keep C++ builds in `{}`: {cause}", path.display()))
            .help("set IPUSIM_CACHE_DIR to a folder that you can write to")
    }
}
