//! Rewrites a linked program as LLVM IR for the host.
//!
//! Pointers become tile addresses, and each access is checked against the window before it is made. Whatever C++
//! leaves undefined either faults or gets one meaning, so the code can touch nothing but the window and its context,
//! and gives the same values on any host. Each stretch of code adds its price to the worker's time.

/// Has a body work out the host address of a field of its context.
macro_rules! place {
    ($body:expr, $field:ident) => {
        $body.assign(format!(
            "getelementptr i8, ptr %context, i32 {}",
            std::mem::offset_of!(crate::abi::Context, $field)
        ))
    };
}

/// Has a body load a field of its context.
macro_rules! field {
    ($body:expr, $type:literal, $field:ident) => {{
        let place = place!($body, $field);
        $body.assign(format!("load {}, ptr {place}", $type))
    }};
}

mod arithmetic;
mod assembly;
mod body;
mod calls;
mod controls;
mod memory;
mod proofs;

use std::{collections::BTreeSet, fmt::Write};

pub use body::Options;
use body::{Body, Output};
use proofs::Counted;

use crate::{
    abi::{EXPORT, Event, Tables},
    ir::{Function, Instruction, Label, Loops, Mistake, Op, Type},
    link::Program,
};

/// The text of a module for the host, and what its numbers mean.
pub fn translate(program: &Program, options: &Options) -> (String, Tables) {
    let mut output = Output::default();
    let mut text = String::new();
    for number in 0..program.functions.len() {
        text += &Body::new(program, number, options, &mut output).translate();
    }
    text += &export(program, options, &mut output);
    output.declarations.iter().for_each(|declaration| _ = writeln!(text, "declare {declaration}"));
    (text, output.tables)
}

fn export(program: &Program, options: &Options, output: &mut Output) -> String {
    let mut body = Body::new(program, 0, options, output);
    let constructors =
        Vec::from_iter(program.constructors.iter().flat_map(|it| it.functions.iter().copied()));
    let answering = program.targets.iter().map(|(number, _)| number).filter(|_| program.assembly.is_some());
    let numbers = BTreeSet::from_iter(constructors.iter().chain(&program.vertices).chain(answering));
    let cases: String = numbers.iter().map(|number| format!("i32 {number}, label %call{number} ")).collect();
    body.put(format!("switch i32 %function, label %none [ {cases}]\nnone:\nunreachable"));
    for &number in numbers {
        body.put(format!("call{number}:"));
        let mut results = 0;
        if constructors.contains(&number) {
            body.put(format!("call void @f{number}(ptr %context)"));
        } else if program.vertices.contains(&number) {
            let vertex = field!(body, "i32", vertex);
            let vertex = body.pointer_to_start(&vertex);
            let worker = field!(body, "i32", worker);
            let pointer = body.type_name(&Type::Pointer);
            let succeeded =
                body.assign(format!("call i1 @f{number}(ptr %context, {pointer} {vertex}, i32 {worker})"));
            if options.is_sanitized || !program.ignores_status {
                body.require(&succeeded, Event::Mistake(Mistake::ReturnedFalse), "0");
            }
        } else {
            results = body.answer_assembly(number);
        }
        body.put(format!("ret i32 {}", results.cast_signed()));
    }
    body.finish(&format!("define i32 @{EXPORT}(ptr %context, i32 %function)"))
}

impl Body<'_> {
    fn translate(mut self) -> String {
        let Function { returns, parameters, is_variadic, blocks, .. } = &self.linked.function;
        let mut head = format!("define internal {} @f{}(ptr %context", self.type_name(returns), self.number);
        for (of_type, local) in parameters {
            _ = write!(head, ", {} %v{}", self.type_name(of_type), local.0);
        }
        head += if *is_variadic { ", i32 %arguments)" } else { ")" };

        self.line = blocks[0][0].line.clone();
        self.enter();
        self.put("br label %b0");
        // The sanitizer must see each access anyway.
        let is_quick = !self.options.is_sanitized && self.linked.priced.is_some();
        let loops = is_quick.then(|| Loops::find(&self.linked.function));
        (0..blocks.len()).for_each(|label| self.block(label, loops.as_ref()));
        self.finish(&head)
    }

    fn block(&mut self, label: Label, loops: Option<&Loops>) {
        let block = &self.linked.function.blocks[label];
        let priced = self.linked.priced.as_ref();
        let slots = |position: usize| priced.map_or(0, |priced| priced.slots[label][position]);
        let phis = block.iter().take_while(|instruction| matches!(instruction.op, Op::Phi(_))).count();

        self.put(format!("b{label}:"));
        block[..phis].iter().for_each(|phi| self.phi(phi));
        self.line = block[phis].line.clone();
        self.count(block.iter().enumerate().map(|(position, it)| (it.line.as_ref(), slots(position))), "1");
        let counted = loops.and_then(|loops| Counted::around(loops, label));
        self.proof = counted.as_ref().map(Counted::proof);
        match priced {
            Some(priced) if !priced.is_header[label] => {}
            Some(_) => self.check_time(),
            // This time is never reported. It only ends a loop that would not.
            None if self.linked.function.successors(label).iter().all(|&next| next > label) => {}
            None => {
                self.unpaid += 1;
                self.check_time();
            }
        }
        for (position, instruction) in block.iter().enumerate() {
            self.unpaid += slots(position);
            self.line = instruction.line.clone();
            self.proof = counted.as_ref().filter(|it| it.covered(instruction).is_some()).map(Counted::proof);
            if position + 1 == block.len() {
                loops.inspect(|loops| self.prove_loops(loops, label));
                self.leave(label, instruction);
            } else if position >= phis {
                self.instruction(instruction);
            }
        }
    }

    fn phi(&mut self, phi: &Instruction) {
        let (Op::Phi(from), Some(result)) = (&phi.op, phi.result) else { return };
        let sources: Vec<String> = (phi.operands.iter().zip(from))
            .map(|(operand, label)| format!("[ {}, %b{label}.end ]", self.value(operand)))
            .collect();
        self.put(format!("%v{} = phi {} {}", result.0, self.type_name(&phi.of_type), sources.join(", ")));
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { of_type, operands, .. } = instruction;
        let value = match &instruction.op {
            _ if let Some(value) = self.controlled(instruction) => value,
            Op::Allocate { bytes, align } => self.allocate(instruction, *bytes, *align),
            Op::Offset { constant, scales } => self.offset(operands, *constant, scales),
            Op::Load(access) => {
                let pointer = self.value(&operands[0]);
                self.load(of_type, &pointer, *access)
            }
            Op::Store(access) => {
                let [value, pointer] = [0, 1].map(|position| self.value(&operands[position]));
                return self.store(&operands[0].of_type, &value, &pointer, *access);
            }
            Op::Fence => return self.take_turn(),
            Op::Call { callee, align, .. } => self.call(instruction, callee, *align),
            op => self.compute(of_type, op, operands),
        };
        if let Some(result) = instruction.result {
            // LLVM has no instruction that only gives a value another name.
            let name = self.type_name(of_type);
            self.put(format!("%v{} = select i1 true, {name} {value}, {name} {value}", result.0));
        }
    }

    fn leave(&mut self, label: Label, instruction: &Instruction) {
        let operands: Vec<String> = instruction.operands.iter().map(|operand| self.typed(operand)).collect();
        self.pay();
        // Checks have split the block, and phis must be able to name its last part.
        self.put(format!("br label %b{label}.end\nb{label}.end:"));
        match (&instruction.op, &operands[..]) {
            (Op::Branch(to), []) => self.put(format!("br label %b{}", to[0])),
            (Op::Branch(to), [condition]) => {
                self.put(format!("br {condition}, label %b{}, label %b{}", to[0], to[1]))
            }
            (Op::Switch(to), [value, cases @ ..]) => {
                let cases: String =
                    cases.iter().zip(&to[1..]).map(|(case, to)| format!("{case}, label %b{to} ")).collect();
                self.put(format!("switch {value}, label %b{} [ {cases}]", to[0]));
            }
            (Op::Return, _) => {
                self.exit();
                self.put(format!("ret {}", operands.first().map_or("void", String::as_str)));
            }
            _ => {
                self.require("false", Event::Mistake(Mistake::Unreachable), "0");
                self.put("unreachable");
            }
        }
    }
}
