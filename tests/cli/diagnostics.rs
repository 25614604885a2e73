//! What wrong programs and files are told.

use std::fs;

use ipusim::Code;

use crate::support::{Folder, repository};

/// Each one-line program's diagnostic. The line follows one that declares `x`.
fn diagnostics(lines: &[&str]) -> String {
    let diagnose = |line| {
        let source = format!("x = input('x', 'float32', [4, 2], default = 1)\n{line}\n");
        Folder::with_program(&source).refused("run program.star --tiles 4")
    };
    lines.iter().map(diagnose).collect::<Vec<_>>().join("\n")
}

#[test]
fn python_habits_are_pointed_to_the_right_call() {
    insta::assert_snapshot!(diagnostics(&[
        "if x[0][0]:\n    pass",
        "y = 1 if x else 2",
        "x += 1",
        "x -= 1",
        "x[0] = x[1]",
        "y = 0 == x",
        "y = x < 1",
        "y = x[constant(1)]",
        "y = x + [1, 2]",
        "while True:\n    pass",
        "import numpy",
        "y = 2 ** 3",
        "y = x @ x",
        "y = x % 2",
        "y = x & x",
        "if True:\n\tpass",
    ]));
}

#[test]
fn wrong_calls_are_shown_at_their_line() {
    insta::assert_snapshot!(diagnostics(&[
        "y = (x +",
        "outptu('y', x)",
        "y = x[4]",
        "y = sparse_input('r', 'float32', 4, static = True, default = random_sparse([8, 8], 0.5)).pattern",
        "y = x.reshape([3, -1])",
        "y = variable('y', 'float', [2])",
        "map_to(x, -1)",
        "y = constant([[1, 2], [3]])",
        "y = constant(300, 'uint8')",
        "y = input('y')",
        "y = input('y', 'int32', [2])",
        "repeat_while(lambda: None, lambda: None)",
        "compute_set('c').add('DynamicSlise1D', 0)",
        "def inner():\n    copy(x[0], x)\ndef outer():\n    inner()\nrepeat(2, outer)",
        "def rows():\n    return x.reinterpret('uint32')\ny = -rows() + x",
    ]));
}

#[test]
fn wrong_options_and_files_name_their_cause() {
    let folder = Folder::with_program("output('y', input('x', 'int32', [param('rows', 2)]))\n");
    folder.save("floats.npy", &[2], &[1.0_f32, 2.0]);
    folder.save("wide.npy", &[2], &[1_i64, 1 << 40]);
    folder.write("cut.npy", fs::read(folder.path("wide.npy")).unwrap().split_last().unwrap().1);
    folder.write("table.csv", "1,2\n");
    folder.write("bad.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 1 1\n9 1 1\n");
    folder.write("chip.toml", "worker = 4\n");
    let refusals = [
        "-i x=absent.npy",
        "-i x=cut.npy",
        "-i x=table.csv",
        "-i x=bad.mtx",
        "-i x=floats.npy",
        "-i x=wide.npy",
        "-i x=wide.npy --set rows=3",
        "-i z=wide.npy",
        "--set row=3",
        "--set rows=many",
        "--target mk3",
        "--target chip.toml",
    ]
    .map(|options| format!("$ {options}\n{}", folder.refused(&format!("run program.star -o out {options}"))));
    insta::assert_snapshot!(refusals.join("\n"));
    assert!(!folder.path("out").exists());
}

#[test]
fn the_manual_explains_every_code() {
    let page = fs::read_to_string(repository().join("docs/diagnostics.md")).unwrap();
    for code in Code::ALL {
        assert!(page.contains(&format!("| `{code}` |")), "docs/diagnostics.md lacks `{code}`");
    }
}

#[test]
fn wrong_arguments_are_named() {
    insta::assert_snapshot!(diagnostics(&[
        "relu()",
        "relu(x, x)",
        "relu(1)",
        "x.flatten(0)",
        "x.reshap([8])",
        "cast(x, 'int32', t = x)",
        "softmax(x, axis = 0)",
        "multi_slice(x, constant([0]), out_of_rang = 'skip')",
        "concat([x, 1])",
        "fuse(relu, x, 'x')",
        "repeat(2, copy(x[0], x[1]))",
        "constant([1, 'two'])",
        "output('y', [x])",
    ]));
}

#[test]
fn wrong_streams_and_functions_are_explained() {
    insta::assert_snapshot!(diagnostics(&[
        "read_stream('items')",
        "read_stream('x', 'float32', [2])",
        "read_stream('items', 'int32', [2], default = [1, 2, 3])",
        "read_stream('items', 'int32', [2])\nread_stream('items', 'float32')",
        "write_stream('y', x)\nwrite_stream('y', x[0])",
        "repeat(2, lambda: output('y', x))",
        "function(lambda: None)()",
        "call(lambda: None)",
        "switch(x[0][0], [])",
        "fuse(lambda t: read_stream('items', 'float32', []), x)",
    ]));
}

#[test]
fn traps_and_mistakes_of_arithmetic_are_explained() {
    insta::assert_snapshot!(diagnostics(&[
        "output('y', floating_point(lambda: log(x - x - 1), trap = True))",
        "output('y', floating_point(lambda: cast(x - x + 1e6, 'float16'), trap = True))",
        "floating_point(lambda: x, overflow = 'saturated')",
        "uniform([4], low = 1, high = 0)",
        "dropout(x, 1.5)",
        "matmul(cast(x, 'float8_e4m3fnuz'), cast(x.transpose(), 'float8_e4m3fnuz'))",
    ]));
}
