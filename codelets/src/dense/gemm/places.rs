//! Where the rows and the terms of a product lie.

use std::ops::Range;

/// Where a row of the product starts, in `a` and in `out`.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub a: usize,
    pub out: usize,
}

/// Where a term's factors are: how far into a row of `a`, and from where on in `b`.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub a: usize,
    pub b: usize,
}

/// The rows and the terms of a product.
///
/// # Safety
///
/// No row and no term may have an offset beyond those of [`Places::farthest`], and the terms' `len` must be true.
pub unsafe trait Places {
    fn rows(&self) -> usize;
    /// Its `number` must be below [`Places::rows`].
    fn row(&self, number: usize) -> Row;
    fn terms(&self) -> impl ExactSizeIterator<Item = Term>;
    /// The largest of each offset.
    fn farthest(&self) -> (Row, Term);
}

/// Those of row-major matrices, over a part of the depth.
pub struct RowMajor {
    rows: usize,
    depth: usize,
    columns: usize,
    terms: Range<usize>,
}

impl RowMajor {
    #[inline]
    pub fn new([rows, depth, columns]: [usize; 3], terms: Range<usize>) -> Self {
        assert!(rows > 0 && terms.start < terms.end && terms.end <= depth);
        assert!(rows.max(depth).max(columns) <= u32::MAX as usize);
        Self { rows, depth, columns, terms }
    }

    #[inline(always)]
    fn term(&self, a: usize) -> Term {
        Term { a, b: a * self.columns }
    }
}

// SAFETY: offsets grow with the numbers of rows and terms, and `new` has ruled out an overflow.
unsafe impl Places for RowMajor {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn row(&self, number: usize) -> Row {
        Row { a: number * self.depth, out: number * self.columns }
    }

    #[inline(always)]
    fn terms(&self) -> impl ExactSizeIterator<Item = Term> {
        self.terms.clone().map(|number| self.term(number))
    }

    #[inline(always)]
    fn farthest(&self) -> (Row, Term) {
        (self.row(self.rows - 1), self.term(self.terms.end - 1))
    }
}

/// Any rows and terms, such as a convolution's pixels, and the channels of its taps.
pub struct Listed<'list> {
    rows: &'list [Row],
    terms: &'list [Term],
    farthest: (Row, Term),
}

impl<'list> Listed<'list> {
    #[inline]
    pub fn new(rows: &'list [Row], terms: &'list [Term]) -> Self {
        let row = (rows.iter())
            .fold(Row { a: 0, out: 0 }, |most, it| Row { a: most.a.max(it.a), out: most.out.max(it.out) });
        let term = (terms.iter())
            .fold(Term { a: 0, b: 0 }, |most, it| Term { a: most.a.max(it.a), b: most.b.max(it.b) });
        Self { rows, terms, farthest: (row, term) }
    }
}

// SAFETY: `new` has looked at them all.
unsafe impl Places for Listed<'_> {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn row(&self, number: usize) -> Row {
        self.rows[number]
    }

    #[inline(always)]
    fn terms(&self) -> impl ExactSizeIterator<Item = Term> {
        self.terms.iter().copied()
    }

    #[inline(always)]
    fn farthest(&self) -> (Row, Term) {
        self.farthest
    }
}
