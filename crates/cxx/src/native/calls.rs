//! Calls, of the program's functions and of builtins.

use ipusim_sim::codelet::image::Registers;

use super::body::Body;
use crate::{
    abi::{Event, Hook},
    ir::{Access, Builtin, Callee, Instruction, Mistake, Op, Operand, Type},
    price::{SMALL_COPY_BYTES, lay_out_arguments, slots_for_each_word},
};

const WORD: Access = Access { align: 4, is_shared: false };
const NOTHING: &str = "zeroinitializer";

impl Body<'_> {
    pub fn call(&mut self, call: &Instruction, callee: &Callee, align: u64) -> String {
        match callee {
            Callee::Inline(number) => self.statement(call, &self.linked.statements[*number]),
            Callee::Assembly { place, .. } => {
                let address = self.address_of(*place);
                self.call_assembly(call, &address)
            }
            Callee::Builtin(builtin) => {
                call.arguments().1.inspect(|rest| self.pass_on_stack(rest));
                self.builtin(builtin, call, align)
            }
            Callee::Function { .. } | Callee::Pointer => self.call_program(call),
        }
    }

    fn call_program(&mut self, call: &Instruction) -> String {
        let (fixed, rest) = call.arguments();
        rest.inspect(|rest| self.pass_on_stack(rest));
        let mut arguments: String =
            fixed.iter().map(|argument| format!(", {}", self.typed(argument))).collect();
        if rest.is_some() {
            arguments += &format!(", i32 {}", self.stacked_arguments());
        }
        if self.line.as_ref().is_some_and(|line| line.is_users) {
            let site = self.site(Event::Call);
            let place = place!(self, call_site);
            self.put(format!("store {site}, ptr {place}"));
        }
        self.publish_time();

        // A pointer may lead only to a function of the right type whose address is taken.
        let mut function = "null".to_owned();
        for (number, section) in self.program.callees(call) {
            function = match section.zip(call.operands.last()) {
                Some((section, pointer)) => {
                    let pointer = self.value(pointer);
                    let [address, start] = [self.address(&pointer), self.section(section)];
                    let is_this = self.assign(format!("icmp eq i32 {address}, {start}"));
                    self.assign(format!("select i1 {is_this}, ptr @f{number}, ptr {function}"))
                }
                None => format!("@f{number}"),
            };
        }
        let result = if function.starts_with('@') {
            self.call_function(&call.of_type, &function, &arguments)
        } else {
            self.call_pointer(call, &function, &arguments)
        };
        if self.linked.priced.is_some() {
            self.fetch_time();
        }
        result
    }

    /// `function` is null unless the call's pointer leads to C++. It may then lead to assembly.
    fn call_pointer(&mut self, call: &Instruction, function: &str, arguments: &str) -> String {
        let is_found = self.assign(format!("icmp ne ptr {function}, null"));
        let is_indirect = matches!(call.op, Op::Call { callee: Callee::Pointer, .. });
        let Some(pointer) = call.operands.last().filter(|_| is_indirect && self.program.assembly.is_some())
        else {
            self.require(&is_found, Event::Mistake(Mistake::BadCall), "0");
            return self.call_function(&call.of_type, function, arguments);
        };
        let name = self.fresh();
        self.put(format!("br i1 {is_found}, label %{name}.own, label %{name}.other\n{name}.own:"));
        let own = self.call_function(&call.of_type, function, arguments);
        self.put(format!("br label %{name}.done\n{name}.other:"));
        let pointer = self.value(pointer);
        let address = self.address(&pointer);
        let other = self.call_assembly(call, &address);
        self.put(format!("br label %{name}.back\n{name}.back:\nbr label %{name}.done\n{name}.done:"));
        match &call.of_type {
            Type::Void => String::new(),
            of_type => self.assign(format!(
                "phi {} [ {own}, %{name}.own ], [ {other}, %{name}.back ]",
                self.type_name(of_type)
            )),
        }
    }

    /// Each of the typed `arguments` has a comma before it.
    pub fn call_function(&mut self, returns: &Type, function: &str, arguments: &str) -> String {
        let text = format!("call {} {function}(ptr %context{arguments})", self.type_name(returns));
        if *returns == Type::Void {
            self.put(text);
            return String::new();
        }
        self.assign(text)
    }

    /// Where [`Self::pass_on_stack`] puts them. A function that passes none may have no frame.
    fn stacked_arguments(&self) -> &'static str {
        if self.linked.frame.bytes > 0 { "%frame" } else { "0" }
    }

    fn pass_on_stack(&mut self, arguments: &[Operand]) {
        for (argument, offset) in arguments.iter().zip(lay_out_arguments(arguments).0) {
            let address = self.assign(format!("add i32 %frame, {offset}"));
            let pointer = self.pointer_within(&address);
            let value = self.value(argument);
            self.store(&argument.of_type, &value, &pointer, WORD);
        }
    }

    fn builtin(&mut self, builtin: &Builtin, call: &Instruction, align: u64) -> String {
        let (operands, _) = call.arguments();
        let values: Vec<String> = operands.iter().map(|operand| self.value(operand)).collect();
        let of_type = &call.of_type;
        match (builtin, &values[..]) {
            (Builtin::Nothing | Builtin::Assume, _) => NOTHING.to_owned(),
            (Builtin::Identity, [value, ..]) => value.clone(),
            (Builtin::Exact(name), [_, ..]) => self.exact(name, of_type, operands, &values),
            (Builtin::Extreme { is_largest }, [left, right]) => {
                self.extreme(*is_largest, of_type, left, right)
            }
            (Builtin::RoundToInteger(name), [_]) => {
                let real = &operands[0].of_type;
                let whole = self.exact(name, real, operands, &values);
                self.saturate("fptosi", real, &whole, of_type)
            }
            (Builtin::Maths(number), [_] | [_, _]) if of_type.is_real() => {
                self.maths(*number, of_type, operands, &values)
            }
            (Builtin::Copy | Builtin::Fill, [to, _, _, ..]) => {
                self.transfer(builtin, operands, &values, align);
                to.clone()
            }
            (Builtin::Print, [format]) => {
                let arguments = self.stacked_arguments();
                self.format("0", "0", format, arguments)
            }
            (Builtin::Format, [buffer, size, format, arguments]) => {
                let arguments = self.address(arguments);
                self.format(buffer, size, format, &arguments)
            }
            (Builtin::Fault(mistake), _) => {
                let text = values.first().filter(|_| *mistake == Mistake::Assertion);
                let detail = text.map_or_else(|| "0".to_owned(), |text| self.address(text));
                self.require("false", Event::Mistake(*mistake), &detail);
                NOTHING.to_owned()
            }
            _ => self.machine(builtin, &values),
        }
    }

    /// A builtin that rounds.
    pub fn arithmetic(&mut self, builtin: &Builtin, of_type: &Type, operands: &[Operand]) -> String {
        let values = Vec::from_iter(operands.iter().map(|operand| self.value(operand)));
        match builtin {
            Builtin::Maths(number) => self.maths(*number, of_type, operands, &values),
            Builtin::Exact(name) => self.exact(name, of_type, operands, &values),
            _ => unreachable!("no other rounds"),
        }
    }

    /// The builtins that touch the worker's own state.
    fn machine(&mut self, builtin: &Builtin, values: &[String]) -> String {
        match (builtin, values) {
            (Builtin::SaveStack, []) => {
                let address = field!(self, "i32", stack_pointer);
                return self.pointer_within(&address);
            }
            (Builtin::RestoreStack, [pointer]) => {
                let address = self.address(pointer);
                self.set_stack_pointer(&address);
            }
            (Builtin::StartArguments, [list]) => {
                let first = self.pointer_within("%arguments");
                self.store(&Type::Pointer, &first, list, WORD);
            }
            (Builtin::CopyArguments, [to, from]) => {
                let next = self.load(&Type::Pointer, from, WORD);
                self.store(&Type::Pointer, &next, to, WORD);
            }
            (Builtin::MaskPointer, [pointer, mask]) => {
                let address = self.address(pointer);
                let masked = self.assign(format!("and i32 {address}, {mask}"));
                return self.redirect(pointer, &masked);
            }
            (Builtin::Cycles, []) => {
                let [slots, clock] = [self.pay(), field!(self, "i64", clock)];
                let cycles = self.assign(format!("mul i64 {slots}, {}", self.options.workers));
                return self.assign(format!("add i64 {clock}, {cycles}"));
            }
            (Builtin::TakenLabel, []) => return field!(self, "i32", label),
            (Builtin::Tile, []) => return field!(self, "i32", tile),
            (Builtin::Worker, []) => return field!(self, "i32", worker),
            (Builtin::Vertex, []) => {
                let address = field!(self, "i32", vertex);
                return self.pointer_to_start(&address);
            }
            (Builtin::GetRegister, [number]) => {
                let place = self.register(number);
                return self.assign(format!("load i32, ptr {place}"));
            }
            (Builtin::SetRegister, [number, bits]) => {
                let place = self.register(number);
                self.put(format!("store i32 {bits}, ptr {place}"));
            }
            _ => self.require("false", Event::Mistake(Mistake::BadCall), "0"),
        }
        NOTHING.to_owned()
    }

    fn register(&mut self, number: &str) -> String {
        let number = self.assign(format!("urem i32 {number}, {}", size_of::<Registers>() / size_of::<u32>()));
        self.assign(format!("getelementptr i32, ptr %registers, i32 {number}"))
    }

    fn exact(&mut self, name: &str, returns: &Type, operands: &[Operand], values: &[String]) -> String {
        let first = &operands[0].of_type;
        let overloads = match name {
            "scmp" | "ucmp" | "fptosi.sat" | "fptoui.sat" => vec![returns, first],
            "frexp" => [0, 1].into_iter().filter_map(|part| returns.part(part)).collect(),
            _ => vec![first],
        };
        let mut arguments: Vec<_> =
            operands.iter().zip(values).map(|(it, value)| (&it.of_type, &**value)).collect();
        // These take a flag that would leave one result undefined.
        if let ("abs" | "ctlz" | "cttz", [_, (_, flag)]) = (name, &mut arguments[..]) {
            *flag = "false";
        }
        self.intrinsic(name, &overloads, returns, &arguments)
    }

    /// Spelt out, because hosts differ on which of two zeros is the larger.
    fn extreme(&mut self, is_largest: bool, of_type: &Type, left: &str, right: &str) -> String {
        let name = self.type_name(of_type);
        let truths = self.type_name(&of_type.with_lane(Type::Int(1)));
        let wins =
            self.assign(format!("fcmp {} {name} {left}, {right}", if is_largest { "ogt" } else { "olt" }));
        let best = self.assign(format!("select {truths} {wins}, {name} {left}, {name} {right}"));
        let is_nan = self.assign(format!("fcmp uno {name} {right}, {right}"));
        self.assign(format!("select {truths} {is_nan}, {name} {left}, {name} {best}"))
    }

    /// A lane at a time. Halves are worked out as floats, and rounded once.
    fn maths(&mut self, number: usize, of_type: &Type, operands: &[Operand], values: &[String]) -> String {
        let is_double = *of_type.lane() == Type::Double;
        let working = if is_double { Type::Double } else { Type::Float };
        let working_name = self.type_name(&working);
        let function = self.hook_address(Hook::COUNT + 2 * number + usize::from(is_double));
        let mut whole = NOTHING.to_owned();
        for lane in 0..of_type.lanes() {
            let [x, y] = [0, values.len() - 1].map(|position| {
                let given = &operands[position].of_type;
                let mut value = values[position].clone();
                if let Type::Vector(..) = given {
                    value =
                        self.assign(format!("extractelement {} {value}, i32 {lane}", self.type_name(given)));
                }
                self.convert(&value, given.lane(), &working)
            });
            let result = self
                .assign(format!("call {working_name} {function}({working_name} {x}, {working_name} {y})"));
            let result = self.convert(&result, &working, of_type.lane());
            let Type::Vector(_, lane_type) = of_type else { return result };
            let [name, lane_name] = [of_type, lane_type].map(|it| self.type_name(it));
            whole = self.assign(format!("insertelement {name} {whole}, {lane_name} {result}, i32 {lane}"));
        }
        whole
    }

    /// A number as a float.
    fn convert(&mut self, value: &str, from: &Type, to: &Type) -> String {
        let name = match from {
            _ if from == to => return value.to_owned(),
            _ if !from.is_real() => "sitofp",
            _ if from.bits() < to.bits() => "fpext",
            _ => "fptrunc",
        };
        self.assign(format!("{name} {} {value} to {}", self.type_name(from), self.type_name(to)))
    }

    /// `memmove` or `memset`.
    fn transfer(&mut self, builtin: &Builtin, operands: &[Operand], values: &[String], align: u64) {
        let [to, source, size] = [0, 1, 2].map(|position| &values[position]);
        let is_copy = *builtin == Builtin::Copy;
        let source_bits = operands[1].of_type.bits();
        if let Some(bytes) =
            operands[2].constant().filter(|bytes| (1..=SMALL_COPY_BYTES.into()).contains(bytes))
        {
            let run = Type::Vector(bytes as u64, Box::new(Type::Int(8)));
            let access = Access { align, is_shared: false };
            let value = if is_copy {
                self.load(&run, source, access)
            } else {
                let byte = self.resize(source, source_bits, 8, "zext");
                let one = self.assign(format!("insertelement <1 x i8> {NOTHING}, i8 {byte}, i32 0"));
                self.assign(format!(
                    "shufflevector <1 x i8> {one}, <1 x i8> {NOTHING}, <{bytes} x i32> {NOTHING}"
                ))
            };
            return self.store(&run, &value, to, access);
        }

        let size = self.resize(size, operands[2].of_type.bits(), 32, "zext");
        let (hook, source) = match is_copy {
            true => (Hook::Copy, self.wide(source)),
            false => (Hook::Fill, format!("i32 {}", self.resize(source, source_bits, 32, "zext"))),
        };
        let arguments = [self.site(Event::Call), self.wide(to), source, format!("i32 {size}")];
        self.hook(hook, "void", &arguments);
        if self.linked.priced.is_some() {
            let (slots, word_bytes) = slots_for_each_word(builtin, align);
            let size = self.assign(format!("zext i32 {size} to i64"));
            let padded = self.assign(format!("add i64 {size}, {}", word_bytes - 1));
            let words = self.assign(format!("udiv i64 {padded}, {word_bytes}"));
            let spent = self.assign(format!("mul i64 {words}, {slots}"));
            self.spend(&spent);
            let line = self.line.clone();
            self.count([(line.as_ref(), slots)].into_iter(), &words);
        }
    }

    fn format(&mut self, buffer: &str, size: &str, format: &str, arguments: &str) -> String {
        let [site, buffer, format] = [self.site(Event::Call), self.wide(buffer), self.wide(format)];
        self.hook(
            Hook::Format,
            "i32",
            &[site, buffer, format!("i32 {size}"), format, format!("i32 {arguments}")],
        )
    }
}
