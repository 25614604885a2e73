//! Copies, loops, branches, and the scopes that name and confine what is built inside them.

use ipusim::{Code, Error, Graph};
use starlark::values::{none::NoneOr, typing::StarlarkCallable};

use crate::{builder::Callbacks, toolkit::*};

/// A predicate is a tensor, or a function that builds the steps to compute one.
fn evaluate<'v>(
    predicate: Value<'v>,
    graph: &mut Graph,
    callbacks: &Callbacks<'_, 'v, '_, '_>,
) -> ipusim::Result<ipusim::Tensor> {
    match (TensorValue::from_value(predicate), predicate.get_type()) {
        (Some(tensor), _) => Ok(tensor.0.clone()),
        (None, "function") => callbacks.tensor(graph, predicate, &[]),
        (None, other) => Err(Error::new(
            Code::TypeMismatch,
            format!("a predicate must be a tensor, not a `{other}`"),
        )
        .help("give a scalar tensor or a function that returns one; a plain `if` decides while building")),
    }
}

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn copy(
        source: &TensorValue,
        destination: &TensorValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<NoneType> {
        with_graph(eval, |graph| graph.copy(source, destination))
    }

    fn repeat<'v>(
        n: Size,
        body: StarlarkCallable<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        with_callbacks(eval, |graph, callbacks| {
            graph.repeat(n.0 as u64, |graph| callbacks.call(graph, body.0, &[]).map(drop))
        })
    }

    fn repeat_while<'v>(
        predicate: Value<'v>,
        body: StarlarkCallable<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        with_callbacks(eval, |graph, callbacks| {
            graph.repeat_while(
                |graph| evaluate(predicate, graph, callbacks),
                |graph| callbacks.call(graph, body.0, &[]).map(drop),
            )
        })
    }

    fn if_else<'v>(
        predicate: Value<'v>,
        then_body: NoneOr<StarlarkCallable<'v>>,
        #[starlark(default = NoneOr::None)] else_body: NoneOr<StarlarkCallable<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        with_callbacks(eval, |graph, callbacks| {
            let branch = |body: NoneOr<StarlarkCallable<'v>>, graph: &mut Graph| {
                body.into_option().map_or(Ok(()), |body| callbacks.call(graph, body.0, &[]).map(drop))
            };
            let predicate = evaluate(predicate, graph, callbacks)?;
            graph.if_else(&predicate, |graph| branch(then_body, graph), |graph| branch(else_body, graph))
        })
    }

    fn scope<'v>(
        name: &str,
        body: StarlarkCallable<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        with_callbacks(eval, |graph, callbacks| graph.scope(name, |graph| callbacks.call(graph, body.0, &[])))
    }

    fn on_tiles<'v>(
        begin: Size,
        end: Size,
        body: StarlarkCallable<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        with_callbacks(eval, |graph, callbacks| {
            graph.on_tiles(begin.0..end.0, |graph| callbacks.call(graph, body.0, &[]))
        })
    }

    fn on_ipu<'v>(
        ipu: Size,
        body: StarlarkCallable<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        with_callbacks(eval, |graph, callbacks| {
            graph.on_ipu(ipu.0, |graph| callbacks.call(graph, body.0, &[]))
        })
    }
}
