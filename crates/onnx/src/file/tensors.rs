//! Reads the tensors of a model, from its own file or from one beside it.

use std::{
    cell::RefCell,
    io::{self, Read, Seek, SeekFrom},
    path::{Component, Path, PathBuf},
};

use ipusim_core::{Array, Buffer, Code, DType, Error, Result, element_count, f16, text};
use rten_onnx::onnx::{DataLocation, DataType, TensorProto};

use crate::{
    node::invalid,
    value::{Constant, Number, Type, extents},
};

/// The values of `proto`. Its bytes are taken over, not copied.
pub fn read(mut proto: TensorProto, model: &Path) -> Result<Constant> {
    let stored = proto.data_type.ok_or_else(|| invalid("it has no element type"))?;
    let (element, shape) =
        (Type::from_onnx(stored)?, extents(&proto.dims).map_err(|error| invalid(error.message()))?);
    let wide = matches!(stored, DataType::INT64 | DataType::DOUBLE);
    let size = element_count(&shape)? * if wide { 8 } else { element.dtype().size() };
    let bytes = match proto.raw_data.take().map(RefCell::into_inner) {
        _ if proto.data_location == Some(DataLocation::EXTERNAL) => external(&proto, size, model)?,
        Some(bytes) => Buffer::adopt(bytes)?,
        None => return listed(&proto, element, &shape),
    };
    if bytes.len() != size {
        return Err(invalid(format!("shape {shape:?} takes {size} bytes, but it has {}", bytes.len())));
    }
    let (words, _) = bytes.as_chunks();
    match stored {
        DataType::INT64 => {
            Constant::from_fn(element, &shape, |at| Number::Whole(i64::from_le_bytes(words[at])))
        }
        DataType::DOUBLE => {
            Constant::from_fn(element, &shape, |at| Number::Real(f64::from_le_bytes(words[at])))
        }
        _ => Array::from_buffer(element.dtype(), &shape, bytes).map(Constant::from),
    }
}

/// The values of a tensor that keeps them in the list for its type.
fn listed(proto: &TensorProto, element: Type, shape: &[usize]) -> Result<Constant> {
    let (count, number): (usize, &dyn Fn(usize) -> Number) = match (element, proto.data_type) {
        (Type::Int64, _) => (proto.int64_data.len(), &|at| Number::Whole(proto.int64_data[at])),
        (_, Some(DataType::DOUBLE)) => (proto.double_data.len(), &|at| Number::Real(proto.double_data[at])),
        (_, Some(DataType::FLOAT)) => {
            (proto.float_data.len(), &|at| Number::Real(proto.float_data[at].into()))
        }
        (_, Some(DataType::FLOAT16)) => {
            (proto.int32_data.len(), &|at| Number::Real(f16::from_bits(proto.int32_data[at] as u16).into()))
        }
        (Type::Device(DType::Uint32), _) if !shape.contains(&0) => {
            return Err(Error::new(Code::Unsupported, "uint32 values are read only from `raw_data`")
                .help("make the tensor with `onnx.numpy_helper.from_array`"));
        }
        _ => (proto.int32_data.len(), &|at| Number::Whole(proto.int32_data[at].into())),
    };
    if count != element_count(shape)? {
        return Err(invalid(format!("it has shape {shape:?}, but {count} values")));
    }
    Constant::from_fn(element, shape, number)
}

fn external(proto: &TensorProto, size: usize, model: &Path) -> Result<Buffer> {
    let entry =
        |key| proto.external_data.iter().find(|entry| entry.key.as_deref() == Some(key))?.value.as_deref();
    let number = |key, default: u64| {
        entry(key)
            .map_or(Ok(default), |text| text.parse().map_err(|_| invalid(format!("its {key} is `{text}`"))))
    };
    let location = entry("location").ok_or_else(|| invalid("its data is external, but has no location"))?;
    let (offset, length) = (number("offset", 0)?, number("length", size as u64)?);
    if length != size as u64 {
        return Err(invalid(format!("its shape takes {size} bytes, but its length is {length}")));
    }
    let unreadable = |cause: String| {
        Error::new(Code::BadFile, format!("its data file `{location}` cannot be read: {cause}"))
            .help("external data must be in the model's folder, or below it, as it was saved")
    };
    let path = beside(model, Path::new(location)).map_err(|cause| unreadable(cause.to_string()))?;
    let (mut file, available) = super::open(&path).map_err(|cause| unreadable(cause.to_string()))?;
    let end = offset.saturating_add(length);
    if end > available {
        return Err(unreadable(format!(
            "it ends at byte {}, not {}",
            text::grouped(available),
            text::grouped(end)
        )));
    }
    let mut bytes = Buffer::zeroed(size)?;
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes));
    read.map(|()| bytes).map_err(|cause| unreadable(cause.to_string()))
}

/// The file at `location` in the folder of `model`, with links followed.
///
/// A download cache links both files into one store, so the folder that the model really is in counts too.
fn beside(model: &Path, location: &Path) -> io::Result<PathBuf> {
    let outside = || io::Error::other("it is outside the model's folder");
    if !location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let folder = std::path::absolute(model)?.with_file_name("").canonicalize()?;
    let store = model.canonicalize()?.with_file_name("");
    let path = folder.join(location).canonicalize()?;
    if path.starts_with(folder) || path.starts_with(store) { Ok(path) } else { Err(outside()) }
}
