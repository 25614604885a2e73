//! Lists the example files, so that an installed binary has them inside it.
//!
//! `bundled` is a link to the repository's `examples/`. `cargo package` follows it, and so takes them along.

use std::{env, fs, io, path::Path};

const EXTENSIONS: [&str; 5] = ["star", "cpp", "hpp", "S", "toml"];

fn list(root: &Path, folder: &Path, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && !path.join("Cargo.toml").exists() {
            list(root, &path, entries)?;
        } else if path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
        {
            let name = path.strip_prefix(root).map_err(io::Error::other)?;
            entries.push(format!(
                r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})))"#
            ));
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=bundled");
    let root = Path::new("bundled");
    let mut entries = Vec::new();
    list(root, root, &mut entries)?;
    entries.sort();
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("bundled.rs"), format!("&[{}]", entries.join(", ")))
}
