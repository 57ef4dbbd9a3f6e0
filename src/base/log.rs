//! What a program prints: masked and kept in a file, with its last lines at hand for an error's
//! message.

use super::text::last_lines;
use super::{privacy, secrets};
use parking_lot::Mutex;
use std::io::{BufRead, PipeWriter, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const TAIL_LINES: usize = 20;

/// A log stops growing here, so that a chatty server cannot fill the disk or the repository.
const MAX_BYTES: usize = 32 << 20;

/// For a process that holds the pipe open after its program has ended.
const PATIENCE: Duration = Duration::from_secs(10);

/// A phrase to look for, and whether a line has held it.
#[derive(Default)]
struct Watch {
    phrase: OnceLock<&'static str>,
    was_seen: AtomicBool,
}

pub struct Log {
    watch: Arc<Watch>,
    tail: Arc<Mutex<Vec<String>>>,
    copier: Mutex<Option<std::thread::JoinHandle<()>>>,
}

impl Log {
    /// What goes into the pipe is added to the file at `path`, or else to stderr.
    pub fn open(path: Option<&Path>) -> std::io::Result<(Self, PipeWriter)> {
        let file: Box<dyn Write + Send> = match path {
            Some(path) => Box::new(
                fs_err::OpenOptions::new()
                    .create(true)
                    .append(true)
                    .open(path)?,
            ),
            None => Box::new(std::io::stderr()),
        };

        let (reader, writer) = std::io::pipe()?;
        let tail = Arc::new(Mutex::new(Vec::new()));
        let kept = tail.clone();
        let watch = Arc::new(Watch::default());
        let shared = watch.clone();
        let copier =
            std::thread::Builder::new().spawn(move || copy(reader, file, &kept, &shared))?;
        let copier = Mutex::new(Some(copier));
        Ok((
            Self {
                watch,
                tail,
                copier,
            },
            writer,
        ))
    }

    /// Looks for one phrase in the lines that come from now on.
    pub fn watch_for(&self, phrase: &'static str) {
        self.watch.phrase.get_or_init(|| phrase);
    }

    pub fn has_seen_it(&self) -> bool {
        self.watch.was_seen.load(Ordering::Relaxed)
    }

    /// To follow a message.
    pub fn tail(&self) -> String {
        match last_lines(&self.tail.lock().concat(), TAIL_LINES) {
            tail if tail.is_empty() => "; its log is empty".to_owned(),
            tail => format!("; the end of its log:\n{tail}"),
        }
    }

    /// Once the program has ended, returns when the log is complete.
    pub async fn finish(&self) {
        let Some(copier) = self.copier.lock().take() else {
            return;
        };
        let _ = tokio::time::timeout(PATIENCE, tokio::task::spawn_blocking(|| copier.join())).await;
    }
}

fn copy(
    output: std::io::PipeReader,
    mut log: impl Write,
    tail: &Mutex<Vec<String>>,
    watch: &Watch,
) {
    let mut output = std::io::BufReader::new(output);
    let mut line = Vec::new();
    let mut written = 0;
    while (&mut output)
        .take(1 << 20)
        .read_until(b'\n', &mut line)
        .is_ok_and(|length| length > 0)
    {
        let text = secrets::redact(&String::from_utf8_lossy(&line)).into_owned();
        if written <= MAX_BYTES {
            let _ = log.write_all(privacy::mask(&text).as_bytes());
        }
        written += text.len();
        if watch
            .phrase
            .get()
            .is_some_and(|phrase| text.contains(phrase))
        {
            watch.was_seen.store(true, Ordering::Relaxed);
        }

        let mut tail = tail.lock();
        let excess = (tail.len() + 1).saturating_sub(TAIL_LINES);
        tail.drain(..excess);
        tail.push(text);
        line.clear();
    }

    if written > MAX_BYTES {
        let _ = write!(
            log,
            "[mmbt cut this log; its last lines follow]\n{}",
            privacy::mask(&tail.lock().concat())
        );
    }
}
