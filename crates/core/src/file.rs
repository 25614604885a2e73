//! Writing files whole or not at all.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use crate::{Code, Error, Result};

/// Replaces the file at `path` with what `contents` writes. If anything fails, the file stays as it was.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace(path, Box::new(contents)).map_err(|cause| {
        // The kind alone, where the system has one: the whole message would name the temporary file.
        let cause =
            if cause.kind() == io::ErrorKind::Other { cause.to_string() } else { cause.kind().to_string() };
        Error::new(Code::BadFile, format!("cannot write `{}`: {cause}", path.display()))
            .help("name a file in a folder that exists and can be written to")
    })
}

type Contents<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

fn replace(path: &Path, contents: Contents) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        contents(&mut out)?;
        out.flush()
    };
    // A pipe or a device is written to, never replaced; a link is followed.
    if path.metadata().is_ok_and(|entry| !entry.is_file()) {
        return fill(&File::create(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // `File::create_new` gives the usual permissions, where a temporary file's would be private.
    let draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    fill(draft.as_file())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write(&path, |out| out.write_all(b"old")).unwrap();
        let failure = write(&path, |out| out.write_all(b"new").and(Err(io::Error::other("no more"))));
        assert!(failure.unwrap_err().message().ends_with("out`: no more"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn folders_and_paths_through_missing_ones_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        for path in [folder.path(), &folder.path().join("missing/out")] {
            assert_eq!(write(path, |_| Ok(())).unwrap_err().code(), Code::BadFile);
        }
    }
}
