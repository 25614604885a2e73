//! Input files: archives, and values that must be narrowed.

use std::{
    fs::{self, File},
    io::Write,
};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::Folder;

const DIFFERENCE: &str = "output('y', input('a') - input('b'))";

/// Saves arrays of one element as `numpy.savez_compressed` would.
fn archive(folder: &Folder, name: &str, members: &[(&str, i64)]) {
    let mut archive = ZipWriter::new(File::create(folder.path(name)).unwrap());
    for &(member, value) in members {
        folder.save("member", &[1], &[value]);
        archive.start_file(format!("{member}.npy"), SimpleFileOptions::default()).unwrap();
        archive.write_all(&fs::read(folder.path("member")).unwrap()).unwrap();
    }
    archive.finish().unwrap();
}

#[test]
fn an_archive_binds_its_arrays_by_name_or_as_they_are_picked() {
    let folder = Folder::with_program(DIFFERENCE);
    archive(&folder, "both.npz", &[("b", 1), ("a", 20)]);
    archive(&folder, "one.npz", &[("arr_0", 300)]);
    archive(&folder, "rate=0.1.npz", &[("a", 4000), ("b", 2)]);
    for (bindings, difference) in [
        ("-i both.npz", 19),
        ("-i a=both.npz -i b=both.npz", 19),
        ("-i a=both.npz:b -i b=both.npz:a", -19),
        ("-i both.npz -i a=one.npz", 299),
        ("-i rate=0.1.npz", 3998),
    ] {
        folder.ok(&format!("run program.star --tiles 1 -o out {bindings}"));
        assert_eq!(folder.load::<i32>("out/y.npy").1, [difference], "{bindings}");
    }
}

#[test]
fn an_array_that_no_input_takes_is_noted() {
    let folder = Folder::with_program(DIFFERENCE);
    archive(&folder, "data.npz", &[("a", 1), ("b", 2), ("labels", 3)]);
    let output = folder.call("run program.star --tiles 1 -i data.npz".split(' '));
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "note: no input takes `labels` of data.npz\n");
}

#[test]
fn mistakes_with_archives_name_their_cause() {
    let folder = Folder::with_program(DIFFERENCE);
    archive(&folder, "both.npz", &[("a", 1), ("b", 2)]);
    archive(&folder, "unnamed.npz", &[("arr_0", 1), ("arr_1", 2)]);
    archive(&folder, "wide.npz", &[("a", 1), ("b", 1 << 40)]);
    folder.write("cut.npz", &fs::read(folder.path("both.npz")).unwrap()[..100]);
    let refusals =
        ["-i unnamed.npz", "-i a=unnamed.npz", "-i both.npz -i wide.npz", "-i wide.npz", "-i cut.npz"].map(
            |options| format!("$ {options}\n{}", folder.refused(&format!("run program.star {options}"))),
        );
    insta::assert_snapshot!(refusals.join("\n"));
}

/// Each is off the midpoint of two halves by less than a float can hold.
const NEAR_TIES: [f64; 2] = [2049.000001, -2050.999999];

#[test]
fn doubles_round_once_to_half_wherever_they_come_from() {
    let folder = Folder::with_program(&format!(
        r#"
wide = lambda t: cast(t.flatten(), "float32")
output("file", wide(input("x", "float16")))
output("constant", wide(constant({NEAR_TIES:?}, "float16")))
output("default", wide(input("d", "float16", [2], default = {NEAR_TIES:?})))
output("number", wide(concat([constant([0], "float16") + number for number in {NEAR_TIES:?}], 0)))
output("matrix", wide(sparse_matmul(sparse_input("m", "float16", 1), constant([[1]], "float16"))))
"#
    ));
    let [first, second] = NEAR_TIES;
    folder.save("x.npy", &[2], &NEAR_TIES);
    folder.write("m.mtx", format!("%%MatrixMarket matrix array real general\n2 1\n{first}\n{second}\n"));
    folder.ok("run program.star --tiles 4 -i x=x.npy -i m=m.mtx -o out");
    for source in ["file", "constant", "default", "number", "matrix"] {
        assert_eq!(folder.load::<f32>(&format!("out/{source}.npy")).1, [2050.0, -2050.0], "{source}");
    }
}

#[test]
fn a_matrix_that_overflows_its_type_is_refused() {
    let folder = Folder::with_program("sparse_input('m', 'float16', 1)");
    folder.write("m.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n2 1 40000\n2 1 30000\n");
    let diagnostic = folder.refused("check program.star -i m=m.mtx");
    assert!(diagnostic.contains("is 70000.0, which does not fit in float16"), "{diagnostic}");
}

#[test]
fn a_large_output_is_whole_in_any_layout() {
    let folder = Folder::with_program(
        "x = input('x') + 0
views = [x, x.transpose(), concat([x[700:], x[:700]]), concat([x, x], 1)]
output('y', views[param('view', 0)])",
    );
    folder.save("x.npy", &[1001, 777], &Vec::from_iter(0..1001 * 777));
    let places: [fn(i32) -> [i32; 2]; 4] = [
        |at| [at / 777, at % 777],
        |at| [at % 1001, at / 1001],
        |at| [(at / 777 + 700) % 1001, at % 777],
        |at| [at / (2 * 777), at % 777],
    ];
    for (view, place) in places.into_iter().enumerate() {
        folder.ok(&format!("run program.star -i x=x.npy --set view={view} -o out"));
        let (shape, values) = folder.load::<i32>("out/y.npy");
        let expected =
            (0..shape.iter().product::<u64>() as i32).map(place).map(|[row, column]| row * 777 + column);
        assert!(values.len() >= 1001 * 777 && values.into_iter().eq(expected), "view {view}");
    }
}
