//! Reads a view a part at a time, so that the host never holds all of a large output.

use std::{io, ops::Range, sync::mpsc, thread};

use ipusim_core::Buffer;

use super::{Direction, Machine};
use crate::executable::{Pattern, Piece, Stream};

/// Small enough to stay in the host's cache.
const PART_BYTES: usize = 1 << 20;

impl Machine {
    /// Gives `take` the bytes of the view in order. Another thread gathers each part while the last is being taken.
    pub fn read_in_parts(
        &self,
        stream: &Stream,
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let parts = parts(&stream.pieces, &self.executable.patterns);
        let most = parts.iter().map(|(_, bytes)| bytes.len()).max().unwrap_or(0);
        thread::scope(|scope| {
            let (give_back, empty) = mpsc::channel();
            let (hand_over, filled) = mpsc::channel();
            for _ in 0..parts.len().min(2) {
                _ = give_back.send(Buffer::zeroed(most).map_err(io::Error::other)?);
            }
            thread::Builder::new().spawn_scoped(scope, move || {
                parts.into_iter().zip(empty).try_for_each(|((pieces, bytes), mut buffer)| {
                    let array = buffer.as_mut_ptr().wrapping_sub(bytes.start);
                    // SAFETY: the pieces touch only these `bytes` of the array, and no step runs while `self` is shared.
                    unsafe { self.transfer(pieces, array, None, Direction::Gather) };
                    hand_over.send((buffer, bytes.len()))
                })
            })?;
            filled
                .into_iter()
                .try_for_each(|(buffer, len)| take(&buffer[..len]).map(|()| _ = give_back.send(buffer)))
        })
    }
}

/// A stream's pieces in groups, each with the range of the array that it fills.
fn parts<'a>(pieces: &'a [Piece], patterns: &[Pattern]) -> Vec<(&'a [Piece], Range<usize>)> {
    let mut parts = Vec::new();
    let mut first = 0;
    let mut bytes = 0..0;
    for (at, piece) in pieces.iter().enumerate() {
        bytes.end += patterns[piece.pattern as usize].bytes();
        // They are in order of their first bytes, and fill the array. So if the next starts here, no gap lies behind.
        if pieces.get(at + 1).is_none_or(|next| next.flat == bytes.end && bytes.len() >= PART_BYTES) {
            parts.push((&pieces[first..=at], bytes.clone()));
            first = at + 1;
            bytes.start = bytes.end;
        }
    }
    parts
}
