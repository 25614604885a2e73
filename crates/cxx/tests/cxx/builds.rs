//! Files that do not build, and the cache.

use std::fs;

use ipusim_core::{Code, Error};
use ipusim_cxx::add_codelets;
use ipusim_sim::bench::Bench;

use crate::compiler;

fn refusal(name: &str, text: &str) -> Error {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    add_codelets(folder.path().join(name), &[]).unwrap_err()
}

#[test]
fn the_compilers_errors_are_shown() {
    if compiler::is_missing() {
        return;
    }
    let error = refusal("typo.cpp", "\nint f() { return undeclared; }");
    assert_eq!(error.code(), Code::Program);
    assert!(error.notes()[0].contains("typo.cpp:2:18: error: 'undeclared' was not declared"), "{error}");
    assert_eq!(add_codelets("no such file.cpp", &[]).unwrap_err().code(), Code::BadFile);
}

#[test]
fn intrinsics_and_assembly_are_not_supported() {
    if compiler::is_missing() {
        return;
    }
    for (name, text) in [
        ("header.cpp", "#include <ipu_memory_intrinsics>"),
        ("builtin.cpp", "unsigned f() { return __builtin_ipu_get_tile_id(); }"),
        ("inline.cpp", "void f() { asm volatile(\"exitz $mzero\"); }"),
        ("vertex.S", "exitz $mzero"),
    ] {
        let error = refusal(name, text);
        assert!(
            error.code() == Code::Unsupported && error.message().ends_with("are not supported"),
            "{error}"
        );
    }
}

#[test]
fn a_changed_header_is_noticed_whatever_the_file_is_like() {
    if compiler::is_missing() {
        return;
    }
    let (folder, include) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let source = folder.path().join("my \"côdelet\" $x.txt");
    let text = "\u{feff}#include <poplar/Vertex.hpp>\r\n#include <answer.h>\r\n\
                struct Answer : poplar::Vertex { poplar::Output<int> y; void compute() { *y = ANSWER; } };";
    fs::write(&source, text).unwrap();
    for answer in [1, 2, 1] {
        fs::write(include.path().join("answer.h"), format!("#define ANSWER {answer}")).unwrap();
        let codelets = add_codelets(&source, &[include.path()]).unwrap();
        let run = Bench::new(codelets.get("Answer").unwrap()).output::<i32>("y", 1).run().unwrap();
        assert_eq!(run.values::<i32>("y"), [answer]);
    }
}
