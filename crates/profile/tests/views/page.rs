//! The page, in headless Chromium. `page/tests/reader.js` uses it as a reader would, and says what it saw.

use std::{
    env, fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use ipusim_core::Target;
use ipusim_profile::Profile;
use serde_json::{Value, json};

use crate::sample::{demo, named, too_large};

const MARKUP: &str = "</script><img src=x onerror=alert(1)>{{data}}";

fn find_chromium() -> Option<Command> {
    let names = ["chromium", "chromium-browser", "google-chrome"].map(String::from);
    let answers =
        |name: &String| Command::new(name).arg("--version").output().is_ok_and(|run| run.status.success());
    let found = env::var("CHROMIUM").into_iter().chain(names).find(answers);
    if found.is_none() {
        assert!(env::var_os("CI").is_none(), "CI must test the page: install chromium, or set CHROMIUM");
        // The test harness would hide `eprintln!`.
        io::stderr().write_all(b"the page was NOT tested: install chromium, or set CHROMIUM\n").unwrap();
    }
    found.map(Command::new)
}

/// What the reader saw, unless there is no Chromium.
fn read(profile: &Profile) -> Option<Value> {
    let mut chromium = find_chromium()?;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    profile.save_html(&path).unwrap();
    let (page, reader) = (fs::read_to_string(&path).unwrap(), include_str!("../../page/tests/reader.js"));
    fs::write(&path, page.replace("<head>", &format!("<head><script>{reader}</script>"))).unwrap();

    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(["--disable-component-update", "--disable-sync", "--disable-quic"]);
    chromium.args(["--window-size=1400,1000", "--virtual-time-budget=30000", "--dump-dom"]);
    // Chromium will not start as root with its sandbox on.
    chromium.args((path.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let run =
        chromium.arg(format!("--user-data-dir={}", folder.path().display())).arg(&path).output().unwrap();

    let dom = String::from_utf8_lossy(&run.stdout);
    let seen = dom.split_once("data-seen=\"").and_then(|(_, rest)| rest.split('"').next());
    let seen =
        seen.unwrap_or_else(|| panic!("the reader did not finish: {}", String::from_utf8_lossy(&run.stderr)));
    let seen: Value = serde_json::from_slice(&BASE64_STANDARD.decode(seen).unwrap()).unwrap();
    assert_eq!(seen["errors"], json!([]));
    Some(seen)
}

#[test]
fn a_reader_finds_the_slow_tile_among_1472_and_thousands_of_supersteps() {
    let mut program = demo(&Target::mk2(), 0);
    program.step("tail", 5000, &|_| 0, &|_| 1);
    let Some(seen) = read(&program.finish()) else { return };
    insta::assert_snapshot!(serde_json::to_string_pretty(&seen).unwrap());
}

#[test]
fn names_stay_text() {
    let Some(seen) = read(&named(MARKUP)) else { return };
    assert_eq!(seen["images"], 0);
    for panel in ["source", "contents", "tabs"] {
        assert!(seen[panel].to_string().contains(MARKUP), "{panel}: {}", seen[panel]);
    }
}

#[test]
fn a_program_that_does_not_fit_shows_why() {
    let Some(seen) = read(&too_large()) else { return };
    assert_eq!(seen["alert"], "Out of memory on 2 tiles: tile 6 needs 133.9 KiB more than it has.");
    assert!(seen["contents"][0].as_str().unwrap().starts_with("huge"), "{seen}");
}
