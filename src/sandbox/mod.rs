//! Where a model's commands and a grader's programs run.

mod bounds;
mod bubblewrap;
mod capture;
mod container;
pub mod environment;
mod etc;
mod kind;
mod layout;
mod output;
mod programs;
mod shell;
mod spec;
mod stream;
pub mod workspace;

pub use capture::Captured;
pub use etc::remove_shared_copies;
pub use kind::Kind;
pub use layout::{Access, POLICY, WORKSPACE};
pub use output::{Ending, Output};
pub use programs::try_out;
pub use spec::{Spec, Typed};

use crate::base::Result;
use crate::base::files::Scratch;
use bounds::Watch;
use environment::Environment;
use shell::{Shell, Starting};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Background processes live from one command to the next, until `close` or a timeout. In a task's
/// own container they outlive a timeout too.
pub struct Sandbox {
    spec: Spec,
    access: Access,
    workspace: PathBuf,
    starting: Option<Starting>,
    shell: Option<Shell>,
    /// For a task with its own container, in place of the shell and the workspace.
    environment: Option<Arc<Environment>>,
    has_run: bool,
    watch: Option<Watch>,
    /// Holds `/tmp` and the files by which commands get in and their output gets out.
    private: Scratch,
}

impl Sandbox {
    /// Nothing starts until the first command, `start_early` or `prepare`. The workspace must be
    /// filled by now.
    pub fn new(spec: &Spec, access: Access, workspace: &Path, temp_folder: &Path) -> Result<Self> {
        let private = Scratch::new_in(temp_folder)?;
        for name in ["tmp", "control"] {
            fs_err::create_dir(private.path().join(name))?;
        }
        Ok(Self {
            spec: spec.clone(),
            access,
            workspace: workspace.to_owned(),
            starting: None,
            shell: None,
            environment: None,
            has_run: false,
            watch: Watch::new(spec, [workspace.to_owned(), private.path().join("tmp")]),
            private,
        })
    }

    /// Starts it now, so that the first command need not wait. If that fails, the command tries
    /// again.
    pub fn start_early(&mut self) {
        if self.spec.environment.is_none() {
            self.starting = self.launch().ok();
        }
    }

    /// Starts a task's own container, which must be there even if it gets no command.
    pub async fn prepare(&mut self) -> Result<()> {
        if let Some(spec) = &self.spec.environment
            && self.environment.is_none()
        {
            let started = Environment::start(self.spec.kind, spec, self.private.path()).await?;
            self.environment = Some(Arc::new(started));
        }
        Ok(())
    }

    /// From `prepare` until `end_processes`.
    pub fn environment(&self) -> Option<&Arc<Environment>> {
        self.environment.as_ref()
    }

    fn launch(&self) -> Result<Starting> {
        Starting::launch(
            &self.spec,
            &self.access,
            &self.workspace,
            self.private.path(),
        )
    }

    async fn take_shell(&mut self) -> Result<Shell> {
        if let Some(shell) = self.shell.take() {
            return Ok(shell);
        }
        if let Some(early) = self.starting.take()
            && let Ok(mut shell) = early.ready().await
            && shell.is_alive()
        {
            return Ok(shell);
        }
        self.launch()?.ready().await
    }

    pub fn has_run_a_command(&self) -> bool {
        self.has_run
    }

    pub fn kind(&self) -> Kind {
        self.spec.kind
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Runs a command with bash, keeping the start and end of each stream, `max_bytes` in all.
    /// An error means that the sandbox is broken, never that the command failed.
    /// If the sandbox passed a bound, a last line of `stderr` says so.
    pub async fn run(
        &mut self,
        command: &str,
        timeout: Duration,
        max_bytes: usize,
    ) -> Result<Output> {
        self.prepare().await?;
        if let Some(environment) = &self.environment {
            return environment
                .run(&environment.agent(), command, timeout, max_bytes)
                .await;
        }

        if let Some(watch) = &mut self.watch
            && watch.before_command().await?
            && let Some(ended) = self.shell.take()
        {
            ended.kill().await;
        }

        let is_new = self.shell.is_none();
        let mut shell = self.take_shell().await?;
        self.has_run = true;
        let output = match (&mut self.watch, shell.pid()) {
            (Some(watch), Some(pid)) => {
                watch
                    .during(pid, is_new, shell.run(command, timeout, max_bytes))
                    .await
            }
            _ => shell.run(command, timeout, max_bytes).await,
        };
        match &output {
            Ok(Output {
                ending: Ending::Exited(_),
                ..
            }) => self.shell = Some(shell),
            _ => shell.kill().await,
        }

        let mut output = output?;
        if let Some(watch) = &mut self.watch {
            watch.after_command(&mut output).await?;
        }
        Ok(output)
    }

    /// The value of each bound that it has passed, by its key in a pipeline.
    pub fn bounds_hit(&self) -> BTreeMap<&'static str, u64> {
        self.watch
            .as_ref()
            .map(|watch| watch.hit().clone())
            .unwrap_or_default()
    }

    /// Hands a file to the next command, and returns the path by which it can read it.
    pub fn offer(&self, bytes: &[u8]) -> Result<String> {
        if let Some(environment) = &self.environment {
            return environment.offer(bytes);
        }

        let control = self.private.path().join("control");
        fs_err::write(control.join("offered"), bytes)?;
        Ok(format!(
            "{}/offered",
            shell::control_path(self.spec.kind, &control)
        ))
    }

    /// Whether a port that a command binds is one of this machine's.
    pub fn shares_network(&self) -> bool {
        self.access.network || self.spec.kind == Kind::None
    }

    /// Returns once nothing that was started here runs any more.
    pub async fn end_processes(&mut self) {
        if let Some(environment) = self.environment.take() {
            environment.close().await;
        }
        if let Some(unused) = self.starting.take() {
            unused.close().await;
        }
        if let Some(shell) = self.shell.take() {
            shell.close().await;
        }
        if let Some(watch) = &mut self.watch {
            watch.finish().await;
        }
    }

    /// Ends its processes, and removes its `/tmp`.
    pub async fn close(mut self) {
        self.end_processes().await;
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }
}
