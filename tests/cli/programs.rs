//! What Starlark programs compute.

use crate::support::Folder;

/// The shape and the values of the `int32` output `y`.
fn output_of(source: &str, options: &str) -> (Vec<u64>, Vec<i32>) {
    let folder = Folder::with_program(source);
    folder.ok(&format!("run program.star --tiles 4 -o out {options}"));
    folder.load("out/y.npy")
}

#[test]
fn slices_select_what_they_do_in_a_list() {
    let source = r#"
rows = list(range(5))
t = constant(rows)
bounds = [None, -9, -5, -2, 0, 1, 4, 5, 9]
slices = [(a, b, c) for a in bounds for b in bounds for c in [None, 1, 2, 7, -1, -3]]
output("y", concat([t[a:b:c] for a, b, c in slices] + [t[-1].expand(0)]))
output("expected", constant([row for a, b, c in slices for row in rows[a:b:c]] + [4]))
"#;
    let folder = Folder::with_program(source);
    folder.ok("run program.star --tiles 4 -o out");
    assert_eq!(folder.load::<i32>("out/y.npy"), folder.load("out/expected.npy"));
}

#[test]
fn views_compose() {
    let source = r#"
t = constant(range(6)).reshape([-1, 3])
output("y", concat([row.expand([0]) for row in t.transpose()], 0).broadcast(2, 1).slice(1, 4, 1))
"#;
    assert_eq!(output_of(source, ""), (vec![3, 3], vec![3, 0, 3, 4, 1, 4, 5, 2, 5]));
}

#[test]
fn a_shift_keeps_its_high_bits() {
    let source =
        "output('y', constant([it >> 28 for it in [1 << 31, 1024 << 22, -3 << 30, 1 << 40, 1 << 28]]))";
    assert_eq!(output_of(source, "").1, [8, 16, -12, 4096, 1]);
}

#[test]
fn operators_take_numbers_on_either_side() {
    let source = "x = constant([1, 2, 3])\noutput('y', (10 - x) * 2 + 12 / x - -x + (1 + 2 * 3))";
    assert_eq!(output_of(source, "").1, [38, 31, 28]);
}

#[test]
fn loops_and_branches_follow_the_data() {
    let source = r#"
x = input("x", default = param("start", 1))
repeat_while(lambda: less(x, 100), lambda: copy(x * 2, x))
repeat(3, lambda: copy(x + 1, x))
if_else(less(x, 150), lambda: copy(-x, x))
output("y", scope("last", lambda: on_tiles(1, 3, lambda: x + 0)))
"#;
    assert_eq!(output_of(source, "").1, [-131]);
    assert_eq!(output_of(source, "--set start=5").1, [163]);
}

#[test]
fn parameters_have_the_type_of_their_default() {
    let source = r#"
values = [param("n", 1), int(param("f", 0.5) * 2), int(param("b", False)), len(param("s", "")), param("kept", 7)]
output("y", constant(values + param("l", [0]) + [target.tiles, target.tiles_per_ipu, target.workers]))
"#;
    let options = "--set n=-1_000 --set f=3 --set b=True --set s=007 --set l=8,9 --ipus 2";
    assert_eq!(output_of(source, options).1, [-1000, 6, 1, 3, 7, 8, 9, 8, 4, 6]);
}

#[test]
fn a_file_overrides_the_default_and_is_narrowed() {
    let folder = Folder::with_program("output('y', input('x', default = [1, 2]))");
    folder.save("x.npy", &[1, 3], &[4_i64, -5, 6]);
    folder.ok("run program.star -i x=x.npy -o out");
    assert_eq!(folder.load::<i32>("out/y.npy"), (vec![1, 3], vec![4, -5, 6]));
}

#[test]
fn random_defaults_repeat_but_differ_between_inputs() {
    let source =
        "output('y', concat([input(name, 'int32', [50], default = random(3, 9)) for name in ['a', 'b']]))";
    let (_, values) = output_of(source, "");
    assert_eq!(values, output_of(source, "").1);
    assert_ne!(values[..50], values[50..]);
    assert_eq!((values.iter().min(), values.iter().max()), (Some(&3), Some(&8)));
}

#[test]
fn the_mapping_can_be_read_back() {
    let source = r#"
v = variable("v", "int32", [6])
map_to(v[:2], 3)
map_to(v[2:], 1)
output("y", constant([[tile, begin, end] for tile, runs in enumerate(tile_mapping(clone(v))) for begin, end in runs]))
"#;
    assert_eq!(output_of(source, "").1, [1, 2, 6, 3, 0, 2]);
}

#[test]
fn a_program_as_other_editors_save_it_gives_the_same_result() {
    let source = "# résumé\ndef values():\n    return [1, \\\n        len('''é\n''')]\noutput('y é', constant(values()))\n";
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [source.as_bytes(), windows.as_bytes(), &utf16, source.replace('\n', "\r").as_bytes()] {
        let folder = Folder::new();
        folder.write("mon modèle.star", bytes);
        assert!(folder.call(["run", "mon modèle.star", "-o", "my out"]).status.success());
        assert_eq!(folder.load::<i32>("my out/y é.npy").1, [1, 2]);
    }
}

#[test]
fn a_function_runs_where_it_is_called_and_is_built_once() {
    let source = r#"
x = input("x", default = 1)
persist(x)
builds = []

def grow():
    builds.append(1)
    copy(x * 2 + 1, x)

f = function(grow)
before = x + 0
call(f)
repeat(2, f)
if_else(less(x, 0), f, function(lambda: call(f)))
output("y", concat([t.expand(0) for t in [before, x, constant(len(builds))]]))
"#;
    assert_eq!(output_of(source, "--sanitize").1, [1, 31, 1]);
}

#[test]
fn a_switch_runs_its_case_or_else_the_default() {
    let source = r#"
emit = lambda n: lambda: write_stream("y", constant(n))
cases = [emit(10), None, function(emit(30))]
fallback = emit(-1) if param("fallback", True) else None
repeat(5, lambda: switch(read_stream("which", default = [2, 1, 3, 0, -1]), cases, fallback))
"#;
    assert_eq!(output_of(source, ""), (vec![4], vec![30, -1, 10, -1]));
    assert_eq!(output_of(source, "--set fallback=false").1, [30, 10]);
}

#[test]
fn calls_that_share_a_stream_declare_it_once() {
    let source = r#"
write_stream("y", read_stream("pairs", default = [[1, 2], [3, 4], [5, 6]]))
repeat(2, lambda: write_stream("y", -read_stream("pairs")))
"#;
    assert_eq!(output_of(source, ""), (vec![3, 2], vec![1, 2, -3, -4, -5, -6]));
    let longer = Folder::with_program(&source.replace("repeat(2", "repeat(3"));
    assert!(longer.refused("run program.star --tiles 4").contains("error[end-of-stream]"));
}

#[test]
fn a_default_of_one_item_or_of_random_ones_never_ends() {
    let items = |default: &str| {
        output_of(
            &format!("repeat(3, lambda: write_stream('y', read_stream('x', 'int32', [2], {default})))"),
            "",
        )
        .1
    };
    assert_eq!(items("7"), [7; 6]);
    assert_eq!(items("[1, 2]"), [1, 2, 1, 2, 1, 2]);
    let random = items("random(0, 1000000)");
    assert_eq!(random, items("random(0, 1000000)"));
    assert_eq!(random.iter().collect::<std::collections::BTreeSet<_>>().len(), 6);
}

#[test]
fn a_fused_body_may_capture_tensors() {
    let source = "b = constant(5)\noutput('y', fuse(lambda x, y: x * x - y + b, constant([1, 2]), constant([[1], [2]])))";
    assert_eq!(output_of(source, ""), (vec![2, 2], vec![5, 8, 4, 7]));
}
