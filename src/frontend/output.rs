//! Printing. Text from elsewhere is sanitized first, and a closed pipe is no error.

use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use std::io::{self, Write};
use std::sync::OnceLock;

static FIRST_FAILURE: OnceLock<String> = OnceLock::new();

fn sanitize(line: &str) -> String {
    text::visible(&secrets::redact(&line.replace("\r\n", "\n")))
}

pub(crate) fn out(line: &str) {
    write(|stdout| writeln!(stdout, "{}", sanitize(line.trim_end())));
}

/// A failure stops no work. `check` reports it at the end.
pub(crate) fn write(print: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let mut stdout = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if let Err(error) = print(&mut stdout).and_then(|()| stdout.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        let _ = FIRST_FAILURE.set(error.to_string());
    }
}

pub(crate) fn check() -> Result<()> {
    let Some(cause) = FIRST_FAILURE.get() else { return Ok(()) };
    Err(Error::failed(format!("The output is not whole: {cause}."))
        .hint("Free some space, or send it elsewhere."))
}

pub(crate) fn err(line: &str) {
    let _ = writeln!(io::stderr(), "{}", sanitize(line.trim_end()));
}

/// From now on a panic on any thread ends thumb, after `clean_up`. The next start settles it as it does a kill.
pub(crate) fn exit_on_panic(clean_up: fn()) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        clean_up();
        report(panic);
        err("thumb hit a bug. Your session is saved: go on with `thumb --continue`.");
        std::process::exit(101);
    }));
}

pub(crate) fn json(value: &impl serde::Serialize) {
    json_lines([serde_json::json!(value)]);
}

pub(crate) fn json_lines(values: impl IntoIterator<Item = serde_json::Value>) {
    write(|stdout| {
        values.into_iter().try_for_each(|value| writeln!(stdout, "{}", secrets::redact(&value.to_string())))
    });
}

pub(crate) fn one(item: &impl serde::Serialize, as_json: bool, description: &str) {
    if as_json { json(item) } else { out(description) }
}

pub(crate) fn list<T: serde::Serialize>(
    items: &[T],
    as_json: bool,
    if_empty: &str,
    describe: impl Fn(&T) -> String,
) {
    match items {
        _ if as_json => json(&items),
        [] => out(if_empty),
        _ => items.iter().for_each(|item| out(&describe(item))),
    }
}
