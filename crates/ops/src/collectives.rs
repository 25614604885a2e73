//! Reductions and gathers over chips, as rings.
//!
//! Each member's data is cut into a chunk for each member. In a pass, every member takes one chunk from its neighbour,
//! and a chunk has been to all of them after one pass fewer than there are members. Links carry data both ways at once,
//! so each chunk is two halves, which go round in opposite directions: those are the two *lanes*.

use std::ops::Range;

use ipusim_codelets::dense::ReduceOp;
use ipusim_core::{Code, DType, Error, Result, ensure};
use ipusim_graph::{Cut, Graph, Grid, Layout, Op, Tensor, concat, op};

use crate::{ElementOp, Expr, element_wise::operand::common_type, map_in_place};

/// A tile that gets less of a chunk than this saves less time than its vertex costs.
const LEAST_GRAIN_BYTES: usize = 512;

/// Joins a tensor from each IPU, element by element, and returns the result on each.
///
/// All of them get the same bits. Each step is rounded to the tensors' type.
///
/// ```
/// # use ipusim_core::{DType, Target};
/// # use ipusim_graph::Graph;
/// # use ipusim_ops::{ReduceOp, all_reduce};
/// let mut graph = Graph::new(Target::mk2().with_ipus(4))?;
/// let gradients = (0..4).map(|ipu| graph.input(&format!("gradient {ipu}"), DType::Float32, &[512, 512]));
/// let gradients = gradients.collect::<Result<Vec<_>, _>>()?;
/// let sums = all_reduce(&mut graph, &gradients, ReduceOp::Add)?;
/// assert_eq!((sums.len(), sums[3].shape()), (4, &[512, 512][..]));
/// # Ok::<(), ipusim_core::Error>(())
/// ```
#[track_caller]
pub fn all_reduce(graph: &mut Graph, tensors: &[Tensor], join: ReduceOp) -> Result<Vec<Tensor>> {
    Ring::of_chips(graph).all_reduce(graph, tensors, join)
}

/// Stacks a tensor from each IPU along a new first axis, and returns the result on each.
#[track_caller]
pub fn all_gather(graph: &mut Graph, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    Ring::of_chips(graph).all_gather(graph, tensors)
}

/// As [`all_reduce`], but each IPU gets only its share of the first axis, which they must divide evenly.
#[track_caller]
pub fn reduce_scatter(graph: &mut Graph, tensors: &[Tensor], join: ReduceOp) -> Result<Vec<Tensor>> {
    Ring::of_chips(graph).reduce_scatter(graph, tensors, join)
}

/// The members of a collective, each as its tiles. They may be replicas of several chips, or only some of the chips.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Ring {
    members: Vec<Range<usize>>,
}

impl Ring {
    /// The members must have tiles, and share none.
    pub fn new(members: Vec<Range<usize>>) -> Self {
        Self { members }
    }

    /// A member for each chip that ops may use here.
    fn of_chips(graph: &Graph) -> Self {
        let tiles = graph.tiles();
        let chips = graph.target().chips_of(&tiles).map(|chip| graph.target().tiles_of(chip));
        Self::new(chips.map(|own| own.start.max(tiles.start)..own.end.min(tiles.end)).collect())
    }

    /// As the function of this name.
    #[track_caller]
    pub fn all_reduce(&self, graph: &mut Graph, tensors: &[Tensor], join: ReduceOp) -> Result<Vec<Tensor>> {
        op(graph, "all_reduce", |op| {
            self.check(op, tensors)?;
            let buffers = self.reduce(op, tensors, join)?;
            buffers.share(op)?;
            self.each(op, |op, member| {
                let tensor = &tensors[member];
                // A gradient is mostly added to weights that lie as it does.
                let beside = op.layout_beside(tensor, tensor.dtype())?;
                let is_own = op.tiles().contains(&beside.span().start) && beside.span().end <= op.tiles().end;
                let layout = (is_own && !tensor.is_broadcast()).then_some(beside);
                deliver(op, "all_reduce", &buffers.data[member], tensor.shape(), layout)
            })
        })
    }

    /// As the function of this name.
    #[track_caller]
    pub fn all_gather(&self, graph: &mut Graph, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
        op(graph, "all_gather", |op| {
            let first = self.check(op, tensors)?;
            let shape = [&[tensors.len()], first.shape()].concat();
            tensors.iter().try_for_each(|tensor| first.check_same_scale(tensor, "gather"))?;
            let buffers =
                Buffers::new(op, self, first.float8_as_bytes().dtype(), tensors.len() * first.len())?;
            self.each(op, |op, member| {
                fill(op, &tensors[member].float8_as_bytes(), &buffers.chunk(member)?)
            })?;
            buffers.share(op)?;
            self.each(op, |op, member| {
                deliver(op, "all_gather", &buffers.data[member], &shape, None)?
                    .reinterpret_like(&tensors[member])
            })
        })
    }

    /// As the function of this name.
    #[track_caller]
    pub fn reduce_scatter(
        &self,
        graph: &mut Graph,
        tensors: &[Tensor],
        join: ReduceOp,
    ) -> Result<Vec<Tensor>> {
        op(graph, "reduce_scatter", |op| {
            let mut shape = self.check(op, tensors)?.shape().to_vec();
            let members = tensors.len();
            let Some(rows) = shape.first_mut().filter(|rows| rows.is_multiple_of(members)) else {
                let message =
                    format!("the first axis of shape {shape:?} does not split evenly over {members} IPUs");
                return Err(Error::new(Code::ShapeMismatch, message).help("`pad` it, or use `all_reduce`"));
            };
            *rows /= members;
            let buffers = self.reduce(op, tensors, join)?;
            self.each(op, |op, member| deliver(op, "reduce_scatter", &buffers.chunk(member)?, &shape, None))
        })
    }

    /// Returns the first of the tensors, which all the others are like.
    fn check<'a>(&self, op: &Op, tensors: &'a [Tensor]) -> Result<&'a Tensor> {
        let [given, members] = [tensors.len(), self.members.len()];
        let Some(first) = tensors.first().filter(|_| given == members) else {
            let message = format!("it takes a tensor for each IPU, which is {members}, and has {given}");
            return Err(
                Error::new(Code::InvalidArgument, message).help("`on_tiles` confines it to some of them")
            );
        };
        for tensor in tensors {
            op.check_own(tensor)?;
            common_type(first, tensor)?;
            let [a, b] = [first, tensor].map(Tensor::shape);
            ensure!(a == b, ShapeMismatch, "the tensors have shapes {a:?} and {b:?}");
        }
        Ok(first)
    }

    /// Buffers in which each member has the result for its own chunk.
    fn reduce(&self, op: &mut Op, tensors: &[Tensor], join: ReduceOp) -> Result<Buffers> {
        let dtype = tensors[0].dtype();
        let buffers = Buffers::new(op, self, dtype, tensors[0].len())?;
        self.each(op, |op, member| fill(op, &tensors[member], &buffers.data[member]))?;
        let function = match join {
            ReduceOp::Add => ElementOp::Add,
            ReduceOp::Mul => ElementOp::Mul,
            ReduceOp::Max => ElementOp::Maximum,
            _ => ElementOp::Minimum,
        };
        let joined = Expr::apply(function, [Expr::operand(0), Expr::operand(1)]);
        // A chunk starts at the member after its owner, so that it ends at the owner.
        for distance in 2..=tensors.len() {
            map_in_place(op, &joined, &buffers.pass(distance)?)?;
        }
        Ok(buffers)
    }

    /// Builds on each member's tiles in turn.
    fn each<T>(&self, graph: &mut Graph, build: impl Fn(&mut Op, usize) -> Result<T>) -> Result<Vec<T>> {
        let on_member = |(member, tiles): (usize, &Range<usize>)| {
            graph.on_tiles(tiles.clone(), |graph| op(graph, "collective", |op| build(op, member)))
        };
        self.members.iter().enumerate().map(on_member).collect()
    }
}

/// Each member's copy of the data, laid out so that any chunk is on many of its tiles.
struct Buffers {
    data: Vec<Tensor>,
    /// The elements in a chunk. The last ones may have fewer.
    chunk_len: usize,
    lanes: usize,
}

impl Buffers {
    fn new(op: &mut Op, ring: &Ring, dtype: DType, len: usize) -> Result<Self> {
        let members = ring.members.len();
        let tiles = ring.members.iter().map(Range::len).min().unwrap_or(1).max(1);
        let lanes = tiles.min(2);
        let chunk_len = len.div_ceil(members);

        // Each lane has its own tiles, and deals its halves out to them in grains. A half is whole grains and at most
        // one for each tile, so that every vertex of a pass works in place.
        let half = chunk_len.div_ceil(lanes).max(1);
        let grains = (half * dtype.size()).div_ceil(LEAST_GRAIN_BYTES).min(tiles / lanes);
        let grain = half.div_ceil(grains).next_multiple_of(op.target().lanes(dtype));
        let width = (members * grains).min(tiles / lanes);
        let shape = [lanes, (members * grains).div_ceil(width), width, grain];
        let cuts = [Cut { dim: 0, axis: 0, size: 1 }, Cut { dim: 2, axis: 1, size: 1 }];

        let data = ring.each(op, |op, _| {
            let layout = Grid::new(op.tiles().start, &[lanes, width]).layout(&shape, &cuts);
            let dealt = op.temporary("ring", dtype, &[lanes, shape[1..].iter().product()], &layout)?;
            let halves =
                dealt.slice(..members * grains * grain, 1)?.reshape(&[lanes, members, grains * grain])?;
            let chunks = halves.slice(..half, 2)?.transpose(&[1, 0, 2])?.reshape(&[members, lanes * half])?;
            chunks.slice(..chunk_len, 1)?.flatten().slice(..len, 0)
        })?;
        Ok(Self { data, chunk_len, lanes })
    }

    /// A member's own chunk.
    fn chunk(&self, member: usize) -> Result<Tensor> {
        self.part(member, member, 0..self.chunk_len)
    }

    /// What a member holds of the elements `within` the chunk of `owner`.
    fn part(&self, member: usize, owner: usize, within: Range<usize>) -> Result<Tensor> {
        let data = &self.data[member];
        let at = |offset: usize| (owner * self.chunk_len + offset.min(self.chunk_len)).min(data.len());
        data.slice(at(within.start)..at(within.end), 0)
    }

    /// Gives every member the chunks of all the others.
    fn share(&self, op: &mut Op) -> Result<()> {
        for distance in 1..self.data.len() {
            let [own, neighbours] = self.pass(distance)?;
            op.copy(&neighbours, &own)?;
        }
        Ok(())
    }

    /// The halves whose owners are `distance` places upstream of each member: the member's own copy, and that of the
    /// neighbour upstream.
    fn pass(&self, distance: usize) -> Result<[Tensor; 2]> {
        let members = self.data.len();
        // Up one rail of the ladder and down the other, each member is next to the last.
        let order = Vec::from_iter((0..members).step_by(2).chain((1..members).step_by(2).rev()));
        let half = self.chunk_len.div_ceil(self.lanes);
        let mut own = Vec::new();
        let mut neighbours = Vec::new();
        for (place, &member) in order.iter().enumerate() {
            for (lane, step) in [members - 1, 1].into_iter().enumerate().take(self.lanes) {
                let upstream = |places: usize| order[(place + places * step) % members];
                let within = lane * half..(lane + 1) * half;
                own.push(self.part(member, upstream(distance), within.clone())?);
                neighbours.push(self.part(upstream(1), upstream(distance), within)?);
            }
        }
        Ok([concat(&own, 0)?, concat(&neighbours, 0)?])
    }
}

fn fill(op: &mut Op, tensor: &Tensor, buffer: &Tensor) -> Result<()> {
    op.lay_out(tensor, &Layout::spread(tensor.len(), tensor.dtype(), op.tiles()));
    op.copy(&tensor.flatten(), buffer)
}

/// Copies a result out of a buffer, to `layout` or else evenly over the tiles.
fn deliver(
    op: &mut Op,
    name: &str,
    buffer: &Tensor,
    shape: &[usize],
    layout: Option<Layout>,
) -> Result<Tensor> {
    let layout = layout.unwrap_or_else(|| Layout::spread(buffer.len(), buffer.dtype(), op.tiles()));
    let result = op.temporary(name, buffer.dtype(), shape, &layout)?;
    op.copy(buffer, &result.flatten()).map(|()| result)
}
