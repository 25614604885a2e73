//! Programs for several chips.

use crate::support::Folder;

#[test]
fn replicas_train_as_one_chip_does_on_all_their_batches() {
    let folder = Folder::new();
    let samples = Vec::from_iter((0..5 * 12 * 8).map(|at| (at * at % 17) as f32 / 8.0 - 1.0));
    let train = |ipus: u64| {
        let batch = 12 / ipus;
        folder.save("batch.npy", &[5 * ipus, batch, 8], &samples);
        let sizes =
            format!("--set features=8 --set width=16 --set batch={batch} --set steps=5 --set rate=0.5");
        folder.ok(&format!(
            "run example:data_parallel --tiles 4 --ipus {ipus} {sizes} -i batch=batch.npy -o out"
        ));
        let losses = folder.load::<f32>("out/loss.npy").1;
        let means = losses.chunks(ipus as usize).map(|step| step.iter().sum::<f32>() / ipus as f32);
        [means.collect(), folder.load::<f32>("out/first.npy").1, folder.load("out/second.npy").1]
    };
    let one = train(1);
    assert!(one[0][4] < 0.9 * one[0][0], "the losses are {:?}", one[0]);
    for ipus in [3, 4] {
        let apart = one.concat().into_iter().zip(train(ipus).concat()).map(|(a, b)| (a - b).abs());
        assert!(apart.fold(0.0, f32::max) < 1e-4, "on {ipus} chips");
    }
}

#[test]
fn a_stage_may_pass_on_several_tensors_or_none() {
    let folder = Folder::with_program(
        r#"
def first():
    x = read_stream("x")
    return x + 1, cast(x, "float32")

def second(a, b):
    write_stream("y", cast(a, "float32") * b)

pipeline(3, [first, second, lambda: write_stream("ticks", constant(1))])
"#,
    );
    folder.save("x.npy", &[3], &[1_i32, 2, 3]);
    folder.ok("run program.star --ipus 3 --tiles 2 --sanitize -i x=x.npy -o out");
    assert_eq!(folder.load::<f32>("out/y.npy").1, [2.0, 6.0, 12.0]);
    assert_eq!(folder.load::<i32>("out/ticks.npy").1, [1; 3]);
}

#[test]
fn mistakes_are_explained() {
    let refusals = [
        "all_reduce([constant(1)])",
        "reduce_scatter([constant([1, 2, 3])] * 2)",
        "pipeline(4, [lambda: None] * 3)",
        "pipeline(4, [lambda: 7, lambda x: None])",
        "remote_load(remote_buffer('table', 'int32', 5, [2]), constant(-1))",
        "remote_store(remote_buffer('table', 'int32', 5, [2]), constant(0), constant([1]))",
        "remote_buffer('table', 'float32', 1 << 30, [1024])",
    ];
    let refuse = |source| Folder::with_program(source).refused("run program.star --ipus 2 --tiles 2");
    insta::assert_snapshot!(refusals.map(refuse).join("\n"));
}

#[test]
fn the_scale_of_8_bit_floats_goes_with_them_or_is_refused() {
    let scaled = "narrow = lambda: cast(constant([1.0, 2.0]), 'float8_e4m3fnuz', scale = -2)\n";
    let folder = Folder::with_program(&format!(
        "{scaled}output('padded', cast(pad(narrow(), [1, 0], value = 3), 'float32'))
output('gathered', cast(all_gather([on_ipu(ipu, narrow) for ipu in range(2)])[1], 'float32'))
pipeline(1, [narrow, lambda q: write_stream('piped', cast(q, 'float32'))])
print_tensor('q', narrow())"
    ));
    let run = folder.call("run program.star --ipus 2 --tiles 4 -o out".split(' '));
    assert_eq!(String::from_utf8_lossy(&run.stderr), "q (in units of 2^-2): [4.0, 8.0]\n");
    let values = ["padded", "gathered", "piped"].map(|name| folder.load::<f32>(&format!("out/{name}.npy")).1);
    assert_eq!(values, [&[3.0, 1.0, 2.0][..], &[1.0, 2.0, 1.0, 2.0], &[1.0, 2.0]]);

    let store = "remote_store(remote_buffer('b', 'float8_e4m3fnuz', 1, [2]), constant(0), narrow())";
    assert!(
        Folder::with_program(&format!("{scaled}{store}"))
            .refused("run program.star")
            .contains("with_scale(-2)")
    );
}
