//! Instructions that make a value from others.

use super::body::Body;
use crate::{
    abi::Event,
    ir::{Mistake, Op, Operand, Type},
};

impl Body<'_> {
    pub fn compute(&mut self, of_type: &Type, op: &Op, operands: &[Operand]) -> String {
        let list = |path: &[usize]| Vec::from_iter(path.iter().map(usize::to_string)).join(", ");
        let text = match (op, operands) {
            (Op::Binary(name), [left, right]) => return self.binary(name, left, right),
            (Op::Cast(name), [from]) => return self.cast(name, from, of_type),
            (Op::Compare(predicate), [left, right]) if left.of_type == Type::Pointer => {
                let [left, right] = [left, right].map(|operand| {
                    let pointer = self.value(operand);
                    self.address(&pointer)
                });
                format!("icmp {predicate} i32 {left}, {right}")
            }
            (Op::Compare(predicate), [left, right]) => {
                let name = if left.of_type.is_real() { "fcmp" } else { "icmp" };
                format!("{name} {predicate} {}, {}", self.typed(left), self.value(right))
            }
            (Op::Negate, [value]) => format!("fneg {}", self.typed(value)),
            (Op::Select, [condition, chosen, other]) => {
                format!("select {}, {}, {}", self.typed(condition), self.typed(chosen), self.typed(other))
            }
            (Op::ExtractLane, [vector, lane]) => {
                format!("extractelement {}, {}", self.typed(vector), self.lane(vector, lane))
            }
            (Op::InsertLane, [vector, value, lane]) => {
                format!(
                    "insertelement {}, {}, {}",
                    self.typed(vector),
                    self.typed(value),
                    self.lane(vector, lane)
                )
            }
            (Op::Shuffle(lanes), [low, high]) => {
                let mask = Vec::from_iter(lanes.iter().map(|lane| format!("i32 {lane}"))).join(", ");
                format!(
                    "shufflevector {}, {}, <{} x i32> <{mask}>",
                    self.typed(low),
                    self.typed(high),
                    lanes.len()
                )
            }
            (Op::ExtractPart(path), [whole]) => format!("extractvalue {}, {}", self.typed(whole), list(path)),
            (Op::InsertPart(path), [whole, part]) => {
                format!("insertvalue {}, {}, {}", self.typed(whole), self.typed(part), list(path))
            }
            _ => return self.value(&operands[0]),
        };
        self.assign(text)
    }

    /// A lane's number, which wraps round.
    fn lane(&mut self, vector: &Operand, lane: &Operand) -> String {
        let value = self.value(lane);
        let number = self.resize(&value, lane.of_type.bits(), 32, "zext");
        format!("i32 {}", self.assign(format!("urem i32 {number}, {}", vector.of_type.lanes())))
    }

    fn binary(&mut self, name: &str, left: &Operand, right: &Operand) -> String {
        let of_type = &left.of_type;
        let type_name = self.type_name(of_type);
        let bits = of_type.lane().bits();
        let left = self.value(left);
        let mut right = self.value(right);
        match name {
            // Hosts differ on shifts by the whole width or more. These wrap round.
            "shl" | "lshr" | "ashr" if bits > 1 => {
                let width = self.splat(of_type, bits.into());
                right = self.assign(format!("urem {type_name} {right}, {width}"));
            }
            "udiv" | "urem" | "sdiv" | "srem" => {
                let truths = self.type_name(&of_type.with_lane(Type::Int(1)));
                let mut is_bad = self.assign(format!("icmp eq {type_name} {right}, zeroinitializer"));
                if name.starts_with('s') {
                    let [least, minus_one] =
                        [-1 << (bits - 1).min(127), -1].map(|bits| self.splat(of_type, bits));
                    let is_least = self.assign(format!("icmp eq {type_name} {left}, {least}"));
                    let negates = self.assign(format!("icmp eq {type_name} {right}, {minus_one}"));
                    let overflows = self.assign(format!("and {truths} {is_least}, {negates}"));
                    is_bad = self.assign(format!("or {truths} {is_bad}, {overflows}"));
                }
                let lanes = of_type.lanes();
                let any = self.assign(format!("bitcast {truths} {is_bad} to i{lanes}"));
                let is_good = self.assign(format!("icmp eq i{lanes} {any}, 0"));
                self.require(&is_good, Event::Mistake(Mistake::DividedByZero), "0");
            }
            _ => {}
        }
        self.assign(format!("{name} {type_name} {left}, {right}"))
    }

    fn cast(&mut self, name: &str, from: &Operand, to: &Type) -> String {
        let value = self.value(from);
        match name {
            "ptrtoint" | "ptrtoaddr" => {
                let address = self.address(&value);
                self.resize(&address, 32, to.bits(), "zext")
            }
            "inttoptr" => {
                let address = self.resize(&value, from.of_type.bits(), 32, "zext");
                self.pointer_within(&address)
            }
            "fptosi" | "fptoui" => self.saturate(name, &from.of_type, &value, to),
            _ => self.assign(format!(
                "{name} {} {value} to {}",
                self.type_name(&from.of_type),
                self.type_name(to)
            )),
        }
    }

    /// Converts a float to an integer. One that does not fit gives the nearest that does, and NaN gives zero.
    pub fn saturate(&mut self, name: &str, from: &Type, value: &str, to: &Type) -> String {
        self.intrinsic(&format!("{name}.sat"), &[to, from], to, &[(from, value)])
    }
}
