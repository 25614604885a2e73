//! Generated buckets, and plain loops to check the codelets against.

use ipusim_core::{Array, Code, DType, Element, Target, f16};
use ipusim_sim::bench::Bench;
use proptest::{collection, prelude::*, sample::Index, test_runner::RngSeed};

use super::{
    Pass, SparseDenseMatMulElementWise, SparseDenseMatMulElementWiseTranspose,
    SparseDenseMatMulGradAElementWise,
    bucket::{END, Listing, Region, Writer},
};

/// The id that vertices look for.
pub const WANTED: u16 = 2;
const SHAPE: [usize; 2] = [9, 13];

pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn halves<const N: usize>(values: [f32; N]) -> [f16; N] {
    values.map(f16::from_f32)
}

/// A bucket, and dense operands for it.
#[derive(Clone, Debug)]
pub struct Problem {
    dtype: DType,
    pub num_z: usize,
    subgroups: Vec<(u16, Vec<[usize; 2]>)>,
    values: Array,
    pub by_row: Array,
    pub by_column: Array,
}

impl Problem {
    fn new(dtype: DType, num_z: usize, subgroups: Vec<(u16, Vec<[usize; 2]>)>, seed: u64) -> Self {
        let random = |len, salt| Array::random(dtype, &[len], -2.0..2.0, seed ^ salt).unwrap();
        let values = random(subgroups.iter().map(|(_, positions)| positions.len()).sum(), 1);
        let by_row = random(SHAPE[0] * num_z, 2);
        let by_column = random(SHAPE[1] * num_z, 3);
        Self { dtype, num_z, subgroups, values, by_row, by_column }
    }

    /// One subgroup whose rows have their first so many columns.
    pub fn with_rows(dtype: DType, num_z: usize, lengths: &[usize]) -> Self {
        let rows = lengths.iter().enumerate().flat_map(|(x, &length)| (0..length).map(move |y| [x, y]));
        Self::new(dtype, num_z, vec![(WANTED, rows.collect())], 0)
    }

    /// A few subgroups, among which the wanted id may recur or be missing.
    pub fn any() -> impl Strategy<Value = Self> {
        let positions = collection::btree_set([0..SHAPE[0], 0..SHAPE[1]], 1..80).prop_map(Vec::from_iter);
        let subgroups = collection::vec((WANTED..=WANTED + 1, positions), 0..4);
        let dtype = prop_oneof![Just(DType::Float32), Just(DType::Float16)];
        (dtype, 1..30_usize, subgroups, any::<u64>())
            .prop_map(|(dtype, num_z, subgroups, seed)| Self::new(dtype, num_z, subgroups, seed))
    }

    pub fn meta_info(&self, listing: Listing) -> Vec<u16> {
        let writer = Writer::new(&Target::mk2(), self.dtype, self.num_z);
        let mut words = Vec::new();
        for (id, positions) in &self.subgroups {
            let region = Region { id: usize::from(*id), place: [0, 0] };
            writer.append(&mut words, listing, region, positions).unwrap();
        }
        words.push(END);
        words
    }

    /// The id and the position of each value.
    pub fn non_zeros(&self) -> impl Iterator<Item = (u16, [usize; 2])> {
        self.subgroups.iter().flat_map(|(id, positions)| positions.iter().map(|&position| (*id, position)))
    }

    /// What an output holds before the vertex runs.
    pub fn floats(&self, len: usize) -> Array {
        Array::random(DType::Float32, &[len], -9.0..9.0, 4).unwrap()
    }

    pub fn row_element(&self, x: usize, z: usize) -> f64 {
        self.by_row.get(x * self.num_z + z)
    }

    pub fn column_element(&self, y: usize, z: usize) -> f64 {
        self.by_column.get(y * self.num_z + z)
    }

    /// A product, worked out exactly and rounded once.
    pub fn times(&self, a: f64, b: f64) -> f32 {
        if self.dtype == DType::Float16 { <f16 as Element>::from_f64(a * b).to_f32() } else { (a * b) as f32 }
    }

    pub fn product(&self) -> Array {
        self.sums(0, |[_, y], z| self.column_element(y, z))
    }

    pub fn transposed_product(&self) -> Array {
        self.sums(1, |[x, _], z| self.row_element(x, z))
    }

    fn sums(&self, dim: usize, factor: impl Fn([usize; 2], usize) -> f64) -> Array {
        let mut sums = self.floats(SHAPE[dim] * self.num_z).values::<f32>().unwrap().to_vec();
        for (value, (_, position)) in self.non_zeros().enumerate().filter(|(_, (id, _))| *id == WANTED) {
            for z in 0..self.num_z {
                sums[position[dim] * self.num_z + z] +=
                    self.times(self.values.get(value), factor(position, z));
            }
        }
        sums.into()
    }

    /// A vertex that multiplies by the bucket, after `edit` has had its way with the meta-info.
    pub fn bench(&self, pass: Pass, edit: impl FnOnce(Vec<u16>) -> Vec<u16>) -> Bench {
        let sums = |dim: usize| self.floats(SHAPE[dim] * self.num_z);
        let (bench, listing, s, q) = match pass {
            Pass::Forward => (
                Bench::of::<SparseDenseMatMulElementWise>(),
                Listing::Forward,
                self.by_column.clone(),
                sums(0),
            ),
            Pass::GradA => (
                Bench::of::<SparseDenseMatMulGradAElementWise>(),
                Listing::GradA,
                self.by_row.clone(),
                sums(1),
            ),
            _ => (
                Bench::of::<SparseDenseMatMulElementWiseTranspose>(),
                Listing::Forward,
                sums(1),
                self.by_row.clone(),
            ),
        };
        (bench.connect("s", s).connect("q", q))
            .connect_list("r", [&self.values])
            .connect_list("meta_info", [edit(self.meta_info(listing))])
            .set("sub_group_id_to_process", u32::from(WANTED))
            .set("zero_info", 0)
    }
}

/// Words to overwrite.
#[derive(Clone, Debug)]
pub struct Damage(Vec<(Index, u16)>);

pub fn damage() -> impl Strategy<Value = Damage> {
    collection::vec((any::<Index>(), prop_oneof![0..40_u16, any::<u16>()]), 1..6).prop_map(Damage)
}

impl Damage {
    pub fn done_to(&self, mut meta_info: Vec<u16>) -> Vec<u16> {
        for (place, word) in &self.0 {
            *place.get_mut(&mut meta_info) = *word;
        }
        meta_info
    }
}

/// The bench turns a panic into an error too, so this looks for the walkers' own words.
pub fn assert_survives(bench: &Bench) {
    if let Err(error) = bench.run() {
        assert!(error.code() == Code::OutOfBounds && error.message().contains("corrupt sparse"), "{error}");
    }
}
