//! Host memory for arrays and tiles.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::{Code, Error, Result, text};

/// Bytes that are aligned for every element type.
///
/// Large buffers are mapped lazily, in huge pages where the system has them: faulting in small pages
/// would cost a run more than its arithmetic.
pub struct Buffer {
    storage: Storage,
    len: usize,
}

enum Storage {
    Lines(Vec<Line>),
    Adopted(Vec<u8>),
    Mapped(MmapMut),
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u8; Buffer::ALIGN]);

const HUGE_PAGE: usize = 2 << 20;

impl Buffer {
    /// The alignment of a buffer from [`Buffer::zeroed`]: a cache line.
    pub const ALIGN: usize = 64;

    /// `len` zero bytes, or an error if the host has no room for them.
    pub fn zeroed(len: usize) -> Result<Self> {
        if len < HUGE_PAGE / 2 {
            let lines = vec![Line([0; Self::ALIGN]); len.div_ceil(Self::ALIGN)];
            return Ok(Self { storage: Storage::Lines(lines), len });
        }
        let map = MmapMut::map_anon(len.next_multiple_of(HUGE_PAGE)).map_err(|cause| {
            Error::new(Code::Limit, format!("the host cannot spare {}: {cause}", text::bytes(len as u64)))
        })?;
        // Only a hint: small pages work too.
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Ok(Self { storage: Storage::Mapped(map), len })
    }

    /// A copy of `bytes`.
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes.len())?;
        buffer.copy_from_slice(bytes);
        Ok(buffer)
    }

    /// Takes over `bytes`, copying only if they are not aligned for elements.
    pub fn adopt(bytes: Vec<u8>) -> Result<Self> {
        if bytes.as_ptr().cast::<u32>().is_aligned() {
            Ok(Self { len: bytes.len(), storage: Storage::Adopted(bytes) })
        } else {
            Self::copy_of(&bytes)
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let whole: &[u8] = match &self.storage {
            Storage::Lines(lines) => bytemuck::cast_slice(lines),
            Storage::Adopted(bytes) => bytes,
            Storage::Mapped(map) => map,
        };
        &whole[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        let whole: &mut [u8] = match &mut self.storage {
            Storage::Lines(lines) => bytemuck::cast_slice_mut(lines),
            Storage::Adopted(bytes) => bytes,
            Storage::Mapped(map) => map,
        };
        &mut whole[..self.len]
    }
}
