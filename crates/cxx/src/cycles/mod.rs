//! Makes compiled code count what it would cost on a tile.
//!
//! Once GCC has inlined and optimised a function, but before it shapes it for the host, its coverage pass
//! puts a call at the top of every basic block. The pass's dump gives the blocks' statements, which are
//! priced in IPU instructions. Each call is then followed into the assembly, and pointed at a function that
//! adds its block's price to the running tally. So cost follows the path taken, and not the host.

mod gimple;
mod loops;
mod price;

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Write,
};

use ipusim_core::{Code, Error, Result};
pub use price::NARROW_STORE_SLOTS;
use price::Price;

pub const FLAGS: &[&str] = &[
    "-fsanitize-coverage=trace-pc",
    // Numbers each instruction in the assembly.
    "-dp",
    // Loops stay as they were written.
    "-fno-tree-vectorize",
    "-fno-tree-loop-optimize",
    // No block is copied or merged after it is priced, and no call changes its form.
    "-fno-thread-jumps",
    "-fno-reorder-blocks",
    "-fno-reorder-blocks-and-partition",
    "-fno-shrink-wrap",
    "-fno-crossjumping",
    "-fno-function-cse",
    "-fno-optimize-sibling-calls",
];

const PROBE: &str = "__sanitizer_cov_trace_pc";

/// A file's code, with its cost built in.
pub struct Metered {
    pub assembly: String,
    /// C++ for the functions that the blocks now call.
    pub prices: String,
}

/// `blocks` is the dump of the coverage pass, and `calls` that of the pass that first makes instructions.
pub fn meter(blocks: &str, calls: &str, assembly: &str) -> Result<Metered> {
    let prices: HashMap<_, _> =
        functions(blocks).map(|(number, dump)| (number, price::blocks(&gimple::parse(dump)))).collect();
    let probes: HashMap<_, _> = functions(calls).map(|(number, dump)| (number, probes(dump))).collect();

    let (mut metered, mut used, mut function) = (String::new(), BTreeSet::new(), "");
    for line in assembly.lines() {
        if let Some(number) = line.strip_prefix(".LFB") {
            function = number.trim_end_matches(':');
        }
        let call =
            regex!(r"^\s+\w+\s+(\w+)\S*\s+\S+ (\d+)\s+\[c=").captures(line).map(|call| call.extract().1);
        let line = match call {
            Some([PROBE, instruction]) => {
                let probe = probes.get(function).and_then(|probes| probes.get(instruction));
                let price = probe.and_then(|probe| prices.get(function)?.get(probe)).ok_or_else(lost)?;
                used.insert(*price);
                line.replace(PROBE, &symbol(price))
            }
            Some([callee @ ("malloc" | "calloc" | "realloc" | "_Znwm" | "_Znam"), _]) => {
                line.replace(callee, "ipusim_no_heap")
            }
            _ => line.to_owned(),
        };
        metered.extend([&line, "\n"]);
    }
    Ok(Metered { assembly: metered, prices: definitions(&used) })
}

/// Splits a dump into its functions, each with its number.
fn functions(dump: &str) -> impl Iterator<Item = (&str, &str)> {
    let number = |part| Some(regex!(r"funcdef_no=(\d+)").captures(part)?.get(1)?.as_str());
    dump.split("\n;; Function ").skip(1).filter_map(move |part| Some((number(part)?, part)))
}

/// The probe behind each instruction number. A probe is known by the state of memory that it defines; the dump
/// lists those, and then their instructions in the same order.
fn probes(dump: &str) -> HashMap<&str, &str> {
    let listed = regex!(&format!(r"# (\S+) = VDEF .*\n\s+__builtin_{PROBE} "));
    let made = regex!(&format!(r#"(?m)^;; __builtin_{PROBE} .*\n(?:.*\n)*?\(call_insn\S* (\d+) "#));
    let groups =
        |pattern: &'static regex::Regex| pattern.captures_iter(dump).map(|found| found.extract::<1>().1[0]);
    groups(made).zip(groups(listed)).collect()
}

fn symbol(Price { slots, divides, sqrts, exps, tanhs }: &Price) -> String {
    format!("ipusim_block_{slots}_{divides}_{sqrts}_{exps}_{tanhs}")
}

fn definitions(prices: &BTreeSet<Price>) -> String {
    let mut text = "using Word = unsigned long;\n\
                    extern \"C\" void ipusim_spend(const void *, Word, Word, Word, Word, Word);\n"
        .to_owned();
    for price @ Price { slots, divides, sqrts, exps, tanhs } in prices {
        _ = writeln!(
            text,
            "extern \"C\" [[gnu::weak]] void {}() \
             {{ ipusim_spend(__builtin_return_address(0), {slots}, {divides}, {sqrts}, {exps}, {tanhs}); }}",
            symbol(price)
        );
    }
    text
}

fn lost() -> Error {
    Error::new(Code::Unsupported, "the C++ compiler rearranged the code, so its cycles cannot be counted")
        .help("set IPUSIM_CXX to g++ 12")
}
