//! The custom op of Graphcore's graph networks, which is described by a string.

use ipusim_core::{Code, DType, Error, Result, ensure};
use ipusim_graph::{Graph, Tensor, op};

use super::{
    EmbeddingOptions, IndexOptions, OutOfRange, UpdateOp, embedding, offsets::IndexRules, plan_embedding,
    views::check_shape,
};

/// What an attribute string says.
#[derive(Debug, PartialEq)]
struct Attribute {
    gathers: bool,
    dtype: DType,
    /// Groups, table rows, row width and lookups.
    sizes: [usize; 4],
}

impl Attribute {
    fn parse(text: &str) -> Result<Self> {
        Self::from_fields(text).ok_or_else(|| {
            Error::new(Code::InvalidArgument, format!("{text:?} is not a gather or scatter attribute"))
                .note("the form is \"v0 gather|scatter float|half GROUPS ROWS WIDTH LOOKUPS\"")
                .help("give sizes from 1 to 4294967295 and no trailing space, as in \"v0 gather half 8 24 128 50\"")
        })
    }

    fn from_fields(text: &str) -> Option<Self> {
        let fields: Vec<&str> = text.split_ascii_whitespace().collect();
        let ["v0", operation @ ("gather" | "scatter"), dtype @ ("float" | "half"), ref sizes @ ..] =
            fields[..]
        else {
            return None;
        };
        let size =
            |field: &&str| field.parse::<u32>().ok().filter(|&size| size > 0).map(|size| size as usize);
        let sizes = sizes.iter().map(size).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let dtype = if dtype == "half" { DType::Float16 } else { DType::Float32 };
        (text == text.trim_ascii_end()).then_some(Self { gathers: operation == "gather", dtype, sizes })
    }
}

/// Runs the op that `attribute`, such as `"v0 gather half 8 24 128 50"`, describes with its sizes G, D, E, L.
///
/// With `[G, L]` indices, `gather` takes `[G, D, E]` to `[G, L, E]`, and `scatter` sums `[G, L, E]` into a
/// zeroed `[G, D, E]`. Bad indices are skipped. Each is the other's gradient, so they share one plan.
#[track_caller]
pub fn grouped_gather_scatter(
    graph: &mut Graph,
    attribute: &str,
    operand: &Tensor,
    indices: &Tensor,
) -> Result<Tensor> {
    op(graph, "grouped_gather_scatter", |op| {
        let Attribute { gathers, dtype, sizes: [groups, rows, width, lookups] } =
            Attribute::parse(attribute)?;
        let given = operand.dtype();
        ensure!(given == dtype, TypeMismatch, "`operand` is {given}, but the attribute says {dtype}");
        check_shape("operand", operand, &[groups, if gathers { rows } else { lookups }, width])?;
        check_shape("indices", indices, &[groups, lookups])?;

        let offsets = IndexRules::plain(OutOfRange::Skip).rows(op, indices, rows)?;
        embedding::within_memory(op, [operand], &IndexOptions::default(), move |op, [operand], options| {
            let shape = [groups, rows, width];
            let usage = EmbeddingOptions::default()
                .planner(options.planner)
                .available_memory_proportion(options.available_memory_proportion);
            let options = options.clone().plan(&plan_embedding(op, dtype, &shape, lookups, &usage)?);
            if gathers {
                return embedding::slice(op, operand, &offsets, &options);
            }
            let sums = embedding::table_to_update(op, dtype, shape, lookups, UpdateOp::Add, &options)?;
            crate::fill(op, &sums, 0)?;
            embedding::update(op, &sums, operand, &offsets, &UpdateOp::Add.into(), &options)?;
            Ok(sums)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_space_may_come_before_a_field() {
        let parsed = Attribute::parse(" v0\tscatter\nhalf +2 03  4 5").unwrap();
        assert_eq!(parsed, Attribute { gathers: false, dtype: DType::Float16, sizes: [2, 3, 4, 5] });
    }

    #[test]
    fn anything_else_is_refused_with_the_text_and_the_form() {
        let sizes =
            ["1 2 3", "1 2 3 4 5", "1 2 3 4 ", "1 2 3 5.0", "1 0x2 3 4", "1 2 3 -1", "1 2+3 4", "0 2 3 4"];
        let heads =
            ["", "v1 gather half 1 2 3 4", "v0 Gather half 1 2 3 4", "v0 gather half 4294967296 2 3 4"];
        for text in
            sizes.map(|sizes| format!("v0 gather half {sizes}")).iter().map(String::as_str).chain(heads)
        {
            let error = Attribute::parse(text).unwrap_err().to_string();
            assert!(error.contains(&format!("{text:?}")) && error.contains("v0 gather|scatter"), "{error}");
        }
    }
}
