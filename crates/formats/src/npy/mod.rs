//! NumPy's .npy and .npz files. Data in the device's own form moves between file and array with no copy in between.

mod element;
mod fortran;
mod header;
mod memory;
mod source;
#[cfg(test)]
mod tests;
mod write;

use std::{fmt, io::Read, ops::Range, path::Path};

use ipusim_core::{Array, Buffer, Code, DType, Error, Result, element_count, text::grouped};

use self::{fortran::Batches, header::Header, source::Source};
pub use self::{
    memory::HostArray,
    write::{NpyWriter, write_npy, write_npy_as_int64, write_npy_header},
};
use crate::input;

/// An array in a .npy file or in a .npz archive. Only its header has been read.
#[derive(Clone, Debug)]
pub struct ArrayFile {
    source: Source,
    header: Header,
}

impl ArrayFile {
    /// Opens a .npy file, and checks that it is as long as its header says.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (mut file, length) = input::open(path.as_ref())?;
        Self::new(Source::file(path.as_ref()), &mut file, length)
    }

    /// Opens a .npz archive, and gives each of its arrays with its name. One that cannot be used, such as an array
    /// of strings, is an error of its own and does not spoil the others.
    pub fn open_archive(path: impl AsRef<Path>) -> Result<Vec<(String, Result<Self>)>> {
        Source::members(path.as_ref(), |name, source, contents| {
            (name.to_owned(), contents.and_then(|(member, length)| Self::new(source, member, length)))
        })
    }

    fn new(source: Source, contents: &mut dyn Read, length: u64) -> Result<Self> {
        let header = Header::read(contents).map_err(|error| error.context(&source))?;
        let wanted = header.data_bytes();
        let found = length.saturating_sub(header.length);
        if wanted > found.into() {
            let shape = &header.shape;
            let problem =
                format!("shape {shape:?} takes {} bytes, but {} are there", grouped(wanted), grouped(found));
            return Err(source.unreadable(problem).help("the file was cut short: save or copy it again"));
        }
        Ok(Self { source, header })
    }

    /// The file's element type, or for a 64-bit one that of 32 bits.
    pub fn dtype(&self) -> DType {
        self.header.stored.dtype()
    }

    /// The shape of the array.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// Checks that the data can be read as `dtype`, as far as its type tells. A 64-bit type may become any other, an
    /// integer type any integer type, and `float16` may widen.
    pub fn check_dtype(&self, dtype: DType) -> Result<()> {
        if self.header.stored.suits(dtype) {
            return Ok(());
        }
        let stored = self.dtype();
        Err(Error::new(Code::TypeMismatch, format!("{} holds {stored}, not {dtype}", self.source)).help(
            format!("save it with `.astype(\"{dtype}\")`, or declare the input as {stored} and `cast` it"),
        ))
    }

    /// Reads the whole array as `dtype`. Floats round, once, but a value that does not fit is an error.
    pub fn read(&self, dtype: DType) -> Result<Array> {
        self.check_dtype(dtype)?;
        let mut bytes = self.room_for(self.shape())?;
        self.source.read(self.header.length, |data| data.read_exact(&mut bytes))?;
        if self.header.column_major {
            let size = self.header.stored.size();
            let column_major = std::mem::replace(&mut bytes, self.room_for(self.shape())?);
            fortran::reorder(&column_major, size, self.shape(), size, &mut bytes);
        }
        self.convert(bytes, self.shape(), dtype).map_err(|error| error.context(&self.source))
    }

    /// The items along the first axis, each read when it is asked for, as [`read`](Self::read) would give it. The
    /// file may be larger than memory.
    pub fn items(&self, dtype: DType) -> Result<Items> {
        self.check_dtype(dtype)?;
        let Header { stored, column_major, shape, length, .. } = &self.header;
        let Some(&count) = shape.first() else {
            return Err(Error::new(
                Code::ShapeMismatch,
                format!("{} holds a scalar, which has no items", self.source),
            ));
        };
        let reader = if *column_major {
            let (file, start) = self.source.seekable(*length)?;
            Reader::ColumnMajor(Batches::new(file, start, shape, stored.size()))
        } else {
            Reader::RowMajor(self.source.stream(*length)?)
        };
        Ok(Items { file: self.clone(), dtype, left: 0..count, reader })
    }

    fn room_for(&self, shape: &[usize]) -> Result<Buffer> {
        let room = element_count(shape).and_then(|count| Buffer::zeroed(count * self.header.stored.size()));
        room.map_err(|error| error.context(&self.source))
    }

    fn convert(&self, mut row_major: Buffer, shape: &[usize], dtype: DType) -> Result<Array> {
        if self.header.big_endian {
            row_major.chunks_exact_mut(self.header.stored.size()).for_each(<[u8]>::reverse);
        }
        self.header.stored.convert(row_major, shape, dtype)
    }
}

/// What [`ArrayFile::items`] returns. It ends after an error.
pub struct Items {
    file: ArrayFile,
    dtype: DType,
    left: Range<usize>,
    reader: Reader,
}

enum Reader {
    RowMajor(Box<dyn Read + Send>),
    ColumnMajor(Batches),
}

impl Items {
    fn read(&mut self, item: usize) -> Result<Array> {
        let Self { file, dtype, reader, .. } = self;
        let shape = &file.shape()[1..];
        let mut bytes = file.room_for(shape)?;
        match reader {
            Reader::RowMajor(data) => data.read_exact(&mut bytes),
            Reader::ColumnMajor(batches) => batches.read(item, &mut bytes),
        }
        .map_err(|cause| file.source.unreadable(format_args!("item {item}: {cause}")))?;
        file.convert(bytes, shape, *dtype)
            .map_err(|error| error.context(format_args!("{}: item {item}", file.source)))
    }
}

impl Iterator for Items {
    type Item = Result<Array>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.left.next()?;
        Some(self.read(item).inspect_err(|_| self.left = 0..0))
    }
}

impl fmt::Debug for Items {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").field("file", &self.file).field("left", &self.left).finish_non_exhaustive()
    }
}
