//! Writing .npy files, in version 1.0 of the format.

use std::io::{self, Seek, SeekFrom, Write};

use ipusim_core::{Array, DType};

use super::{element::Stored, header::MAGIC};

/// Writes `array` as a .npy file.
pub fn write_npy(file: &mut dyn Write, array: &Array) -> io::Result<()> {
    write_npy_header(file, array.dtype(), array.shape())?;
    file.write_all(array.bytes())
}

/// Writes what comes before an array's bytes.
pub fn write_npy_header(file: &mut dyn Write, dtype: DType, shape: &[usize]) -> io::Result<()> {
    file.write_all(&header(Stored::Device(dtype), shape, 0)?)
}

/// The same, with its integers widened to 64 bits.
pub fn write_npy_as_int64(file: &mut dyn Write, array: &Array) -> io::Result<()> {
    file.write_all(&header(Stored::Int64, array.shape(), 0)?)?;
    (0..array.len()).try_for_each(|position| file.write_all(&(array.get(position) as i64).to_le_bytes()))
}

/// Writes a .npy file an item at a time, when the number of items is not known at the start.
#[derive(Debug)]
pub struct NpyWriter<W> {
    file: W,
    dtype: DType,
    /// The items so far, and then the shape of one.
    shape: Vec<usize>,
    header_start: u64,
    header_bytes: usize,
}

impl<W: Write + Seek> NpyWriter<W> {
    /// Starts a file for items of this type and shape.
    pub fn new(mut file: W, dtype: DType, item_shape: &[usize]) -> io::Result<Self> {
        // Leave room for any count. The zeros keep an unfinished file from passing for an array.
        let header_bytes = header(Stored::Device(dtype), &[&[usize::MAX], item_shape].concat(), 0)?.len();
        let header_start = file.stream_position()?;
        file.write_all(&vec![0; header_bytes])?;
        Ok(Self { file, dtype, shape: [&[0], item_shape].concat(), header_start, header_bytes })
    }

    /// Appends an item.
    pub fn push(&mut self, item: &Array) -> io::Result<()> {
        if item.dtype() != self.dtype || item.shape() != &self.shape[1..] {
            let dtype = item.dtype();
            let shape = item.shape();
            let wanted = format!("{}{:?}", self.dtype, &self.shape[1..]);
            return Err(io::Error::other(format!("its items are {wanted}, not {dtype}{shape:?}")));
        }
        self.shape[0] += 1;
        self.file.write_all(item.bytes())
    }

    /// Writes the header, with the number of items as the first extent, and returns the flushed file.
    pub fn finish(mut self) -> io::Result<W> {
        self.file.seek(SeekFrom::Start(self.header_start))?;
        self.file.write_all(&header(Stored::Device(self.dtype), &self.shape, self.header_bytes)?)?;
        self.file.flush()?;
        Ok(self.file)
    }
}

/// A header of at least `least_bytes`.
fn header(stored: Stored, shape: &[usize], least_bytes: usize) -> io::Result<Vec<u8>> {
    const DATA_ALIGNMENT: usize = 64;
    let spelling =
        stored.spelling().ok_or_else(|| io::Error::other(format!("NumPy has no {}", stored.dtype())))?;
    let order = if stored.size() == 1 { '|' } else { '<' };
    let shape = match shape {
        [length] => format!("{length},"),
        shape => shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    };
    let text = format!("{{'descr': '{order}{spelling}', 'fortran_order': False, 'shape': ({shape}), }}");
    let before = MAGIC.len() + 4;
    let length = (before + text.len() + 1).next_multiple_of(DATA_ALIGNMENT).max(least_bytes) - before;
    let padded = format!("{text:0$}\n", length - 1);
    Ok([MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat())
}
