//! The commands and their options.

use std::fs;

use crate::support::Folder;

const SMALL: &str = "example:dynamic_slice --tiles 8";

#[test]
fn the_summary_reads_well_and_agrees_with_the_json() {
    let folder = Folder::new();
    let text = folder.ok(&format!("run {SMALL}"));
    let json = folder.json(&format!("run {SMALL}"));
    let cycles = |phase: &str| json["cycles"][phase].as_u64().unwrap();
    assert_eq!(cycles("compute") + cycles("exchange") + cycles("sync") + cycles("host"), cycles("total"));
    assert!(
        text.replace(',', "").starts_with(&format!("{} cycles", cycles("total") - cycles("host"))),
        "{text}"
    );
    insta::assert_snapshot!(
        text.lines().filter(|line| !line.contains("simulated in")).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn check_needs_no_data_and_tells_whether_it_fits() {
    let folder = Folder::with_program("output('y', input('x', 'float32', [param('n', 1000)]))");
    assert!(folder.ok("check program.star --tiles 1").starts_with("It fits"));
    assert!(folder.json("check program.star --tiles 1")["memory"]["max_tile_bytes"].as_u64() > Some(4000));
    assert!(folder.refused("check program.star --tiles 1 --set n=200000").contains("error[out-of-memory]"));
}

#[test]
fn printing_leaves_the_json_alone() {
    let folder = Folder::with_program("print('building')\nprint_tensor('running', constant([1, 2]))");
    let output = folder.call(["run", "program.star", "--json", "-v"]);
    serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    for words in ["building", "running", "[1, 2]", "compile"] {
        assert!(stderr.contains(words), "{words} is not in {stderr}");
    }
}

#[test]
fn outputs_appear_together_or_not_at_all_and_stay_in_their_folder() {
    let folder = Folder::with_program("output('../first', constant(1))\noutput('second', constant(2))");
    fs::create_dir_all(folder.path("out/second.npy")).unwrap();
    assert!(folder.refused("run program.star -o out").contains("error[bad-file]"));
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 1);

    assert!(folder.refused("run program.star -o program.star").contains("takes a folder"));
    folder.ok("run program.star -o other");
    assert_eq!(folder.load::<i32>("other/..%2Ffirst.npy"), (vec![], vec![1]));
}

#[test]
fn a_printed_target_is_a_target_file() {
    let folder = Folder::new();
    folder.write("chip.toml", folder.ok("target --target mk1 --tiles 8"));
    let from_file = folder.json("run example:dynamic_slice --target chip.toml");
    let from_options = folder.json(&format!("run {SMALL} --target mk1"));
    assert_eq!(
        [&from_file["target"], &from_file["cycles"]],
        [&from_options["target"], &from_options["cycles"]]
    );
}

#[test]
fn codelets_are_listed_with_their_fields() {
    let folder = Folder::new();
    insta::assert_snapshot!(folder.ok("codelets dynamicslice1d"));
    assert!(
        folder.json("codelets").as_array().unwrap().iter().any(|codelet| codelet["name"] == "DynamicSlice1D")
    );
}

#[test]
fn wrong_usage_has_status_2() {
    for arguments in ["", "run", "run a --tiles 0", "run a -i x", "sweep a", "sweep a --vary n=1 --shard 3/2"]
    {
        assert_eq!(Folder::new().call(arguments.split_whitespace()).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn completions_know_the_options() {
    assert!(Folder::new().ok("completions bash").contains("--max-supersteps"));
}

#[test]
fn timing_only_gives_the_full_runs_cycles_and_no_outputs() {
    // The branch and the lookups depend on computed values, and the product does not.
    let folder = Folder::with_program(
        "x = input('x', 'float32', [64, 64], default = random())
rows = rem(cast(abs(matmul(x, x)[0]) * 9, 'uint32'), 64)
found = multi_slice(x, rows)
if_else(greater(reduce(found, 'add'), 0), lambda: scaled_add(x, matmul(found, x), 1))
output('y', softmax(matmul(x, x)))",
    );
    let [full, quick] =
        ["", " --timing-only"].map(|flag| folder.json(&format!("run program.star --tiles 16{flag}")));
    assert_eq!([&quick["cycles"], &quick["memory"]], [&full["cycles"], &full["memory"]]);
    assert_eq!(folder.call("run program.star --timing-only -o out".split(' ')).status.code(), Some(2));
}

#[test]
fn the_seed_decides_what_is_drawn() {
    let folder = Folder::with_program("output('y', uniform([100]))");
    let [first, again, other] = ["1", "1 --threads 1", "2"].map(|seed| {
        folder.ok(&format!("run program.star -o out --seed {seed}"));
        folder.load::<f32>("out/y.npy").1
    });
    assert!(first == again && first != other);
}
