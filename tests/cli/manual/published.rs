//! Published measurements from real chips, each with the program in `benchmarks/silicon` that repeats it.
//! `docs/measurements.md` credits their sources.

const MK1_GHZ: f64 = 1.6;
const BOW_GHZ: f64 = 1.85;
/// What two readings of a tile's cycle counter add to a measurement.
const COUNTER_CYCLES: f64 = 45.0;
/// A product with more multiply-accumulates than this takes several seconds to simulate.
const MOST_QUICK_MACS: u64 = 1 << 31;

/// Measurements of one kind.
pub struct Family {
    pub name: &'static str,
    pub workloads_are: &'static str,
    /// The constants that were chosen with these measurements in view.
    pub fitted: &'static str,
    pub workloads: Vec<Workload>,
    pub shows_quickest: bool,
}

/// One measurement.
pub struct Workload {
    /// No two are alike.
    pub label: String,
    /// In cycles.
    pub measured: f64,
    pub program: &'static str,
    /// Options of `ipusim run`, each with the number of such runs that do the measured work. The quickest counts.
    pub trials: Vec<(String, u64)>,
    pub counted: Counted,
    pub is_slow: bool,
}

/// Which of the summary's cycles stand for a measurement.
#[derive(Clone, Copy)]
pub enum Counted {
    /// Compute alone, as a mean over the tiles.
    Compute,
    /// All but host streams.
    Device,
}

impl Family {
    fn new(
        name: &'static str,
        workloads_are: &'static str,
        fitted: &'static str,
        workloads: impl IntoIterator<Item = Workload>,
    ) -> Self {
        Self {
            name,
            workloads_are,
            fitted,
            workloads: workloads.into_iter().collect(),
            shows_quickest: false,
        }
    }

    /// Gives its table a column for our own plans. Its programs must take the parameter `planner`.
    fn with_quickest(self) -> Self {
        Self { shows_quickest: true, ..self }
    }
}

impl Workload {
    fn new(label: String, measured: f64, program: &'static str, options: String) -> Self {
        Self {
            label,
            measured,
            program,
            trials: vec![(options, 1)],
            counted: Counted::Device,
            is_slow: false,
        }
    }

    fn on_one_tile(label: String, measured: f64, program: &'static str, options: &str) -> Self {
        let options = format!("--target bow --tiles 1 {options}");
        Self { counted: Counted::Compute, ..Self::new(label, measured, program, options) }
    }
}

pub fn families() -> Vec<Family> {
    let ops = [
        element_wise(),
        matrix_unit(),
        exchange(),
        links(),
        reduction(),
        matmul(),
        gather(),
        scatter(),
        sparse(),
        block_sparse(),
        static_sparse(),
    ];
    ops.into_iter().chain([cxx_loops(), cxx_kernels()]).collect()
}

/// The program of the workloads that need a compiler.
pub const CXX: &str = "cxx.star";

fn in_cxx(label: &str, measured: f64, target: &str, workload: &str, n: u64) -> Workload {
    let options = format!("--target {target} --set workload={workload} --set n={n}");
    Workload { counted: Counted::Compute, ..Workload::new(label.to_owned(), measured, CXX, options) }
}

fn cxx_loops() -> Family {
    let workloads = [
        in_cxx("Matrix-vector product, 10,000 × 1,000", 28_300.3, "mk2 --tiles 92", "product", 0),
        in_cxx("Midpoint rule for pi, 1,000 steps", 90_084.0, "bow --tiles 1", "pi", 1000),
        in_cxx("The same, 2,917,776 steps", 262_599_924.0, "bow --tiles 1", "pi", 2_917_776),
        in_cxx("Empty loop on a volatile counter, 100 steps", 3905.0, "mk2 --tiles 1", "idle", 1),
        in_cxx("Five such loops", 18_505.0, "mk2 --tiles 1", "idle", 5),
    ];
    Family::new("C++ loops", "Three scalar loops", "A float constant", workloads)
}

fn cxx_kernels() -> Family {
    const FLOATS: u64 = 12_288;
    // 8 TB/s over 1216 tiles, where each float of the result takes two loads and a store.
    let triad = (3 * 4 * FLOATS) as f64 / (8e12 / 1216.0) * MK1_GHZ * 1e9;
    let workloads = [
        in_cxx(
            "Householder update of 256 floats",
            683.0 - COUNTER_CYCLES,
            "mk2 --tiles 1",
            "householder",
            256,
        ),
        in_cxx("Stream triad of 12,288 floats, Mk1", triad, "mk1 --tiles 1", "triad", FLOATS),
    ];
    Family::new("C++ kernels", "Vectors and intrinsics, on one tile", "Nothing", workloads)
}

fn element_wise() -> Family {
    let of = |name, program| {
        move |(n, cycles): (u32, f64)| {
            Workload::on_one_tile(
                format!("{name} of {n}"),
                cycles - COUNTER_CYCLES,
                program,
                &format!("--set n={n}"),
            )
        }
    };
    let adds = [(10, 330.0), (1024, 1860.0)].map(of("Addition", "add.star"));
    let scaled = [(64, 375.0), (128, 467.0), (256, 665.0), (512, 1043.0)]
        .map(of("Scaled addition", "scaled_add.star"));
    let workloads = adds.into_iter().chain(scaled);
    Family::new(
        "Element-wise vertices",
        "Float additions, plain and scaled, on one tile",
        "Nothing",
        workloads,
    )
}

fn matrix_unit() -> Family {
    let measured =
        [(16, 402.0), (32, 461.3), (64, 584.0), (128, 845.3), (512, 2381.3), (1024, 4424.0), (2048, 8525.3)];
    let workloads = measured.map(|(m, cycles)| {
        let options = format!("--set m={m} --set k=16 --set n=16");
        Workload::on_one_tile(format!("{m} × 16 × 16"), cycles, "matmul.star", &options)
    });
    Family::new("Matrix-unit vertices", "Half products on one tile", "Nothing", workloads)
}

fn exchange() -> Family {
    let measured_ns = [
        ("From one tile to another", "broadcast", 2, 133.0),
        ("Broadcast to 16 tiles", "broadcast", 16, 94.0),
        ("Broadcast to 1216 tiles", "broadcast", 1216, 194.0),
        ("From each of 1216 tiles to one", "gather", 1216, 835.0),
    ];
    let workloads = measured_ns.map(|(label, kind, tiles, ns)| {
        let options = format!("--target mk1 --set kind={kind} --set tiles={tiles}");
        Workload::new(label.to_owned(), ns * MK1_GHZ, "exchange.star", options)
    });
    Family::new(
        "One-word exchange, Mk1",
        "Point to point, two broadcasts and a gather",
        "The barrier's skew",
        workloads,
    )
}

fn links() -> Family {
    let measured_ns = [("To a chip on the next board", 2, 524.0), ("To the other chip of a board", 1, 633.0)];
    let workloads = measured_ns.map(|(label, to, ns)| {
        let options = format!("--target mk1 --ipus 4 --set to={to}");
        Workload::new(label.to_owned(), ns * MK1_GHZ, "link.star", options)
    });
    Family::new(
        "IPU-Links, Mk1",
        "One word to a neighbouring chip",
        "Nothing, but the first is the links' latency",
        workloads,
    )
}

fn reduction() -> Family {
    let workloads = [(1216, 1970.0), (19_456, 2100.0)].map(|(terms, ns)| {
        let options = format!("--target mk1 --set terms={terms}");
        Workload::new(format!("Sum of {terms} floats"), ns * MK1_GHZ, "reduce.star", options)
    });
    Family::new("Reduction, Mk1", "Sums of 1 and of 16 floats on each tile", "Nothing", workloads)
        .with_quickest()
}

/// The cycles that a Bow takes for so many multiply-accumulates, at a rate in TFLOP/s.
fn bow_cycles(macs: u64, teraflops: f64) -> f64 {
    2.0 * macs as f64 / (teraflops * 1e3) * BOW_GHZ
}

fn matmul() -> Family {
    // The side of the square left operand, the columns of the right one, and TFLOP/s.
    const HALF: [(u64, u64, f64); 11] = [
        (1024, 4, 6.1),
        (1024, 64, 45.9),
        (1024, 1024, 121.0),
        (1024, 16384, 224.0),
        (2048, 16, 44.7),
        (2048, 256, 135.0),
        (2048, 4096, 213.0),
        (4096, 16, 61.7),
        (4096, 256, 176.0),
        (8192, 16, 72.5),
        (8192, 256, 224.0),
    ];
    const FLOAT: [(u64, u64, f64); 12] = [
        (1024, 16, 11.1),
        (1024, 256, 34.3),
        (1024, 4096, 55.5),
        (2048, 4, 5.7),
        (2048, 64, 34.3),
        (2048, 1024, 52.6),
        (4096, 4, 7.06),
        (4096, 64, 41.4),
        (4096, 1024, 55.5),
        (8192, 4, 7.66),
        (8192, 64, 48.6),
        (8192, 1024, 54.0),
    ];
    let of = |dtype| {
        move |(side, n, teraflops)| {
            let macs = side * side * n;
            let label = format!("`{dtype}` {side} × {side} × {n}");
            let options =
                format!("--target bow --set dtype={dtype} --set m={side} --set k={side} --set n={n}");
            let workload = Workload::new(label, bow_cycles(macs, teraflops), "matmul.star", options);
            Workload { is_slow: macs > MOST_QUICK_MACS || side > 4096, ..workload }
        }
    };
    let workloads = HALF.map(of("float16")).into_iter().chain(FLOAT.map(of("float32")));
    let shapes = "Half and float, from 1024 × 1024 × 4 to 8192 × 8192 × 1024";
    Family::new("Dense matmul", shapes, "The exchange's set-up, on the smallest", workloads).with_quickest()
}

/// Cycles by the rows of the op's operand, by their width, and by the rows of its result.
type Grid = [[[f64; 3]; 3]; 3];

const GATHERS: Grid = [
    [[1388.6, 1669.1, 3168.7], [1651.3, 2208.2, 10462.5], [1732.0, 3375.7, 34485.0]],
    [[3534.4, 2351.0, 5696.3], [6542.7, 3453.8, 16581.1], [2304.6, 5587.9, 43976.5]],
    [[6806.6, 5927.2, 19330.8], [7103.6, 13724.9, 41249.3], [7024.0, 18646.2, 93452.2]],
];

const SCATTERS: Grid = [
    [[2502.9, 2850.4, 5209.3], [2821.8, 3378.2, 21585.0], [2913.8, 5433.0, 73421.8]],
    [[3268.2, 4449.7, 13191.2], [3909.1, 7860.3, 29596.4], [4877.2, 13575.5, 82999.3]],
    [[4809.0, 8831.1, 37618.6], [11394.3, 19611.5, 117204.4], [16601.0, 42772.2, 217491.9]],
];

fn indexing(op: &str, grid: Grid) -> Vec<Workload> {
    let mut workloads = Vec::new();
    for (given, by_width) in [16, 256, 4096].into_iter().zip(grid) {
        for (width, by_result) in [16, 128, 512].into_iter().zip(by_width) {
            for (made, cycles) in [32, 1024, 32_768].into_iter().zip(by_result) {
                let (label, rows, lookups) = match op {
                    "gather" => (format!("{made} rows of {width} from {given}"), given, made),
                    _ => (format!("{given} rows of {width} into {made}"), made, given),
                };
                let sizes = format!("--set rows={rows} --set width={width} --set lookups={lookups}");
                let options = format!("--target bow --set op={op} {sizes}");
                workloads.push(Workload::new(label, cycles, "indexing.star", options));
            }
        }
    }
    workloads
}

fn gather() -> Family {
    let shapes = "32 to 32,768 rows of 16 to 512 floats, from 16 to 4096";
    Family::new("Gather", shapes, "The exchange's set-up, on the smallest", indexing("gather", GATHERS))
        .with_quickest()
}

fn scatter() -> Family {
    let shapes = "16 to 4096 rows of 16 to 512 floats, into 32 to 32,768";
    Family::new("Scatter-add", shapes, "Nothing", indexing("scatter", SCATTERS)).with_quickest()
}

/// A square sparse layer: its side, the inverse of its density, and the side of its blocks.
type Sparse = [u64; 3];

fn sparse_workload(
    kind: &str,
    dtype: &str,
    [side, one_in, block]: Sparse,
    batch: u64,
    teraflops: f64,
) -> Workload {
    let macs = side * side / one_in * batch;
    let blocks = if block > 1 { format!(", blocks of {block}") } else { String::new() };
    let label = format!("`{dtype}` {side} × {side} × {batch}, {kind} 1/{one_in}{blocks}");
    let sizes = format!("--set side={side} --set one_in={one_in} --set block={block} --set batch={batch}");
    let options = format!("--target bow --set kind={kind} --set dtype={dtype} {sizes}");
    let workload = Workload::new(label, bow_cycles(macs, teraflops), "sparse.star", options);
    Workload { is_slow: macs > MOST_QUICK_MACS / 16, ..workload }
}

/// These rates are each the best over batches that are not given. We take the one that fills 8 MiB.
fn at_the_best_batch(kind: &'static str) -> impl Fn((Sparse, f64)) -> Workload {
    move |(layer, teraflops)| sparse_workload(kind, "float16", layer, (1 << 22) / layer[0], teraflops)
}

fn sparse() -> Family {
    // The densest does not fit with twice this batch.
    let densest = sparse_workload("dynamic", "float16", [4096, 4, 1], 512, 9.58);
    let halves = [(8, 7.56), (16, 5.97), (32, 3.72)].map(|(one_in, rate)| ([4096, one_in, 1], rate));
    let float = sparse_workload("dynamic", "float32", [4096, 64, 1], 512, 1.30075);
    let workloads = [densest].into_iter().chain(halves.map(at_the_best_batch("dynamic"))).chain([float]);
    Family::new("Sparse forward pass", "4096 × 4096, at densities from 1/64 to 1/4", "Nothing", workloads)
}

fn block_sparse() -> Family {
    let measured = [
        ([4096, 4, 16], 54.8),
        ([4096, 8, 16], 38.8),
        ([4096, 16, 16], 26.9),
        ([4096, 32, 16], 15.4),
        ([4096, 16, 4], 14.4),
        ([4096, 16, 8], 21.2),
        ([256, 16, 16], 5.33),
        ([512, 16, 16], 6.48),
        ([1024, 16, 16], 11.2),
        ([2048, 16, 16], 21.5),
        ([8192, 16, 16], 21.8),
    ];
    let shapes = "Blocks of 4 to 16, from 256 × 256 to 8192 × 8192";
    Family::new("Block-sparse forward pass", shapes, "Nothing", measured.map(at_the_best_batch("dynamic")))
}

fn static_sparse() -> Family {
    let best = [
        ([4096, 4, 1], 11.6),
        ([4096, 8, 1], 11.6),
        ([4096, 16, 1], 10.4),
        ([4096, 32, 1], 8.61),
        ([4096, 4, 16], 89.8),
        ([4096, 8, 16], 67.9),
        ([4096, 16, 16], 69.4),
        ([4096, 32, 16], 35.6),
    ];
    let in_poptorch = [
        ("float16", 8, 1024, 11.4647),
        ("float16", 16, 1024, 10.2345),
        ("float16", 32, 1024, 8.20761),
        ("float16", 64, 1024, 6.16198),
        ("float32", 64, 512, 3.13993),
    ]
    .map(|(dtype, one_in, batch, teraflops)| {
        let workload = sparse_workload("static", dtype, [4096, one_in, 1], batch, teraflops);
        Workload { label: format!("{}, in PopTorch", workload.label), ..workload }
    });
    let workloads = best.map(at_the_best_batch("static")).into_iter().chain(in_poptorch);
    let shapes = "4096 × 4096, in single elements and in blocks of 16";
    Family::new("Static sparse forward pass", shapes, "Nothing", workloads)
}
