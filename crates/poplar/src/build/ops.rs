//! PopLibs' functions, which the library has put in terms of the table of calls.

use std::iter;

use ipusim::{
    Graph, Location, Program, Result, Tensor,
    ops::{self, ElementOp, Expr},
};
use ipusim_calls::{Builder, Foreign, FrontEnd, Type, Value};
use serde_json::json;

use super::{Building, Op, Replica, Slots};
use crate::{
    failure::{numbered, unsound},
    protocol::{Answer, Argument, Expression, Place, Task},
};

impl FrontEnd for Place {
    fn location(&self) -> Location {
        self.location()
    }

    fn call(&self, _: &Foreign, _: &[Tensor], _: &Type) -> Result<Value> {
        Err(unsound("it has no functions to call back"))
    }
}

impl Argument {
    fn value(self, slots: &Slots) -> Result<Value> {
        Ok(match self {
            Self::None => Value::None,
            Self::Number(number) => Value::Number(number.into()),
            Self::Text(text) => Value::Text(text),
            Self::List(items) => Value::List(values(items, slots)?),
            Self::Handle(handle) => slots.get(handle)?.clone(),
            Self::Matrix { matrix: (shape, entries) } => super::sparse::matrix(shape, &entries)?.into(),
        })
    }
}

fn values(arguments: Vec<Argument>, slots: &Slots) -> Result<Vec<Value>> {
    arguments.into_iter().map(|argument| argument.value(slots)).collect()
}

impl Expression {
    fn expr(&self) -> Result<Expr> {
        Ok(match self {
            Self::Operand { index } => Expr::operand(*index),
            Self::Number { number } => Expr::number(*number),
            Self::Apply { function, arguments } => Expr::apply(
                numbered(ElementOp::from_name(function), "element-wise function")?,
                arguments.iter().map(Self::expr).collect::<Result<Vec<_>>>()?,
            ),
            Self::Cast { value, dtype } => value.expr()?.cast(*dtype),
            Self::Reinterpret { value, dtype } => value.expr()?.reinterpret(*dtype),
        })
    }
}

impl Building {
    pub(super) fn op(&mut self, place: &Place, tiles: (usize, usize), task: Task) -> Result<Answer> {
        let built = iter::zip(&self.replicas, iter::repeat_n(task, self.replicas.len()))
            .map(|(replica, task)| replica.op(&mut self.graph, &self.table, place, tiles, task));
        let (programs, results) = built.collect::<Result<_>>()?;
        Ok(self.add_op(Op::Apart(programs), results))
    }

    /// Numbers an op that has a result in each replica. The library sees no difference between those.
    pub(super) fn add_op(&mut self, op: Op, results: Vec<Value>) -> Answer {
        let mut described = serde_json::Value::Null;
        for (replica, result) in iter::zip(&mut self.replicas, results).rev() {
            replica.made.clear();
            described = describe(result, &mut replica.made);
        }
        self.ops.push(op);
        json!({ "op": self.ops.len() - 1, "result": described }).into()
    }
}

impl Replica {
    /// The steps of `task`, and its result.
    fn op(
        &self,
        graph: &mut Graph,
        table: &Builder,
        place: &Place,
        tiles: (usize, usize),
        task: Task,
    ) -> Result<(Program, Value)> {
        let slots = &self.slots;
        let perform = |graph: &mut Graph| match task {
            Task::Call { class, name, positional, named } => {
                let call = class
                    .map_or_else(|| ipusim_calls::function(&name), |it| ipusim_calls::member(&it, &name));
                let call = numbered(call, &format!("call as `{name}`"))?;
                let positional = values(positional, slots)?;
                let named = named.into_iter().map(|(name, argument)| Ok((name, argument.value(slots)?)));
                let named = named.collect::<Result<_>>()?;
                table.on_graph(graph, || call.invoke(table, place, positional, named))
            }
            Task::Map { expression, operands, in_place: false } => {
                ops::map(graph, &expression.expr()?, &slots.tensors(&operands)?).map(Value::Tensor)
            }
            Task::Map { expression, operands, in_place: true } => {
                ops::map_in_place(graph, &expression.expr()?, &slots.tensors(&operands)?)
                    .map(|()| Value::None)
            }
            Task::Copy { source, destination } => {
                let [source, destination] = self.ends(graph, source, destination)?;
                graph.copy(&source, &destination).map(|()| Value::None)
            }
            Task::CastToQuarters { source, metadata } => {
                ops::cast_with_metadata(graph, slots.tensor(source)?, slots.tensor(metadata)?)
                    .map(Value::Tensor)
            }
            Task::ChangeFloatControls { clear, set } => {
                ops::change_float_controls(graph, clear, set).map(Value::Tensor)
            }
            Task::RestoreFloatControls { saved } => {
                ops::restore_float_controls(graph, slots.tensor(saved)?).map(|()| Value::None)
            }
            Task::ReadGenerators => ops::read_generators(graph).map(Value::Tensor),
            Task::WriteGenerators { saved } => {
                ops::write_generators(graph, slots.tensor(saved)?).map(|()| Value::None)
            }
            Task::Draw { out, distribution } => {
                ops::draw(graph, slots.tensor(out)?, distribution).map(|()| Value::None)
            }
            Task::Drop { out, input, kept, scale } => {
                ops::drop_into(graph, slots.tensor(input)?, slots.tensor(out)?, kept, scale)
                    .map(|()| Value::None)
            }
            Task::Collective { collective, members, tensors } => {
                let members = members.into_iter().map(|tiles| self.tile_range(tiles)).collect();
                let results = collective.run(graph, members, &slots.tensors(&tensors)?)?;
                Ok(Value::List(results.into_iter().map(Value::Tensor).collect()))
            }
        };
        let mut result = Value::None;
        let steps = place.credit(graph, |graph| {
            graph
                .function(|graph| graph.on_tiles(self.tile_range(tiles), perform).map(|value| result = value))
        })?;
        Ok((steps, result))
    }
}

/// A result as the library reads it. Its tensors and objects go to `made`, for the library to keep.
fn describe(value: Value, made: &mut Vec<Value>) -> serde_json::Value {
    let described = match &value {
        Value::Tensor(tensor) => {
            json!({ "made": made.len(), "dtype": tensor.dtype(), "shape": tensor.shape() })
        }
        Value::Object(_) => json!({ "made": made.len() }),
        Value::Number(ipusim::Scalar::Int(whole)) => return json!(whole),
        Value::Number(number) => return json!(number.to_f64()),
        Value::Text(text) => return json!(text),
        _ => {
            let items =
                value.items().map(|items| items.iter().map(|item| describe(item.clone(), made)).collect());
            return items.map_or(serde_json::Value::Null, serde_json::Value::Array);
        }
    };
    made.push(value);
    described
}
