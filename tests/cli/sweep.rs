//! `ipusim sweep`.

use crate::support::Folder;

const SWEEP: &str = "sweep example:dynamic_slice --tiles 4 --vary table_rows=64,9000 --vary target=mk1,bow";

#[test]
fn a_point_that_does_not_fit_is_a_row() {
    let folder = Folder::new();
    let outputs = ["", "--format csv", "--check"].map(|options| folder.ok(&format!("{SWEEP} {options}")));
    insta::assert_snapshot!(outputs.join("\n"));
}

#[test]
fn a_row_is_what_a_run_of_that_point_gives() {
    let folder = Folder::new();
    folder.write("chip.toml", "tiles = 3\nworkers = 2");
    let rows = folder.json("sweep example:dynamic_slice --vary rows=4,30 --vary tiles=3 --vary workers=2");
    let run = folder.json("run example:dynamic_slice --set rows=30 --target chip.toml");
    assert_eq!(rows[1]["values"], serde_json::json!({"rows": 30, "tiles": 3, "workers": 2}));
    assert_eq!(rows[1]["summary"]["cycles"], run["cycles"]);
    assert_ne!(rows[0]["summary"]["cycles"], run["cycles"]);
}

#[test]
fn shards_together_make_the_whole() {
    let folder = Folder::new();
    let rows = |shard| {
        folder.ok(&format!("{SWEEP} --format csv --shard {shard}")).split_once('\n').unwrap().1.to_owned()
    };
    let shards = ["1/3", "2/3", "3/3"].map(rows).concat();
    let mut gathered: Vec<_> = shards.lines().collect();
    gathered.sort();
    assert_eq!(gathered, rows("1/1").lines().collect::<Vec<_>>());
}

#[test]
fn another_failure_is_a_row_and_status_1() {
    let folder = Folder::with_program("if param('mode', 'a') != 'a':\n    fail('no such mode')");
    let output =
        folder.call(["sweep", "program.star", "--vary", "mode==1+1,a", "--format", "csv", "--check"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains("1,'=1+1,,program\n2,a,"));
    assert!(String::from_utf8(output.stderr).unwrap().contains("no such mode"));
}

#[test]
fn keys_must_be_known_and_unambiguous() {
    let folder = Folder::with_program("param('workers', 1)\nparam('rows', 1)");
    assert!(folder.refused("sweep program.star --vary row=1").contains("did you mean `rows`?"));
    assert!(folder.refused("sweep program.star --vary clock=1").contains("clock_ghz"));
    assert!(folder.refused("sweep program.star --vary workers=1").contains("`param.workers`"));
    assert_eq!(
        folder.json("sweep program.star --vary param.workers=1,2 --vary target.workers=3")[1]["point"],
        2
    );
}
