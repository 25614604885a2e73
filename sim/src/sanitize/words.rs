//! Finds words that two workers of a vertex both change.

const NOBODY: u8 = u8::MAX;

/// Which worker has changed each word of one operand.
#[derive(Default)]
pub struct WordOwners {
    latest: Vec<u8>,
    owners: Vec<u8>,
    word_bytes: usize,
    /// Where the operand starts within its first word.
    lead: usize,
}

impl WordOwners {
    /// Starts to watch `bytes`, whose host address is aligned as its address on the tile is.
    pub fn watch(&mut self, bytes: &[u8], word_bytes: usize) {
        (self.word_bytes, self.lead) = (word_bytes, bytes.as_ptr().addr() % word_bytes);
        bytes.clone_into(&mut self.latest);
        self.owners.clear();
        self.owners.resize((self.lead + bytes.len()).div_ceil(word_bytes), NOBODY);
    }

    /// Credits `worker` with what has changed. Returns the first changed byte in another's word, and who that is.
    pub fn credit(&mut self, worker: usize, bytes: &[u8]) -> Option<(usize, usize)> {
        const BLOCK: usize = 256;
        let (lead, shift) = (self.lead, self.word_bytes.trailing_zeros());
        for (block, (now, before)) in bytes.chunks(BLOCK).zip(self.latest.chunks_mut(BLOCK)).enumerate() {
            if now == before {
                continue;
            }
            let start = block * BLOCK;
            for (byte, _) in
                (start..).zip(now.iter().zip(&*before)).filter(|(_, (now, before))| now != before)
            {
                let owner = std::mem::replace(&mut self.owners[(lead + byte) >> shift], worker as u8);
                if owner != NOBODY && usize::from(owner) != worker {
                    return Some((byte, owner.into()));
                }
            }
            before.copy_from_slice(now);
        }
        None
    }
}
