//! Picks the codelet for a compiled expression, and connects it.

use ipusim_codelets::element_wise::{
    Action, Binary, BinaryBroadcast, BinaryNumber, Cast, ElementOp, Map, Place, Select, SelectNumber, Supply,
    Unary, Value,
};
use ipusim_core::{Scalar, Target};
use ipusim_graph::{Layout, Tensor, Vertices};

use super::{broadcast::Distinct, compile::Compiled};

/// An expression with its tensors.
pub(super) struct Job<'a> {
    pub target: &'a Target,
    pub compiled: Compiled,
    pub operands: &'a [Tensor],
    /// The operands in the shape of `out`.
    pub stretched: &'a [Tensor],
    /// The part of `out` that each tile computes.
    pub layout: &'a Layout,
    pub out: &'a Tensor,
}

/// An operand of a single function.
#[derive(Clone, Copy)]
enum Given {
    /// The job's operand of this number.
    Tensor(usize),
    Number(Scalar),
}

impl Job<'_> {
    /// Vertices that write a new tensor.
    pub fn vertices(self) -> Vertices {
        match self.built_in() {
            Some(vertices) => vertices.connect("out", self.out, self.layout),
            None => self.generated(false),
        }
    }

    /// Vertices that write over the first operand.
    pub fn in_place(self) -> Vertices {
        self.generated(true)
    }

    /// Vertices of a codelet from the library, if the expression is one function that it has a codelet for.
    fn built_in(&self) -> Option<Vertices> {
        use Given::{Number, Tensor};
        let [instruction] = self.compiled.program.instructions() else { return None };
        let has_float8 = instruction.dtype.is_float8() || instruction.operand_type().is_float8();
        if has_float8 || instruction.dtype != self.out.dtype() {
            return None;
        }
        let given: Vec<_> =
            instruction.operands.iter().map(|&value| self.given(value)).collect::<Option<_>>()?;
        let layout = self.layout;
        let vertices = match (instruction.action, &given[..]) {
            (Action::Cast, &[Tensor(x)]) => {
                return Some(self.connect(Vertices::of::<Cast>(layout), [("input", x)]));
            }
            (Action::Apply(ElementOp::Select), &[Tensor(condition), a, b]) => {
                return self.select(condition, a, b);
            }
            // `Unary` gives the type that it takes.
            (Action::Apply(op), [_]) if op.compares() => return None,
            (_, &[Tensor(x)]) => self.connect(Vertices::of::<Unary>(layout), [("input", x)]),
            (_, &[Tensor(a), Tensor(b)]) => self.binary(a, b),
            (_, &[Tensor(a), Number(b)] | &[Number(b), Tensor(a)]) => self
                .connect(Vertices::of::<BinaryNumber>(layout), [("a", a)])
                .set("b", b)
                .set("swapped", matches!(given[0], Number(_))),
            _ => return None,
        };
        let Action::Apply(op) = instruction.action else { return None };
        Some(vertices.set("op", op))
    }

    /// What is behind `value`, unless it is a reinterpreted tensor.
    fn given(&self, value: Value) -> Option<Given> {
        let Place::Input(input) = value.place else { return value.number().map(Given::Number) };
        let operand = self.compiled.operands[input];
        (self.operands[operand].dtype() == value.dtype).then_some(Given::Tensor(operand))
    }

    fn binary(&self, a: usize, b: usize) -> Vertices {
        let swapped = self.operands[a].len() < self.operands[b].len();
        let [larger, smaller] = if swapped { [b, a] } else { [a, b] };
        let Some(distinct) = self.distinct(smaller) else {
            return self.connect(Vertices::of::<Binary>(self.layout), [("a", a), ("b", b)]);
        };
        let vertices = self.connect(Vertices::of::<BinaryBroadcast>(self.layout), [("a", larger)]);
        distinct.connect(vertices.set("swapped", swapped), ["b", "repeat", "skip"], &self.stretched[smaller])
    }

    fn select(&self, condition: usize, a: Given, b: Given) -> Option<Vertices> {
        use Given::{Number, Tensor};
        let condition = ("condition", condition);
        Some(match (a, b) {
            (Tensor(a), Tensor(b)) => {
                self.connect(Vertices::of::<Select>(self.layout), [condition, ("a", a), ("b", b)])
            }
            (Tensor(tensor), Number(number)) | (Number(number), Tensor(tensor)) => self
                .connect(Vertices::of::<SelectNumber>(self.layout), [condition, ("a", tensor)])
                .set("b", number)
                .set("swapped", matches!(a, Number(_))),
            (Number(_), Number(_)) => return None,
        })
    }

    /// Vertices of a codelet that is made for this expression.
    fn generated(&self, in_place: bool) -> Vertices {
        let Compiled { program, operands, dtype } = &self.compiled;
        let distinct: Vec<_> = operands.iter().map(|&operand| self.distinct(operand)).collect();
        let supplies: Vec<_> = (operands.iter().zip(&distinct))
            .map(|(&operand, distinct)| match distinct {
                Some(distinct) => Supply::Repeating { held: distinct.is_held() },
                None if in_place && self.operands[operand].is_same_view(self.out) => Supply::InPlace,
                None => Supply::Each,
            })
            .collect();
        let dtypes = operands.iter().map(|&operand| self.operands[operand].dtype());
        let map = Map::new(self.target, program.clone(), dtypes.zip(supplies.iter().copied()).collect());
        let mut vertices = Vertices::new(map.definition(*dtype), self.layout);
        for (input, (&operand, distinct)) in operands.iter().zip(distinct).enumerate() {
            let [field, repeat, skip] = Map::fields(input);
            vertices = match distinct {
                Some(distinct) => {
                    distinct.connect(vertices, [&field, &repeat, &skip], &self.stretched[operand])
                }
                None if supplies[input] == Supply::InPlace => vertices,
                None => self.connect(vertices, [(&field, operand)]),
            };
        }
        vertices.connect("out", self.out, self.layout)
    }

    /// The part of a broadcast operand that each tile needs, if that is less than all of its share.
    fn distinct(&self, operand: usize) -> Option<Distinct> {
        let own = &self.operands[operand];
        (own.len() < self.out.len()).then(|| Distinct::find(own.shape(), self.out.shape(), self.layout))?
    }

    /// Connects each field to an operand, laid out as the result is.
    fn connect<const FIELDS: usize>(&self, vertices: Vertices, fields: [(&str, usize); FIELDS]) -> Vertices {
        let connect = |vertices: Vertices, (field, operand)| {
            let tensor: &Tensor = &self.stretched[operand];
            vertices.connect(field, tensor, self.layout)
        };
        fields.into_iter().fold(vertices, connect)
    }
}
