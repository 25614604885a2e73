//! NumPy's .npy files. Data in the device's own form moves between file and array with no copy in between.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use ipusim::{Array, Code, DType, Element, Error, Result};
use ipusim_core::{Buffer, element_count, text, with_element};
use npyz::{Endianness, NpyHeader, Order, TypeChar};

use super::{bad_file, open};

const MAGIC: &[u8] = b"\x93NUMPY";
/// Far more than any shape needs. The header's parser recurses, so it is given no more than this.
const LONGEST_HEADER: usize = 1024;

/// The type of the elements in a file.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Device(DType),
    Float64,
    Int64,
    Uint64,
}

impl Stored {
    fn size(self) -> usize {
        if let Self::Device(dtype) = self { dtype.size() } else { 8 }
    }
}

/// A .npy file whose header has been read and checked.
pub struct NpyFile {
    path: PathBuf,
    stored: Stored,
    big_endian: bool,
    column_major: bool,
    shape: Vec<usize>,
    data_start: u64,
}

impl NpyFile {
    /// Reads the header, and checks that the file is as long as that says.
    pub fn open(path: &Path) -> Result<Self> {
        let (file, length) = open(path)?;
        let mut start = Vec::new();
        file.take(LONGEST_HEADER as u64).read_to_end(&mut start).map_err(|cause| bad_file(path, cause))?;
        if !start.starts_with(MAGIC) {
            return Err(bad_file(path, "this is not a .npy file").help(
                "save one array with `numpy.save`, or a sparse matrix as Matrix Market in a .mtx file",
            ));
        }
        let mut rest = &start[..];
        let header = parse_header(&mut rest)
            .map_err(|cause| bad_file(path, format!("its header is damaged: {cause}")))?;
        let (stored, big_endian) = element_type(&header.dtype()).ok_or_else(|| {
            Error::new(Code::Unsupported, format!("{}: it holds {}", path.display(), header.dtype().descr()))
                .help("save floats, integers or truth values")
        })?;
        let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
        let wanted =
            (element_count(&shape).map_err(|error| error.context(path.display()))? * stored.size()) as u64;
        let data_start = (start.len() - rest.len()) as u64;
        let found = length.saturating_sub(data_start);
        if found < wanted {
            let (wanted, found) = (text::grouped(wanted), text::grouped(found));
            return Err(bad_file(
                path,
                format!("shape {shape:?} takes {wanted} bytes, but {found} are there"),
            )
            .help("the file was cut short: save or copy it again"));
        }
        let column_major = header.order() == Order::Fortran;
        Ok(Self { path: path.to_owned(), stored, big_endian, column_major, shape, data_start })
    }

    /// The type that the data has on the device, unless an input declares another.
    pub fn dtype(&self) -> DType {
        match self.stored {
            Stored::Device(dtype) => dtype,
            Stored::Float64 => DType::Float32,
            Stored::Int64 => DType::Int32,
            Stored::Uint64 => DType::Uint32,
        }
    }

    /// The shape of the array.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Checks that the data can stand for `dtype`, as far as its type tells.
    pub fn check_dtype(&self, dtype: DType) -> Result<()> {
        let Stored::Device(stored) = self.stored else { return Ok(()) };
        let widens = stored == DType::Float16 && dtype == DType::Float32;
        if stored == dtype || widens || stored.is_integer() && dtype.is_integer() {
            return Ok(());
        }
        Err(Error::new(Code::TypeMismatch, format!("{} holds {stored}, not {dtype}", self.path.display()))
            .help(format!(
                "save it with `.astype(\"{dtype}\")`, or declare the input as {stored} and `cast` it"
            )))
    }

    /// Reads the data as `dtype`. Floats round, but a value that does not fit is an error.
    pub fn read(&self, dtype: DType) -> Result<Array> {
        self.check_dtype(dtype)?;
        let size = self.stored.size();
        let mut bytes = Buffer::zeroed(self.shape.iter().product::<usize>() * size)?;
        let (mut file, _) = open(&self.path)?;
        file.seek(SeekFrom::Start(self.data_start))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(|cause| bad_file(&self.path, cause))?;
        if self.big_endian {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        if self.column_major {
            bytes = to_row_major(&bytes, &self.shape, size)?;
        }
        let converted = match self.stored {
            Stored::Device(stored) if stored == dtype => {
                return Array::from_buffer(dtype, &self.shape, bytes);
            }
            Stored::Device(stored) => {
                let array = Array::from_buffer(stored, &self.shape, bytes)?;
                self.convert(dtype, &|at| array.get(at), &|at| array.get(at).to_string())
            }
            Stored::Float64 => self.narrow(dtype, &bytes, |value: f64| value),
            Stored::Int64 => self.narrow(dtype, &bytes, |value: i64| value as f64),
            Stored::Uint64 => self.narrow(dtype, &bytes, |value: u64| value as f64),
        };
        converted.map_err(|error| error.context(self.path.display()))
    }

    fn narrow<T: bytemuck::Pod + std::fmt::Debug>(
        &self,
        dtype: DType,
        bytes: &[u8],
        widen: fn(T) -> f64,
    ) -> Result<Array> {
        let values: &[T] = bytemuck::cast_slice(bytes);
        self.convert(dtype, &|at| widen(values[at]), &|at| format!("{:?}", values[at]))
    }

    fn convert(
        &self,
        dtype: DType,
        value: &dyn Fn(usize) -> f64,
        spell: &dyn Fn(usize) -> String,
    ) -> Result<Array> {
        let mut bytes = Buffer::zeroed(self.shape.iter().product::<usize>() * dtype.size())?;
        with_element!(dtype, T => {
            for (position, element) in bytemuck::cast_slice_mut::<u8, T>(&mut bytes).iter_mut().enumerate() {
                let wide = value(position);
                *element = Element::from_f64(wide);
                let narrow = Element::to_f64(*element);
                if if dtype.is_float() { narrow.is_finite() != wide.is_finite() } else { narrow != wide } {
                    let message = format!("element {position} is {}, which does not fit in {dtype}", spell(position));
                    return Err(Error::new(Code::TypeMismatch, message));
                }
            }
        });
        Array::from_buffer(dtype, &self.shape, bytes)
    }
}

/// Keeps from `npyz` the headers that would make it allocate, backtrack or multiply without bound.
fn parse_header(start: &mut &[u8]) -> io::Result<NpyHeader> {
    const MOST_BRACKETS: usize = 8;
    const MOST_BITS: f64 = 62.0;
    let length_bytes = if start.get(MAGIC.len()) == Some(&1) { 2 } else { 4 };
    let text = start.get(MAGIC.len() + 2..).and_then(|rest| {
        let (length, rest) = rest.split_at_checked(length_bytes)?;
        rest.get(..length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte)))
    });
    let text = String::from_utf8_lossy(text.ok_or(io::Error::other("it is cut short, or far too long"))?);
    if text.matches(['(', '[', '{']).count() > MOST_BRACKETS {
        return Err(io::Error::other("it does not describe a plain array"));
    }
    let shape = text.rsplit_once('(').map_or("", |(_, shape)| shape);
    let extents = shape.split(|character: char| !character.is_ascii_digit()).flat_map(str::parse::<f64>);
    if extents.map(|extent| extent.max(1.0).log2()).sum::<f64>() > MOST_BITS {
        return Err(io::Error::other("its shape is impossibly large"));
    }
    NpyHeader::from_reader(start)
}

/// The type of the elements, and whether they are big-endian.
fn element_type(dtype: &npyz::DType) -> Option<(Stored, bool)> {
    let npyz::DType::Plain(plain) = dtype else { return None };
    let size = plain.num_bytes()?;
    let stored = match (plain.type_char(), size) {
        (TypeChar::Float, 8) => Stored::Float64,
        (TypeChar::Int, 8) => Stored::Int64,
        (TypeChar::Uint, 8) => Stored::Uint64,
        (kind, _) => Stored::Device(
            *DType::ALL.iter().find(|&&dtype| (type_char(dtype), dtype.size()) == (kind, size))?,
        ),
    };
    Some((stored, plain.endianness() == Endianness::Big))
}

fn type_char(dtype: DType) -> TypeChar {
    match dtype {
        DType::Bool => TypeChar::Bool,
        _ if dtype.is_float() => TypeChar::Float,
        _ if dtype.is_signed() => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

fn to_row_major(column_major: &[u8], shape: &[usize], size: usize) -> Result<Buffer> {
    let strides: Vec<usize> =
        (0..shape.len()).map(|dim| size * shape[..dim].iter().product::<usize>()).collect();
    let (mut index, mut from) = (vec![0; shape.len()], 0);
    let mut row_major = Buffer::zeroed(column_major.len())?;
    for element in row_major.chunks_exact_mut(size) {
        element.copy_from_slice(&column_major[from..from + size]);
        for dim in (0..shape.len()).rev() {
            index[dim] += 1;
            from += strides[dim];
            if index[dim] < shape[dim] {
                break;
            }
            index[dim] = 0;
            from -= shape[dim] * strides[dim];
        }
    }
    Ok(row_major)
}

/// Writes `array` in version 1.0 of the format. With `int64`, its integers are widened.
pub fn write(file: &mut dyn Write, array: &Array, int64: bool) -> io::Result<()> {
    const DATA_ALIGNMENT: usize = 64;
    let (kind, size) =
        if int64 { (TypeChar::Int, 8) } else { (type_char(array.dtype()), array.dtype().size()) };
    let order = if size == 1 { '|' } else { '<' };
    let shape = match array.shape() {
        [length] => format!("{length},"),
        shape => shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    };
    let header = format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    let before = MAGIC.len() + 4;
    let length = (before + header.len() + 1).next_multiple_of(DATA_ALIGNMENT) - before;
    file.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    writeln!(file, "{header:0$}", length - 1)?;
    if int64 {
        (0..array.len()).try_for_each(|position| file.write_all(&(array.get(position) as i64).to_le_bytes()))
    } else {
        file.write_all(array.bytes())
    }
}

#[cfg(test)]
mod tests {
    use ipusim::f16;
    use proptest::prelude::*;

    use super::*;

    fn open_bytes<T>(bytes: &[u8], then: impl FnOnce(NpyFile) -> Result<T>) -> Result<T> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        then(NpyFile::open(file.path())?)
    }

    fn saved(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
        [MAGIC, &[2, 0], &(header.len() as u32).to_le_bytes(), header.as_bytes(), data].concat()
    }

    fn read(bytes: &[u8], dtype: DType) -> Result<Array> {
        open_bytes(bytes, |file| file.read(dtype))
    }

    #[test]
    fn every_type_and_rank_is_read_back() {
        for &dtype in DType::ALL {
            for shape in [&[][..], &[3], &[2, 0], &[2, 3, 4]] {
                let (array, mut bytes) = (Array::random(dtype, shape, 0.0..9.0, 1).unwrap(), Vec::new());
                write(&mut bytes, &array, false).unwrap();
                assert_eq!(open_bytes(&bytes, |file| file.read(file.dtype())).unwrap(), array);
            }
        }
    }

    #[test]
    fn another_reader_agrees_with_what_is_written() {
        let mut bytes = Vec::new();
        write(&mut bytes, &Array::from([-1, 7]), true).unwrap();
        assert_eq!(bytes.len(), 128 + 16);
        assert_eq!(npyz::NpyFile::new(&bytes[..]).unwrap().into_vec::<i64>().unwrap(), [-1, 7]);
    }

    #[test]
    fn big_endian_fortran_doubles_become_row_major_floats() {
        let columns: Vec<u8> =
            [1.0, 4.0, 2.0, 5.0, 3.0, 6.0].into_iter().flat_map(f64::to_be_bytes).collect();
        let array = read(&saved("'>f8'", "True", "(2, 3)", &columns), DType::Float16).unwrap();
        assert_eq!(array.values::<f16>().unwrap(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f16::from_f32));
    }

    #[test]
    fn values_that_do_not_fit_are_named() {
        let refusal = |descr, data: &[u8], dtype| {
            read(&saved(descr, "False", "()", data), dtype).unwrap_err().to_string()
        };
        assert!(refusal("'<i8'", &i64::MAX.to_le_bytes(), DType::Int32).contains("is 9223372036854775807"));
        assert!(
            refusal("'<i4'", &(-1_i32).to_le_bytes(), DType::Uint32).contains("is -1, which does not fit")
        );
        assert!(refusal("'<f8'", &0.5_f64.to_le_bytes(), DType::Int8).contains("is 0.5"));
        assert!(refusal("'<f8'", &1e300_f64.to_le_bytes(), DType::Float32).contains("is 1e300"));
        assert!(refusal("'<f4'", &[0; 4], DType::Int32).contains("holds float32, not int32"));
    }

    #[test]
    fn impossible_headers_are_refused() {
        let code =
            |descr, shape: &str| read(&saved(descr, "False", shape, &[]), DType::Int8).unwrap_err().code();
        assert_eq!(code("'<c8'", "(0,)"), Code::Unsupported);
        assert_eq!(code("[('a', '<f4')]", "(0,)"), Code::Unsupported);
        assert_eq!(code("'|i1'", "(1099511627776,)"), Code::Limit);
        assert_eq!(code("'|i1'", "(1099511627776, 1099511627776)"), Code::BadFile);
        assert_eq!(code("'|i1'", &"(".repeat(400)), Code::BadFile);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_damaged_file_is_read_whole_or_refused(at in 0..70_usize, byte: u8, kept in 0..200_usize) {
            let mut bytes = saved("'<i2'", "True", "(2, 3)", &[1; 12]);
            bytes[at] = byte;
            bytes.truncate(kept);
            match open_bytes(&bytes, |file| file.read(file.dtype())) {
                Ok(array) => prop_assert!(array.len() <= 12),
                Err(error) => prop_assert!(matches!(error.code(), Code::BadFile | Code::Unsupported)),
            }
        }
    }
}
