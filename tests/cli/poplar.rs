//! Poplar programs, built against the SDK that the binary writes. Those in `tests/poplar` check themselves.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::OnceLock,
};

use crate::{
    cxx::compiler,
    support::{Folder, repository},
};

/// The SDK, which is written once, or `None` if a tool that a test needs is missing.
fn sdk(tools: &[&str]) -> Option<&'static Path> {
    let is_missing = |&tool: &&str| compiler::none_of([tool.to_owned()], tool);
    if compiler::is_missing() || ["c++"].iter().chain(tools).any(is_missing) {
        return None;
    }
    static SDK: OnceLock<PathBuf> = OnceLock::new();
    Some(SDK.get_or_init(|| {
        let folder = Path::new(env!("CARGO_BIN_EXE_ipusim")).with_file_name("poplar sdk");
        _ = fs::remove_dir_all(&folder);
        let written = Folder::new().call(["sdk", folder.to_str().unwrap()]);
        assert!(written.status.success(), "{}", String::from_utf8_lossy(&written.stderr));
        folder
    }))
}

/// A folder with the test programs and the examples, in which commands run with the SDK enabled.
struct Project {
    sdk: &'static Path,
    folder: Folder,
}

impl Project {
    fn new(tools: &[&str]) -> Option<Self> {
        let project = Self { sdk: sdk(tools)?, folder: Folder::new() };
        for sources in ["tests/poplar", "examples/poplar"] {
            for file in fs::read_dir(repository().join(sources)).unwrap().map(Result::unwrap) {
                project.folder.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
            }
        }
        Some(project)
    }

    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.arg("-euc").arg(format!("source \"$0/enable.sh\"; {script}")).arg(self.sdk);
        command.current_dir(self.folder.path("")).env("NO_COLOR", "1");
        command
    }

    /// The standard output of a script that must succeed.
    fn run(&self, script: &str) -> String {
        let Output { status, stdout, stderr } = self.command(script).output().unwrap();
        assert!(status.success(), "{script}: {status}\n{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    fn build(&self, name: &str) {
        self.run(&format!(
            "c++ -std=c++11 -Wall -Wextra -Werror {name}.cpp -lgcl -lpopops -lpoplar -o {name}"
        ));
    }
}

macro_rules! programs {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            let Some(project) = Project::new(&[]) else { return };
            project.build(stringify!($name));
            project.run(concat!("./", stringify!($name)));
        }
    )*};
}

programs!(convolutions, element_wise, images, indexing, layers, mapping, tensors, programs);
programs!(arithmetic, collectives, remote_buffers, replicas, sparse_blocks);

#[test]
fn vertices() {
    let Some(project) = Project::new(&[]) else { return };
    project.build("vertices");
    // An object needs no source, and two merge into one.
    project.run(
        "cp codelets.cpp moved.cpp; echo 'int helper(void) { return 1; }' > helper.c
         popc -O3 moved.cpp -o one.gp; popc one.gp helper.c -o both.gp; rm moved.cpp helper.c one.gp
         popc codelets.cpp add.S -o mixed.gp; ./vertices both.gp mixed.gp",
    );
}

#[test]
fn headers_are_clean_in_every_standard() {
    let Some(project) = Project::new(&["g++", "clang++-19"]) else { return };
    project.run(
        r#"(cd "$POPLAR_SDK_ENABLED/include"; printf '#include <%s>\n' */*.hpp) > all.cpp
           for compiler in g++ clang++-19; do for year in 11 14 17 20; do
             $compiler -std=c++$year -Wall -Wextra -Wpedantic -Werror -fsyntax-only all.cpp
           done; done"#,
    );
}

#[test]
fn the_examples_build_with_cmake_and_report_their_own_lines() {
    let Some(project) = Project::new(&["cmake", "make"]) else { return };
    project.run("cmake -S . -B build && cmake --build build");
    let options =
        r#"POPLAR_ENGINE_OPTIONS='{"autoReport.all": "true", "autoReport.directory": "reports/first"}'"#;
    let printed = project.run(&format!("{options} IPUSIM_SANITIZE=1 IPUSIM_TARGET=mk1 build/row_sums"));
    assert_eq!(printed.lines().next(), Some("1216 rows, all summed right"));
    assert_eq!(project.folder.list("reports/first"), ["ipusim.html", "ipusim.profile"]);

    let report = project.folder.ok("report reports/first/ipusim.profile");
    for words in ["row_sums.cpp:", "sum_row.cpp:", "SumRow"] {
        assert!(report.contains(words), "{words} is not in {report}");
    }

    let printed = project.run("IPUSIM_SANITIZE=1 IPUSIM_PROFILE=fit.profile build/line_fit");
    assert_eq!(printed, "slopes: 2.500 2.500 2.500 2.500\n");
    assert!(project.folder.ok("report fit.profile").contains("line_fit.cpp:"));
}

#[test]
fn pkg_config_finds_the_libraries() {
    let Some(project) = Project::new(&["pkg-config"]) else { return };
    project.folder.write(
        "version.cpp",
        "#include <poplar/VersionInfo.hpp>\nint main() { return poplar::packageHash().empty(); }",
    );
    project.run(r#"flags=$(pkg-config --cflags --libs gcl popops); unset CPATH LIBRARY_PATH; eval "c++ version.cpp $flags"; ./a.out"#);
}

#[test]
fn neither_side_outlives_the_other() {
    let Some(project) = Project::new(&["pkill"]) else { return };
    project.build("endings");
    project.run("IPUSIM_PROFILE=exit.profile ./endings exit");
    assert_eq!(project.folder.json("report exit.profile")["supersteps"], 1);

    let start = || {
        let mut command = project.command("IPUSIM_PROFILE=endless.profile exec ./endings endless");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        child
    };
    // Both sides hold stderr, so it ends only when both have.
    let last_words = |child: Child| String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();

    let mut program = start();
    program.kill().unwrap();
    assert!(last_words(program).contains("the Poplar program has ended abruptly"));
    assert_eq!(project.folder.json("report endless.profile")["ran"], true);

    let program = start();
    project.run(&format!("pkill -KILL -P {}", program.id()));
    assert!(last_words(program).contains("the ipusim process that simulates this graph was killed"));
}

#[test]
fn a_failed_install_leaves_nothing() {
    let folder = Folder::new();
    let refusal = folder.command(["sdk", "new/sdk"]).env("CXX", "no-such-compiler").output().unwrap();
    insta::assert_snapshot!(String::from_utf8(refusal.stderr).unwrap());
    assert_eq!(folder.list(""), [""; 0]);

    folder.write("enable.sh", "");
    assert!(folder.refused("sdk .").contains("holds another SDK"));
    assert!(folder.refused("serve-poplar").contains("only a Poplar program"));
}
