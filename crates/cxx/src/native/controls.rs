//! Arithmetic under the float controls. Halves are worked out as floats, and each lane of a result goes through a hook.

use super::body::Body;
use crate::{
    abi::{Event, Hook},
    ir::{Builtin, Callee, Instruction, Op, Operand, Type, Value},
};

impl Body<'_> {
    /// The value of `instruction`, if the controls can change that or trap on it. Doubles are software on a chip.
    pub fn controlled(&mut self, instruction: &Instruction) -> Option<String> {
        let Instruction { of_type, op, .. } = instruction;
        let gives_half = *of_type.lane() == Type::Half;
        if !self.options.is_controlled || !(gives_half || *of_type.lane() == Type::Float) {
            return None;
        }
        let operands = match op {
            Op::Binary(_) => &instruction.operands[..],
            Op::Cast(name) if gives_half && matches!(&**name, "fptrunc" | "sitofp" | "uitofp") => {
                &instruction.operands
            }
            Op::Call {
                callee: Callee::Builtin(Builtin::Maths(_) | Builtin::Exact("sqrt" | "fma")), ..
            } => instruction.arguments().0,
            _ => return None,
        };

        let floats = of_type.with_lane(Type::Float);
        let wide = Vec::from_iter(operands.iter().map(|operand| self.widen(operand)));
        let exact = match (op, &wide[..]) {
            (Op::Cast(_), [from]) if from.of_type == floats => self.value(from),
            (Op::Call { callee: Callee::Builtin(builtin), .. }, _) => {
                self.arithmetic(builtin, &floats, &wide)
            }
            _ => self.compute(&floats, op, &wide),
        };
        let given = Vec::from_iter(wide.iter().filter(|it| it.of_type == floats).map(|it| self.value(it)));
        // An integer or a double has no part in a trap.
        let site = self.site(Event::Float { operands: given.len(), gives_half });

        let name = self.type_name(&floats);
        let is_vector = matches!(floats, Type::Vector(..));
        let mut whole = exact.clone();
        for lane in 0..floats.lanes() {
            let mut arguments = vec![site.clone()];
            for value in [&exact].into_iter().chain(&given) {
                let float = if is_vector {
                    self.assign(format!("extractelement {name} {value}, i32 {lane}"))
                } else {
                    value.clone()
                };
                arguments.push(format!("float {float}"));
            }
            arguments.resize(5, "float 0.0".to_owned());
            let result = self.hook(Hook::Control, "float", &arguments);
            whole = if is_vector {
                self.assign(format!("insertelement {name} {whole}, float {result}, i32 {lane}"))
            } else {
                result
            };
        }
        Some(if gives_half {
            self.assign(format!("fptrunc {name} {whole} to {}", self.type_name(of_type)))
        } else {
            whole
        })
    }

    /// The operand, with any halves as floats.
    fn widen(&mut self, operand: &Operand) -> Operand {
        if *operand.of_type.lane() != Type::Half {
            return operand.clone();
        }
        let of_type = operand.of_type.with_lane(Type::Float);
        let local = self.spare_local();
        let text = format!("%v{} = fpext {} to {}", local.0, self.typed(operand), self.type_name(&of_type));
        self.put(text);
        Operand { of_type, value: Value::Local(local) }
    }
}
