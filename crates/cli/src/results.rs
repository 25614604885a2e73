//! What a command leaves on disk: the outputs and the profile, which appear together or not at all.

use std::path::{Path, PathBuf};

use ipusim::{
    __internal::{
        bad_file,
        file::{Drafts, unwritable},
        write_npy_as_int64,
    },
    Engine, Error, Profile, Result, files,
};
use ipusim_script::Output;
use rustix::fs::{FallocateFlags, fallocate};

/// Where results go. Those with no place are dropped.
#[derive(Clone, Copy, Default)]
pub struct Destinations<'a> {
    pub folder: Option<&'a Path>,
    pub profile: Option<&'a Path>,
}

impl Destinations<'_> {
    /// Checks that the profile and each of `outputs` could be saved, by drafting them all empty.
    pub fn rehearse(self, outputs: &[Output]) -> Result<()> {
        if let Some(file) = self.folder.filter(|path| path.exists() && !path.is_dir()) {
            return Err(bad_file(file, "`-o` takes a folder, and this is a file"));
        }
        let mut drafts = self.drafts()?;
        let files =
            self.folder.iter().flat_map(|folder| outputs.iter().map(|output| path_of(output, folder)));
        files.chain(self.profile.map(Path::to_owned)).try_for_each(|path| drafts.rehearse(&path))
    }

    /// Drafts with nothing in them yet but the folder.
    pub fn drafts(self) -> Result<Drafts> {
        let mut drafts = Drafts::default();
        self.folder.map_or(Ok(()), |folder| drafts.make_folder(folder))?;
        Ok(drafts)
    }

    /// Drafts a file for each output of the run that has ended. Streams were drafted as it went.
    pub fn draft_outputs(self, drafts: &mut Drafts, outputs: &[Output], engine: &Engine) -> Result<()> {
        let Some(folder) = self.folder else { return Ok(()) };
        let _span = tracing::info_span!("save outputs").entered();
        outputs.iter().try_for_each(|output| match output {
            Output::Dense { name, int64: false } => {
                let path = path_of(output, folder);
                let mut file = drafts.create(&path)?;
                // Only a hint. A file system takes a third longer if it has to find room as it goes.
                _ = fallocate(&file, FallocateFlags::KEEP_SIZE, 0, engine.output_bytes(name) as u64);
                engine.write_npy(name, &mut file).map_err(unwritable(&path))
            }
            Output::Dense { name, .. } => {
                let array = engine.read(name)?;
                drafts.write(&path_of(output, folder), |file| write_npy_as_int64(file, &array))
            }
            Output::Stream { .. } => Ok(()),
            Output::Sparse { name, tensor } => {
                let matrix = engine.read_sparse(name, tensor)?;
                drafts.write(&path_of(output, folder), |file| files::write_matrix_market(file, &matrix))
            }
        })
    }

    /// Drafts the profile, if one is wanted, and puts it in place with all the other drafts.
    pub fn commit(self, mut drafts: Drafts, profile: impl FnOnce() -> Result<Profile>) -> Result<()> {
        if let Some(path) = self.profile {
            let _span = tracing::info_span!("save profile").entered();
            let profile = profile()?;
            drafts.write(path, |file| profile.write(file))?;
        }
        drafts.commit()
    }

    /// Saves the profile alone, if one is wanted, and tells of it in the `error` that ended the command.
    pub fn salvage(self, error: Error, profile: impl FnOnce() -> Result<Profile>) -> Error {
        let Some(path) = self.profile else { return error };
        // The outputs' folder is made only if the profile is to go in it.
        let has_folder = path.parent().is_some_and(|folder| Path::new(".").join(folder).is_dir());
        let drafts = if has_folder { Ok(Drafts::default()) } else { self.drafts() };
        match drafts.and_then(|drafts| self.commit(drafts, profile)) {
            Ok(()) => error.note(format!("`ipusim report {}` shows more", path.display())),
            Err(unsaved) => error.note(unsaved.message()),
        }
    }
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

/// The file in `folder` for an output.
pub fn path_of(output: &Output, folder: &Path) -> PathBuf {
    folder.join(file_name(output.name(), if matches!(output, Output::Sparse { .. }) { "mtx" } else { "npy" }))
}

/// Whatever could lead out of the folder is percent-encoded, so names stay distinct.
fn file_name(output: &str, extension: &str) -> String {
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
