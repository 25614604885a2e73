//! What is on a tile when it is fullest.

use serde::Serialize;

use super::{first_largest, ranked};
use crate::{format::Document, place::Places};

#[derive(Clone, Debug, Serialize)]
pub(super) struct TileMemory {
    pub tile: usize,
    /// The most that is live at once. The contents add up to it.
    pub bytes: u64,
    /// That and the gaps between blocks.
    pub extent_bytes: u64,
    /// The step in which most is live, unless there are no steps.
    pub peak: Option<Peak>,
    pub contents: Vec<Content>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Peak {
    pub step: usize,
    pub name: String,
    pub place: String,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Content {
    pub name: String,
    pub kind: String,
    pub place: Option<String>,
    pub address: Option<u64>,
    pub bytes: u64,
}

impl TileMemory {
    pub fn new(document: &Document, places: &Places, tile: usize) -> Self {
        let memory = &document.memory;
        let blocks: Vec<_> =
            memory.blocks.iter().map(|block| (block, document[block.bytes].at(tile))).collect();

        let mut changes = vec![0_i128; document.steps.len() + 2];
        for &(block, bytes) in &blocks {
            changes[block.live[0]] += i128::from(bytes);
            changes[block.live[1] + 1] -= i128::from(bytes);
        }
        let (peak, _) = first_largest(changes.iter().scan(0, |live, change| {
            *live += change;
            Some(*live as u64)
        }));

        let live = blocks.iter().filter(|(block, _)| (block.live[0]..=block.live[1]).contains(&peak));
        let mut contents: Vec<_> = live
            .map(|&(block, bytes)| Content {
                name: block.name.clone(),
                kind: block.kind.clone(),
                place: Some(places.label(block.origin)),
                address: Some(document[block.address].at(tile)).filter(|&address| address > 0),
                bytes,
            })
            .collect();
        let overhead = |name: &str, bytes| Content {
            name: name.to_owned(),
            kind: "overhead".to_owned(),
            place: None,
            address: None,
            bytes,
        };
        contents
            .extend(memory.fixed.iter().map(|fixed| overhead(&fixed.name, document[fixed.bytes].at(tile))));
        let bytes = document[memory.peak].at(tile);
        contents
            .push(overhead("padding", bytes.saturating_sub(contents.iter().map(|item| item.bytes).sum())));

        Self {
            tile,
            bytes,
            extent_bytes: document[memory.extent].at(tile),
            peak: (document.steps.get(peak)).map(|step| Peak {
                step: peak,
                name: step.name.clone(),
                place: places.label(step.origin),
            }),
            contents: ranked(contents.into_iter().filter(|item| item.bytes > 0), |item| item.bytes),
        }
    }
}
