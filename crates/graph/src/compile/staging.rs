//! Lowers a compute set: passes each operand in place if it can, and otherwise through a staging buffer.

use std::collections::BTreeMap;

use ipusim_core::Result;
use ipusim_sim::{
    codelet::{Form, Kind, Port, Role, StateType},
    executable::{
        Action, BlockKind, Cause, CodeletUse, ComputeSet, InsertedCopy, OperandEntry, Piece, Place, Step,
        TileWork, VertexEntry,
    },
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    blocks::{BLOCK_ALIGN, Request, saturate},
    lower::Lowering,
    races::{self, OperandId},
    routes::Delivery,
};
use crate::{
    builder::VertexSet,
    vertex::{Connection, Family},
};

/// The bytes of a pointer, and of a length, in vertex state.
const WORD_BYTES: usize = 4;

/// Where the parts of one of a family's operands lie.
enum Source {
    /// Each tile's part is all that it holds of this block.
    Block(usize),
    /// The pieces for all tiles in order, and how many of them are behind us.
    Pieces(Vec<Delivery>, usize),
}

/// One run of bytes in a block.
#[derive(Clone, Copy)]
struct Run {
    block: usize,
    tile: u32,
    offset: u32,
}

/// One operand of one vertex, before it is placed.
struct Wanted<'a> {
    id: OperandId,
    field: usize,
    port: Port,
    tile: usize,
    bytes: usize,
    /// Empty if `run` is all of a block's part on the tile.
    deliveries: &'a [Delivery],
    /// Where it is, if that is one run.
    run: Option<Run>,
}

struct Stager<'a, 'graph> {
    lowering: &'a mut Lowering<'graph>,
    vertices: &'a VertexSet,
    aliased: FxHashSet<OperandId>,
    set: ComputeSet,
    /// Each vertex with its tile, in the order that they were added.
    entries: Vec<(u32, VertexEntry)>,
    gathers: Vec<Delivery>,
    scatters: Vec<(Delivery, usize)>,
    /// The size so far of each tile's staging area on the host.
    staged_bytes: FxHashMap<usize, usize>,
    /// The staging block for each field of each codelet.
    staging_blocks: FxHashMap<(usize, usize), usize>,
    /// Inputs that are staged already, by staging block and pieces, for the next vertex that wants the same.
    shared: FxHashMap<(usize, Vec<Delivery>), OperandEntry>,
    inserted: Vec<InsertedCopy>,
    /// The number of each inserted copy, by codelet, field, cause and direction.
    inserted_numbers: FxHashMap<(usize, usize, Cause, bool), usize>,
    /// The cycles of each inserted copy on each tile.
    inserted_cycles: Vec<(usize, usize, u64)>,
}

pub fn lower_compute_set(lowering: &mut Lowering, vertices: &VertexSet, origin: usize) -> Result<Step> {
    let mut stager = Stager {
        aliased: races::check_compute_set(lowering.graph, vertices)?,
        lowering,
        vertices,
        set: ComputeSet::default(),
        entries: Vec::new(),
        gathers: Vec::new(),
        scatters: Vec::new(),
        staged_bytes: FxHashMap::default(),
        staging_blocks: FxHashMap::default(),
        shared: FxHashMap::default(),
        inserted: Vec::new(),
        inserted_numbers: FxHashMap::default(),
        inserted_cycles: Vec::new(),
    };
    let mut codelets = BTreeMap::new();
    for (number, family) in vertices.families.iter().enumerate() {
        let (definition, variant) = (&family.fields.definition, family.fields.variant);
        let identity = std::ptr::from_ref(&definition.variants()[variant]);
        let codelet = *codelets.entry((identity, family.origin, family.cycles)).or_insert_with(|| {
            let (definition, origin, given_cycles) = (definition.clone(), family.origin, family.cycles);
            stager.set.codelets.push(CodeletUse { definition, variant, origin, vertices: 0, given_cycles });
            stager.set.codelets.len() - 1
        });
        stager.add_family(number, codelet);
    }
    Ok(stager.finish(origin))
}

impl Stager<'_, '_> {
    fn add_family(&mut self, number: usize, codelet: usize) {
        let family = &self.vertices.families[number];
        let operands = &family.fields.operands;
        let mut sources: SmallVec<[Source; 4]> =
            operands.iter().map(|(_, port, it)| self.source(family, *port, it)).collect();
        self.set.codelets[codelet].vertices += family.tiles.len();
        let (state_bytes, mut words) = (state_bytes(family), 0..0);
        let mut blocks = SmallVec::<[(usize, usize); 8]>::new();

        for (position, &tile) in family.tiles.iter().enumerate() {
            let first = self.set.operands.len() as u32;
            blocks.clear();
            for (operand, (&(field, port, ref connection), source)) in
                operands.iter().zip(&mut sources).enumerate()
            {
                let bytes = connection.len_on(tile) * port.dtype.size();
                let (deliveries, run) = self.part_on(tile, source);
                let wanted = Wanted { id: (number, operand), field, port, tile, bytes, deliveries, run };
                self.place(&wanted, codelet, &mut blocks);
            }
            if position == 0 || !family.words_by_tile.is_empty() {
                let start = self.set.words.len();
                self.set.words.extend(&family.fields.words);
                for (word, values) in &family.words_by_tile {
                    self.set.words[start + word] = values[position];
                }
                words = start as u32..self.set.words.len() as u32;
            }
            let operands = first..self.set.operands.len() as u32;
            self.entries
                .push((tile as u32, VertexEntry { codelet: codelet as u32, operands, words: words.clone() }));
            self.lowering.overheads[tile].vertex_state += state_bytes;
        }
    }

    fn source(&mut self, family: &Family, port: Port, connection: &Connection) -> Source {
        let Connection { tensor, parts } = connection;
        if port.reads() {
            self.lowering.record_reads(tensor);
        }
        let router = &mut self.lowering.router;
        match tensor.prefix_of().filter(|&block| parts.as_ref() == Some(router.layout(block))) {
            Some(block) => Source::Block(block),
            None => Source::Pieces(router.deliveries(tensor, &connection.nests(family.tiles[0])), 0),
        }
    }

    /// The pieces of `source` for `tile`, and the one run that they make, if they do. Tiles must ascend.
    fn part_on<'s>(&self, tile: usize, source: &'s mut Source) -> (&'s [Delivery], Option<Run>) {
        let (all, passed) = match source {
            Source::Block(block) => return (&[], Some(Run { block: *block, tile: tile as u32, offset: 0 })),
            Source::Pieces(all, passed) => (all, passed),
        };
        let start = *passed + all[*passed..].iter().take_while(|it| (it.tile as usize) < tile).count();
        *passed = start + all[start..].iter().take_while(|it| it.tile as usize == tile).count();
        let deliveries = &all[start..*passed];
        let place_of = |Delivery { piece, .. }: &Delivery| {
            let axes = &self.lowering.router.patterns[piece.pattern as usize].axes;
            let in_step = axes.iter().all(|axis| axis.tile == 0 && axis.spread == axis.flat);
            in_step.then_some((piece.block, piece.tile, i64::from(piece.spread) - piece.flat as i64))
        };
        let first = deliveries.first().and_then(place_of);
        let run = first.filter(|_| deliveries[1..].iter().all(|delivery| place_of(delivery) == first));
        (
            deliveries,
            run.map(|(block, tile, offset)| Run { block: block as usize, tile, offset: offset as u32 }),
        )
    }

    /// Appends the entry for an operand. `blocks` holds the field and the block of its vertex's earlier ones.
    fn place(&mut self, wanted: &Wanted, codelet: usize, blocks: &mut SmallVec<[(usize, usize); 8]>) {
        let &Wanted { field, port, bytes, .. } = wanted;
        let mut entry = OperandEntry {
            place: Place::Staged,
            offset: 0,
            bytes: saturate(bytes),
            field: field as u16,
            writes: port.writes(),
        };
        self.set.operand_bytes += bytes;
        if bytes > 0 {
            let definition = &self.vertices.families[wanted.id.0].fields.definition;
            let apart = |other: usize| {
                definition.apart().iter().any(|&pair| pair == (field, other) || pair == (other, field))
            };
            let rivals: SmallVec<[usize; 2]> =
                blocks.iter().filter(|&&(other, _)| apart(other)).map(|&(_, block)| block).collect();
            let block = match self.in_place(wanted, definition.kind(), &rivals) {
                Ok(run) => {
                    (entry.place, entry.offset) = (Place::Tile(run.tile), run.offset);
                    run.block
                }
                Err(cause) => self.stage(wanted, codelet, cause, &mut entry),
            };
            self.lowering.blocks[block].serve(port);
            for rival in rivals.into_iter().filter(|&rival| rival != block) {
                if !self.lowering.blocks[block].apart.contains(&rival) {
                    self.lowering.blocks[block].apart.push(rival);
                    self.lowering.blocks[rival].apart.push(block);
                }
            }
            blocks.push((field, block));
            self.record_overwrites(wanted);
        }
        self.set.operands.push(entry);
        self.lowering.operand_blocks.push(wanted.run.map_or(0, |run| run.block as u32));
    }

    fn record_overwrites(&mut self, wanted: &Wanted) {
        let Lowering { blocks, router, step, .. } = &mut *self.lowering;
        match wanted.run {
            _ if wanted.port.reads() => {}
            Some(run) => blocks[run.block].record_use(*step, Some(wanted.bytes)),
            None => wanted.deliveries.iter().for_each(|Delivery { piece, .. }| {
                blocks[piece.block as usize]
                    .record_use(*step, Some(router.patterns[piece.pattern as usize].bytes()));
            }),
        }
    }

    /// The run that can be passed as it is, or the reason why there is none.
    fn in_place(&self, wanted: &Wanted, kind: Kind, rivals: &[usize]) -> Result<Run, Cause> {
        let Some(run) = wanted.run.filter(|run| run.tile as usize == wanted.tile) else {
            let leaves = |Delivery { tile, piece }: &Delivery| {
                let axes = &self.lowering.router.patterns[piece.pattern as usize].axes;
                piece.tile != *tile || axes.first().is_some_and(|axis| axis.tile != 0)
            };
            return Err(if wanted.deliveries.iter().any(leaves) {
                Cause::Remote
            } else {
                Cause::NotContiguous
            });
        };
        // Workers run side by side, so one's output may not start in a word that another's could end in.
        let word = self.lowering.graph.target().atomic_store_bytes;
        let align = if kind == Kind::Worker && wanted.port.writes() {
            wanted.port.align.max(word)
        } else {
            wanted.port.align
        };
        if self.aliased.contains(&wanted.id) {
            Err(Cause::Overlap)
        } else if !(run.offset as usize).is_multiple_of(align) {
            Err(Cause::Alignment)
        } else if rivals.contains(&run.block) {
            Err(Cause::Constraint)
        } else {
            Ok(run)
        }
    }

    /// Routes an operand through its field's staging block, which it returns.
    fn stage(&mut self, wanted: &Wanted, codelet: usize, cause: Cause, entry: &mut OperandEntry) -> usize {
        let &Wanted { port, tile, bytes, .. } = wanted;
        let block = self.staging_block(wanted, codelet);
        let deliveries = match wanted.deliveries {
            [] => &self.whole_part(wanted),
            deliveries => deliveries,
        };
        let key = (self.vertices.families.len() > 1 && !port.writes()).then(|| (block, deliveries.to_vec()));
        let aliased = self.aliased.contains(&wanted.id);
        if let Some(earlier) = key.as_ref().and_then(|key| self.shared.get(key)).filter(|_| !aliased) {
            *entry = *earlier;
            return block;
        }
        self.lowering.blocks[block].grow(tile, bytes);
        if port.reads() {
            let cycles = self.lowering.time_gathers(tile, deliveries.iter().map(|delivery| &delivery.piece));
            let copy = self.note_copy(wanted, codelet, cause, false);
            self.inserted_cycles.push((copy, tile, cycles));
        }
        let borrowable =
            |run: &Run| port.align <= BLOCK_ALIGN && (run.offset as usize).is_multiple_of(port.align);
        if let Some(run) = wanted.run.filter(|run| !port.writes() && !aliased && borrowable(run)) {
            (entry.place, entry.offset) = (Place::Tile(run.tile), run.offset);
        } else {
            let area = self.staged_bytes.entry(tile).or_default();
            let start = area.next_multiple_of(ipusim_core::Buffer::ALIGN);
            (*area, entry.offset) = (start + bytes, saturate(start));
            let moved = deliveries
                .iter()
                .map(|it| Delivery { piece: Piece { flat: start + it.piece.flat, ..it.piece }, ..*it });
            // The host fills outputs too, though the chip does not, so that what a vertex leaves unwritten does
            // not depend on the thread that ran it.
            self.gathers.extend(moved.clone());
            if port.writes() {
                let copy = self.note_copy(wanted, codelet, cause, true);
                self.scatters.extend(moved.map(|delivery| (delivery, copy)));
            }
        }
        self.shared.extend(key.map(|key| (key, *entry)));
        block
    }

    /// The pieces for an operand that is all of a block's part on its tile.
    fn whole_part(&mut self, wanted: &Wanted) -> [Delivery; 1] {
        let (run, pattern) =
            (wanted.run.expect("it is one run"), self.lowering.router.single_run(wanted.bytes));
        [Delivery {
            tile: run.tile,
            piece: Piece { pattern, block: run.block as u32, tile: run.tile, spread: 0, flat: 0 },
        }]
    }

    fn staging_block(&mut self, wanted: &Wanted, codelet: usize) -> usize {
        *self.staging_blocks.entry((codelet, wanted.field)).or_insert_with(|| {
            let family = &self.vertices.families[wanted.id.0];
            let name = format!("{}.{}", family.fields.definition.name(), family.field_name(wanted.id.1));
            let mut request = Request::new(name, family.origin, BlockKind::Staging);
            request.serve(wanted.port);
            request.record_use(self.lowering.step, None);
            self.lowering.blocks.push(request);
            self.lowering.blocks.len() - 1
        })
    }

    /// Counts an operand towards an inserted copy, whose number it returns.
    fn note_copy(&mut self, wanted: &Wanted, codelet: usize, cause: Cause, writes_back: bool) -> usize {
        let number =
            *self.inserted_numbers.entry((codelet, wanted.field, cause, writes_back)).or_insert_with(|| {
                let field = self.vertices.families[wanted.id.0].field_name(wanted.id.1).to_owned();
                let block =
                    wanted.run.map_or_else(|| wanted.deliveries[0].piece.block as usize, |run| run.block);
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
        self.inserted[number].bytes += wanted.bytes as u64;
        number
    }

    /// Times the exchanges, and sorts the tables by tile.
    fn finish(mut self, origin: usize) -> Step {
        let Lowering { traffic, router, .. } = &mut *self.lowering;
        let exchange = traffic.finish();
        for &(Delivery { tile, piece }, copy) in &self.scatters {
            self.inserted_cycles.push((
                copy,
                tile as usize,
                traffic.scatter(&router.patterns, tile as usize, piece),
            ));
        }
        let write_back = (!self.scatters.is_empty()).then(|| traffic.finish());
        self.inserted_cycles.sort_by_key(|&(copy, tile, _)| (copy, tile));
        for on_tile in self.inserted_cycles.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let copy = &mut self.inserted[on_tile[0].0];
            copy.cycles = copy.cycles.max(on_tile.iter().map(|&(_, _, cycles)| cycles).sum());
        }

        self.entries.sort_by_key(|&(tile, _)| tile);
        self.gathers.sort_by_key(|delivery| delivery.tile);
        self.scatters.sort_by_key(|(delivery, _)| delivery.tile);
        let mut traffic = exchange.tiles.iter().peekable();
        let mut ends = [0; 3];
        for on_tile in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let tile = on_tile[0].0;
            while traffic.next_if(|traffic| traffic.tile < tile).is_some() {}
            let ready =
                traffic.peek().filter(|it| it.tile == tile).map_or(0, |it| saturate(it.cycles() as usize));
            let counts = [
                on_tile.len(),
                self.gathers[ends[1]..].iter().take_while(|delivery| delivery.tile == tile).count(),
                self.scatters[ends[2]..].iter().take_while(|(delivery, _)| delivery.tile == tile).count(),
            ];
            let [vertices, gathers, scatters] = [0, 1, 2].map(|table| {
                ends[table] += counts[table];
                (ends[table] - counts[table]) as u32..ends[table] as u32
            });
            self.set.tiles.push(TileWork { tile, ready, vertices, gathers, scatters });
        }
        self.add_codelet_code();
        let set = ComputeSet {
            vertices: self.entries.into_iter().map(|(_, entry)| entry).collect(),
            gathers: self.gathers.iter().map(|delivery| delivery.piece).collect(),
            scatters: self.scatters.iter().map(|(delivery, _)| delivery.piece).collect(),
            staging_bytes: self.staged_bytes.into_values().max().unwrap_or(0),
            ..self.set
        };
        let (name, action) = (self.vertices.name.clone(), Action::Compute(set));
        Step { name, origin, action, exchange, write_back, inserted: self.inserted, births: Vec::new() }
    }

    /// A tile holds a codelet's code once, however many vertices use it.
    fn add_codelet_code(&mut self) {
        let Lowering { code, overheads, graph, .. } = &mut *self.lowering;
        let numbers: Vec<usize> =
            self.set.codelets.iter().map(|codelet| code.number(codelet.name())).collect();
        for (tile, entry) in &self.entries {
            if code.load(numbers[entry.codelet as usize], *tile as usize) {
                overheads[*tile as usize].code += graph.target().codelet_code_bytes as u64;
            }
        }
    }
}

/// The bytes of one vertex's state, and of the supervisor's pointer to it.
fn state_bytes(family: &Family) -> u64 {
    let fields = family.fields.definition.variants()[family.fields.variant].fields();
    let own = fields.iter().map(|field| match field.role {
        Role::State(StateType::Number(dtype)) => dtype.size(),
        Role::State(StateType::Choice(_)) => 1,
        Role::Tensor(Port { form: Form::Scalar, .. }) => WORD_BYTES,
        Role::Tensor(_) => 2 * WORD_BYTES,
    });
    let listed = family.fields.operands.iter().filter(|(_, port, _)| port.form == Form::List).count();
    (own.sum::<usize>().next_multiple_of(WORD_BYTES) + (2 * listed + 1) * WORD_BYTES) as u64
}
