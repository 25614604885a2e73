//! Starlark's errors as diagnostics, and diagnostics as Starlark's errors.

use std::cell::Cell;

use ipusim::{Code, Error, Location};
use starlark::{ErrorKind, codemap::FileSpan};

use crate::limits;

/// Lines shown for one error, with those of the calls that led to it.
const MOST_LABELS: usize = 4;

thread_local! {
    static FAILED_ATTRIBUTE: Cell<Option<(&'static str, Error)>> = const { Cell::new(None) };
}

/// Notes why there is no attribute `name`. Starlark's hook for attributes cannot fail.
pub(crate) fn note_failed_attribute(name: &'static str, error: starlark::Error) {
    FAILED_ATTRIBUTE.set(Some((name, from_starlark(error))));
}

/// The diagnostic inside `error` if a call raised one, or else a new one, pointing to the source.
pub(crate) fn from_starlark(error: starlark::Error) -> Error {
    let mut diagnostic = match error.kind() {
        ErrorKind::Native(cause) | ErrorKind::Other(cause) | ErrorKind::Value(cause)
            if let Some(diagnostic) = cause.chain().find_map(|link| link.downcast_ref::<Error>()) =>
        {
            diagnostic.clone()
        }
        ErrorKind::StackOverflow(_) => {
            Error::new(Code::Limit, format!("calls or values nest more than {} deep", limits::CALL_DEPTH))
                .help("look for a function that calls itself without end")
        }
        other => {
            let message = format!("{other:#}");
            let failed = FAILED_ATTRIBUTE
                .take()
                .filter(|(name, _)| message.contains(&format!("no attribute `{name}`")));
            failed.map_or_else(|| explained(&message), |(_, error)| error)
        }
    };
    if let (true, Some(span)) = (diagnostic.labels().is_empty(), error.span()) {
        diagnostic = diagnostic.label(location(span), "");
    }
    let calls = error.call_stack().frames.iter().rev().filter_map(|frame| frame.location.as_ref());
    calls.fold(diagnostic, |diagnostic, call| via(diagnostic, call, "called"))
}

/// Points to one more line on the way to an error, where something was `reached`: called or loaded.
pub(crate) fn via(error: Error, span: &FileSpan, reached: &str) -> Error {
    let at = location(span);
    let labels = error.labels();
    let is_shown =
        labels.iter().any(|label| label.location.line == at.line && label.location.file == at.file);
    if is_shown || labels.len() >= MOST_LABELS {
        return error;
    }
    let text = if labels.is_empty() { String::new() } else { format!("{reached} from here") };
    error.label(at, text)
}

fn location(span: &FileSpan) -> Location {
    let start = span.resolve_span().begin;
    Location::new(span.filename(), start.line as u32 + 1, start.column as u32 + 1)
}

/// One of Starlark's own messages, with a remedy where it differs from Python.
fn explained(message: &str) -> Error {
    const LONGEST: usize = 400;
    const REMEDIES: &[(&str, &str)] = &[
        ("`[,]` not supported on type `tensor`", "write `t[i][j]`, or `t.slice(begin, end, dim)`"),
        ("on type `device_function`", "run it with `call(f)`"),
        ("Immutable", "tuples, and all that `load` brings in, are fixed: change a copy, such as `list(x)`"),
        ("keyword `while`", "loop over a `range` while building, or use `repeat_while` on the device"),
        (
            "keyword `import`",
            "every call is built in, and `load(\"file.star\", \"name\")` brings in your own",
        ),
        ("keyword `is`", "write `== None` or `!= None`"),
        ("keyword `assert`", "write `if not condition: fail(\"why\")`"),
        ("tabs are not allowed", "indent with spaces"),
        ("symbol '**'", "there is no `**` operator: write a product, or `1 << n` for a power of two"),
        ("invalid input `@`", "write `matmul(a, b)`"),
        ("`%` not supported for types `tensor`", "write `rem(a, b)`"),
        (
            "not supported for types `tensor`",
            "tensors have `+ - * /`, and the other operators are calls, such as `bitwise_and`",
        ),
    ];
    // A message may quote a value of any size.
    let kept = &message[..message.floor_char_boundary(LONGEST)];
    let error = Error::new(Code::Program, format!("{kept}{}", if kept == message { "" } else { "…" }));
    match REMEDIES.iter().find(|(sign, _)| kept.contains(sign)) {
        Some((_, remedy)) => error.help(*remedy),
        None => error,
    }
}

/// Carries a diagnostic through the evaluator, to [`from_starlark`].
pub(crate) fn raise(error: Error) -> starlark::Error {
    starlark::Error::new_native(error)
}

/// The error for `tensor += …` and its kin.
pub(crate) fn assigned(operator: &str) -> starlark::Error {
    let error = Error::new(Code::Program, format!("`{operator}=` would not change the tensor on the device"))
        .help(format!(
            "write `copy(t {operator} x, t)` to update `t`, or `t = t {operator} x` for a new tensor"
        ));
    raise(error)
}

/// The error for `tensor < …` and its kin.
pub(crate) fn compared() -> starlark::Error {
    let error = Error::new(Code::Program, "a tensor has no values to compare while the graph is being built")
        .help(
            "compare on the device with `less(a, b)`, `equal(a, b)` and their kin, and branch with `if_else`",
        );
    raise(error)
}
