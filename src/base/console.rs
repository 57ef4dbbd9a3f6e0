//! Everything that is printed. Results go to stdout; progress and errors go to stderr.
//!
//! A closed stream never stops a build, and no text reaches a terminal with its control characters.

use super::text::printable;
use super::{Error, secrets};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use miette::{GraphicalReportHandler, GraphicalTheme};
use std::fmt::Display;
use std::io::{BufWriter, IsTerminal, StdoutLock, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);
static LOST_RESULT: OnceLock<Error> = OnceLock::new();

pub fn is_live() -> bool {
    !BARS.is_hidden()
}

/// A live line below the scrolling ones. It is hidden when stderr is not a terminal.
pub fn bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    BARS.add(ProgressBar::new(length).with_style(style.progress_chars("=> ")))
}

pub fn result(text: impl Display) {
    to_stdout(|stdout| write!(stdout, "{}", printable(&text.to_string())));
}

/// For text that is printable already, or JSON. Nothing is printed for nothing.
pub fn verbatim(text: &str) {
    if !text.is_empty() {
        to_stdout(|stdout| stdout.write_all(text.as_bytes()));
    }
}

pub fn json(value: &impl serde::Serialize) {
    to_stdout(|stdout| Ok(serde_json::to_writer_pretty(stdout, value)?));
}

fn to_stdout(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> std::io::Result<()>) {
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    let written = write(&mut stdout)
        .and_then(|()| writeln!(stdout))
        .and_then(|()| stdout.flush());
    // A reader that has gone, such as `head`, wanted no more.
    if let Err(cause) = written
        && cause.kind() != std::io::ErrorKind::BrokenPipe
    {
        let _ = LOST_RESULT.set(Error::failed(format!("cannot write to stdout: {cause}")));
    }
}

/// Why stdout holds less than was printed, as when it is a file on a full disk.
pub fn lost_result() -> Option<&'static Error> {
    LOST_RESULT.get()
}

pub fn say(text: impl Display) {
    to_stderr(&format!("{}\n", safe(&text.to_string())));
}

pub fn warn(text: impl Display) {
    HAS_WARNED.store(true, Ordering::Relaxed);
    say(format_args!("warning: {text}"));
}

pub fn has_warned() -> bool {
    HAS_WARNED.load(Ordering::Relaxed)
}

pub fn error(error: &Error) {
    let coloured = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let mut theme = if coloured {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::none()
    };
    theme.characters.error = "error:".to_owned();
    let shown = Error {
        class: error.class,
        message: safe(&error.message),
        hint: error.hint.as_deref().map(safe),
    };
    let mut report = String::new();
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    let _ = handler.render_report(&mut report, &shown);
    to_stderr(&report);
}

fn safe(text: &str) -> String {
    printable(&secrets::redact(text))
}

fn to_stderr(text: &str) {
    BARS.suspend(|| {
        let _ = std::io::stderr().write_all(text.as_bytes());
    });
}
