//! The files that go in and out of a run.

pub mod matrix_market;
pub mod npy;

use std::{
    fmt::Display,
    fs::{self, File},
    io::Read,
    path::Path,
};

use ipusim::{Code, Error, Result};
use ipusim_core::{ensure, text};

/// A `bad-file` error about `path`.
pub fn bad_file(path: &Path, problem: impl Display) -> Error {
    Error::new(Code::BadFile, format!("{}: {problem}", path.display()))
}

/// Opens a file, and returns its length too. Pipes and devices are refused, since they may never end.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path).map_err(|cause| bad_file(path, cause))?;
    if !metadata.is_file() {
        return Err(bad_file(path, "this is a folder, a pipe or a device, not a file"));
    }
    Ok((File::open(path).map_err(|cause| bad_file(path, cause))?, metadata.len()))
}

/// The text of a file of at most `limit` bytes, with every line ending in `\n`. Bytes that are not UTF-8
/// become replacement characters, which do no harm in a comment.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    let (mut file, length) = open(path)?;
    ensure!(length <= limit as u64, Limit, "{} is larger than {}", path.display(), text::bytes(limit as u64));
    if length == 0 {
        return Err(bad_file(path, "the file is empty"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|cause| bad_file(path, cause))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

/// Refuses a `destination` that is the very file that it would be made from.
pub fn check_distinct(destination: &Path, source: &Path) -> Result<()> {
    match (destination.canonicalize(), source.canonicalize()) {
        (Ok(written), Ok(read)) if written == read => {
            Err(bad_file(destination, "writing here would destroy the file that is being read")
                .help("name another file"))
        }
        _ => Ok(()),
    }
}

/// Makes `folder`, and those above it, if need be.
pub fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .map_err(|cause| bad_file(folder, format!("the folder cannot be made: {cause}")))
}

/// The file for an output. Whatever could lead out of the folder is percent-encoded, so names stay distinct.
pub fn file_name(output: &str, extension: &str) -> String {
    let mut name = String::new();
    for character in output.chars() {
        match character {
            '/' | '\\' | '%' | '\0'..' ' => name += &format!("%{:02X}", u32::from(character)),
            _ => name.push(character),
        }
    }
    format!("{name}.{extension}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_in_their_folder() {
        assert_eq!(file_name("../a\\b%\n", "npy"), "..%2Fa%5Cb%25%0A.npy");
        assert_eq!(file_name("résultat 1", "mtx"), "résultat 1.mtx");
    }
}
