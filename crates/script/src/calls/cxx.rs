//! C++ codelets.

use std::path::{Path, PathBuf};

use ipusim::{Code, Definition, Result};
use starlark::values::list_or_tuple::UnpackListOrTuple;

use crate::{builder::Builder, toolkit::*};

/// The codelet that a program means by `name`. A C++ class hides any other of its name.
pub(super) fn find_codelet<'build>(builder: &'build Builder, name: &str) -> Result<&'build Definition> {
    match builder.cxx.as_ref().map(|classes| classes.get(name)) {
        // Only C++ has names with arguments, and so only it can say what is wrong with one.
        Some(Err(error)) if error.code() == Code::UnknownName && !name.contains('<') => {
            builder.settings.library.get(name)
        }
        Some(class) => class,
        None => builder.settings.library.get(name),
    }
}

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn add_codelets(
        path: &str,
        #[starlark(default = UnpackListOrTuple::default())] include: UnpackListOrTuple<&str>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<NoneType> {
        with_builder(eval, |builder| {
            let path = builder.folder.join(path);
            let folders: Vec<PathBuf> =
                include.items.iter().map(|folder| builder.folder.join(folder)).collect();
            let include: Vec<&Path> = folders.iter().map(PathBuf::as_path).collect();
            let classes = match builder.cxx.take() {
                Some(mut classes) => classes.add(path, &include).map(|()| classes)?,
                None => ipusim::add_codelets(path, &include)?,
            };
            // So that a misspelt name gets its suggestion from every codelet.
            builder.settings.library.extend(classes.iter().cloned());
            builder.cxx = Some(classes);
            Ok(NoneType)
        })
    }
}
