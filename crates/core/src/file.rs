//! Writing files whole or not at all.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{Code, Error, Result};

/// Replaces the file at `path` with what `contents` writes. If anything fails, the file stays as it was.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut drafts = Drafts::default();
    drafts.write(path, contents)?;
    drafts.commit()
}

/// Files that should appear together. Each is written beside its destination under a temporary name, and
/// removed if this is dropped.
#[derive(Default)]
pub struct Drafts(Vec<(TempPath, PathBuf)>);

type Contents<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

impl Drafts {
    /// Drafts what `contents` writes as the file at `path`.
    pub fn write(
        &mut self,
        path: &Path,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.draft(path, Box::new(contents)).map_err(|cause| unwritable(path, &cause))
    }

    /// Gives every draft its real name.
    pub fn commit(self) -> Result<()> {
        let mut drafts = self.0.into_iter();
        drafts.try_for_each(|(draft, path)| {
            draft.persist(&path).map_err(|failure| unwritable(&path, &failure.error))
        })
    }

    fn draft(&mut self, path: &Path, contents: Contents) -> io::Result<()> {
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
        self.0.push((draft.into_temp_path(), path));
        Ok(())
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    // The kind alone, where the system has one: the whole message would name the temporary file.
    let cause =
        if cause.kind() == io::ErrorKind::Other { cause.to_string() } else { cause.kind().to_string() };
    Error::new(Code::BadFile, format!("cannot write `{}`: {cause}", path.display()))
        .help("name a file in a folder that exists and can be written to")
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
    fn drafts_that_are_not_committed_leave_nothing() {
        let folder = tempfile::tempdir().unwrap();
        Drafts::default().write(&folder.path().join("out"), |out| out.write_all(b"new")).unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[test]
    fn folders_and_paths_through_missing_ones_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        for path in [folder.path(), &folder.path().join("missing/out")] {
            assert_eq!(write(path, |_| Ok(())).unwrap_err().code(), Code::BadFile);
        }
    }
}
