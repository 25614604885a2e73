//! Arithmetic on values, which folds if it can and otherwise runs on tiles.

use ipusim_core::{DType, Result, ensure};
use ipusim_graph::Graph;
use ipusim_ops::{self as ops, ElementOp, ReduceOp};

use super::{
    element::{Number, Type},
    flow::{Step, Value, foldable},
    fold,
    long::{self, Overflow},
    shapes::common_shape,
};

/// A constant of this many 8-bit numbers is weights, which stay so on tiles and are widened there.
const FEWEST_QUANTIZED: usize = 4096;

impl Value {
    /// An element-wise function of `operands`, which broadcast. They have one type, but for a condition.
    pub fn apply(graph: &mut Graph, function: ElementOp, operands: &[&Self]) -> Result<Self> {
        let (conditions, terms) = operands.split_at(usize::from(function == ElementOp::Select));
        for condition in conditions.iter().map(|condition| condition.element()) {
            ensure!(condition == Type::BOOL, TypeMismatch, "the condition is {condition}, not bool");
        }
        let working = terms.iter().try_fold(terms[0].element(), |all, term| all.common(term.element()))?;
        let element = if function.compares() { Type::BOOL } else { working };
        let shape = operands.iter().try_fold(Vec::new(), |all, next| common_shape(&all, next.shape()))?;

        if let Some(constants) = foldable(operands, &shape)? {
            let alike = constants.iter().map(|constant| match constant.len() {
                1 => constant.cast(working),
                _ => constant.cast(working)?.broadcast_to(&shape),
            });
            let alike = alike.collect::<Result<Vec<_>>>()?;
            return Ok(fold::element_wise(function, &alike, &shape)?.cast(element)?.into());
        }

        function.check_arity(operands.len())?;
        function.result_type(working.dtype())?;
        let result = Self::defer(graph, Step::Apply(function), operands, element, &shape)?;
        if !long::can_overflow(function) {
            return Ok(result);
        }
        result.checked(graph, operands, |graph, floats| Self::apply(graph, function, floats))
    }

    /// `function` of this value and `number`, which takes its type.
    pub fn with_number(
        &self,
        graph: &mut Graph,
        function: ElementOp,
        number: impl Into<Number> + Copy,
    ) -> Result<Self> {
        Self::apply(graph, function, &[self, &Self::scalar(self.element(), number)?])
    }

    pub fn cast(&self, graph: &mut Graph, element: Type) -> Result<Self> {
        let own = self.element();
        if element == own {
            return Ok(self.clone());
        }
        let is_quantized = own != Type::BOOL && own.size() == 1 && self.len() >= FEWEST_QUANTIZED;
        if let Some(constant) = self.known().filter(|_| !is_quantized || element.size() == 1) {
            return constant.cast(element).map(Self::from);
        }
        if own.dtype() == element.dtype() {
            return Ok(self.derived(self.tensor(graph)?, element));
        }
        let result = Self::defer(graph, Step::Cast, &[self], element, self.shape())?;
        if element == Type::Int64 && own.dtype().size() == 4 {
            let overflow = if own.dtype() == DType::Uint32 { Overflow::Wraps } else { Overflow::Saturates };
            let estimate = self.cast(graph, Type::FLOAT32)?.tensor(graph)?;
            let whole = result.tensor(graph)?;
            long::check(graph, &whole, &estimate, overflow)?;
        }
        Ok(result)
    }

    /// Joins the elements along `dims`, which stay with extent one.
    pub fn reduce(&self, graph: &mut Graph, join: ReduceOp, dims: &[usize]) -> Result<Self> {
        let mut shape = self.shape().to_vec();
        let terms: usize = dims.iter().map(|&dim| std::mem::replace(&mut shape[dim], 1)).product();
        if terms == 0 {
            return Self::scalar(self.element(), fold::identity(join, self.element()))?
                .broadcast_to(graph, &shape);
        }
        if let Some(constant) = self.known() {
            return fold::reduce(constant, join, dims, &shape).map(Self::from);
        }
        let x = self.tensor(graph)?;
        let result = Self::computed(ops::reduce(graph, &x, join, dims)?.reshape(&shape)?, self.element());
        if matches!(join, ReduceOp::Max | ReduceOp::Min) {
            return Ok(result);
        }
        result.checked(graph, &[self], |graph, floats| floats[0].reduce(graph, join, dims))
    }

    /// This result of `operands`. If it is `int64` on tiles, the run stops where it has outgrown their 32 bits,
    /// which shows beside an `estimate`: the same arithmetic on the operands as floats.
    pub fn checked(
        self,
        graph: &mut Graph,
        operands: &[&Self],
        estimate: impl FnOnce(&mut Graph, &[&Self]) -> Result<Self>,
    ) -> Result<Self> {
        if self.element() == Type::Int64 && self.known().is_none() {
            let tensor = self.tensor(graph)?;
            let floats: Vec<Self> =
                operands.iter().map(|operand| operand.cast(graph, Type::FLOAT32)).collect::<Result<_>>()?;
            let estimate = estimate(graph, &Vec::from_iter(&floats))?.tensor(graph)?;
            long::check(graph, &tensor, &estimate, Overflow::Wraps)?;
        }
        Ok(self)
    }
}
