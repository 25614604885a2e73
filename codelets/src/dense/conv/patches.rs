//! Sorts a block's pixels by the taps that reach them, so that the host can keep their sums in registers over all taps.
//!
//! A 3 × 3 kernel with padding makes nine patches: the inside, four edges and four corners.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use rustc_hash::FxHashMap;

use super::{ConvAxis, ConvShape};
use crate::dense::gemm::{Row, Term};

/// A long kernel that is mostly on padding makes about as many patches as pixels. Beyond this, lists do not pay.
const MOST_TERMS: usize = 1 << 16;
/// The pixels and terms that a thread keeps, over all shapes.
const MOST_KEPT: usize = 1 << 19;

/// Pixels that the same taps reach, and the channels of those taps.
pub struct Patch {
    pub pixels: Vec<Row>,
    pub terms: Vec<Term>,
}

#[derive(Default)]
struct Kept {
    patches: FxHashMap<ConvShape, Option<Rc<[Patch]>>>,
    size: usize,
}

thread_local! {
    /// A layer's vertices have few shapes between them, and listing takes longer than a small block's arithmetic.
    static KEPT: RefCell<Kept> = RefCell::default();
}

/// The patches of `shape`, unless they are too many.
pub fn of(shape: &ConvShape) -> Option<Rc<[Patch]>> {
    KEPT.with_borrow_mut(|kept| {
        if let Some(patches) = kept.patches.get(shape) {
            return patches.clone();
        }
        if kept.size > MOST_KEPT {
            *kept = Kept::default();
        }
        let patches = list(shape);
        let terms: usize = patches.iter().flat_map(|it| it.iter()).map(|patch| patch.terms.len()).sum();
        kept.size += size_of::<ConvShape>() + shape.pixels() + terms;
        kept.patches.entry(*shape).or_insert(patches).clone()
    })
}

/// Along one axis, the outputs that the same taps reach.
#[derive(Default)]
struct Band {
    /// Each tap, with how far its input is beyond that of the first.
    taps: Vec<(usize, usize)>,
    /// Each output, after the input that the first tap reads for it.
    outputs: Vec<(usize, usize)>,
}

fn bands(axis: &ConvAxis) -> Vec<Band> {
    let mut bands = BTreeMap::<_, Band>::new();
    for output in 0..axis.output {
        let taps = || (0..axis.kernel).filter_map(|tap| Some((tap, axis.input_of(output, tap)?)));
        let (first_tap, first_input) = taps().next().unwrap_or_default();
        // Taps that meet the input are evenly spaced, so the first and their number tell which they are.
        let band = bands.entry((first_tap, taps().count())).or_default();
        if band.outputs.is_empty() {
            band.taps.extend(taps().map(|(tap, input)| (tap, input - first_input)));
        }
        band.outputs.push((first_input, output));
    }
    bands.into_values().collect()
}

fn list(shape: &ConvShape) -> Option<Rc<[Patch]>> {
    if shape.axes.iter().any(|axis| axis.output * axis.kernel > MOST_TERMS) {
        return None;
    }
    let bands = shape.axes.each_ref().map(bands);
    let taps = bands.iter().map(|bands| bands.iter().map(|band| band.taps.len()).sum());
    let lists = bands.each_ref().map(|bands| &bands[..]);
    (taps.fold(shape.channels, usize::saturating_mul) <= MOST_TERMS)
        .then(|| combinations(lists).map(|bands| patch(shape, bands)).collect())
}

fn patch(shape: &ConvShape, bands: [&Band; 3]) -> Patch {
    let [_, height, width] = shape.axes;
    let ConvShape { groups, channels, filters, .. } = *shape;
    let pixels = (0..shape.batch).flat_map(|image| {
        combinations(bands.map(|band| &band.outputs[..]))
            .map(move |pairs| pixel(shape, image, pairs.map(|it| *it)))
    });
    let terms = combinations(bands.map(|band| &band.taps[..])).flat_map(|[plane, row, column]| {
        let tap = (plane.0 * height.kernel + row.0) * width.kernel + column.0;
        let input = (plane.1 * height.input + row.1) * width.input + column.1;
        (0..channels).map(move |channel| Term {
            a: input * groups * channels + channel,
            b: (tap * groups * channels + channel) * filters,
        })
    });
    Patch { pixels: pixels.collect(), terms: terms.collect() }
}

/// The pixel of an `image` that has these inputs and outputs along the three axes.
#[inline]
pub fn pixel(shape: &ConvShape, image: usize, pairs: [(usize, usize); 3]) -> Row {
    let [mut input, mut output] = [image; 2];
    for (axis, (from, to)) in shape.axes.iter().zip(pairs) {
        input = input * axis.input + from;
        output = output * axis.output + to;
    }
    Row { a: input * shape.groups * shape.channels, out: output * shape.groups * shape.filters }
}

/// Every choice of one from each list, in row-major order.
fn combinations<T>([first, second, third]: [&[T]; 3]) -> impl Iterator<Item = [&T; 3]> {
    first.iter().flat_map(move |a| second.iter().flat_map(move |b| third.iter().map(move |c| [a, b, c])))
}
