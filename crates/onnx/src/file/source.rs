//! A file as the decoder's input.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::FileExt,
    path::Path,
};

use ipusim_core::crew;
use prost::bytes::{Buf, Bytes};

/// A huge page.
const CHUNK_BYTES: usize = 2 << 20;

/// Opens a file, and returns its length too. A pipe or a device might never end.
pub fn open(path: &Path) -> io::Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}

/// Reads each tensor's bytes straight into an allocation of their own, which its array then takes over. Slices
/// of a whole file in memory would be misaligned, and copying them would hold the weights twice.
///
/// The decoder cannot be told of a failure, so it gets zeros from then on, and [`Source::finish`] reports it.
pub struct Source {
    reader: BufReader<File>,
    remaining: usize,
    failure: Option<io::Error>,
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, len) = open(path)?;
        let remaining = usize::try_from(len).map_err(io::Error::other)?;
        let mut source = Self { reader: BufReader::with_capacity(1 << 16, file), remaining, failure: None };
        source.moved_on(0, Ok(()));
        Ok(source)
    }

    pub fn finish(self) -> io::Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    /// Most of the time goes in the system's zeroing of new pages, which threads can share.
    fn read_in_chunks(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        let start = self.reader.stream_position()?;
        self.reader.seek_relative(bytes.len() as i64)?;
        let file = self.reader.get_ref();
        let read = |(number, chunk): (usize, &mut [u8])| {
            file.read_exact_at(chunk, start + (number * CHUNK_BYTES) as u64)
        };
        crew::share(bytes.chunks_mut(CHUNK_BYTES).enumerate(), |mut chunks| {
            Iterator::try_for_each(&mut chunks, read)
        })
        .into_iter()
        .collect()
    }

    /// Notes that `count` bytes have been passed, and buffers the next.
    #[inline]
    fn moved_on(&mut self, count: usize, outcome: io::Result<()>) {
        self.remaining -= count;
        let refilled = outcome.and_then(|()| {
            let ended_early = self.reader.fill_buf()?.is_empty() && self.remaining > 0;
            if ended_early { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
        });
        if let Err(cause) = refilled {
            self.failure.get_or_insert(cause);
        }
    }
}

impl Buf for Source {
    #[inline]
    fn remaining(&self) -> usize {
        self.remaining
    }

    #[inline]
    fn chunk(&self) -> &[u8] {
        let buffered = if self.failure.is_some() { &[0; 64] } else { self.reader.buffer() };
        &buffered[..buffered.len().min(self.remaining)]
    }

    #[inline]
    fn advance(&mut self, count: usize) {
        if count < self.reader.buffer().len() {
            self.reader.consume(count);
            self.remaining -= count;
        } else {
            let outcome = self.reader.seek_relative(count as i64);
            self.moved_on(count, outcome);
        }
    }

    fn copy_to_bytes(&mut self, len: usize) -> Bytes {
        let mut bytes = vec![0; len];
        let outcome = if len > CHUNK_BYTES {
            self.read_in_chunks(&mut bytes)
        } else {
            self.reader.read_exact(&mut bytes)
        };
        self.moved_on(len, outcome);
        bytes.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_while_it_is_read_is_reported() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, vec![7; 1 << 18]).unwrap();
        let mut source = Source::open(file.path()).unwrap();
        file.as_file().set_len(1 << 17).unwrap();
        source.advance((1 << 17) - 1);
        assert_eq!(source.get_u16_le(), 7);
        assert_eq!(source.finish().unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
