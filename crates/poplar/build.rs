//! Lists the files of `sdk/`, so that an installed binary has them inside it.

use std::{env, fs, io, path::Path};

fn list(root: &Path, folder: &Path, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list(root, &path, entries)?;
        } else {
            let name = path.strip_prefix(root).map_err(io::Error::other)?;
            entries.push(format!(
                r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})))"#
            ));
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=sdk");
    let root = Path::new("sdk");
    let mut entries = Vec::new();
    list(root, root, &mut entries)?;
    entries.sort();
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("sdk.rs"), format!("&[{}]", entries.join(", ")))
}
