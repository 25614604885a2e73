//! A codelet in its author's own crate. `docs/codelets.md` walks through it.

use ipusim::prelude::*;

/// Keeps what is positive, and scales the rest by `slope`.
#[derive(Codelet)]
#[codelet(multi_worker, types(f32, f16))]
pub struct LeakyRelu<'tile, T: Element = f32> {
    /// The activations.
    #[codelet(align = 8)]
    x: Input<'tile, [T]>,
    /// As many results.
    #[codelet(align = 8)]
    y: Output<'tile, [T]>,
    /// The factor for negative activations.
    slope: f32,
}

/// For each element: load it, scale it, take the larger of the two, store that.
const WORK: Work = Work::new().setup(12).loads(1).vector_ops(2).stores(1);

impl<T: Element> Compute for LeakyRelu<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        if self.x.len() != self.y.len() {
            return Err(Error::new(Code::ShapeMismatch, "`x` and `y` differ in length"));
        }
        let share = worker.elements::<T>(self.x.len());
        for at in share.clone() {
            let x = self.x[at].to_f64();
            self.y[at] = T::from_f64(x.max(x * f64::from(self.slope)));
        }
        Ok(worker.cost::<T>(WORK, share.len()))
    }
}
