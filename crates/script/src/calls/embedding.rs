//! Embedding plans, the variables that they lay out, and the options that every indexing call takes.

use std::fmt;

use allocative::Allocative;
use ipusim::{
    Code, DType, Error, Result,
    ops::{self, EmbeddingOptions, EmbeddingPlan, IndexOptions, OutOfRange, UpdateOp},
};
use ipusim_core::text;
use starlark::{
    starlark_simple_value,
    values::{
        Heap, NoSerialize, ProvidesStaticType, StarlarkValue, UnpackValue, dict::UnpackDictEntries,
        none::NoneOr, starlark_value,
    },
};

use crate::toolkit::*;

/// The keyword arguments that a call does not name itself.
pub(super) type Keywords<'v> = UnpackDictEntries<&'v str, Value<'v>>;

pub(super) fn index_options(keywords: Keywords) -> Result<IndexOptions> {
    const NAMES: [&str; 4] = ["out_of_range", "available_memory_proportion", "max_elements_per_tile", "plan"];
    keywords.entries.into_iter().try_fold(IndexOptions::default(), |options, (name, value)| {
        Ok(match name {
            "out_of_range" => options.out_of_range(unpack::<Named<OutOfRange>>(value)?.0),
            "available_memory_proportion" => {
                options.available_memory_proportion(unpack::<Number>(value)?.0.to_f64())
            }
            "max_elements_per_tile" => options.max_elements_per_tile(unpack::<Size>(value)?.0),
            "plan" if value.is_none() => options,
            "plan" => options.plan(&unpack::<&PlanValue>(value)?.0),
            _ => {
                let error = Error::new(Code::UnknownName, format!("this call has no option `{name}`"));
                return Err(error.help(text::suggest(name, NAMES)));
            }
        })
    })
}

fn unpack<'v, T: UnpackValue<'v>>(value: Value<'v>) -> Result<T> {
    T::unpack_value_err(value).map_err(crate::diagnose::from_starlark)
}

/// What `plan_embedding` returns.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
struct PlanValue(#[allocative(skip)] EmbeddingPlan);

starlark_simple_value!(PlanValue);

impl PlanValue {
    fn attributes(&self) -> [(&'static str, u64); 8] {
        let plan = &self.0;
        [
            ("group_split", plan.group_split() as u64),
            ("row_split", plan.row_split() as u64),
            ("column_split", plan.column_split() as u64),
            ("lookup_split", plan.lookup_split() as u64),
            ("serial_split", plan.serial_split() as u64),
            ("tiles", plan.tiles() as u64),
            ("estimated_cycles", plan.estimated_cycles()),
            ("temporary_bytes", plan.temporary_bytes() as u64),
        ]
    }
}

#[starlark_value(type = "embedding_plan")]
impl<'v> StarlarkValue<'v> for PlanValue {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        self.attributes()
            .into_iter()
            .find(|&(name, _)| name == attribute)
            .map(|(_, number)| heap.alloc(number))
    }

    fn dir_attr(&self) -> Vec<String> {
        self.attributes().map(|(name, _)| name.to_owned()).into()
    }
}

impl fmt::Display for PlanValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `options`, changed by `set` if there is a `value`.
fn given<T>(
    options: EmbeddingOptions,
    set: fn(EmbeddingOptions, T) -> EmbeddingOptions,
    value: Option<T>,
) -> EmbeddingOptions {
    value.into_iter().fold(options, set)
}

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn plan_embedding(
        dtype: Named<DType>,
        table_shape: Dims,
        lookups: Size,
        #[starlark(require = named, default = true)] used_for_slice: bool,
        #[starlark(require = named, default = NoneOr::Other(Named(UpdateOp::Add)))] update: NoneOr<
            Named<UpdateOp>,
        >,
        #[starlark(require = named)] partials: Option<Named<DType>>,
        #[starlark(require = named)] available_memory_proportion: Option<Number>,
        #[starlark(require = named)] group_split: Option<Size>,
        #[starlark(require = named)] row_split: Option<Size>,
        #[starlark(require = named)] column_split: Option<Size>,
        #[starlark(require = named)] lookup_split: Option<Size>,
        #[starlark(require = named)] serial_split: Option<Size>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<PlanValue> {
        let update = update.into_option().map(|update| update.0);
        let proportion = available_memory_proportion.map(|number| number.0.to_f64());
        let mut options = EmbeddingOptions::default().used_for_slice(used_for_slice).update(update);
        options = given(options, EmbeddingOptions::partials, partials.map(|dtype| dtype.0));
        options = given(options, EmbeddingOptions::available_memory_proportion, proportion);
        options = given(options, EmbeddingOptions::group_split, group_split.map(|size| size.0));
        options = given(options, EmbeddingOptions::row_split, row_split.map(|size| size.0));
        options = given(options, EmbeddingOptions::column_split, column_split.map(|size| size.0));
        options = given(options, EmbeddingOptions::lookup_split, lookup_split.map(|size| size.0));
        options = given(options, EmbeddingOptions::serial_split, serial_split.map(|size| size.0));
        with_builder(eval, |builder| {
            ops::plan_embedding(&builder.graph, dtype.0, &table_shape, lookups.0, &options)
        })
        .map(PlanValue)
    }

    fn create_sliceable_tensor(
        name: &str,
        plan: &PlanValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::create_sliceable_tensor(graph, name, &plan.0))
    }

    fn create_slice_tensor(
        name: &str,
        plan: &PlanValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::create_slice_tensor(graph, name, &plan.0))
    }

    fn create_indices_tensor(
        name: &str,
        plan: &PlanValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::create_indices_tensor(graph, name, &plan.0))
    }

    fn create_gather_input<'v>(
        name: &str,
        dtype: Named<DType>,
        shape: Dims,
        axis: isize,
        lookups: Size,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| {
            ops::create_gather_input(graph, name, dtype.0, &shape, axis, lookups.0, &index_options(options)?)
        })
    }
}
