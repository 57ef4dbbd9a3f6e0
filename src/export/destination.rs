//! Where an export goes: stdout, a file or a folder, and never into what is published.

use super::atif::Trajectory;
use super::json;
use super::options::Format;
use super::render::Export;
use crate::base::files::{self, Durability};
use crate::base::{Context, Error, Result};
use crate::engine::{ledger, seal};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Component, Path, PathBuf};
use tokio_util::sync::CancellationToken;

pub struct Destination {
    /// The project's `benchmarks/`, where any new folder would be taken for a campaign.
    pub published: PathBuf,
    pub cancel: CancellationToken,
}

/// Fails once mmbt is interrupted, so that a half-written temporary file is removed.
struct Watched<'a, W> {
    inner: W,
    cancel: &'a CancellationToken,
    /// Its reader has gone, as `head` does.
    is_closed: bool,
}

impl<W> Watched<'_, W> {
    fn noting<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl<W: Write> Write for Watched<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let outcome = if self.cancel.is_cancelled() {
            Err(io::Error::other("interrupted"))
        } else {
            self.inner.write(bytes)
        };
        self.noting(outcome)
    }

    fn flush(&mut self) -> io::Result<()> {
        let outcome = self.inner.flush();
        self.noting(outcome)
    }
}

/// With every link followed, as far as the path exists.
fn resolved(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            Component::ParentDir => {
                resolved.pop();
            }
            part => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Ok(resolved)
}

/// A device or a FIFO, which must be written to and not replaced.
fn is_stream(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn is_sealed(folder: &Path) -> bool {
    folder.join(ledger::FILE).exists() && folder.join(seal::SUMS).exists()
}

fn write_all(export: &Export, out: &mut dyn Write) -> Result<()> {
    match export {
        Export::Document(document) => out.write_all(document.text.as_bytes())?,
        Export::Trajectories(all) => {
            for trajectory in all {
                trajectory.write(out)?;
            }
        }
    }
    Ok(())
}

fn write_as_list(trajectories: &[Trajectory], out: &mut dyn Write) -> Result<()> {
    out.write_all(b"{\"trajectories\":[\n")?;
    for (index, trajectory) in trajectories.iter().enumerate() {
        out.write_all(if index > 0 { b"," } else { b"" })?;
        trajectory.write(out)?;
    }
    Ok(out.write_all(b"]}\n")?)
}

impl Destination {
    fn stream(
        &self,
        inner: impl Write,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut out = BufWriter::with_capacity(
            64 << 10,
            Watched {
                inner,
                cancel: &self.cancel,
                is_closed: false,
            },
        );
        let outcome = fill(&mut out).and_then(|()| Ok(out.flush()?));
        match outcome {
            Err(_) if self.cancel.is_cancelled() => Err(Error::interrupted()),
            Err(_) if out.get_ref().is_closed => Ok(()),
            outcome => outcome,
        }
    }

    pub fn print(&self, export: &Export) -> Result<()> {
        self.stream(io::stdout(), |out| write_all(export, out))
    }

    /// As one JSON document, whatever the format.
    pub fn print_json(&self, export: &Export, format: Format) -> Result<()> {
        match export {
            Export::Document(_) if format.is_json() => self.print(export),
            Export::Document(document) => {
                let wrapped = json::pretty(
                    &serde_json::json!({"format": format.name(), "text": document.text}),
                )?;
                self.stream(io::stdout(), |out| Ok(out.write_all(wrapped.as_bytes())?))
            }
            // By way of a file, since a failure halfway must leave stdout to the error's document.
            Export::Trajectories(all) => {
                let mut spool = tempfile::tempfile().context("cannot make a temporary file")?;
                self.stream(&spool, |out| write_as_list(all, out))?;
                spool.rewind()?;
                self.stream(io::stdout(), |out| Ok(io::copy(&mut spool, out).map(drop)?))
            }
        }
    }

    fn write_file(
        &self,
        path: PathBuf,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<PathBuf> {
        if is_stream(&path) {
            self.stream(fs_err::File::options().write(true).open(&path)?, fill)?;
            return Ok(path);
        }

        let real = resolved(&path)?;
        let published = resolved(&self.published)?;
        if let Some(folder) = real
            .ancestors()
            .find(|folder| is_sealed(folder) || *folder == published)
        {
            return Err(Error::bad_input(format!(
                "-o: {} lies in {}, where `verify` would refuse it",
                path.display(),
                folder.display()
            ))
            .hint("name a place outside what is published"));
        }

        files::write_with(&real, Durability::Remakeable, |file| {
            self.stream(file, fill)
        })?;
        Ok(path)
    }

    /// Returns the files that it wrote.
    pub fn write(&self, export: &Export, path: &Path) -> Result<Vec<PathBuf>> {
        let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let ends_in =
            |ending: &str| !is_folder && path.extension().is_some_and(|found| found == ending);
        match export {
            Export::Trajectories(all) if all.len() > 1 && ends_in("json") => {
                Err(Error::bad_input(format!(
                    "-o: a .json file holds one trajectory, and there are {}",
                    all.len()
                ))
                .hint("pick one with --cell, or name a folder or a .jsonl file"))
            }
            Export::Trajectories(all)
                if !ends_in("json") && !ends_in("jsonl") && !is_stream(path) =>
            {
                let mut written = Vec::new();
                for trajectory in all {
                    let file = path.join(trajectory.file());
                    written.push(self.write_file(file, |out| trajectory.write(out))?);
                }
                Ok(written)
            }
            _ => {
                let file = match export {
                    Export::Document(document) if is_folder => path.join(document.file.clone()?),
                    _ => path.to_owned(),
                };
                Ok(vec![self.write_file(file, |out| write_all(export, out))?])
            }
        }
    }
}
