//! What an op can do to a graph, beyond what its user can.

use std::{
    any::Any,
    ops::{Deref, DerefMut, Range},
};

use ipusim_core::{DType, Result};

use super::{Graph, Node, VariableKind};
use crate::{Layout, Tensor, Vertices};

/// Builds an op. Everything that `build` adds, through other ops too, is attributed to `name` at the line
/// that called the op, and so is any error.
#[track_caller]
pub fn op<T>(graph: &mut Graph, name: &'static str, build: impl FnOnce(&mut Op) -> Result<T>) -> Result<T> {
    fusible_op(graph, name, |op| op.0.check_not_fusing(name).and_then(|()| build(op)))
}

/// As [`op`], for one that may be called in the body of a `fuse`. There it must add to [`Op::fusion`] alone.
#[track_caller]
pub fn fusible_op<T>(
    graph: &mut Graph,
    name: &'static str,
    build: impl FnOnce(&mut Op) -> Result<T>,
) -> Result<T> {
    graph.attributed(name, |graph| build(&mut Op(graph)))
}

/// A graph while an op is being built. It is no part of the stable API.
pub struct Op<'graph>(&'graph mut Graph);

impl Op<'_> {
    /// A variable that is undefined until it is written, and whose memory is free after its last use. If it
    /// is made outside a loop, it keeps its value from one iteration to the next.
    ///
    /// The layout must hold each element once.
    pub fn temporary(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        layout: &Layout,
    ) -> Result<Tensor> {
        let tensor = self.0.add_mapped(name, dtype, shape, VariableKind::Temporary, layout)?;
        self.0.push(Node::Undefine(self.0.variables.len() - 1));
        Ok(tensor)
    }

    /// A temporary that is made inside a loop, yet keeps its value from one iteration to the next.
    pub fn loop_result(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        layout: &Layout,
    ) -> Result<Tensor> {
        let tensor = self.0.add_mapped(name, dtype, shape, VariableKind::Temporary, layout)?;
        self.0.push_before_loop(Node::Undefine(self.0.variables.len() - 1));
        Ok(tensor)
    }

    /// A variable for the user, as [`Graph::variable`] makes, that is mapped already.
    pub fn laid_out_variable(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        layout: &Layout,
    ) -> Result<Tensor> {
        self.0.add_mapped(name, dtype, shape, VariableKind::Declared, layout)
    }

    /// Gives `layout` to the inputs and constants behind `tensor` that have no tiles yet, seen through the
    /// view. Those that it views in part, or more than once, are left as they are.
    pub fn lay_out(&mut self, tensor: &Tensor, layout: &Layout) {
        if self.is_unmapped(tensor) {
            self.0.offer_layout(tensor, layout, Some(self.0.origin()));
        }
    }

    /// Whether `tensor` views an input or a constant that has no tiles yet.
    pub fn is_unmapped(&self, tensor: &Tensor) -> bool {
        self.0.check_own(tensor).is_ok() && self.0.awaits_layout(tensor)
    }

    /// Keeps the inputs and constants behind `tensor` that have no tiles yet to the current tiles, if they may be there.
    pub fn claim(&mut self, tensor: &Tensor) {
        if self.is_unmapped(tensor) {
            tensor.variables().for_each(|id| _ = self.0.claim(id));
        }
    }

    /// From the first to the last tile of the variables behind `tensor`, if any has its tiles yet.
    pub fn span_of(&self, tensor: &Tensor) -> Option<Range<usize>> {
        self.0.span_of(tensor)
    }

    /// Where the elements of `tensor` are, in the order that they have in memory. An input or a constant
    /// that has no tiles yet is spread linearly first.
    pub fn layout_of(&mut self, tensor: &Tensor) -> Result<Layout> {
        self.0.layout_of(tensor)
    }

    /// The layout for a result that has an element of `dtype` for each one of `operand`. It is the operand's
    /// own, unless earlier results are joined there so that they crowd a tile or lie in shreds.
    pub fn layout_beside(&mut self, operand: &Tensor, dtype: DType) -> Result<Layout> {
        self.0.layout_beside(operand, dtype)
    }

    /// Executes the vertices as one compute set. If there are none, it adds no step.
    pub fn run(&mut self, name: &str, vertices: impl IntoIterator<Item = Vertices>) -> Result<()> {
        let set = self.0.compute_set(name);
        let mut any = false;
        for vertices in vertices {
            let Some(last) = vertices.span().last() else { continue };
            self.0.check_tile(last)?;
            self.0.add_family(set, vertices.resolve(self.0.origin())?)?;
            any = true;
        }
        if any { self.0.execute(set) } else { Ok(()) }
    }

    /// Notes the plan that the op chose, for profiles.
    pub fn record_plan(&mut self, plan: impl ToString) {
        self.0.plans.push((self.0.origin(), plan.to_string()));
    }

    /// Says that the op changes the float controls, so that no arithmetic may be skipped.
    pub fn note_float_controls(&mut self) {
        self.0.sets_float_controls = true;
    }

    /// Checks that `tensor` is stored in this graph.
    pub fn check_own(&self, tensor: &Tensor) -> Result<()> {
        self.0.check_own(tensor)
    }

    /// Runs `body` as that of a `fuse`, and returns the notes that its ops have added to.
    pub fn fusing<Notes: Any + Send + Sync, T>(
        &mut self,
        notes: Notes,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Notes, T)> {
        self.0.fusion = Some(Box::new(notes));
        let built = body(self);
        let notes = self.0.fusion.take().and_then(|notes| notes.downcast().ok());
        Ok((*notes.expect("the body leaves the notes in place"), built?))
    }

    /// The notes of the `fuse` whose body is running, if one is.
    pub fn fusion<Notes: Any>(&mut self) -> Option<&mut Notes> {
        self.0.fusion.as_mut()?.downcast_mut()
    }

    /// Runs the user's code, whose calls keep their own origins.
    pub fn callback<T>(&mut self, build: impl FnOnce(&mut Graph) -> Result<T>) -> Result<T> {
        let current = self.0.origins.current.take();
        let built = build(self.0);
        self.0.origins.current = current;
        built
    }
}

impl Deref for Op<'_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        self.0
    }
}

impl DerefMut for Op<'_> {
    fn deref_mut(&mut self) -> &mut Graph {
        self.0
    }
}
