//! Every instruction, a row to a form. `docs/instructions.md` lists what is assumed.

mod accumulators;
mod control;
mod float;
mod float8;
mod integer;
mod matrix;
mod memory;
mod random;

use super::form::Form;

pub fn forms() -> impl Iterator<Item = &'static Form> {
    let families = [
        integer::FORMS,
        memory::FORMS,
        control::FORMS,
        accumulators::FORMS,
        matrix::FORMS,
        float8::FORMS,
        random::FORMS,
    ];
    families.into_iter().chain(float::FAMILIES.iter().copied()).flatten()
}

/// Why a real instruction has no row.
pub fn refusal(mnemonic: &str) -> Option<&'static str> {
    match mnemonic {
        "ldb16b16" => Some("public sources do not say how it steps its two offsets"),
        "send" | "sendoff" | "sendpic" | "sendpicp" | "delay" | "delaypic" | "sans" | "strap" => {
            Some("it belongs to the exchange or the debugger, whose instructions are not public")
        }
        "f8v4class" => Some("public sources do not say how it numbers the classes"),
        _ => None,
    }
}
