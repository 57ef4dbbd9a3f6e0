//! Whether a sandbox starts, and whether the programs that tasks declare work in it.

use super::{Access, Ending, Kind, Sandbox, Spec};
use crate::base::files::Scratch;
use crate::base::text::{last_lines, one_line, shell_word, shorten};
use crate::base::{Error, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Few programs know all of these, and nearly every one knows some.
const QUESTIONS: [&str; 6] = ["--version", "-v", "-version", "version", "-V", "--help"];

/// Where a program in `/usr` may keep what it needs, and a sandbox shows little or nothing.
const HIDDEN_FOLDERS: [&str; 3] = ["/etc", "/var/lib", "/opt"];

/// The shell's statuses for a program that cannot start, or whose interpreter or library is
/// missing.
const CANNOT_START: [Ending; 2] = [Ending::Exited(126), Ending::Exited(127)];

impl Sandbox {
    /// The first line that each program prints for `--version` or else `-v`, or nothing if it is
    /// missing or cannot start.
    pub async fn versions(
        &mut self,
        programs: &[String],
    ) -> Result<BTreeMap<String, Option<String>>> {
        let mut versions = BTreeMap::new();
        for program in programs {
            let word = shell_word(program);
            let ask = format!(
                "for flag in --version -v; do said=$({word} $flag 2>&1) && echo \"$said\" && \
                 break; done"
            );
            let output = self.run(&ask, TIMEOUT, 2000).await?;

            let version = shorten(
                &one_line(output.stdout.text().lines().next().unwrap_or_default()),
                120,
            );
            if CANNOT_START.contains(&output.ending) {
                versions.insert(program.clone(), None);
            } else {
                versions.insert(program.clone(), Some(version));
            }
        }
        Ok(versions)
    }

    async fn ask(&mut self, program: &str, question: &str) -> Result<(Ending, String)> {
        let output = self
            .run(
                &format!("{} {question} 2>&1", shell_word(program)),
                TIMEOUT,
                2000,
            )
            .await?;
        Ok((output.ending, last_lines(output.stdout.text().trim(), 3)))
    }
}

/// Proves that a sandbox starts and that none of `programs` is broken in it, and finds their
/// versions.
pub async fn try_out(
    spec: &Spec,
    access: Access,
    programs: &[String],
    temp_folder: &Path,
) -> Result<BTreeMap<String, Option<String>>> {
    let workspace = Scratch::new_in(temp_folder)?;
    let mut sandbox = Sandbox::new(spec, access.clone(), workspace.path(), temp_folder)?;

    // A second sandbox sees the hidden folders too. It runs only the fixed questions, and nothing
    // but its exit statuses is read.
    let mut wide_access = access;
    for folder in HIDDEN_FOLDERS {
        if Path::new(folder).is_dir() {
            wide_access
                .mounts
                .push((folder.to_owned(), PathBuf::from(folder)));
        }
    }
    let mut wide = Sandbox::new(spec, wide_access, workspace.path(), temp_folder)?;

    let versions = examine(&mut sandbox, &mut wide, programs).await;
    sandbox.close().await;
    wide.close().await;
    versions
}

async fn examine(
    sandbox: &mut Sandbox,
    wide: &mut Sandbox,
    programs: &[String],
) -> Result<BTreeMap<String, Option<String>>> {
    let output = sandbox.run("true", Duration::from_secs(60), 2000).await?;
    if output.ending != Ending::Exited(0) {
        return Err(Error::failed(format!(
            "the sandbox cannot run bash: {}",
            output.stderr.text().trim()
        ))
        .hint("install bash under /usr/bin or /bin, or in the image"));
    }

    let versions = sandbox.versions(programs).await?;
    for (program, version) in &versions {
        let fault = match version {
            None => fault_at_start(sandbox, program).await?,
            Some(_) if sandbox.kind() == Kind::Bubblewrap => {
                fault_by_comparison(sandbox, wide, program).await?
            }
            Some(_) => None,
        };
        if let Some(fault) = fault {
            let message = format!("the program `{program}` does not work in the sandbox: {fault}");
            return Err(Error::failed(message).hint(
                "it needs something that the sandbox lacks or hides: install all of it under \
                 /usr, or use an image in which it works, with `sandbox: {docker: IMAGE}`",
            ));
        }
    }
    Ok(versions)
}

/// Absent if the program is simply not there.
async fn fault_at_start(sandbox: &mut Sandbox, program: &str) -> Result<Option<String>> {
    let found = sandbox
        .run(
            &format!("command -v {}", shell_word(program)),
            TIMEOUT,
            2000,
        )
        .await?;
    if found.ending != Ending::Exited(0) {
        return Ok(None);
    }
    let (_, said) = sandbox.ask(program, QUESTIONS[0]).await?;
    Ok(Some(said))
}

/// A program that refuses a question may just not know it. It is broken if it answers once it sees
/// the rest.
async fn fault_by_comparison(
    sandbox: &mut Sandbox,
    wide: &mut Sandbox,
    program: &str,
) -> Result<Option<String>> {
    for question in QUESTIONS {
        let (ending, said) = sandbox.ask(program, question).await?;
        if matches!(ending, Ending::Exited(0) | Ending::TimedOut) {
            break;
        }
        let (wide_ending, _) = wide.ask(program, question).await?;
        if wide_ending == Ending::Exited(0) {
            let how = ending.describe(TIMEOUT.as_secs() as u32);
            return Ok(Some(format!(
                "`{program} {question}` works on this machine, and there it {how}: {said}"
            )));
        }
    }
    Ok(None)
}
