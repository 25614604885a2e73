//! Nests as a function from a key to two values.

use smallvec::SmallVec;

use super::{Dim, Nest, ZERO};

/// Nests of *(key, value, value)* in which no key comes twice, indexed by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// Positional in the key, and sorted by their first key.
    entries: SmallVec<[Nest<3>; 1]>,
    /// For each entry, a bound on its keys and on those of all before it.
    reach: SmallVec<[i64; 1]>,
}

impl Table {
    pub fn new(nests: impl IntoIterator<Item = Nest<3>>) -> Self {
        let mut entries = SmallVec::new();
        nests.into_iter().for_each(|nest| push_positional(nest, &mut entries));
        entries.sort_unstable_by_key(|entry| entry.origin[0]);
        let ends = entries.iter().map(|entry| entry.bounds(0).end);
        let reach = ends.scan(0, |reach, end| {
            *reach = end.max(*reach);
            Some(*reach)
        });
        Self { reach: reach.collect(), entries }
    }

    pub fn entries(&self) -> &[Nest<3>] {
        &self.entries
    }

    /// Composes `query`, a nest of *(key, a, b)*, with the table. Finds nests of *(a, b, value, value)* that
    /// hold each of its points whose key is in the table.
    pub fn lookup(&self, query: Nest<3>, mut found: impl FnMut(Nest<4>)) {
        let query = query.ordered_by(0).pick([0, 1, 2, ZERO, ZERO]);
        let keys = query.bounds(0);
        let first = self.reach.partition_point(|&reach| reach <= keys.start);
        let (mut parts, mut spare) = (Vec::new(), Vec::new());
        for entry in self.entries[first..].iter().take_while(|entry| entry.origin[0] < keys.end) {
            let span = entry.bounds(0);
            if span.end <= keys.start {
                continue;
            }
            let mut relative = query.clone();
            relative.origin[0] -= entry.origin[0];
            relative.origin[3..].copy_from_slice(&entry.origin[1..]);
            // An entry's key is a number with a digit for each dim. Peel them off, the highest first.
            let mut remaining = span.end - span.start;
            relative.clip(0..remaining, &mut parts);
            for digit in &entry.dims {
                parts.drain(..).for_each(|part| part.split_carries(digit.stride[0], &mut spare));
                remaining -= (digit.count - 1) * digit.stride[0];
                spare.drain(..).for_each(|part| take_digit(part, digit).clip(0..remaining, &mut parts));
            }
            parts.drain(..).for_each(|part| found(part.pick([1, 2, 3, 4])));
        }
    }
}

/// Moves the key's quotient by `digit`'s stride into the values, and leaves the remainder.
fn take_digit(mut part: Nest<5>, digit: &Dim<3>) -> Nest<5> {
    for vector in part.dims.iter_mut().map(|dim| &mut dim.stride).chain([&mut part.origin]) {
        let quotient = vector[0] / digit.stride[0];
        vector[0] -= quotient * digit.stride[0];
        vector[3] += quotient * digit.stride[1];
        vector[4] += quotient * digit.stride[2];
    }
    part
}

/// Appends `nest`, cut up if its dims interleave in the key.
fn push_positional(nest: Nest<3>, entries: &mut SmallVec<[Nest<3>; 1]>) {
    let nest = nest.ordered_by(0);
    if nest.is_positional(0) {
        return entries.push(nest);
    }
    let shortest =
        (0..nest.dims.len()).min_by_key(|&dim| nest.dims[dim].count).expect("a point is positional");
    for step in 0..nest.dims[shortest].count {
        push_positional(nest.slice(shortest, step..step + 1), entries);
    }
}
