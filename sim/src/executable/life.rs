//! When blocks are live.

use std::ops::Range;

use smallvec::SmallVec;

use super::Executable;

/// A set of points or of steps, as ranges in order that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Life(SmallVec<[Range<usize>; 1]>);

impl Life {
    /// Its ranges.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.0
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From its start to its end, holes included.
    #[inline]
    pub fn bounds(&self) -> Range<usize> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    /// Whether it holds `point`.
    pub fn contains(&self, point: usize) -> bool {
        self.overlaps(&(point..point + 1))
    }

    /// Whether the two have a point in common.
    pub fn meets(&self, other: &Self) -> bool {
        other.0.iter().any(|range| self.overlaps(range))
    }

    fn overlaps(&self, range: &Range<usize>) -> bool {
        let next = self.0.partition_point(|own| own.end <= range.start);
        self.0.get(next).is_some_and(|own| own.start < range.end)
    }
}

/// The union of ranges in any order.
impl FromIterator<Range<usize>> for Life {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut ranges: SmallVec<[_; 4]> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut life = Self::default();
        for range in ranges {
            match life.0.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => life.0.push(range),
            }
        }
        life
    }
}

impl Executable {
    /// For each block, the steps in which it is live.
    ///
    /// What is live in a function's step depends on the call. Each step stands for the point at which the
    /// fullest tile holds most, so that tile's peak is among them.
    pub fn lives_by_step(&self) -> Vec<Life> {
        let fullest = self.memory.fullest_tile();
        let mut changes = vec![0_i64; self.points.len() + 1];
        for block in &self.memory.blocks {
            let bytes = i64::from(block.span(fullest).bytes);
            for range in block.live.ranges() {
                changes[range.start] += bytes;
                changes[range.end] -= bytes;
            }
        }
        let mut worst = vec![(-1, 0); self.steps.len()];
        let mut live_bytes = 0;
        for (number, (point, change)) in self.points.iter().zip(changes).enumerate() {
            live_bytes += change;
            if live_bytes > worst[point.step].0 {
                worst[point.step] = (live_bytes, number);
            }
        }

        // Steps whose chosen points follow one another map across as a whole.
        let mut chosen: Vec<_> = worst.iter().enumerate().map(|(step, &(_, point))| (point, step)).collect();
        chosen.sort_unstable();
        let stretches: Vec<(Range<usize>, usize)> = chosen
            .chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b)
            .map(|stretch| (stretch[0].0..stretch[0].0 + stretch.len(), stretch[0].1))
            .collect();
        let steps_in = |range: &Range<usize>| {
            let Range { start, end } = *range;
            let from = stretches.partition_point(|(points, _)| points.end <= start);
            stretches[from..].iter().take_while(move |(points, _)| points.start < end).map(
                move |(points, first)| {
                    let step = |point: usize| first + point.clamp(points.start, points.end) - points.start;
                    step(start)..step(end)
                },
            )
        };
        self.memory
            .blocks
            .iter()
            .map(|block| block.live.ranges().iter().flat_map(steps_in).collect())
            .collect()
    }
}
