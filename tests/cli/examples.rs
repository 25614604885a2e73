//! Every example runs, from the binary alone.

use std::fs;

use crate::{
    cxx::compiler,
    support::{Folder, repository},
};

#[test]
fn every_example_runs_and_is_clean_under_the_sanitizer() {
    let folder = Folder::new();
    let listing = folder.ok("examples");
    let mut count = 0;
    for entry in fs::read_dir(repository().join("examples")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".star") else { continue };
        assert!(listing.contains(name), "{name} is not listed");
        if folder.ok(&format!("examples {name}")).contains("add_codelets") && compiler::is_missing() {
            continue;
        }
        let plain = folder.json(&format!("run example:{name}"));
        let sanitized = folder.json(&format!("run example:{name} --sanitize"));
        assert_eq!(plain["cycles"], sanitized["cycles"], "{name}");
        assert!(plain["vertices_run"].as_u64() > Some(0), "{name}");
        count += 1;
    }
    assert!(count > 0);
}

#[test]
fn examples_are_copied_out_but_never_over_a_changed_file() {
    let folder = Folder::new();
    folder.ok("examples -o copies");
    let original = fs::read_to_string(repository().join("examples/dynamic_slice.star")).unwrap();
    assert_eq!(fs::read_to_string(folder.path("copies/dynamic_slice.star")).unwrap(), original);
    assert_eq!(folder.ok("examples dynamic_slice"), original);

    folder.write("copies/dynamic_slice.star", "# mine");
    assert!(folder.refused("examples -o copies").contains("is there already"));
    assert_eq!(fs::read_to_string(folder.path("copies/dynamic_slice.star")).unwrap(), "# mine");
}
