//! One function's text as it is written: names, types, constants, checks and the worker's time.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{Display, Write},
    ops::Range,
};

use ipusim_core::Location;

use crate::{
    abi::{Event, Hook, SLOT_LIMIT, Site, Tables, origin},
    ir::{Line, Local, Mistake, Operand, Type, Value},
    link::{Linked, Program},
};

/// What a build is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The addresses of the window.
    pub window: Range<u32>,
    /// The cycles in a slot.
    pub workers: usize,
    /// Whether pointers carry their origins, and each access is shown to the sanitizer.
    pub is_sanitized: bool,
    /// Whether it counts how often each block runs.
    pub is_counted: bool,
    /// Whether each result is shown to the float controls. If not, arithmetic is the host's own.
    pub is_controlled: bool,
}

/// What all functions add to.
#[derive(Default)]
pub struct Output {
    pub tables: Tables,
    pub declarations: BTreeSet<String>,
}

pub struct Body<'a> {
    pub program: &'a Program,
    pub number: usize,
    pub linked: &'a Linked,
    pub options: &'a Options,
    /// The line of the instruction being translated.
    pub line: Option<Line>,
    /// Slots that have gone by, but are not in `%slots` yet.
    pub unpaid: u64,
    /// What says, if it is true, that the bounds or the time need no check here.
    pub proof: Option<String>,
    output: &'a mut Output,
    /// What is worked out once, at the top.
    prologue: String,
    text: String,
    /// Blocks that report faults.
    faults: String,
    names: usize,
}

impl<'a> Body<'a> {
    pub fn new(program: &'a Program, number: usize, options: &'a Options, output: &'a mut Output) -> Self {
        let mut body = Self {
            program,
            number,
            linked: &program.functions[number],
            options,
            line: None,
            unpaid: 0,
            proof: None,
            output,
            prologue: String::new(),
            text: String::new(),
            faults: String::new(),
            names: 0,
        };
        body.in_prologue(|body| {
            body.put("%slots = alloca i64");
            let pointers = [
                ("memory", place!(body, memory)),
                ("hooks", place!(body, hooks)),
                ("sections", place!(body, sections)),
                ("registers", place!(body, registers)),
                ("counts", place!(body, counts)),
            ];
            pointers.iter().for_each(|(name, place)| body.put(format!("%{name} = load ptr, ptr {place}")));
        });
        body
    }

    pub fn finish(self, head: &str) -> String {
        format!("{head} nounwind {{\ntop:\n{}{}{}}}\n", self.prologue, self.text, self.faults)
    }

    pub fn put(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// A name that nothing has yet.
    pub fn fresh(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    /// A local that the function does not have.
    pub fn spare_local(&mut self) -> Local {
        self.names += 1;
        Local(u32::MAX - self.names as u32)
    }

    /// Gives a name to the result of `instruction`.
    pub fn assign(&mut self, instruction: impl Display) -> String {
        let name = format!("%{}", self.fresh());
        self.put(format_args!("{name} = {instruction}"));
        name
    }

    fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let text = std::mem::take(&mut self.text);
        let result = write(self);
        self.prologue += &std::mem::replace(&mut self.text, text);
        result
    }

    pub fn type_name(&self, of_type: &Type) -> String {
        match of_type {
            Type::Void => "void".to_owned(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Half => "half".to_owned(),
            Type::Float => "float".to_owned(),
            Type::Double => "double".to_owned(),
            Type::Pointer => if self.options.is_sanitized { "i64" } else { "i32" }.to_owned(),
            Type::Vector(lanes, lane) => format!("<{lanes} x {}>", self.type_name(lane)),
            Type::Array(len, element) => format!("[{len} x {}]", self.type_name(element)),
            Type::Struct { fields, .. } => {
                format!(
                    "{{ {} }}",
                    Vec::from_iter(fields.iter().map(|field| self.type_name(field))).join(", ")
                )
            }
        }
    }

    pub fn typed(&mut self, operand: &Operand) -> String {
        format!("{} {}", self.type_name(&operand.of_type), self.value(operand))
    }

    /// An operand, which may stand anywhere in the function.
    pub fn value(&mut self, Operand { of_type, value }: &Operand) -> String {
        let name = self.type_name(of_type);
        match (value, of_type) {
            (Value::Local(local), _) => format!("%v{}", local.0),
            (Value::Zero, _) => "zeroinitializer".to_owned(),
            (Value::Bits(bits), Type::Int(width)) => signed(*bits, *width).to_string(),
            (Value::Bits(bits), Type::Pointer) => (*bits as u32).cast_signed().to_string(),
            (Value::Bits(bits), _) => {
                let width = of_type.bits() as u32;
                format!("bitcast (i{width} {} to {name})", signed(*bits, width))
            }
            (&Value::Address { section, offset }, _) => self.in_prologue(|body| {
                let start = body.section(section);
                if *of_type != Type::Pointer {
                    return body.assign(format!("add i32 {start}, {offset}"));
                }
                let pointer = body.pointer_to_start(&start);
                body.advance(&pointer, &offset.to_string())
            }),
            (Value::Parts(parts), _) => {
                let parts: Vec<String> = parts.iter().map(|part| self.typed(part)).collect();
                let is_vector = matches!(of_type, Type::Vector(..));
                self.in_prologue(|body| {
                    parts.iter().enumerate().fold("zeroinitializer".to_owned(), |whole, (position, part)| {
                        body.assign(match is_vector {
                            true => format!("insertelement {name} {whole}, {part}, i32 {position}"),
                            false => format!("insertvalue {name} {whole}, {part}, {position}"),
                        })
                    })
                })
            }
        }
    }

    /// An integer constant, in every lane of `of_type`.
    pub fn splat(&mut self, of_type: &Type, bits: i128) -> String {
        let lane = Operand { of_type: of_type.lane().clone(), value: Value::Bits(bits) };
        let value = match of_type {
            Type::Vector(lanes, _) => Value::Parts(vec![lane; *lanes as usize]),
            _ => lane.value,
        };
        self.value(&Operand { of_type: of_type.clone(), value })
    }

    /// The address of a section.
    pub fn section(&mut self, number: usize) -> String {
        let place = self.assign(format!("getelementptr i32, ptr %sections, i32 {number}"));
        self.assign(format!("load i32, ptr {place}"))
    }

    /// The address in a pointer.
    pub fn address(&mut self, pointer: &str) -> String {
        if self.options.is_sanitized {
            self.assign(format!("trunc i64 {pointer} to i32"))
        } else {
            pointer.to_owned()
        }
    }

    /// A pointer to the object that starts at `address`.
    pub fn pointer_to_start(&mut self, address: &str) -> String {
        self.pointer(address, origin::START)
    }

    /// A pointer to whatever object `address` is in.
    pub fn pointer_within(&mut self, address: &str) -> String {
        self.pointer(address, origin::WITHIN)
    }

    fn pointer(&mut self, address: &str, kind: u32) -> String {
        if !self.options.is_sanitized {
            return address.to_owned();
        }
        let wide = self.assign(format!("zext i32 {address} to i64"));
        let payload = self.assign(format!("and i64 {wide}, {}", origin::PAYLOAD));
        let origin = self.assign(format!("or i64 {payload}, {kind}"));
        let high = self.assign(format!("shl i64 {origin}, 32"));
        self.assign(format!("or i64 {high}, {wide}"))
    }

    /// A pointer with the origin of `pointer`, and another address.
    pub fn redirect(&mut self, pointer: &str, address: &str) -> String {
        if !self.options.is_sanitized {
            return address.to_owned();
        }
        let high = self.assign(format!("and i64 {pointer}, {}", -1_i64 << 32));
        let low = self.assign(format!("zext i32 {address} to i64"));
        self.assign(format!("or i64 {high}, {low}"))
    }

    pub fn advance(&mut self, pointer: &str, bytes: &str) -> String {
        let address = self.address(pointer);
        let moved = self.assign(format!("add i32 {address}, {bytes}"));
        self.redirect(pointer, &moved)
    }

    /// A pointer as hooks take it, with its type.
    pub fn wide(&mut self, pointer: &str) -> String {
        match self.options.is_sanitized {
            true => format!("i64 {pointer}"),
            false => format!("i64 {}", self.assign(format!("zext i32 {pointer} to i64"))),
        }
    }

    /// An integer at another width.
    pub fn resize(&mut self, value: &str, from: u64, to: u64, extension: &str) -> String {
        match from.cmp(&to) {
            std::cmp::Ordering::Equal => value.to_owned(),
            std::cmp::Ordering::Less => self.assign(format!("{extension} i{from} {value} to i{to}")),
            std::cmp::Ordering::Greater => self.assign(format!("trunc i{from} {value} to i{to}")),
        }
    }

    /// Calls an intrinsic of the host's LLVM. `overloads` are the types that its name ends with.
    pub fn intrinsic(
        &mut self,
        name: &str,
        overloads: &[&Type],
        returns: &Type,
        arguments: &[(&Type, &str)],
    ) -> String {
        let mut name = format!("@llvm.{name}");
        for overload in overloads {
            let lanes =
                if let Type::Vector(lanes, _) = overload { format!("v{lanes}") } else { String::new() };
            _ = write!(
                name,
                ".{lanes}{}{}",
                if overload.is_real() { 'f' } else { 'i' },
                overload.lane().bits()
            );
        }
        let returns = self.type_name(returns);
        let types: Vec<String> = arguments.iter().map(|(of_type, _)| self.type_name(of_type)).collect();
        self.output.declarations.insert(format!("{returns} {name}({})", types.join(", ")));
        let typed: Vec<String> =
            types.iter().zip(arguments).map(|(name, (_, value))| format!("{name} {value}")).collect();
        self.assign(format!("call {returns} {name}({})", typed.join(", ")))
    }

    /// The function at this position among the hooks.
    pub fn hook_address(&mut self, position: usize) -> String {
        let place = self.assign(format!("getelementptr ptr, ptr %hooks, i32 {position}"));
        self.assign(format!("load ptr, ptr {place}"))
    }

    /// Calls a hook with typed arguments.
    pub fn hook(&mut self, hook: Hook, returns: &str, arguments: &[String]) -> String {
        let function = self.hook_address(hook as usize);
        let arguments: String = arguments.iter().map(|argument| format!(", {argument}")).collect();
        let call = format!("call {returns} {function}(ptr %context{arguments})");
        if returns == "void" {
            self.put(call);
            return String::new();
        }
        self.assign(call)
    }

    /// A new site on the current line, as a typed argument.
    pub fn site(&mut self, event: Event) -> String {
        self.output.tables.sites.push(Site { line: self.line.clone(), event });
        format!("i32 {}", self.output.tables.sites.len() - 1)
    }

    /// Goes on only if `condition` holds, and else faults.
    pub fn require(&mut self, condition: &str, event: Event, detail: &str) {
        let site = self.site(event);
        let name = self.fresh();
        self.put(format!("br i1 {condition}, label %{name}.holds, label %{name}.fails\n{name}.holds:"));
        let text = std::mem::replace(&mut self.text, format!("{name}.fails:\n"));
        self.hook(Hook::Fault, "void", &[site, format!("i32 {detail}")]);
        self.put("unreachable");
        self.faults += &std::mem::replace(&mut self.text, text);
    }

    pub fn unless_proven(&mut self, condition: String) -> String {
        self.proof
            .clone()
            .map_or(condition.clone(), |proof| self.assign(format!("or i1 {proof}, {condition}")))
    }

    /// Brings `%slots` up to date, and returns its value.
    pub fn pay(&mut self) -> String {
        let slots = std::mem::take(&mut self.unpaid);
        self.spend(&slots.to_string())
    }

    pub fn spend(&mut self, slots: &str) -> String {
        let before = self.assign("load i64, ptr %slots");
        let after = self.assign(format!("add nuw i64 {before}, {slots}"));
        self.put(format!("store i64 {after}, ptr %slots"));
        after
    }

    /// Puts the worker's time where others can see it, unless this function takes none.
    pub fn publish_time(&mut self) {
        if self.linked.priced.is_some() {
            let slots = self.pay();
            let place = place!(self, slots);
            self.put(format!("store i64 {slots}, ptr {place}"));
        }
    }

    pub fn fetch_time(&mut self) {
        let slots = field!(self, "i64", slots);
        self.put(format!("store i64 {slots}, ptr %slots"));
    }

    pub fn check_time(&mut self) {
        let slots = self.pay();
        let is_within = self.assign(format!("icmp ule i64 {slots}, {SLOT_LIMIT}"));
        let is_within = self.unless_proven(is_within);
        self.require(&is_within, Event::Mistake(Mistake::Endless), "0");
    }

    /// Lets every worker that is behind this one catch up, so that shared accesses happen in order of time.
    pub fn take_turn(&mut self) {
        if self.linked.priced.is_none() {
            return;
        }
        let slots = self.pay();
        let horizon = field!(self, "i64", horizon);
        let is_ahead = self.assign(format!("icmp ugt i64 {slots}, {horizon}"));
        let name = self.fresh();
        self.put(format!("br i1 {is_ahead}, label %{name}.wait, label %{name}.go\n{name}.wait:"));
        self.publish_time();
        self.hook(Hook::Wait, "void", &[]);
        self.put(format!("br label %{name}.go\n{name}.go:"));
    }

    /// Adds `times` to a new counter, each count of which stands for these slots on these lines.
    pub fn count<'l>(&mut self, slots: impl Iterator<Item = (Option<&'l Line>, u64)>, times: &str) {
        if !self.options.is_counted {
            return;
        }
        let mut by_line = BTreeMap::new();
        for (line, slots) in slots.filter(|(_, slots)| *slots > 0) {
            let location =
                line.map_or_else(|| Location::new("<unknown>", 0, 0), |line| line.location.clone());
            *by_line.entry(location).or_default() += slots;
        }
        if by_line.is_empty() {
            return;
        }
        let meters = &mut self.output.tables.meters;
        meters.push(by_line.into_iter().collect());
        let counter = meters.len() - 1;
        let place = self.assign(format!("getelementptr i64, ptr %counts, i32 {counter}"));
        let before = self.assign(format!("load i64, ptr {place}"));
        let after = self.assign(format!("add i64 {before}, {times}"));
        self.put(format!("store i64 {after}, ptr {place}"));
    }
}

/// The low `width` bits, as a signed number.
fn signed(bits: i128, width: u32) -> i128 {
    let spare = 128_u32.saturating_sub(width);
    bits << spare >> spare
}
