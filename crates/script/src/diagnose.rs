//! Starlark's errors as diagnostics.

use ipusim::{Code, Error, Location};
use starlark::{ErrorKind, codemap::FileSpan};

use crate::limits;

/// Lines shown for one error, with those of the calls that led to it.
const MOST_LABELS: usize = 4;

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
        other => explained(&format!("{other:#}")),
    };
    if let (true, Some(span)) = (diagnostic.labels().is_empty(), error.span()) {
        diagnostic = diagnostic.label(location(span), "");
    }
    for call in error.call_stack().frames.iter().rev().filter_map(|frame| frame.location.as_ref()) {
        let (call, labels) = (location(call), diagnostic.labels());
        let shown =
            labels.iter().any(|label| label.location.line == call.line && label.location.file == call.file);
        if !shown && labels.len() < MOST_LABELS {
            let text = if labels.is_empty() { "" } else { "called from here" };
            diagnostic = diagnostic.label(call, text);
        }
    }
    diagnostic
}

fn location(span: &FileSpan) -> Location {
    let start = span.resolve_span().begin;
    Location::new(span.filename(), start.line as u32 + 1, start.column as u32 + 1)
}

/// One of Starlark's own messages, with a remedy where it differs from Python.
fn explained(message: &str) -> Error {
    const LONGEST: usize = 400;
    const REMEDIES: [(&str, &str); 8] = [
        ("`[,]` not supported on type `tensor`", "write `t[i][j]`, or `t.slice(begin, end, dim)`"),
        ("expected `typing.Callable`", "give the function itself, or a `lambda`, and do not call it"),
        ("keyword `while`", "loop over a `range` while building, or use `repeat_while` on the device"),
        ("keyword `import`", "programs import nothing: every call is built in"),
        ("keyword `is`", "write `== None` or `!= None`"),
        ("keyword `assert`", "write `if not condition: fail(\"why\")`"),
        ("tabs are not allowed", "indent with spaces"),
        ("symbol '**'", "there is no `**` operator: write a product, or `1 << n` for a power of two"),
    ];
    // A message may quote a value of any size.
    let kept = &message[..message.floor_char_boundary(LONGEST)];
    let error = Error::new(Code::Program, format!("{kept}{}", if kept == message { "" } else { "…" }));
    match REMEDIES.iter().find(|(sign, _)| kept.contains(sign)) {
        Some((_, remedy)) => error.help(*remedy),
        None => error,
    }
}
