//! Routes operands through staging buffers, and records why.

use ipusim_sim::executable::{BlockKind, Cause, InsertedCopy, OperandEntry, Piece, Place};

use super::{
    loads::Want,
    stager::{CopyCost, Run, Scatter, Stager, UnplacedOperand},
};
use crate::compile::{
    blocks::{BLOCK_ALIGN, Request, saturate},
    routes::Delivery,
};

impl Stager<'_, '_> {
    /// Routes an operand through its field's staging block, and returns its place there.
    pub(super) fn stage(
        &mut self,
        unplaced: &UnplacedOperand,
        codelet: usize,
        cause: Cause,
        entry: &mut OperandEntry,
    ) -> Run {
        let &UnplacedOperand { port, tile, bytes, .. } = unplaced;
        let block = self.staging_block(unplaced, codelet);
        let deliveries = match unplaced.deliveries {
            [] => &self.whole_part(unplaced),
            deliveries => deliveries,
        };
        // Vertices on one tile that read the same data share one copy of it. One family has a vertex a tile.
        let key = (self.vertices.families.len() > 1 && !port.writes()).then(|| (block, deliveries.to_vec()));
        let aliased = self.aliased.contains(&unplaced.id);
        if let Some(&(earlier, home)) = key.as_ref().and_then(|key| self.shared.get(key)).filter(|_| !aliased)
        {
            *entry = earlier;
            return home;
        }
        self.lowering.needs.blocks[block].grow(tile, bytes);
        let end = self.lowering.needs.blocks[block].block.span(tile).bytes;
        let home = Run { block, tile: tile as u32, offset: end - saturate(bytes) };
        if port.reads() {
            let cycles = self.lowering.time_gathers(tile, deliveries.iter().map(|delivery| &delivery.piece));
            let copy = self.note_copy(unplaced, codelet, cause, false);
            self.inserted_costs.push(CopyCost { copy, tile, cycles });
        }
        // The copy is timed and has its room. No vertex of this step writes an input, so if it is one run the
        // host can read it where it lies.
        let borrowable =
            |run: &Run| port.align <= BLOCK_ALIGN && (run.offset as usize).is_multiple_of(port.align);
        if let Some(run) = unplaced.run.filter(|run| !port.writes() && !aliased && borrowable(run)) {
            entry.place = Place::Tile(run.tile);
            entry.offset = run.offset;
        } else {
            // The host fills outputs too, though the chip does not, so that what a vertex leaves unwritten does
            // not depend on the thread that ran it.
            let load = self.loads.number(deliveries.iter().map(|it| it.piece), bytes, !port.writes());
            let number = self.wants.len();
            self.wants.push(Want { tile: tile as u32, load, number });
            entry.offset = number as u32;
            if port.writes() {
                let copy = self.note_copy(unplaced, codelet, cause, true);
                self.scatters.extend(deliveries.iter().map(|&delivery| Scatter {
                    delivery,
                    copy,
                    want: number,
                }));
            }
        }
        self.shared.extend(key.map(|key| (key, (*entry, home))));
        home
    }

    /// The pieces for an operand that is all of a block's part on its tile.
    fn whole_part(&mut self, unplaced: &UnplacedOperand) -> [Delivery; 1] {
        let run = unplaced.run.expect("it is one run");
        let pattern = self.lowering.router.single_run(unplaced.bytes);
        [Delivery {
            tile: run.tile,
            piece: Piece { pattern, block: run.block as u32, tile: run.tile, spread: 0, flat: 0 },
        }]
    }

    fn staging_block(&mut self, unplaced: &UnplacedOperand, codelet: usize) -> usize {
        *self.staging_blocks.entry((codelet, unplaced.field)).or_insert_with(|| {
            let family = &self.vertices.families[unplaced.id.family];
            let name =
                format!("{}.{}", family.fields.definition.name(), family.field_name(unplaced.id.position));
            let mut request = Request::new(name, family.origin, BlockKind::Staging, unplaced.port.dtype);
            request.serve(unplaced.port);
            request.record_use(None);
            let needs = &mut self.lowering.needs;
            needs.staged_codelets.push(codelet);
            needs.blocks.push(request);
            needs.blocks.len() - 1
        })
    }

    /// Counts an operand towards an inserted copy, whose number it returns.
    fn note_copy(
        &mut self,
        unplaced: &UnplacedOperand,
        codelet: usize,
        cause: Cause,
        writes_back: bool,
    ) -> usize {
        let number = *self
            .inserted_numbers
            .entry((codelet, unplaced.field, cause, writes_back))
            .or_insert_with(|| {
                let field =
                    self.vertices.families[unplaced.id.family].field_name(unplaced.id.position).to_owned();
                let block =
                    unplaced.run.map_or_else(|| unplaced.deliveries[0].piece.block as usize, |run| run.block);
                self.inserted.push(InsertedCopy {
                    codelet,
                    field,
                    block,
                    cause,
                    writes_back,
                    operands: 0,
                    bytes: 0,
                    cycles: 0,
                });
                self.inserted.len() - 1
            });
        self.inserted[number].operands += 1;
        self.inserted[number].bytes += unplaced.bytes as u64;
        number
    }
}
