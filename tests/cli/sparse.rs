//! Sparse programs, from Matrix Market file to Matrix Market file.

use std::fs;

use crate::support::Folder;

/// `[[0, 2, 0], [1, 0, -1]]`, as an editor on Windows saves it.
const MATRIX: &str = "\u{feff}%%MatrixMarket matrix coordinate integer general\r\n% café\r\n2 3 3\r\n2 3 -1\r\n1 2 2\r\n2 1 1\r\n";
const HEADING: &str = "%%MatrixMarket matrix coordinate real general\n2 3 3\n";

fn folder(program: &str) -> Folder {
    let folder = Folder::with_program(program);
    folder.write("r.mtx", MATRIX);
    folder.save("s.npy", &[3, 1], &[1.0_f32, 2.0, 3.0]);
    folder.save("q_grad.npy", &[2, 1], &[10.0_f32, 0.0]);
    folder
}

#[test]
fn the_gradw_example_takes_any_matrix_and_keeps_zero_gradients() {
    let folder = folder("");
    folder
        .ok("run example:sparse_gradw -i weights=r.mtx -i s=s.npy -i q_grad=q_grad.npy --set batch=1 -o out");
    let saved = fs::read_to_string(folder.path("out/weights_grad.mtx")).unwrap();
    assert_eq!(saved, format!("{HEADING}1 2 20.0\n2 1 0.0\n2 3 0.0\n"));
}

#[test]
fn a_program_multiplies_and_updates_its_weights() {
    let folder = folder(
        r#"
s, q_grad = input("s"), input("q_grad")
r = sparse_input("r", s.dtype, s.shape[1], max_density = 0.5, shared_buckets = False)
output("q", sparse_matmul(r, s))
output("s_grad", sparse_grad_a(r, q_grad))
repeat(2, lambda: copy(r.values - 0.25 * sparse_grad_w(r, q_grad, s).values, r.values))
output("negated", r.with_values(-r.values))
"#,
    );
    folder.ok("run program.star -i r=r.mtx -i s=s.npy -i q_grad=q_grad.npy --sanitize -o out");
    assert_eq!(folder.load::<f32>("out/q.npy"), (vec![2, 1], vec![4.0, -2.0]));
    assert_eq!(folder.load::<f32>("out/s_grad.npy"), (vec![3, 1], vec![0.0, 20.0, 0.0]));
    let saved = fs::read_to_string(folder.path("out/negated.mtx")).unwrap();
    assert_eq!(saved, format!("{HEADING}1 2 8.0\n2 1 -1.0\n2 3 1.0\n"));
}

#[test]
fn the_training_example_takes_two_exact_steps() {
    let folder = folder("");
    folder.save("dense.npy", &[3, 2], &[1.0_f32, 0.0, 0.0, 1.0, -1.0, 0.0]);
    folder.save("batch.npy", &[2, 2, 1], &[1.0_f32, 2.0, 0.0, 1.0]);
    let sizes = "--set features=2 --set width=3 --set batch_size=1 --set density=0.5 --set rate=0.25";
    let files = "-i sparse=r.mtx -i dense=dense.npy -i batch=batch.npy";
    folder.ok(&format!("run example:sparse_training --tiles 4 {sizes} {files} --set steps=2 -o out"));
    // The first batch makes `hidden` [1, 2, 0] and `error` [3, -1]. The second makes [0.5, 0, 0] and [0, -0.375].
    assert_eq!(folder.load::<f32>("out/loss.npy").1, [5.0, 0.0703125]);
    assert_eq!(folder.load::<f32>("out/dense.npy").1, [1.25, 0.6171875, -1.5, -2.0, -1.0, 0.0]);
    let saved = fs::read_to_string(folder.path("out/sparse.mtx")).unwrap();
    assert_eq!(saved, format!("{HEADING}1 2 0.5\n2 1 1.296875\n2 3 -1.0\n"));
}

#[test]
fn the_training_example_learns_from_its_own_data() {
    let folder = folder("");
    folder.ok("run example:sparse_training --tiles 32 -o out");
    let (shape, losses) = folder.load::<f32>("out/loss.npy");
    assert!(shape == [100] && losses[99] < losses[0] / 10.0, "{losses:?}");
}

#[test]
fn static_blocks_can_be_copied_to_a_variable_of_their_pattern() {
    let folder = folder(
        r#"
pattern = random_sparse([16, 32], 0.25, seed = 1, block = 4)
r = sparse_input("r", "float32", 4, default = pattern, block = 4, static = True)
twin = sparse_variable("twin", "float32", [16, 32], 4, like = pattern, block = 4, static = True)
copy(r.values, twin.values)
s = input("x", "float32", [32, 4], default = random())
output("q", sparse_matmul(r, s))
output("twin_q", sparse_matmul(twin, s))
output("twin", twin)
"#,
    );
    folder.ok("run program.star --tiles 8 --sanitize -o out");
    let q = folder.load::<f32>("out/q.npy");
    assert!(q == folder.load::<f32>("out/twin_q.npy") && q.1.iter().any(|&value| value != 0.0));
    let saved = fs::read_to_string(folder.path("out/twin.mtx")).unwrap();
    assert_eq!(saved.lines().nth(1), Some("16 32 128"));
}

#[test]
fn a_missing_dense_or_overfull_matrix_is_refused_at_its_line() {
    let folder = folder(r#"r = sparse_input("r", "float32", 4, max_density = 0.25)"#);
    for (bound, cause) in [
        ("", "error[unconnected]: sparse input `r` has no matrix"),
        ("-i r=s.npy", "error[type-mismatch]: input `r` is sparse, but its file is dense"),
        ("-i r=r.mtx", "error[limit]: the matrix for `r` has 3 entries, a density of 0.5"),
    ] {
        let error = folder.refused(&format!("check program.star {bound}"));
        assert!(error.contains(cause) && error.contains("program.star:1"), "{error}");
    }
}
