//! What each block of a function would cost as compiled IPU code.
//!
//! Compiled code issues one instruction in a slot; it leaves the pairing of instructions to assembly writers.
//! Most statements are one instruction. The exceptions follow the instruction set: loads and stores scale an
//! index, add it to a base and step a pointer for nothing, and a counted loop needs no compare or branch.

use std::{collections::HashMap, ops::AddAssign};

use super::{
    gimple::{Function, Kind, Precision, Statement, is_real_constant, names},
    loops::{self, Loop, Motion},
};

/// What a store of less than a word adds, to load the word and merge into it.
pub const NARROW_STORE_SLOTS: u64 = 2;
/// An integer reaches a float register through memory: a store, a load and the conversion.
const TO_FLOAT_SLOTS: u64 = 3;
/// The conversion, and a move to an integer register.
const TO_INTEGER_SLOTS: u64 = 2;
/// A float constant is made afresh for each use. Fitted: it is what brings the pi loop to its 15 slots.
const FLOAT_CONSTANT_SLOTS: u64 = 1;
/// To work out a trip count and start the loop.
const LOOP_SETUP_SLOTS: u64 = 2;
/// A bounds test, a load from a table and a jump.
const SWITCH_SLOTS: u64 = 4;
/// A multiplication by the reciprocal, and its corrections. An estimate.
const CONSTANT_DIVIDE_SLOTS: u64 = 4;
/// Whatever the chip does in software: integer division, doubles, trigonometry, printing. An estimate.
const SOFTWARE_SLOTS: u64 = 40;

const MATHS_IN_SOFTWARE: &[&str] = &[
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "asinh",
    "acosh",
    "atanh",
    "sincos",
    "cexpi",
    "erf",
    "erfc",
    "cbrt",
    "hypot",
    "fmod",
    "remainder",
    "lgamma",
    "tgamma",
];

/// Plain instructions, and those whose latency is the target's to say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Price {
    pub slots: u64,
    pub divides: u64,
    pub sqrts: u64,
    pub exps: u64,
    pub tanhs: u64,
}

impl AddAssign for Price {
    fn add_assign(&mut self, other: Self) {
        self.slots += other.slots;
        self.divides += other.divides;
        self.sqrts += other.sqrts;
        self.exps += other.exps;
        self.tanhs += other.tanhs;
    }
}

fn slots(slots: u64) -> Price {
    Price { slots, ..Price::default() }
}

/// What a value is wanted for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Need {
    /// Only to address memory or to count trips, which the hardware may do by itself.
    Address,
    Value,
}

/// The price of each block, by its probe.
pub fn blocks<'dump>(function: &Function<'dump>) -> HashMap<&'dump str, Price> {
    let pricer = Pricer { function, loops: loops::find(function) };
    let needs = pricer.needs();
    let mut prices = vec![Price::default(); function.blocks.len()];
    for (block, statement) in pricer.statements() {
        let need = statement.result.and_then(|name| needs.get(name).copied());
        if has_effect(statement) || need.is_some_and(|need| !pricer.is_free(block, statement, need)) {
            prices[pricer.hoist(block, statement)] += pricer.price(block, statement);
        }
    }
    for found in &pricer.loops {
        prices[found.entry] += slots(LOOP_SETUP_SLOTS);
        // Every trip takes time, so that an endless loop runs into the limit.
        prices[found.header].slots = prices[found.header].slots.max(1);
    }
    function.blocks.iter().zip(prices).filter_map(|(block, price)| Some((block.probe?, price))).collect()
}

fn has_effect(statement: &Statement) -> bool {
    !matches!(statement.kind, Kind::Operation | Kind::Load | Kind::Phi)
}

struct Pricer<'a, 'dump> {
    function: &'a Function<'dump>,
    loops: Vec<Loop<'dump>>,
}

impl<'a, 'dump> Pricer<'a, 'dump> {
    fn statements(&self) -> impl Iterator<Item = (usize, &'a Statement<'dump>)> {
        let blocks = self.function.blocks.iter().enumerate();
        blocks.flat_map(|(number, block)| block.statements.iter().map(move |statement| (number, statement)))
    }

    /// From the innermost outwards.
    fn loops_around(&self, block: usize) -> impl Iterator<Item = &Loop<'dump>> {
        self.loops.iter().filter(move |found| found.body.contains(&block))
    }

    /// Works back from the statements with effects to what each value is needed for. Dead values get nothing.
    fn needs(&self) -> HashMap<&'dump str, Need> {
        let definitions: HashMap<_, _> =
            self.statements().filter_map(|(block, it)| Some((it.result?, (block, it)))).collect();
        let effects = self.statements().filter(|(_, statement)| has_effect(statement));
        let mut pending: Vec<_> = effects.map(|place| (place, Need::Value)).collect();
        let mut needs = HashMap::new();
        while let Some(((block, statement), need)) = pending.pop() {
            let passed = match statement.kind {
                Kind::Branch if self.counts_trips(block, statement).is_some() => Need::Address,
                _ if self.is_free(block, statement, need) => need,
                _ => Need::Value,
            };
            let places = statement.places.iter().map(|place| (place, Need::Address));
            for (operand, need) in statement.operands.iter().map(|operand| (operand, passed)).chain(places) {
                for (&name, &place) in names(operand).filter_map(|name| definitions.get_key_value(name)) {
                    if needs.get(name) < Some(&need) {
                        needs.insert(name, need);
                        pending.push((place, need));
                    }
                }
            }
        }
        needs
    }

    /// Whether the statement takes no instruction of its own.
    fn is_free(&self, block: usize, statement: &Statement, need: Need) -> bool {
        let is_linear =
            |name| self.loops_around(block).next().is_some_and(|it| it.motion(name) == Motion::Linear);
        match (statement.kind, statement.code) {
            (Kind::Phi, _) => true,
            (Kind::Operation, "ssa_name" | "view_convert_expr") => true,
            (Kind::Operation, "nop_expr" | "convert_expr") => self.precision(statement) == Precision::Integer,
            (Kind::Operation, _) if need == Need::Value => false,
            (Kind::Operation, "pointer_plus_expr" | "addr_expr") => true,
            (Kind::Operation, "mult_expr") if matches!(statement.operands[..], [_, "2" | "4" | "8"]) => true,
            (Kind::Operation, _) => statement.result.is_some_and(is_linear),
            _ => false,
        }
    }

    /// The block that pays for a statement: the one before the outermost loop over which it is fixed.
    fn hoist(&self, block: usize, statement: &Statement) -> usize {
        let is_fixed =
            |found: &&Loop| statement.result.is_some_and(|name| found.motion(name) == Motion::Fixed);
        self.loops_around(block).take_while(is_fixed).last().map_or(block, |found| found.entry)
    }

    /// The loop that this branch ends after a number of trips that is known on entry.
    fn counts_trips(&self, block: usize, branch: &Statement) -> Option<&Loop<'dump>> {
        let found = self.loops_around(block).next()?;
        let leaves = self.function.blocks[block].successors.iter().any(|next| !found.body.contains(next));
        let mut motions: Vec<_> = branch.operands.iter().map(|operand| found.motion(operand)).collect();
        motions.sort();
        let counted =
            motions == [Motion::Fixed, Motion::Linear] && self.precision(branch) == Precision::Integer;
        (leaves && counted).then_some(found)
    }

    fn precision(&self, statement: &Statement) -> Precision {
        let values = statement.operands.iter().chain(&statement.result);
        values.map(|value| self.function.precision(value)).max().unwrap_or(Precision::Integer)
    }

    fn price(&self, block: usize, statement: &Statement) -> Price {
        let mut price = match statement.kind {
            Kind::Phi => slots(0),
            Kind::Load | Kind::Store => slots(statement.places.len() as u64),
            Kind::Return => slots(1),
            Kind::Switch => slots(SWITCH_SLOTS),
            Kind::Branch => slots(self.branch_slots(block, statement)),
            Kind::Operation => operation(statement, self.precision(statement)),
            Kind::Call => maths(statement.code).unwrap_or_else(|| call(statement)),
        };
        let constants = statement.operands.iter().filter(|&&value| is_real_constant(value) && value != "0.0");
        price += slots(constants.count() as u64 * FLOAT_CONSTANT_SLOTS);
        price
    }

    fn branch_slots(&self, block: usize, branch: &Statement) -> u64 {
        if let Some(found) = self.counts_trips(block, branch) {
            // `rpt` repeats straight code for nothing. Other bodies end in one `brnzdec`.
            let jumps =
                found.body.iter().flat_map(|&block| &self.function.blocks[block].statements).filter(|it| {
                    matches!(it.kind, Kind::Branch | Kind::Switch)
                        || it.kind == Kind::Call && maths(it.code).is_none()
                });
            return u64::from(jumps.count() > 1);
        }
        match (self.precision(branch), branch.code, &branch.operands[..]) {
            (Precision::Integer, "eq_expr" | "ne_expr", [_, "0" | "0B"]) => 1,
            (Precision::Integer, ..) => 2,
            // The result of the comparison must move to an integer register.
            (Precision::Float, ..) => 3,
            (Precision::Double, ..) => SOFTWARE_SLOTS,
        }
    }
}

fn operation(statement: &Statement, precision: Precision) -> Price {
    let divides = statement.code.ends_with("_div_expr") || statement.code.ends_with("_mod_expr");
    let divisor = statement.operands.last().and_then(|divisor| divisor.parse::<i64>().ok());
    match statement.code {
        _ if precision == Precision::Double => slots(SOFTWARE_SLOTS),
        "rdiv_expr" => Price { divides: 1, ..slots(0) },
        "float_expr" => slots(TO_FLOAT_SLOTS),
        "fix_trunc_expr" => slots(TO_INTEGER_SLOTS),
        _ if divides => slots(match divisor {
            Some(divisor) if divisor.unsigned_abs().is_power_of_two() => 1,
            Some(_) => CONSTANT_DIVIDE_SLOTS,
            None => SOFTWARE_SLOTS,
        }),
        _ => slots(1),
    }
}

/// The price of a function of the maths library, whose body is not metered.
fn maths(callee: &str) -> Option<Price> {
    let of_floats = |name: &str| {
        Some(match name {
            "fabs" | "fmin" | "fmax" | "copysign" | "floor" | "ceil" | "round" | "trunc" | "rint"
            | "nearbyint" => slots(1),
            "fma" => slots(2),
            "sqrt" => Price { sqrts: 1, ..slots(0) },
            "exp" | "exp2" | "log" | "log2" => Price { exps: 1, ..slots(0) },
            "expm1" | "log1p" | "log10" => Price { exps: 1, ..slots(2) },
            "pow" => Price { exps: 2, ..slots(1) },
            "tanh" => Price { tanhs: 1, ..slots(0) },
            _ => return MATHS_IN_SOFTWARE.contains(&name).then(|| slots(SOFTWARE_SLOTS)),
        })
    };
    let name = callee.trim_start_matches("__builtin_");
    let of_doubles = || of_floats(name).map(|_| slots(SOFTWARE_SLOTS));
    name.strip_suffix('f').and_then(of_floats).or_else(of_doubles)
}

/// A function's body pays for itself as it runs.
fn call(statement: &Statement) -> Price {
    match statement.code.trim_start_matches("__builtin_") {
        // The runner charges these by their length.
        "memcpy" | "memmove" | "memset" => slots(0),
        "printf" | "puts" | "putchar" => slots(SOFTWARE_SLOTS),
        name if name != statement.code || name.starts_with('.') => slots(1),
        _ => slots(1 + statement.operands.len() as u64),
    }
}
