//! Builds small models. The tests of the binary use it too.

use std::path::Path;

use rten_onnx::onnx::*;

/// Values of one of ONNX's types. Every test's numbers are exact as `f64`, but for the ends of slices.
#[derive(Clone, Debug)]
pub struct Data {
    pub stored: DataType,
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub fn floats(shape: &[usize], values: impl IntoIterator<Item: Into<f64>>) -> Data {
    Data {
        stored: DataType::FLOAT,
        shape: shape.to_vec(),
        values: values.into_iter().map(Into::into).collect(),
    }
}

pub fn longs(shape: &[usize], values: impl IntoIterator<Item: Into<f64>>) -> Data {
    Data { stored: DataType::INT64, ..floats(shape, values) }
}

impl Data {
    /// The tensor, with floats and int64 as raw bytes and the rest in a list.
    pub fn proto(&self, name: &str) -> TensorProto {
        let values = self.values.iter();
        let (raw, int32_data): (Option<Vec<u8>>, _) = match self.stored {
            DataType::FLOAT => (Some(values.flat_map(|&x| (x as f32).to_le_bytes()).collect()), Vec::new()),
            DataType::INT64 => (Some(values.flat_map(|&x| (x as i64).to_le_bytes()).collect()), Vec::new()),
            _ => (None, values.map(|&x| x as i32).collect()),
        };
        TensorProto {
            name: Some(name.into()),
            dims: self.shape.iter().map(|&extent| extent as i64).collect(),
            data_type: Some(self.stored),
            raw_data: raw.map(Into::into),
            int32_data,
            ..Default::default()
        }
    }
}

/// A graph under construction.
#[derive(Clone, Default)]
pub struct Builder(pub GraphProto);

impl Builder {
    /// Declares an input. Its dimensions are numbers or symbols.
    pub fn input(mut self, name: &str, stored: DataType, shape: &[impl ToString]) -> Self {
        let dim = shape.iter().map(ToString::to_string).map(|word| {
            let dim_value = word.parse().ok();
            Dimension { dim_value, dim_param: dim_value.is_none().then_some(word) }
        });
        let tensor =
            TypeProtoTensor { elem_type: Some(stored), shape: Some(TensorShapeProto { dim: dim.collect() }) };
        let declared = TypeProto { tensor_type: Some(tensor), sequence: None };
        self.0.input.push(ValueInfoProto { name: Some(name.into()), r#type: Some(declared) });
        self
    }

    pub fn constant(mut self, name: &str, data: &Data) -> Self {
        self.0.initializer.push(data.proto(name));
        self
    }

    /// Adds a node from text such as `y z = Split x axis=1 split=2,3`. It is named after its first output.
    pub fn node(mut self, text: &str) -> Self {
        let (outputs, call) = text.split_once(" = ").unwrap();
        let mut words = call.split(' ');
        let operator = words.next().unwrap();
        let (domain, operator) = operator.rsplit_once('.').unwrap_or(("", operator));
        let (attributes, inputs): (Vec<_>, Vec<_>) = words.partition(|word| word.contains('='));
        self.0.node.push(NodeProto {
            domain: Some(domain.into()),
            name: outputs.split(' ').next().map(|output| format!("make_{output}")),
            op_type: Some(operator.into()),
            input: inputs.into_iter().map(Into::into).collect(),
            output: outputs.split(' ').map(Into::into).collect(),
            attribute: attributes.into_iter().map(attribute).collect(),
        });
        self
    }

    pub fn nodes(self, texts: &[&str]) -> Self {
        texts.iter().fold(self, |builder, text| builder.node(text))
    }

    pub fn output(mut self, name: &str) -> Self {
        self.0.output.push(ValueInfoProto { name: Some(name.into()), r#type: None });
        self
    }

    pub fn save(&self, path: &Path, opset: i64) {
        let opset_import = vec![OperatorSetIdProto { domain: None, version: Some(opset) }];
        let model = ModelProto {
            ir_version: Some(8),
            graph: Some(self.0.clone()),
            opset_import,
            ..Default::default()
        };
        std::fs::write(path, model.write_buf().unwrap()).unwrap();
    }
}

/// A list has a comma, and a float a point.
fn attribute(text: &str) -> AttributeProto {
    let (name, value) = text.split_once('=').unwrap();
    let of = |kind| AttributeProto { name: Some(name.into()), r#type: Some(kind), ..Default::default() };
    if value.contains(',') {
        let ints = value.split_terminator(',').map(|word| word.parse().unwrap()).collect();
        AttributeProto { ints, ..of(AttributeType::INTS) }
    } else if let Ok(whole) = value.parse() {
        AttributeProto { i: Some(whole), ..of(AttributeType::INT) }
    } else if let Ok(real) = value.parse() {
        AttributeProto { f: Some(real), ..of(AttributeType::FLOAT) }
    } else {
        AttributeProto { s: Some(value.into()), ..of(AttributeType::STRING) }
    }
}
