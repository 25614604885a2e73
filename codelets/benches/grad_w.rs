//! The GradW codelet beside a plain scalar loop that gives the same bits. An item is one multiply-add.
//!
//! The loop is handed its positions, while the codelet also walks the meta-info, checks it and counts cycles.

use bytemuck::{cast_slice, cast_slice_mut};
use divan::{Bencher, black_box, counter::ItemsCount};
use ipusim_codelets::sparse::{
    SparseDenseMatMulGradWElementWise, Weight,
    bucket::{END, Listing, Region, Writer},
};
use ipusim_core::{Array, SparseMatrix, Target, f16};
use ipusim_sim::codelet::{Codelet, Frame, Operand};

const SIDE: usize = 64;
const DENSITY: f64 = 0.125;
const BATCHES: [usize; 3] = [8, 32, 256];

fn main() {
    divan::main();
}

/// One tile's work.
struct Problem {
    positions: Vec<[usize; 2]>,
    q_grad: Array,
    s: Array,
    num_z: usize,
}

impl Problem {
    fn new<T: Weight>(num_z: usize) -> Self {
        let pattern = SparseMatrix::random([SIDE, SIDE], DENSITY, 0).unwrap();
        let positions = pattern.entries().iter().map(|&(x, y, _)| [x as usize, y as usize]).collect();
        let [q_grad, s] =
            [1, 2].map(|seed| Array::random(T::DTYPE, &[SIDE, num_z], -1.0..1.0, seed).unwrap());
        Self { positions, q_grad, s, num_z }
    }

    fn multiply_adds(&self) -> ItemsCount {
        ItemsCount::new(self.positions.len() * self.num_z)
    }

    fn scalar_loop<T: Weight>(&self, r_grad: &mut [f32]) {
        let [q_grad, s] = [&self.q_grad, &self.s].map(|array| array.values::<T>().unwrap());
        for (sum, &[x, y]) in r_grad.iter_mut().zip(&self.positions) {
            let terms = s[y * self.num_z..][..self.num_z].iter().zip(&q_grad[x * self.num_z..]);
            *sum = terms.fold(0.0, |sum, (&a, &b)| sum + a.times(b));
        }
    }
}

#[divan::bench(types = [f32, f16], args = BATCHES)]
fn scalar_loop<T: Weight>(bencher: Bencher, num_z: usize) {
    let problem = Problem::new::<T>(num_z);
    let mut r_grad = vec![0.0; problem.positions.len()];
    bencher.counter(problem.multiply_adds()).bench_local(|| problem.scalar_loop::<T>(black_box(&mut r_grad)));
}

#[divan::bench(types = [f32, f16], args = BATCHES)]
fn codelet<T: Weight>(bencher: Bencher, num_z: usize) {
    let problem = Problem::new::<T>(num_z);
    let target = Target::mk2();
    let id = [1_u16];
    let writer = Writer::new(&target, T::DTYPE, num_z);
    let region = Region { id: id[0].into(), place: [0, 0] };
    let mut meta_info = Vec::new();
    writer.append(&mut meta_info, Listing::Forward, region, &problem.positions).unwrap();
    meta_info.push(END);

    let definition = <SparseDenseMatMulGradWElementWise as Codelet>::definition();
    let variant = definition.variants().iter().find(|variant| variant.types() == [T::DTYPE]).unwrap();
    let mut r_grad = vec![0.0_f32; problem.positions.len()];
    let state = [r_grad.len() as u32 / 2, num_z as u32];
    bencher.counter(problem.multiply_adds()).bench_local(|| {
        let mut operands = [
            Operand::Shared(problem.q_grad.bytes()),
            Operand::Exclusive(cast_slice_mut(&mut r_grad)),
            Operand::Shared(cast_slice(&meta_info)),
            Operand::Shared(problem.s.bytes()),
            Operand::Shared(cast_slice(&id)),
        ];
        variant.run(Frame::new(&mut operands, &state, &target)).unwrap()
    });

    let mut expected = vec![0.0; r_grad.len()];
    problem.scalar_loop::<T>(&mut expected);
    assert_eq!(r_grad, expected);
}
