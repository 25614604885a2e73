//! The vertex classes of a compiled file, and where each keeps its fields.

mod class;
mod dwarf;
mod names;

use std::ops::RangeInclusive;

pub use class::{Class, Edge, Encoding, Member, Storage, WORKERS};
use dwarf::{Entry, Tree};
use ipusim_core::{Code, DType, Error, Result};
use ipusim_sim::codelet::{Access, Kind};
pub use names::{lookup_key, symbol};

/// The `[[poplar::constraint]]`s on one class.
#[derive(Debug, PartialEq)]
pub struct Constraint {
    pub class: String,
    /// Where the class is defined, which tells a template's specialisations apart.
    pub lines: RangeInclusive<u32>,
    /// Pairs of fields that may not share a memory element.
    pub apart: Vec<(String, String)>,
}

/// Every vertex class in a compiled file that has a `compute`, or is marked as having one elsewhere.
/// And if any is external, the symbols of the functions that its assembly might call.
pub fn classes(elf: &[u8], constraints: &[Constraint]) -> Result<(Vec<Class>, Vec<String>)> {
    let tree = Tree::read(elf).map_err(|cause| {
        Error::new(Code::Unsupported, format!("cannot read the C++ compiler's debug information: {cause}"))
    })?;
    let is_class =
        |entry: &&Entry| matches!(entry.tag, gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type);
    let classes =
        Vec::from_iter(tree.iter().filter(is_class).filter_map(|entry| class(&tree, entry, constraints)));
    let functions = if classes.iter().any(|class| class.is_external) { functions(&tree) } else { Vec::new() };
    Ok((classes, functions))
}

/// Those outside classes, and outside the namespaces of libraries.
fn functions(tree: &Tree) -> Vec<String> {
    let scopes =
        tree.iter().filter(|it| matches!(it.tag, gimli::DW_TAG_compile_unit | gimli::DW_TAG_namespace));
    let is_users = |path: String| !regex!("^(?:__|(?:std|poplar|ipu|ipusim)::)").is_match(&path);
    let functions = scopes.flat_map(|scope| tree.children(scope, gimli::DW_TAG_subprogram));
    functions.filter(|it| tree.path(it).is_some_and(is_users)).filter_map(|it| it.symbol.clone()).collect()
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
    let statics = lineage.iter().flat_map(|(base, _)| tree.children(base, gimli::DW_TAG_member));
    let marks = Vec::from_iter(statics.filter(|member| member.name == "isExternalCodelet"));
    // A template's `constexpr` that nothing uses has no value.
    let is_external = marks.last().is_some_and(|mark| mark.value != Some(0));
    if arities.is_empty() && !is_external {
        return None;
    }
    // `this` counts as a parameter.
    let (arity, signature) = if kind == Kind::MultiWorker { (2, "unsigned workerId") } else { (1, "") };
    let has_compute = arities.contains(&arity);
    let fields = match has_compute || is_external {
        true => members(tree, &lineage),
        false => Err(format!("it has no `compute({signature})`")),
    };

    let applies = |constraint: &&Constraint| {
        let names = |base: &Entry| base.name.split('<').next() == Some(&constraint.class);
        // An instantiation stands where it is asked for, but its members stand where they are written.
        let is_there =
            |base| tree.members(base).chain([base]).any(|part| constraint.lines.contains(&part.line));
        lineage.iter().any(|&(base, _)| names(base) && is_there(base))
    };
    let apart = constraints.iter().filter(applies).flat_map(|constraint| constraint.apart.clone()).collect();
    let spelling = tree.path(entry)?.replace("(anonymous namespace)::", "");
    Some(Class {
        name: names::readable(tree, &spelling),
        spelling,
        kind,
        bytes: entry.bytes,
        is_external,
        has_compute,
        fields,
        apart,
    })
}

fn members(tree: &Tree, lineage: &[(&Entry, usize)]) -> Result<Vec<Member>, String> {
    let mut members = Vec::new();
    for &(class, start) in lineage {
        for field in tree.children(class, gimli::DW_TAG_member) {
            let Some(offset) = field.offset.or(field.is_bit_field.then_some(0)) else { continue };
            if field.name.starts_with("_vptr") {
                return Err("it has virtual functions or bases".to_owned());
            }
            let held =
                tree.type_of(field).filter(|_| !field.is_bit_field).and_then(|held| storage(tree, held));
            let (dtype, storage) =
                held.ok_or_else(|| format!("no tensor or number can fill its field `{}`", field.name))?;
            members.push(Member { name: field.name.clone(), offset: start + offset, dtype, storage });
            members.extend(metadata(tree, field, start + offset));
        }
    }
    Ok(members)
}

/// The second field that a connection to quarters amounts to.
fn metadata(tree: &Tree, field: &Entry, offset: usize) -> Option<Member> {
    let (base, _) = *tree.lineage(tree.type_of(field)?).first()?;
    let inner = tree.members(base).find(|member| member.name == "ipusim_metadata")?;
    let (dtype, storage) = storage(tree, tree.type_of(inner)?)?;
    Some(Member {
        name: field.name.clone() + ipusim_sim::codelet::Field::METADATA,
        offset: offset + inner.offset?,
        dtype,
        storage,
    })
}

fn storage(tree: &Tree, held: &Entry) -> Option<(DType, Storage)> {
    let Some((outer, item)) = edge(tree, held) else {
        if held.tag == gimli::DW_TAG_array_type {
            return elements(tree, held).map(|(dtype, len)| (dtype, Storage::Array { len }));
        }
        // `long` and `size_t` have 32 bits on the IPU, even where the compiler gives them more.
        let number = tree.underlying(held);
        let narrowed =
            if number.encoding == Some(gimli::DW_ATE_float) { held.bytes } else { held.bytes.min(4) };
        let is_wide = number.name.contains("long long");
        return Some((dtype(number, narrowed)?, Storage::Number { bytes: held.bytes, is_wide }));
    };
    let nested = edge(tree, item);
    let (inner, element) = nested.unwrap_or((outer, item));
    // The items of a list have no metadata, so it cannot hold quarters.
    let is_run = nested.is_none()
        && outer.access.is_some()
        && !matches!(outer.encoding, Encoding::DeltaN | Encoding::DeltaNElements);
    let (dtype, lanes) =
        if is_run && element.name == "quarter" { (DType::Uint8, 1) } else { elements(tree, element)? };
    let inner = inner.holding(lanes * dtype.size());
    let storage = match (outer.encoding, outer.access) {
        _ if nested.is_some() => Storage::List { outer: Edge { item_bytes: item.bytes, ..outer }, inner },
        (Encoding::DeltaN | Encoding::DeltaNElements, _) => {
            Storage::List { outer: Edge { item_bytes: 4, align: 4, ..outer }, inner }
        }
        (_, None) => Storage::Table(inner),
        _ => Storage::Run(inner),
    };
    let is_sound = [outer.align, inner.align, lanes].iter().all(|count| count.is_power_of_two());
    (is_sound && (nested.is_none() || inner.access.is_some())).then_some((dtype, storage))
}

/// Reads the arguments of the type's `poplar::detail::Field` base: its edge, and the type of its items.
fn edge<'tree>(tree: &'tree Tree, held: &'tree Entry) -> Option<(Edge, &'tree Entry)> {
    let (field, _) = *tree.lineage(held).first()?;
    tree.path(field).filter(|path| path.starts_with("poplar::detail::Field<"))?;
    let values = tree.children(field, gimli::DW_TAG_template_value_parameter);
    let [direction, encoding, align, interleaved] =
        values.filter_map(|value| value.value).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let item = tree.type_of(tree.children(field, gimli::DW_TAG_template_type_parameter).next()?)?;
    let access = [Access::Input, Access::Output, Access::InOut].get(direction as usize).copied();
    let encoding = *Encoding::ALL.get(encoding as usize)?;
    let align = (align as usize).max(encoding.least_align());
    Some((Edge { access, encoding, item_bytes: 0, align, interleaved: interleaved != 0 }, item))
}

/// The type and count of the elements in a number, an array or a vector such as `half4`.
fn elements(tree: &Tree, item: &Entry) -> Option<(DType, usize)> {
    if item.tag != gimli::DW_TAG_array_type {
        return Some((dtype(tree.underlying(item), item.bytes)?, 1));
    }
    let (dtype, lanes) = elements(tree, tree.type_of(item)?)?;
    let dimensions = tree.children(item, gimli::DW_TAG_subrange_type).map(|range| range.count);
    Some((dtype, lanes * dimensions.product::<Option<usize>>()?))
}

/// The element type for a number of this width.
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
