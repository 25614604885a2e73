//! One vertex as its C++ code sees it: the object, its lists and its operands, with gaps between them.

use ipusim_core::{Result, ensure, text};
use ipusim_sim::codelet::{Access, Frame};

use super::protocol::{ARENA_BASE, ARENA_BYTES, Request, Segment};
use crate::reflect::{Edge, Member, Storage};

/// The gap on each side of a segment is as long as the segment, within these bounds, so that an index that is
/// somewhat wrong lands in no other field.
const LEAST_GAP: u64 = 256;
const MOST_GAP: u64 = 16 << 10;

/// The widest access of a tile.
const LEAST_ALIGN: u64 = 16;

/// A `poplar::detail::Field`: an address, and a count with its padding.
type Span = [u64; 2];

enum Contents<'tile> {
    Input(&'tile [u8]),
    Output(&'tile mut [u8]),
    /// The vertex object, or the spans of a list.
    Made(Vec<u8>),
}

/// What stands in a segment, for diagnostics.
#[derive(Clone, Copy)]
pub enum Owner<'class> {
    Vertex,
    List(&'class Member),
    /// A field's elements, or those of one vector in a list.
    Elements(&'class Member, Option<usize>),
}

pub struct Image<'class, 'tile> {
    pub segments: Vec<Segment>,
    pub owners: Vec<Owner<'class>>,
    contents: Vec<Contents<'tile>>,
    extent: u64,
}

impl<'class, 'tile> Image<'class, 'tile> {
    /// Takes all of a frame's operands and state, for an object of `bytes` with these `members`.
    pub fn new(members: &'class [Member], bytes: usize, frame: &mut Frame<'_, 'tile>) -> Result<Self> {
        let mut image = Self { segments: Vec::new(), owners: Vec::new(), contents: Vec::new(), extent: 0 };
        let mut object = vec![0; bytes];
        for member in members {
            let mut store = |value: &[u8]| object[member.offset..][..value.len()].copy_from_slice(value);
            match member.storage {
                Storage::Number { bytes } => {
                    let word = frame.next_word();
                    let wide =
                        if member.dtype.is_signed() { i64::from(word.cast_signed()) } else { word.into() };
                    store(&wide.to_le_bytes()[..bytes]);
                }
                Storage::Array { len } => {
                    let values = frame.next_input();
                    check_length(member, values.len(), len * member.dtype.size())?;
                    store(values);
                }
                Storage::Run(edge) => store(bytemuck::bytes_of(&image.connect(member, None, edge, frame)?)),
                Storage::List(edge) => {
                    let spans = (0..frame.next_word() as usize)
                        .map(|position| image.connect(member, Some(position), edge, frame))
                        .collect::<Result<Vec<Span>>>()?;
                    let contents = Contents::Made(bytemuck::cast_slice(&spans).to_vec());
                    let address = image.place(Owner::List(member), contents, LEAST_ALIGN);
                    store(bytemuck::bytes_of(&[address, spans.len() as u64]));
                }
            }
        }
        image.place(Owner::Vertex, Contents::Made(object), LEAST_ALIGN);
        let most = text::bytes(ARENA_BYTES);
        ensure!(image.extent <= ARENA_BYTES, Limit, "the fields of a C++ vertex take more than {most}");
        Ok(image)
    }

    fn connect(
        &mut self,
        member: &'class Member,
        position: Option<usize>,
        edge: Edge,
        frame: &mut Frame<'_, 'tile>,
    ) -> Result<Span> {
        let contents = match edge.access {
            Access::Input => Contents::Input(frame.next_input()),
            Access::Output | Access::InOut => Contents::Output(frame.next_output()),
        };
        let bytes = contents.bytes().len();
        check_length(
            member,
            bytes,
            if edge.single { edge.item_bytes } else { bytes.next_multiple_of(edge.item_bytes) },
        )?;
        let address = self.place(Owner::Elements(member, position), contents, edge.align as u64);
        Ok([address, (bytes / edge.item_bytes) as u64])
    }

    fn place(&mut self, owner: Owner<'class>, contents: Contents<'tile>, align: u64) -> u64 {
        let bytes = contents.bytes().len() as u64;
        let gap = bytes.clamp(LEAST_GAP, MOST_GAP);
        let offset = (self.extent + gap).next_multiple_of(align.max(LEAST_ALIGN));
        let writable = matches!(contents, Contents::Output(_)) || matches!(owner, Owner::Vertex);
        self.segments.push(Segment {
            offset,
            bytes,
            rights: if writable { Segment::WRITE } else { Segment::READ },
        });
        self.owners.push(owner);
        self.contents.push(contents);
        self.extent = offset + bytes + gap;
        ARENA_BASE + offset
    }

    /// The whole message for a runner. The image fills in its own part of `request`.
    pub fn message(&self, request: Request) -> Vec<u8> {
        let request = Request { extent: self.extent, segments: self.segments.len() as u64, ..request };
        let mut parts = vec![bytemuck::bytes_of(&request), bytemuck::cast_slice(&self.segments)];
        parts.extend(self.contents.iter().map(Contents::bytes));
        parts.concat()
    }

    /// Where the bytes of each writable segment go after the run.
    pub fn results(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.contents.iter_mut().zip(&self.segments).filter_map(|(contents, segment)| match contents {
            Contents::Output(bytes) => Some(&mut **bytes),
            Contents::Made(bytes) if segment.rights == Segment::WRITE => Some(&mut bytes[..]),
            _ => None,
        })
    }
}

impl Contents<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Input(bytes) => bytes,
            Self::Output(bytes) => bytes,
            Self::Made(bytes) => bytes,
        }
    }
}

fn check_length(member: &Member, given_bytes: usize, wanted_bytes: usize) -> Result<()> {
    let (name, [given, wanted]) =
        (&member.name, [given_bytes, wanted_bytes].map(|it| it / member.dtype.size()));
    ensure!(
        given == wanted,
        ShapeMismatch,
        "field `{name}` has a tensor of length {given} where it needs {wanted}"
    );
    Ok(())
}
