//! What the interpreter of assembly is shown of a vertex.

use std::sync::{Arc, PoisonError, RwLock};

use ipusim_asm::{
    Linked,
    run::{self, Program, Use, Watch},
};
use ipusim_core::{Result, Target};
use ipusim_sim::codelet::image::Listing;
use rustc_hash::FxHashMap;

use super::{
    regions::{Owner, Region},
    tile::Tile,
};
use crate::reflect::Storage;

/// A routine's assembly, decoded once for each way in which a tile has placed its sections.
#[derive(Default)]
pub struct Decoded(RwLock<FxHashMap<Vec<u32>, Arc<Program>>>);

impl Decoded {
    pub fn at(&self, addresses: &[u32], linked: &Linked, target: &Target) -> Result<Arc<Program>> {
        if let Some(program) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(addresses) {
            return Ok(program.clone());
        }
        let program = Arc::new(linked.program(addresses, target)?);
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(addresses.to_vec(), program.clone());
        Ok(program)
    }

    pub fn any(&self) -> Option<Arc<Program>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).values().next().cloned()
    }
}

/// All that the interpreter needs besides the tile's bytes and registers, which it shares with C++.
pub struct Interpreter<'a> {
    pub program: &'a Program,
    pub target: &'a Target,
    pub clock: u64,
    pub counts: Option<&'a mut [u64]>,
    pub listing: Option<&'a mut Listing>,
    pub watch: Option<Watch>,
}

impl Interpreter<'_> {
    /// Lends `tile` to the interpreter.
    pub fn on<T>(&mut self, tile: &mut Tile, act: impl FnOnce(&Program, &mut run::Tile) -> T) -> T {
        let regions = tile.regions;
        let describe = |address| super::regions::describe(&regions(), address);
        let mut trace = self.listing.as_deref_mut().map(|listing| |line: &str| listing.add(line));
        let start = tile.addresses.start;
        let (storage, registers) = tile.contents();
        let mut tile = run::Tile {
            target: self.target,
            clock: self.clock,
            storage,
            start,
            registers,
            describe: &describe,
            counts: self.counts.as_deref_mut(),
            trace: trace.as_mut().map(|trace| trace as _),
            watch: self.watch.as_mut(),
        };
        act(self.program, &mut tile)
    }
}

/// The sanitizer for assembly. It cannot see what C++ writes, so beside that it trusts the stacks.
pub fn watch(regions: &[Region], has_cxx: bool) -> Watch {
    let use_of = |region: &Region| match region.owner {
        _ if !region.is_writable() => Use::Read,
        Owner::Stack if !has_cxx => Use::Scratch,
        Owner::Elements { member, .. } if !matches!(member.storage, Storage::Table(_)) => Use::Output,
        _ => Use::Variable,
    };
    let uses = regions
        .iter()
        .map(|region| run::Region { addresses: region.addresses.clone(), use_: use_of(region) });
    let watch = Watch::new(&Vec::from_iter(uses));
    if has_cxx { watch.beside_cxx() } else { watch }
}
