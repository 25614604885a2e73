//! Packing a matrix into buckets on the host, and unpacking it again.

use std::cmp::Reverse;

use ipusim_codelets::sparse::{
    bucket::{self, END, Listing, Region, Sharing, Writer},
    overflow_record,
};
use ipusim_core::{Array, Result, Target};

use super::plan::{Load, Partition, Plan};
use crate::{
    Planner,
    sparse::{
        blocks::{Blocks, Place, append},
        layer::{X, Y, Z},
    },
};

/// A block's row and column, and its number among the matrix's.
type Entry = (u32, u32, u32);

/// A matrix as the device holds it.
pub struct Packed {
    /// Bucket after bucket.
    pub values: Vec<f32>,
    /// A row for each bucket, for each of the plan's listings.
    pub meta_info: Vec<Array>,
    pub overflow: Array,
}

/// The blocks of one region that go in one bucket.
#[derive(Clone, Copy)]
struct Subgroup<'a> {
    region: usize,
    entries: &'a [Entry],
}

/// Packs `blocks`, or returns `None` if the buckets are too small for them.
pub fn pack(target: &Target, plan: &Plan, blocks: &Blocks) -> Result<Option<Packed>> {
    let Plan { layer, partition, capacity, .. } = plan;
    let regions = split_into_regions(partition, &blocks.places);
    let Some(buckets) = fill_buckets(plan, &regions) else { return Ok(None) };

    let mut values = Vec::with_capacity(buckets.len() * plan.values());
    for (number, bucket) in buckets.iter().enumerate() {
        for entry in bucket.iter().flat_map(|subgroup| subgroup.entries) {
            append(&mut values, blocks.values(entry.2 as usize));
        }
        values.resize((number + 1) * plan.values(), 0.0);
    }

    let sharing = if plan.planner == Planner::Poplibs { Sharing::ByNonZeros } else { Sharing::ByCycles };
    let writer = Writer::new(target, layer.dtype, partition.sizes[Z]).sharing(sharing);
    let mut meta_info = Vec::new();
    for &listing in plan.listings() {
        let Some(words) = write_meta_info(plan, &writer, listing, &buckets)? else { return Ok(None) };
        meta_info.push(Array::new(&[buckets.len(), capacity.words(listing)], &words)?);
    }

    let parts = partition.parts;
    // How far each subgroup lies before its own region decides how long propagation goes on.
    let distances = buckets.iter().enumerate().flat_map(|(number, bucket)| {
        let holder = partition.place_of(number / parts[Z]);
        bucket.iter().map(move |subgroup| {
            let home = partition.place_of(subgroup.region);
            [X, Y].map(|axis| (home[axis] + parts[axis] - holder[axis]) % parts[axis])
        })
    });
    Ok(Some(Packed { values, meta_info, overflow: overflow_record([parts[X], parts[Y]], distances).into() }))
}

/// The blocks that buckets hold, given their values and their forward meta-info.
pub fn unpack(plan: &Plan, values: &[f32], meta_info: &[u16]) -> Result<Blocks> {
    let Plan { layer, partition, capacity, .. } = plan;
    let listing = plan.listings()[0];
    let column_scale = listing.column_scale(layer.dtype, partition.sizes[Z]) as u32;
    let mut blocks = Blocks::none(layer.side);
    for (meta_info, values) in meta_info.chunks(capacity.words(listing)).zip(values.chunks(plan.values())) {
        for subgroup in bucket::subgroups(meta_info) {
            let subgroup = subgroup?;
            let first = subgroup.values_within(capacity.blocks)?.start;
            let [top, left] = partition.corner_of(usize::from(subgroup.id()) - 1);
            for row in subgroup.rows()? {
                let (row, own) = row?;
                let own_values = values[(first + own.start) * layer.area()..].chunks(layer.area());
                for (&word, values) in row.columns.iter().zip(own_values) {
                    blocks.push(
                        [(top + row.index) as u32, left as u32 + u32::from(word) / column_scale],
                        values,
                    );
                }
            }
        }
    }
    Ok(blocks)
}

/// The most blocks, and the most rows, that any bucket gets if nothing spills.
pub fn fullest_bucket(partition: &Partition, places: &[Place]) -> Load {
    let mut most = Load::default();
    for run in split_into_regions(partition, places).iter().flat_map(|region| deal(partition, region)) {
        most.blocks = most.blocks.max(run.len() as f64);
        most.lines[X] = most.lines[X].max(run.chunk_by(|a, b| a.0 == b.0).count() as f64);
    }
    most
}

/// Each region's entries, in row-major order.
fn split_into_regions(partition: &Partition, places: &[Place]) -> Vec<Vec<Entry>> {
    let mut regions = vec![Vec::new(); partition.regions()];
    for (number, &[row, column]) in (0..).zip(places) {
        regions[partition.region_of(row, column)].push((row, column, number));
    }
    regions
}

/// Nearly equal runs of `entries`, one for each of a region's own buckets.
fn deal<'a>(partition: &Partition, entries: &'a [Entry]) -> impl Iterator<Item = &'a [Entry]> + use<'a> {
    let runs = partition.parts[Z];
    (0..runs).map(move |run| &entries[run * entries.len() / runs..(run + 1) * entries.len() / runs])
}

/// The subgroups of each bucket, if everything finds a place.
fn fill_buckets<'a>(plan: &Plan, regions: &'a [Vec<Entry>]) -> Option<Vec<Vec<Subgroup<'a>>>> {
    let Plan { partition, capacity, .. } = plan;
    let parts = partition.parts;
    let mut buckets = Vec::new();
    let mut spills = Vec::new();
    for (region, entries) in regions.iter().enumerate() {
        let (kept, spilled) = entries.split_at(entries.len().min(parts[Z] * capacity.blocks));
        let subgroup = |entries: &'a [Entry]| (!entries.is_empty()).then_some(Subgroup { region, entries });
        buckets.extend(deal(partition, kept).map(|run| Vec::from_iter(subgroup(run))));
        spills.extend(subgroup(spilled));
    }
    // The largest spills choose first, while the nearest buckets still have room.
    spills.sort_by_key(|spill| Reverse(spill.entries.len()));

    // Buckets travel forward, so the nearest hosts are those just before a region's own. One move along X costs a
    // whole cycle along Y, so every spill tries its own part of X before any looks further.
    for span in [parts[Y] * parts[Z], buckets.len()] {
        for spill in &mut spills {
            let home = spill.region * parts[Z];
            let hosts = (1..=span).map(|back| home / span * span + (home % span + span - back) % span);
            for host in hosts {
                if spill.entries.is_empty() {
                    break;
                }
                let bucket: &mut Vec<Subgroup> = &mut buckets[host];
                let room = capacity.blocks - bucket.iter().map(|it| it.entries.len()).sum::<usize>();
                if room > 0 && bucket.len() < capacity.subgroups {
                    let (entries, rest) = spill.entries.split_at(room.min(spill.entries.len()));
                    bucket.push(Subgroup { entries, ..*spill });
                    spill.entries = rest;
                }
            }
        }
    }
    spills.iter().all(|spill| spill.entries.is_empty()).then_some(buckets)
}

/// One listing of every bucket, if each has room for its own.
fn write_meta_info(
    plan: &Plan,
    writer: &Writer,
    listing: Listing,
    buckets: &[Vec<Subgroup>],
) -> Result<Option<Vec<u16>>> {
    let room = plan.capacity.words(listing);
    let mut words = Vec::with_capacity(buckets.len() * room);
    let mut positions = Vec::new();
    for bucket in buckets {
        let end = words.len() + room;
        for &Subgroup { region, entries } in bucket {
            let [top, left] = plan.partition.corner_of(region);
            positions.clear();
            positions.extend(entries.iter().map(|entry| [entry.0 as usize - top, entry.1 as usize - left]));
            let region = Region { id: region + 1, place: plan.partition.place_of(region) };
            writer.append(&mut words, listing, region, &positions)?;
        }
        if words.len() >= end {
            return Ok(None);
        }
        words.resize(end, END);
    }
    Ok(Some(words))
}

#[cfg(test)]
mod tests {
    use ipusim_core::{DType, SparseMatrix};
    use proptest::{collection, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::sparse::{dynamic::plan::Capacity, layer::Layer};

    const SIDE: usize = 8;

    /// A matrix with these many entries in its regions, and the plan for any pattern of as many.
    fn problem(parts: [usize; 3], counts: &[usize]) -> (Plan, SparseMatrix) {
        let partition = Partition { parts, sizes: [SIDE, SIDE, 2] };
        let entries = (0..partition.regions()).zip(counts).flat_map(|(region, &count)| {
            let [top, left] = partition.corner_of(region);
            // Down the columns, since short rows take the most meta-info.
            (0..count)
                .map(move |at| ((top + at % SIDE) as u32, (left + at / SIDE) as u32, (region + at) as f32))
        });
        let matrix = SparseMatrix::new([parts[X] * SIDE, parts[Y] * SIDE], entries.collect()).unwrap();
        let extents = [parts[X] * SIDE, parts[Y] * SIDE, parts[Z] * 2];
        let layer = Layer { dtype: DType::Float32, side: 1, extents };
        let capacity = Capacity::for_any_pattern(&layer, &partition, matrix.entries().len());
        (Plan { layer, planner: Planner::Poplibs, shared_buckets: false, partition, capacity }, matrix)
    }

    /// Checks that the matrix fits and comes back, and returns its overflow record.
    fn round_trip((plan, matrix): (Plan, SparseMatrix)) -> Vec<u16> {
        let blocks = Blocks::of(&matrix, 1).unwrap();
        let packed = pack(&Target::mk2(), &plan, &blocks).unwrap().expect("the pattern fits");
        let unpacked = unpack(&plan, &packed.values, packed.meta_info[0].values().unwrap()).unwrap();
        assert_eq!(unpacked.to_matrix(matrix.shape()).unwrap(), matrix);
        packed.overflow.values().unwrap().to_vec()
    }

    #[test]
    fn spills_go_no_further_than_they_must() {
        assert_eq!(round_trip(problem([2, 3, 1], &[6, 6, 6, 6, 6, 6])), [1, 1, 1, 0]);
        assert_eq!(round_trip(problem([2, 3, 1], &[2, 10, 6, 6, 6, 6])), [1, 2, 1, 0]);
        assert_eq!(round_trip(problem([2, 3, 1], &[0, 0, 0, 0, 36, 0])), [2, 3, 1, 1]);
    }

    #[test]
    fn many_small_spills_fit_the_few_buckets_with_room() {
        // Buckets hold 26 values, and nearly three regions in four have one too many.
        let (plan, matrix) = problem([10, 10, 1], &[27; 74]);
        assert_eq!(plan.capacity.blocks, 26);
        round_trip((plan, matrix));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_pattern_within_the_capacity_comes_back(
            parts in [1..6_usize, 1..6, 1..5],
            counts in collection::vec(prop_oneof![Just(0), 0..4_usize, 0..=SIDE * SIDE], 0..26),
        ) {
            round_trip(problem(parts, &counts));
        }
    }
}
