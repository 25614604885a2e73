//! Cuts a nest into parts on which a comparison or a division of its first coordinate is affine.
//!
//! Everything here needs strides that are not negative in that coordinate.

use std::ops::Range;

use super::Nest;

impl<const N: usize> Nest<N> {
    /// Appends the parts whose first coordinate lies in `range`.
    pub(super) fn clip(self, range: Range<i64>, parts: &mut Vec<Self>) {
        let bounds = self.bounds(0);
        if bounds.end <= range.start || range.end <= bounds.start {
            return;
        }
        if range.start <= bounds.start && bounds.end <= range.end {
            return parts.push(self);
        }
        let along = self.longest(|stride| stride);
        let (count, stride) = (self.dims[along].count, self.dims[along].stride[0]);
        let inner_reach = bounds.end - 1 - bounds.start - (count - 1) * stride;
        // The first step whose start, moved on by `lead`, reaches `value`.
        let reaching = |value: i64, lead: i64| ceil_div(value - bounds.start - lead, stride).clamp(0, count);
        let touching = reaching(range.start, inner_reach)..reaching(range.end, 0);
        let inside = reaching(range.start, 0)..reaching(range.end, inner_reach);
        let inside = if inside.is_empty() { touching.end..touching.end } else { inside };
        for step in (touching.start..inside.start).chain(inside.end..touching.end) {
            self.slice(along, step..step + 1).clip(range.clone(), parts);
        }
        if !inside.is_empty() {
            parts.push(self.slice(along, inside));
        }
    }

    /// Appends parts in which the remainders of the origin and the strides never add up to `divisor`. On
    /// those, the quotient and the remainder of the first coordinate can be taken dim by dim.
    pub(super) fn split_carries(self, divisor: i64, parts: &mut Vec<Self>) {
        let base = self.origin[0] % divisor;
        let reach: i64 = self.dims.iter().map(|dim| (dim.count - 1) * (dim.stride[0] % divisor)).sum();
        if base + reach < divisor {
            return parts.push(self);
        }
        let along = self.longest(|stride| stride % divisor);
        if let Some(folded) = (0..self.dims.len()).find_map(|dim| self.fold(dim, divisor, dim == along)) {
            return folded.into_iter().flatten().for_each(|part| part.split_carries(divisor, parts));
        }
        let (count, stride) = (self.dims[along].count, self.dims[along].stride[0] % divisor);
        let inner_reach = reach - (count - 1) * stride;
        let mut step = 0;
        while step < count {
            let room = divisor - 1 - inner_reach - (base + step * stride) % divisor;
            let end = count.min(step + room.max(0) / stride + 1);
            let part = self.slice(along, step..end);
            if room < 0 {
                part.split_carries(divisor, parts)
            } else {
                parts.push(part)
            }
            step = end;
        }
    }

    /// If a dim's remainders repeat, splits it into a head, whole periods and a tail. The periods become a
    /// dim with no remainder, which is what keeps regular cases down to a few parts.
    fn fold(&self, along: usize, divisor: i64, align: bool) -> Option<[Option<Self>; 3]> {
        let (count, stride) = (self.dims[along].count, self.dims[along].stride);
        let remainder = stride[0] % divisor;
        let period = divisor / gcd(divisor, remainder);
        let to_boundary = || ceil_div(divisor - self.origin[0] % divisor, remainder) % period;
        let head = if align && period * remainder == divisor { to_boundary() } else { 0 };
        let periods = (count - head) / period;
        if period == 1 || periods < 2 {
            return None;
        }
        let part = |steps: Range<i64>| (!steps.is_empty()).then(|| self.slice(along, steps));
        let body = self.slice(along, head..head + period).repeat(periods, stride.map(|step| step * period));
        Some([part(0..head), Some(body), part(head + periods * period..count)])
    }

    /// The dim whose stride in the first coordinate measures most.
    fn longest(&self, measure: impl Fn(i64) -> i64) -> usize {
        (0..self.dims.len())
            .max_by_key(|&dim| measure(self.dims[dim].stride[0]))
            .expect("a point needs no cut")
    }
}

fn ceil_div(value: i64, divisor: i64) -> i64 {
    (value + divisor - 1).div_euclid(divisor)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
