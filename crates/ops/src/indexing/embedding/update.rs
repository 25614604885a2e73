//! The vertices of a planned update.

use ipusim_codelets::indexing::{MultiUpdate, MultiUpdateOp, ScaledMultiUpdateOp};
use ipusim_core::{Array, Code, DType, Element, Error, Result, Scalar, ensure, f16, with_element};
use ipusim_graph::{Layout, Op, Tensor, Vertices};

use super::{
    choose::{only_update, prepare, shape_of, within_memory},
    merge::merge,
    partition::{LOOKUP, Partition, ROW},
    problem::{check_width, refuse_split_overwrite},
};
use crate::{
    Operand, Planner,
    indexing::{IndexOptions, Update, UpdateOp, offsets::Offsets},
};

/// PopLibs copies the updates to the plan's layout before it sends them to this many blocks of rows, or more.
pub const LEAST_ROW_PARTS_TO_REARRANGE: usize = 4;

/// Combines `updates` with the rows of `table` that `offsets` name. Both are divided among the groups in
/// order, whatever their shapes. Misses are dropped.
pub fn update(
    op: &mut Op,
    table: &Tensor,
    updates: &Tensor,
    offsets: &Offsets,
    how: &Update,
    options: &IndexOptions,
) -> Result<()> {
    let [groups, _, width] = shape_of(table);
    let lookups = offsets.rows.len() / groups.max(1);
    check(how, table.dtype())?;
    if table.is_empty() || lookups == 0 {
        return Ok(());
    }
    let table = &table.float8_as_bytes();
    let updates = updates.float8_as_bytes().reshape(&[groups, lookups, width])?;
    let offsets = offsets.rows.reshape(&[groups, lookups])?;
    let how = how.clone();
    let nothing = within_memory(op, [table, &updates, &offsets], options, move |op, operands, options| {
        planned_update(op, operands, &how, options)?;
        op.temporary("nothing", DType::Uint32, &[0], &Layout::single(0, op.tiles().start))
    });
    nothing.map(drop)
}

fn planned_update(
    op: &mut Op,
    [table, updates, offsets]: &[Tensor; 3],
    how: &Update,
    options: &IndexOptions,
) -> Result<()> {
    let [groups, rows, width] = shape_of(table);
    let dtype = table.dtype();
    let lookups = offsets.shape()[1];
    let partial_type = how.partials.unwrap_or(dtype);
    let partition = prepare(op, table, lookups, options, only_update(how.op).partials(partial_type))?;
    let copies = partition.parts[LOOKUP];
    if how.op == UpdateOp::Set {
        refuse_split_overwrite(copies)?;
    }
    op.lay_out(updates, &partition.slices(lookups, &[LOOKUP, ROW]));
    let scan = Scan { partition: &partition, offsets, op: how.op };
    // With one tile for each block and nothing to widen, the table is updated in place.
    if copies == 1 && partial_type == dtype {
        return scan.run(op, (table, &partition.table_blocks()), updates, how.scale.as_ref());
    }

    // Each tile that shares a block's lookups updates a blank copy of it, and the copies are merged.
    let blocks = partition.own_blocks();
    let partials = op.temporary("partials", partial_type, &[copies, groups, rows, width], &blocks)?;
    crate::fill(op, &partials, identity(how.op, partial_type))?;
    let updates = crate::as_type(op, updates, partial_type)?;
    scan.run(op, (&partials, &blocks), &updates, None)?;
    let scale = scale_tensor(op, how.scale.as_ref(), dtype)?;
    merge(op, &partition, table, &partials, how.op, &scale)
}

fn check(Update { op, scale, partials }: &Update, dtype: DType) -> Result<()> {
    if *op != UpdateOp::Set && dtype.size() < 4 && dtype != DType::Float16 {
        let message = format!("the update \"{}\" takes floats or 32-bit integers, not {dtype}", op.name());
        return Err(
            Error::new(Code::Unsupported, message).help("widen the table and the updates with `cast`")
        );
    }
    let adds = *op == UpdateOp::Add;
    check_width("partials", partials.unwrap_or(dtype), dtype, Some(*op))?;
    let unscaled =
        scale.as_ref().is_none_or(|scale| matches!(scale, Operand::Number(one) if one.to_f64() == 1.0));
    ensure!(adds || unscaled, InvalidArgument, "only the update \"add\" takes a `scale`");
    if let Some(Operand::Tensor(scale)) = scale {
        let shape = scale.shape();
        ensure!(scale.len() == 1, ShapeMismatch, "`scale` must be a scalar, but has shape {shape:?}");
        check_width("scale", scale.dtype(), dtype, Some(*op))?;
    }
    Ok(())
}

/// The value that leaves any other as it is under `op`.
fn identity(op: UpdateOp, dtype: DType) -> Scalar {
    let value = match op {
        UpdateOp::Mul => 1.0,
        UpdateOp::Max => f64::NEG_INFINITY,
        UpdateOp::Min => f64::INFINITY,
        _ => 0.0,
    };
    // Integers saturate to their own ends.
    with_element!(dtype, T => Element::to_f64(<T as Element>::from_f64(value))).into()
}

/// The scale on the device. A number takes the table's type, unless a half would round it.
fn scale_tensor(op: &mut Op, scale: Option<&Operand>, dtype: DType) -> Result<Tensor> {
    let number = match scale {
        Some(Operand::Tensor(tensor)) => return Ok(tensor.clone()),
        Some(Operand::Number(number)) => *number,
        None => 1.into(),
    };
    let rounds = dtype == DType::Float16 && f16::from_f64(number.to_f64()).to_f64() != number.to_f64();
    let dtype = if rounds { DType::Float32 } else { dtype };
    let value = with_element!(dtype, T => number.to::<T>().map(Array::scalar));
    op.named_constant("scale", value.map_err(|error| error.context("`scale`"))?)
}

/// The passes over a list of lookups.
struct Scan<'a> {
    partition: &'a Partition,
    offsets: &'a Tensor,
    op: UpdateOp,
}

impl Scan<'_> {
    /// Applies `updates` to each tile's block of `base`.
    fn run(
        &self,
        op: &mut Op,
        (base, blocks): (&Tensor, &Layout),
        updates: &Tensor,
        scale: Option<&Operand>,
    ) -> Result<()> {
        let partition = self.partition;
        let dtype = base.dtype();
        let scale = (self.op == UpdateOp::Add).then(|| scale_tensor(op, scale, dtype)).transpose()?;
        for pass in partition.passes(updates.shape()[1]) {
            let rows = partition.slices(pass.len(), &[LOOKUP]);
            let vertices = match (self.op, &scale) {
                (_, Some(scale)) => Vertices::of::<ScaledMultiUpdateOp>(&rows).connect_whole("scale", scale),
                (UpdateOp::Set, _) => Vertices::of::<MultiUpdate>(&rows).set("split_single_region", false),
                (combine, _) => Vertices::of::<MultiUpdateOp>(&rows).set("op", combine),
            };
            let vertices = vertices
                .connect(
                    "offsets",
                    &self.offsets.slice(pass.clone(), 1)?,
                    &partition.offsets(pass.len(), &[LOOKUP]),
                )
                .connect("sub_t", &self.arrange(op, updates.slice(pass, 1)?)?, &rows)
                .connect("base_t", base, blocks);
            let rows_on = |tile| partition.block_on(tile)[..2].iter().product();
            let vertices = partition.share_rows(partition.name_rows(vertices), op.target(), dtype, rows_on);
            op.run("update", [vertices])?;
        }
        Ok(())
    }

    /// One pass's `updates`, where they are sent from.
    fn arrange(&self, op: &mut Op, updates: Tensor) -> Result<Tensor> {
        let partition = self.partition;
        if partition.planner != Planner::Poplibs || partition.parts[ROW] < LEAST_ROW_PARTS_TO_REARRANGE {
            return Ok(updates);
        }
        let layout = partition.slices(updates.shape()[1], &[LOOKUP, ROW]);
        let arranged = op.temporary("updates", updates.dtype(), updates.shape(), &layout)?;
        op.copy(&updates, &arranged).map(|()| arranged)
    }
}
