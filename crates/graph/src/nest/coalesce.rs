//! Finds the loops behind nests that were made one at a time.

use super::Nest;

/// Any two like nests make a loop, but such a loop only blurs the bounds that tables search by.
const SHORTEST_LOOP: usize = 3;

/// The same points in fewer nests: like nests at even spacing become one with a further dim.
///
/// The first coordinate must be a key. No new dim moves the coordinate `fixed`.
pub fn coalesce(nests: Vec<Nest<3>>, fixed: Option<usize>) -> Vec<Nest<3>> {
    if nests.len() < SHORTEST_LOOP {
        return nests;
    }
    let mut nests: Vec<_> = nests.into_iter().map(|nest| nest.ordered_by(0)).collect();
    loop {
        nests.sort_unstable_by(|a, b| (&a.dims, a.origin).cmp(&(&b.dims, b.origin)));
        let mut merged = Vec::new();
        let mut rest = &nests[..];
        while let Some(first) = rest.first() {
            let (nest, taken) = leading_loop(rest, fixed).unwrap_or_else(|| (first.clone(), 1));
            merged.push(nest);
            rest = &rest[taken..];
        }
        if merged.len() == nests.len() {
            return merged;
        }
        nests = merged;
    }
}

/// The loop that `nests` start with, and how many of them it takes in.
fn leading_loop(nests: &[Nest<3>], fixed: Option<usize>) -> Option<(Nest<3>, usize)> {
    let spacing = |pair: &[Nest<3>]| {
        (pair[0].dims == pair[1].dims).then(|| [0, 1, 2].map(|at| pair[1].origin[at] - pair[0].origin[at]))
    };
    let stride = spacing(nests.get(..2)?).filter(|stride| fixed.is_none_or(|fixed| stride[fixed] == 0))?;
    let looped = |count: usize| nests[0].clone().repeat(count as i64, stride).ordered_by(0);
    let extensions = nests.windows(2).zip(2..);
    let (_, count) = extensions
        .take_while(|&(pair, count)| spacing(pair) == Some(stride) && looped(count).is_positional(0))
        .last()?;
    (count >= SHORTEST_LOOP).then(|| (looped(count), count))
}
