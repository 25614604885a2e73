//! Lowers a compute set: passes each operand in place if it can, and otherwise through a staging buffer.

mod loads;
mod sources;
mod stager;
mod staging;
mod tables;

use std::collections::BTreeMap;

use ipusim_core::Result;
use ipusim_sim::{
    codelet::Kind,
    executable::{Cause, CodeletUse, OperandEntry, Place, Step, VertexEntry},
};
use smallvec::SmallVec;
use sources::Source;
use stager::{Run, Stager, UnplacedOperand};

use super::{
    blocks::saturate,
    lowering::Lowering,
    races::{self, OperandId},
    routes::Delivery,
};
use crate::builder::VertexSet;

/// The step for a compute set, but for its name, its [`codelets`] and its [`words`].
pub fn lower(lowering: &mut Lowering, set: usize) -> Result<Step> {
    let vertices = &lowering.graph.compute_sets[set];
    let aliased = races::check_compute_set(lowering.graph, vertices)?;
    let mut stager = Stager::new(lowering, vertices, aliased);
    for (family, codelet) in codelets(vertices).1.into_iter().enumerate() {
        stager.add_family(family, codelet);
    }
    Ok(stager.finish())
}

/// The kinds of vertex in a set, and which of them each family is.
pub fn codelets(set: &VertexSet) -> (Vec<CodeletUse>, Vec<usize>) {
    let mut codelets = Vec::new();
    let mut known = BTreeMap::new();
    let mut numbers = Vec::with_capacity(set.families.len());
    for family in &set.families {
        let identity = (std::ptr::from_ref(family.variant()), family.origin, family.cycles);
        let number = *known.entry(identity).or_insert(codelets.len());
        if number == codelets.len() {
            codelets.push(CodeletUse {
                definition: family.fields.definition.clone(),
                variant: family.fields.variant,
                origin: family.origin,
                vertices: 0,
                given_cycles: family.cycles,
                routine: None,
            });
        }
        codelets[number].vertices += family.tiles.len();
        numbers.push(number);
    }
    (codelets, numbers)
}

/// The state of a set's vertices, family by family. Vertices whose state is alike share its words.
pub fn words(set: &VertexSet) -> Vec<u32> {
    let mut words = Vec::new();
    for family in &set.families {
        for position in 0..if family.words_by_tile.is_empty() { 1 } else { family.tiles.len() } {
            let start = words.len();
            words.extend(&family.fields.words);
            family.words_by_tile.iter().for_each(|(word, values)| words[start + word] = values[position]);
        }
    }
    words
}

impl Stager<'_, '_> {
    fn add_family(&mut self, number: usize, codelet: usize) {
        let family = &self.vertices.families[number];
        let operands = &family.fields.operands;
        let mut sources: SmallVec<[Source; 4]> =
            operands.iter().map(|(_, port, it)| self.source(family, *port, it)).collect();
        let mut words = 0..0;
        let mut blocks = SmallVec::<[(usize, usize); 8]>::new();

        for (position, &tile) in family.tiles.iter().enumerate() {
            let first = self.set.operands.len() as u32;
            blocks.clear();
            for (operand, (&(field, port, ref connection), source)) in
                operands.iter().zip(&mut sources).enumerate()
            {
                let bytes = connection.len_on(tile) * port.dtype.size();
                let (deliveries, run) = self.part_on(tile, source);
                let id = OperandId { family: number, position: operand };
                let unplaced = UnplacedOperand { id, field, port, tile, bytes, deliveries, run };
                self.place(&unplaced, codelet, &mut blocks);
            }
            if position == 0 || !family.words_by_tile.is_empty() {
                words = self.words..self.words + family.fields.words.len() as u32;
                self.words = words.end;
            }
            let operands = first..self.set.operands.len() as u32;
            self.entries
                .push((tile as u32, VertexEntry { codelet: codelet as u32, operands, words: words.clone() }));
        }
    }

    /// Appends the entry for an operand. `blocks` holds the field and the block of its vertex's earlier ones.
    fn place(
        &mut self,
        unplaced: &UnplacedOperand,
        codelet: usize,
        blocks: &mut SmallVec<[(usize, usize); 8]>,
    ) {
        let &UnplacedOperand { field, port, bytes, .. } = unplaced;
        let mut entry = OperandEntry {
            place: Place::Staged,
            offset: 0,
            bytes: saturate(bytes),
            field: field as u16,
            writes: port.writes(),
        };
        self.set.operand_bytes += bytes;
        let mut home = Run { block: 0, tile: unplaced.tile as u32, offset: 0 };
        if bytes > 0 {
            let definition = &self.vertices.families[unplaced.id.family].fields.definition;
            let apart = |other: usize| {
                definition.apart().iter().any(|&pair| pair == (field, other) || pair == (other, field))
            };
            let rivals: SmallVec<[usize; 2]> =
                blocks.iter().filter(|&&(other, _)| apart(other)).map(|&(_, block)| block).collect();
            home = match self.in_place(unplaced, definition.kind(), &rivals) {
                Ok(run) => {
                    entry.place = Place::Tile(run.tile);
                    entry.offset = run.offset;
                    run
                }
                Err(cause) => self.stage(unplaced, codelet, cause, &mut entry),
            };
            let block = home.block;
            self.lowering.needs.blocks[block].serve(port);
            // Each of the two blocks must know, since either may be allocated first.
            for rival in rivals.into_iter().filter(|&rival| rival != block) {
                if !self.lowering.needs.blocks[block].apart.contains(&rival) {
                    self.lowering.needs.blocks[block].apart.push(rival);
                    self.lowering.needs.blocks[rival].apart.push(block);
                }
            }
            blocks.push((field, block));
            self.record_overwrites(unplaced);
        }
        self.set.operands.push(entry);
        if self.has_routines {
            self.set.addresses.push(home.offset);
            self.lowering.needs.homes.push((home.block as u32, home.tile));
        }
        self.lowering.needs.operand_blocks.push(unplaced.run.map_or(0, |run| run.block as u32));
    }

    fn record_overwrites(&mut self, unplaced: &UnplacedOperand) {
        let Lowering { needs, router, .. } = &mut *self.lowering;
        match unplaced.run {
            _ if unplaced.port.reads() => {}
            Some(run) => needs.blocks[run.block].record_use(Some(unplaced.bytes)),
            None => unplaced.deliveries.iter().for_each(|Delivery { piece, .. }| {
                needs.blocks[piece.block as usize]
                    .record_use(Some(router.patterns[piece.pattern as usize].bytes()));
            }),
        }
    }

    /// The run that can be passed as it is, or the reason why there is none.
    fn in_place(&self, unplaced: &UnplacedOperand, kind: Kind, rivals: &[usize]) -> Result<Run, Cause> {
        let Some(run) = unplaced.run.filter(|run| run.tile as usize == unplaced.tile) else {
            let leaves = |Delivery { tile, piece }: &Delivery| {
                let axes = &self.lowering.router.patterns[piece.pattern as usize].axes;
                piece.tile != *tile || axes.first().is_some_and(|axis| axis.tile != 0)
            };
            return Err(if unplaced.deliveries.iter().any(leaves) {
                Cause::Remote
            } else {
                Cause::NotContiguous
            });
        };
        // Workers run side by side, so one's output may not start in a word that another's could end in.
        let word = self.lowering.graph.target().atomic_store_bytes;
        let align = if kind == Kind::Worker && unplaced.port.writes() {
            unplaced.port.align.max(word)
        } else {
            unplaced.port.align
        };
        if self.aliased.contains(&unplaced.id) {
            Err(Cause::Overlap)
        } else if !(run.offset as usize).is_multiple_of(align) {
            Err(Cause::Alignment)
        } else if rivals.contains(&run.block)
            || unplaced.port.interleaved && self.lowering.is_evicted(run.block)
        {
            Err(Cause::Constraint)
        } else {
            Ok(run)
        }
    }
}
