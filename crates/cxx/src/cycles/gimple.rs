//! Reads one function from a dump of GIMPLE, GCC's machine-independent form.
//!
//! ```text
//! ;;   basic block 4, loop depth 1
//!   # gimple_phi <k_8, k_27(21), 0(3)>
//!   # VUSE <.MEM_108>
//!   gimple_assign <mem_ref, _12, *_11, NULL, NULL>
//! ;;    succ:       5
//! ```

use std::collections::HashMap;

/// A function in SSA form.
#[derive(Default)]
pub struct Function<'dump> {
    /// The first is the entry.
    pub blocks: Vec<Block<'dump>>,
    types: HashMap<&'dump str, &'dump str>,
}

#[derive(Default)]
pub struct Block<'dump> {
    /// The name of its coverage call. An empty block has none.
    pub probe: Option<&'dump str>,
    pub statements: Vec<Statement<'dump>>,
    pub successors: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Arithmetic on registers.
    Operation,
    Load,
    Store,
    Phi,
    Branch,
    Switch,
    Call,
    Return,
}

pub struct Statement<'dump> {
    pub kind: Kind,
    /// The operation, such as `plus_expr`, or the function called.
    pub code: &'dump str,
    /// The value that it defines.
    pub result: Option<&'dump str>,
    /// The values and constants that it works on.
    pub operands: Vec<&'dump str>,
    /// The memory that it loads or stores. A copy of a struct has two places.
    pub places: Vec<&'dump str>,
}

/// What sort of register holds a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// Pointers too, and whatever hides behind an alias.
    Integer,
    Float,
    Double,
}

impl Function<'_> {
    pub fn precision(&self, value: &str) -> Precision {
        let variable = value.rsplit_once('_').map_or(value, |(variable, _version)| variable);
        match self.types.get(value).or_else(|| self.types.get(variable)) {
            _ if is_real_constant(value) => Precision::Float,
            Some(name) if regex!(r"\bdouble$").is_match(name) => Precision::Double,
            Some(name) if regex!(r"\b(?:float|_Float16|half)\d?$").is_match(name) => Precision::Float,
            _ => Precision::Integer,
        }
    }
}

pub fn is_real_constant(operand: &str) -> bool {
    regex!(r"^-?(?:\d\.\d+(?:e[+-]\d+)?|Inf|Nan)$").is_match(operand)
}

/// The words of an operand or a place that may name values.
pub fn names(operand: &str) -> impl Iterator<Item = &str> {
    regex!(r"[A-Za-z_][\w$]*(?:\.\d+[\w$]*)?").find_iter(operand).map(|word| word.as_str())
}

pub fn parse(dump: &str) -> Function<'_> {
    let mut function = Function::default();
    let (mut numbers, mut successors) = (HashMap::new(), Vec::<Vec<&str>>::new());
    // Virtual operands stand on the line before their statement.
    let (mut written, mut reads) = (None, false);
    let mut in_successors = false;

    for line in dump.lines().map(str::trim) {
        if let Some(comment) = line.strip_prefix(";;").map(str::trim) {
            let word = |rest| str::split(rest, [' ', ',']).find(|word| !word.is_empty()).unwrap_or_default();
            if let Some(rest) = comment.strip_prefix("basic block ") {
                numbers.insert(word(rest), function.blocks.len());
                function.blocks.push(Block::default());
                successors.push(Vec::new());
                in_successors = false;
            }
            in_successors |= comment.starts_with("succ:");
            if let Some(list) = successors.last_mut().filter(|_| in_successors) {
                list.push(word(comment.trim_start_matches("succ:")));
            }
        } else if let Some(block) = function.blocks.last_mut() {
            if let Some((state, _)) = line.strip_prefix("# ").and_then(|rest| rest.split_once(" = VDEF")) {
                written = Some(state);
            } else if line.starts_with("# VUSE") {
                reads = true;
            } else {
                if line.contains(super::PROBE) {
                    block.probe = written;
                } else {
                    block.statements.extend(statement(line, reads, written.is_some()));
                }
                (written, reads) = (None, false);
            }
        } else if let Some((declared, name)) = line.strip_suffix(';').and_then(|line| line.rsplit_once(' ')) {
            function.types.insert(name, declared);
        }
    }
    for (block, listed) in function.blocks.iter_mut().zip(successors) {
        block.successors = listed.iter().filter_map(|number| numbers.get(number).copied()).collect();
    }
    function
}

fn statement(line: &str, reads: bool, writes: bool) -> Option<Statement<'_>> {
    let (form, rest) = line.trim_start_matches("# ").strip_prefix("gimple_")?.split_once(" <")?;
    let parts = split(&rest[..rest.rfind('>')?]);
    let new = |kind, code, result, operands: &[_]| {
        let operands = operands.iter().copied().filter(|&operand| operand != "NULL").collect();
        Statement { kind, code, result, operands, places: Vec::new() }
    };
    Some(match (form, &parts[..]) {
        ("assign", &[_, _, value, ..]) if value.contains("{CLOBBER") => return None,
        ("assign", &[code, to, from, ..])
            if writes && (code.ends_with("_ref") || code.ends_with("_decl")) =>
        {
            Statement { places: vec![to, from], ..new(Kind::Store, code, None, &[]) }
        }
        ("assign", &[code, to, value, ..]) if writes => {
            Statement { places: vec![to], ..new(Kind::Store, code, None, &[value]) }
        }
        ("assign", &[code, result, from, ..]) if reads => {
            Statement { places: vec![from], ..new(Kind::Load, code, Some(result), &[]) }
        }
        ("assign", [code, result, operands @ ..]) => new(Kind::Operation, code, Some(result), operands),
        ("phi", [result, choices @ ..]) if !result.starts_with(".MEM") => {
            // Each choice ends in the number of the block that it comes from.
            let values: Vec<_> =
                choices.iter().filter_map(|choice| Some(choice.rsplit_once('(')?.0)).collect();
            new(Kind::Phi, "", Some(result), &values)
        }
        ("cond", &[code, left, right, ..]) => new(Kind::Branch, code, None, &[left, right]),
        ("switch", &[value, ..]) => new(Kind::Switch, "", None, &[value]),
        ("call", [callee, result, arguments @ ..]) => new(Kind::Call, callee, Some(result), arguments),
        ("return", value) => new(Kind::Return, "", None, value),
        _ => return None,
    })
}

/// Splits at the commas that are outside brackets and strings.
fn split(list: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for token in regex!(r#""(?:[^"\\]|\\.)*"|[(\[{}\]),]"#).find_iter(list) {
        match token.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            "," if depth == 0 => {
                parts.push(list[start..token.start()].trim());
                start = token.end();
            }
            _ => {}
        }
    }
    parts.push(list[start..].trim());
    parts
}
