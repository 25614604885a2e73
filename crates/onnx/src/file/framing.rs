//! Checks a file's lengths and depth, which the decoder takes on trust.

use std::fs::File;

use rten_onnx::protobuf::{ReadValue, ValueReader};

/// Messages inside one another. A callback adds three.
const DEEPEST: usize = 100;

/// The messages that the decoder enters.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    Sequence,
    TensorType,
    Shape,
    Flat,
}

impl Message {
    /// The message in the field that has this number in `onnx.proto`.
    fn within(self, field: u64) -> Option<Self> {
        use Message::*;
        Some(match (self, field) {
            (Model, 7) | (Attribute, 6) => Graph,
            (Graph, 1) => Node,
            (Node, 5) => Attribute,
            (Graph, 5) | (Attribute, 5) => Tensor,
            (Graph, 11..=13) => ValueInfo,
            (ValueInfo, 2) | (Sequence, 1) => Type,
            (Type, 1) => TensorType,
            (Type, 4) => Sequence,
            (TensorType, 2) => Shape,
            (Model, 8 | 14) | (Tensor, 13) | (Shape, 1) => Flat,
            _ => return None,
        })
    }
}

/// Says what is wrong, unless every field of the `len` bytes of `file` ends within its message.
pub fn check(file: File, len: u64) -> Result<(), String> {
    let mut reader = ValueReader::from_file(file);
    let mut open = vec![(Message::Model, len)];
    while let Some(&(message, end)) = open.last() {
        let start = reader.position();
        if start == end {
            open.pop();
            continue;
        }
        let garbled = || format!("byte {start} does not begin a field");
        let tag = reader.read_varint().map_err(|_| garbled())?;
        let (size, inner) = match tag % 8 {
            0 => (reader.read_varint().map(|_| 0).map_err(|_| garbled())?, None),
            1 => (8, None),
            2 => (reader.read_varint().map_err(|_| garbled())?, message.within(tag / 8)),
            5 => (4, None),
            _ => return Err(garbled()),
        };
        let field_end = reader.position().saturating_add(size);
        match inner {
            _ if tag / 8 == 0 => return Err(garbled()),
            _ if field_end > end => return Err(format!("the field at byte {start} is cut short")),
            _ if open.len() > DEEPEST => return Err(format!("its messages nest more than {DEEPEST} deep")),
            Some(inner) => open.push((inner, field_end)),
            None => reader.skip(size as usize).map_err(|cause| cause.kind().to_string())?,
        }
    }
    Ok(())
}
