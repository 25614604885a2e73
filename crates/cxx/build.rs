//! Embeds the headers, and fingerprints this crate so that no build cached by another version of it is ever used.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries.iter().map(|entry| files(entry)).collect::<io::Result<Vec<_>>>()?.concat())
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let mut embedded = String::new();
    for folder in ["src", "include", "runtime"] {
        println!("cargo::rerun-if-changed={folder}");
        for file in files(Path::new(folder))? {
            (&file, fs::read(&file)?).hash(&mut hasher);
            if folder != "src" {
                // The list may outlive this copy of the sources, so it names no absolute path.
                embedded += &format!(
                    r#"({file:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?}))),"#
                );
            }
        }
    }
    println!("cargo::rustc-env=FINGERPRINT={:016x}", hasher.finish());
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("embedded.rs"), format!("&[{embedded}]"))
}
