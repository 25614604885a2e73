//! The vertex classes of a compiled file, and where each keeps its fields.

mod dwarf;
mod names;

use dwarf::{Entry, Tree};
use ipusim_core::{Code, DType, Error, Result};
use ipusim_sim::codelet::{Access, Form, Kind, Port, Role, StateType};
pub use names::lookup_key;
use serde::{Deserialize, Serialize};

use crate::build::Constraint;

/// A class that derives from one of Poplar's vertex classes.
#[derive(Serialize, Deserialize)]
pub struct Class {
    /// As programs name it.
    pub name: String,
    /// As the compiler does.
    pub spelling: String,
    #[serde(with = "KindMirror")]
    pub kind: Kind,
    pub bytes: usize,
    /// Its fields, or why ipusim cannot run it.
    pub fields: Result<Vec<Member>, String>,
    /// Names of fields that may not share a memory element.
    pub apart: Vec<(String, String)>,
}

/// A field of a class.
#[derive(Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    pub dtype: DType,
    pub storage: Storage,
}

/// What a field keeps in the vertex.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Storage {
    /// A number. It may be wider on the host than on the IPU, as `long` is.
    Number { bytes: usize },
    /// An array of numbers, which programs give as a tensor.
    Array { len: usize },
    /// The address and count of a run of items.
    Run(Edge),
    /// The address and count of more of those.
    List(Edge),
}

/// A connection to a tensor.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Edge {
    #[serde(with = "AccessMirror")]
    pub access: Access,
    /// Whether it is to exactly one item.
    pub single: bool,
    /// Several elements make an item such as `float2`.
    pub item_bytes: usize,
    pub align: usize,
    interleaved: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind")]
enum KindMirror {
    Worker,
    MultiWorker,
    Supervisor,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Access")]
enum AccessMirror {
    Input,
    Output,
    InOut,
}

impl Member {
    /// What a program must give the field.
    pub fn role(&self) -> Role {
        let port = |edge: Edge, form| Port {
            align: edge.align.max(edge.item_bytes),
            interleaved: edge.interleaved,
            ..Port::new(edge.access, self.dtype, form)
        };
        Role::Tensor(match self.storage {
            Storage::Number { .. } => return Role::State(StateType::Number(self.dtype)),
            Storage::Array { .. } => Port::new(Access::Input, self.dtype, Form::Vector),
            Storage::Run(edge) if edge.single && edge.item_bytes == self.dtype.size() => {
                port(edge, Form::Scalar)
            }
            Storage::Run(edge) => port(edge, Form::Vector),
            Storage::List(edge) => port(edge, Form::List),
        })
    }
}

/// Every vertex class in a linked file that has a `compute`.
pub fn classes(elf: &[u8], constraints: &[Constraint]) -> Result<Vec<Class>> {
    let tree = Tree::read(elf).map_err(|cause| {
        Error::new(Code::Unsupported, format!("cannot read the C++ compiler's debug information: {cause}"))
    })?;
    let is_class =
        |entry: &&Entry| matches!(entry.tag, gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type);
    Ok(tree.iter().filter(is_class).filter_map(|entry| class(&tree, entry, constraints)).collect())
}

fn class(tree: &Tree, entry: &Entry, constraints: &[Constraint]) -> Option<Class> {
    let lineage = tree.lineage(entry);
    let kind = lineage.iter().find_map(|(base, _)| match tree.path(base)?.as_str() {
        "poplar::Vertex" => Some(Kind::Worker),
        "poplar::MultiVertex" => Some(Kind::MultiWorker),
        "poplar::SupervisorVertex" => Some(Kind::Supervisor),
        _ => None,
    })?;
    let methods = lineage.iter().flat_map(|(base, _)| tree.children(base, gimli::DW_TAG_subprogram));
    let arities: Vec<usize> = (methods.filter(|method| method.name == "compute"))
        .map(|method| tree.children(method, gimli::DW_TAG_formal_parameter).count())
        .collect();
    if arities.is_empty() {
        return None;
    }
    // `this` counts as a parameter.
    let (arity, signature) = if kind == Kind::MultiWorker { (2, "unsigned workerId") } else { (1, "") };
    let fields = match arities.contains(&arity) {
        true => members(tree, &lineage),
        false => Err(format!("it has no `compute({signature})`")),
    };

    let applies = |constraint: &&Constraint| {
        let names = |base: &Entry| base.name.split('<').next() == Some(&constraint.class);
        lineage.iter().any(|(base, _)| names(base) && constraint.lines.contains(&base.line))
    };
    let apart = constraints.iter().filter(applies).flat_map(|constraint| constraint.apart.clone()).collect();
    let spelling = tree.path(entry)?.replace("(anonymous namespace)::", "");
    Some(Class { name: names::readable(tree, &spelling), spelling, kind, bytes: entry.bytes, fields, apart })
}

fn members(tree: &Tree, lineage: &[(&Entry, usize)]) -> Result<Vec<Member>, String> {
    let mut members = Vec::new();
    for &(class, start) in lineage {
        for field in tree.children(class, gimli::DW_TAG_member) {
            let Some(offset) = field.offset else { continue };
            if field.name.starts_with("_vptr") {
                return Err("it has virtual functions or bases".to_owned());
            }
            let held =
                tree.type_of(field).filter(|_| !field.is_bit_field).and_then(|held| storage(tree, held));
            let (dtype, storage) =
                held.ok_or_else(|| format!("no tensor or number can fill its field `{}`", field.name))?;
            members.push(Member { name: field.name.clone(), offset: start + offset, dtype, storage });
        }
    }
    Ok(members)
}

fn storage(tree: &Tree, held: &Entry) -> Option<(DType, Storage)> {
    if let Some((outer, item)) = edge(tree, held) {
        let (storage, edge, item): (fn(Edge) -> Storage, _, _) = match edge(tree, item) {
            Some((inner, item)) => (Storage::List, inner, item),
            None => (Storage::Run, outer, item),
        };
        let (dtype, lanes) = elements(tree, item)?;
        let sound = edge.align.is_power_of_two() && lanes.is_power_of_two();
        return sound.then(|| (dtype, storage(Edge { item_bytes: lanes * dtype.size(), ..edge })));
    }
    if held.tag == gimli::DW_TAG_array_type {
        return elements(tree, held).map(|(dtype, len)| (dtype, Storage::Array { len }));
    }
    // `long` and `size_t` have 32 bits on the IPU.
    let narrowed = if held.encoding == Some(gimli::DW_ATE_float) { held.bytes } else { held.bytes.min(4) };
    Some((dtype(held, narrowed)?, Storage::Number { bytes: held.bytes }))
}

/// Reads the arguments of the type's `poplar::detail::Field` base: its edge, and the type of its items.
fn edge<'tree>(tree: &'tree Tree, held: &'tree Entry) -> Option<(Edge, &'tree Entry)> {
    let (field, _) = *tree.lineage(held).first()?;
    tree.path(field).filter(|path| path.starts_with("poplar::detail::Field<"))?;
    let values = tree.children(field, gimli::DW_TAG_template_value_parameter);
    let [direction, shape, align, interleaved] =
        values.filter_map(|value| value.value).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let item = tree.type_of(tree.children(field, gimli::DW_TAG_template_type_parameter).next()?)?;
    let access = *[Access::Input, Access::Output, Access::InOut].get(direction as usize)?;
    let (single, align, interleaved) = (shape == 0, align.max(1) as usize, interleaved != 0);
    Some((Edge { access, single, item_bytes: 0, align, interleaved }, item))
}

/// The type and count of the elements in a number, an array or a vector such as `half4`.
fn elements(tree: &Tree, item: &Entry) -> Option<(DType, usize)> {
    if item.tag != gimli::DW_TAG_array_type {
        return Some((dtype(item, item.bytes)?, 1));
    }
    let (dtype, lanes) = elements(tree, tree.type_of(item)?)?;
    let dimensions =
        tree.children(item, gimli::DW_TAG_subrange_type).map(|range| Some(range.value? as usize + 1));
    Some((dtype, lanes * dimensions.product::<Option<usize>>()?))
}

/// The element type for a number or an enumeration of this width.
fn dtype(number: &Entry, bytes: usize) -> Option<DType> {
    let (is_float, is_signed) = match number.encoding? {
        gimli::DW_ATE_boolean => return Some(DType::Bool),
        gimli::DW_ATE_float => (true, true),
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => (false, true),
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char => (false, false),
        _ => return None,
    };
    let fits =
        |dtype: &DType| (dtype.is_float(), dtype.is_signed(), dtype.size()) == (is_float, is_signed, bytes);
    DType::ALL.iter().copied().find(fits)
}
