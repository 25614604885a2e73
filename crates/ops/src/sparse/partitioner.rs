//! Packing a matrix into buckets on the host, and unpacking it again.

use std::cmp::Reverse;

use ipusim_codelets::sparse::{
    bucket::{self, END, Listing, Region, Writer},
    overflow_record,
};
use ipusim_core::{Array, Result, SparseMatrix, Target, ensure};

use super::plan::{Load, Partition, Plan, X, Y, Z};

type Entry = (u32, u32, f32);

/// A matrix as the device holds it.
pub struct Packed {
    /// A row for each bucket.
    pub values: Array,
    /// The same for each of the layer's listings.
    pub meta_info: Vec<Array>,
    pub overflow: Array,
}

/// The non-zeros of one region that go in one bucket.
#[derive(Clone, Copy)]
struct Subgroup<'a> {
    region: usize,
    entries: &'a [Entry],
}

/// Packs `matrix`, or returns `None` if the buckets are too small for it.
pub fn pack(target: &Target, plan: &Plan, matrix: &SparseMatrix) -> Result<Option<Packed>> {
    let Plan { layer, partition, capacity } = plan;
    let regions = split_into_regions(partition, matrix);
    let Some(buckets) = fill_buckets(plan, &regions) else { return Ok(None) };

    let mut values = vec![0.0; buckets.len() * capacity.values];
    for (room, bucket) in values.chunks_mut(capacity.values).zip(&buckets) {
        let entries = bucket.iter().flat_map(|subgroup| subgroup.entries);
        room.iter_mut().zip(entries).for_each(|(value, entry)| *value = entry.2);
    }
    let values = Array::new(&[buckets.len(), capacity.values], &values)?.cast(layer.dtype)?;

    let writer = Writer::new(target, layer.dtype, partition.sizes[Z]);
    let mut meta_info = Vec::new();
    for &listing in layer.listings() {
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

/// The matrix that buckets hold, given their values and their forward meta-info.
pub fn unpack(plan: &Plan, values: &Array, meta_info: &Array) -> Result<SparseMatrix> {
    let Plan { layer, partition, capacity } = plan;
    let words = capacity.words(Listing::Forward);
    let shapes = [[partition.buckets(), capacity.values], [partition.buckets(), words]];
    let fits = [values.shape(), meta_info.shape()] == shapes;
    ensure!(fits, ShapeMismatch, "these buckets belong to a sparse tensor with another plan");
    let column_bytes = (partition.sizes[Z] * layer.dtype.size()) as u32;
    let mut entries = Vec::with_capacity(values.len());
    for (number, meta_info) in meta_info.values::<u16>()?.chunks(words).enumerate() {
        for subgroup in bucket::subgroups(meta_info) {
            let subgroup = subgroup?;
            let first_value = number * capacity.values + subgroup.values_within(capacity.values)?.start;
            let [top, left] = partition.corner_of(usize::from(subgroup.id()) - 1);
            for row in subgroup.rows()? {
                let (row, own_values) = row?;
                entries.extend(row.columns.iter().zip(own_values).map(|(&offset, value)| {
                    let column = left as u32 + u32::from(offset) / column_bytes;
                    ((top + row.index) as u32, column, values.get(first_value + value) as f32)
                }));
            }
        }
    }
    SparseMatrix::new([layer.extents[X], layer.extents[Y]], entries)
}

/// The most values, and the most rows, that any bucket gets if nothing spills.
pub fn fullest_bucket(partition: &Partition, matrix: &SparseMatrix) -> Load {
    let mut most = Load::default();
    for run in split_into_regions(partition, matrix).iter().flat_map(|region| deal(partition, region)) {
        most.values = most.values.max(run.len() as f64);
        most.lines[X] = most.lines[X].max(run.chunk_by(|a, b| a.0 == b.0).count() as f64);
    }
    most
}

/// Each region's entries, in row-major order.
fn split_into_regions(partition: &Partition, matrix: &SparseMatrix) -> Vec<Vec<Entry>> {
    let mut regions = vec![Vec::new(); partition.regions()];
    for &entry in matrix.entries() {
        regions[partition.region_of(entry.0, entry.1)].push(entry);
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
        let (kept, spilled) = entries.split_at(entries.len().min(parts[Z] * capacity.values));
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
                let room = capacity.values - bucket.iter().map(|it| it.entries.len()).sum::<usize>();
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
    use ipusim_core::DType;
    use proptest::{collection, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::sparse::plan::{Capacity, Layer};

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
        let layer = Layer { dtype: DType::Float32, extents, shared_buckets: false };
        let capacity = Capacity::for_any_pattern(&partition, matrix.entries().len());
        (Plan { layer, partition, capacity }, matrix)
    }

    /// Checks that the matrix fits and comes back, and returns its overflow record.
    fn round_trip((plan, matrix): (Plan, SparseMatrix)) -> Vec<u16> {
        let packed = pack(&Target::mk2(), &plan, &matrix).unwrap().expect("the pattern fits");
        assert_eq!(unpack(&plan, &packed.values, &packed.meta_info[0]).unwrap(), matrix);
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
        assert_eq!(plan.capacity.values, 26);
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
