//! A pipeline's own stages: a sandboxed command from published files to published files.

use crate::base::files::{self, Scratch};
use crate::base::text::last_lines;
use crate::base::{Context, Error, Result, blocking, privacy};
use crate::engine::derive::{Derive, Derived, Index};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::Files;
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::pins::SandboxPin;
use crate::plan::{Step, record};
use crate::sandbox::workspace::Workspace;
use crate::sandbox::{self, Access, Ending, Sandbox};
use crate::workloads::cells::sandboxes::SandboxContext;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub const STAGE: Stage = Stage::new("step", 1, Kind::Derive);

/// What a step may read of its campaign, besides `steps/NAME`.
pub const CAMPAIGN_INPUTS: [&str; 6] = [
    "scorecard.json",
    "audit.json",
    "topology.json",
    "grades",
    "corrections",
    "evidence",
];

/// The names that mmbt uses in a step's folder.
pub const RECORD_FILE: &str = "step.json";
pub const LOG_FILE: &str = "step.log";

const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct StepFile {
    pub format: Format<1>,
    /// By their path from the step's folder.
    pub outputs: Files,
    #[serde(flatten)]
    pub stamp: Stamp,
}

pub fn node(name: &str) -> String {
    format!("step/{name}")
}

pub fn path(name: &str, file: &str) -> String {
    format!("steps/{name}/{file}")
}

/// Logs hold times, and a step's record changes even when its outputs do not.
fn is_readable(path: &str) -> bool {
    match path
        .strip_prefix("steps/")
        .and_then(|path| path.split_once('/'))
    {
        Some((_, file)) => ![RECORD_FILE, LOG_FILE].contains(&file),
        None => !path.ends_with(".log"),
    }
}

/// The published files behind each of a step's inputs from its campaign.
fn campaign_files<'a>(step: &'a Step, folder: &Folder, index: &Index) -> Vec<(&'a str, Files)> {
    let mut all = folder.ledger().files();
    all.extend(
        index
            .values()
            .flat_map(|record| record.files.clone())
            .filter(|(path, _)| is_readable(path)),
    );

    let mut by_input = Vec::new();
    for input in &step.reads {
        let files = all
            .iter()
            .filter(|(path, _)| Path::new(path).starts_with(input))
            .map(|(path, digest)| (path.clone(), *digest))
            .collect();
        by_input.push((input.as_str(), files));
    }
    by_input
}

/// All but the sandbox's pin.
pub fn inputs_of(step: &Step, folder: &Folder, index: &Index) -> Inputs {
    let mut inputs = Inputs::default()
        .with("command", Digest::of(&step.command))
        .with("outputs", Digest::of_json(&step.outputs));
    for (path, rule) in &step.files {
        inputs.insert(format!("inputs {path}"), rule.content);
    }
    for (input, files) in campaign_files(step, folder, index) {
        inputs.insert(format!("inputs {input}"), Digest::of_json(&files));
    }
    inputs
}

fn lay_out(step: &Step, folder: &Folder, index: &Index, root: &Path) -> Result<()> {
    let workspace = Workspace::open(root)?;
    for (_, files) in campaign_files(step, folder, index) {
        for (file, digest) in files {
            let mut original = folder.open_checked(&file, digest)?;
            std::io::copy(&mut original, &mut workspace.create(Path::new(&file))?)?;
        }
    }

    for (file, rule) in step.files.iter().filter(|(_, rule)| !rule.is_folder) {
        let mut copy = workspace.create(Path::new(file))?;
        let published = record::path(rule.content, record::OTHER_FILE);
        let mut original = folder.open_checked(&published, rule.content)?;
        std::io::copy(&mut original, &mut copy)?;
        copy.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }

    // No input lies within another, so no link in one tree can redirect the next.
    for (path, rule) in step.files.iter().filter(|(_, rule)| rule.is_folder) {
        record::unpack_tree(folder, rule.content, &root.join(path))?;
    }
    Ok(())
}

fn read_output(root: &Path, name: &str) -> Result<Vec<u8>> {
    let workspace = Workspace::open(root)?;
    let file = workspace.read(Path::new(name))?;
    let mut bytes = Vec::new();
    file.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(Error::failed(format!(
            "it is over the limit of {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )));
    }
    Ok(bytes)
}

/// The outputs by their names, and what the command printed.
pub async fn execute(
    step: &Arc<Step>,
    folder: &Arc<Folder>,
    index: Index,
    context: &SandboxContext,
    spec: &sandbox::Spec,
) -> Result<(Vec<(String, Vec<u8>)>, String)> {
    let root = Scratch::new_in(&context.temp_folder)?;
    {
        let step = step.clone();
        let folder = folder.clone();
        let path = root.path().to_owned();
        blocking(move || lay_out(&step, &folder, &index, &path)).await?;
    }

    let access = Access {
        hidden: vec![context.root.clone()],
        ..Access::default()
    };
    let mut sandbox = Sandbox::new(spec, access, root.path(), &context.temp_folder)?;
    let output = sandbox
        .run(
            &format!("exec 2>&1; {}", step.command),
            Duration::from_secs(step.timeout_s.into()),
            64 << 10,
        )
        .await;
    sandbox.close().await;

    let output = output?;
    let printed = output.stdout.text();
    if output.ending != Ending::Exited(0) {
        return Err(Error::failed(format!(
            "the command {}:\n{}",
            output.ending.describe(step.timeout_s),
            last_lines(&printed, 20)
        )));
    }

    let mut outputs = Vec::new();
    for name in &step.outputs {
        let bytes = read_output(root.path(), name).context(format_args!("its output {name}"))?;
        outputs.push((name.clone(), bytes));
    }
    Ok((outputs, printed))
}

pub struct Run {
    pub folder: Arc<Folder>,
    pub sandbox_context: SandboxContext,
    pub name: String,
    pub step: Arc<Step>,
    /// An imported campaign pins no sandbox, and uses the default.
    pub sandbox: Option<Output<SandboxPin>>,
}

#[async_trait::async_trait]
impl Derive for Run {
    fn main_file(&self) -> String {
        path(&self.name, RECORD_FILE)
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(inputs_of(
            &self.step,
            &self.folder,
            &self.folder.current_outputs(),
        ))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let spec = match self.sandbox {
            Some(node) => job.values.output(node)?.spec.clone(),
            None => sandbox::Spec::default(),
        };
        let (mut made, printed) = job
            .unless_interrupted(execute(
                &self.step,
                &self.folder,
                self.folder.current_outputs(),
                &self.sandbox_context,
                &spec,
            ))
            .await?;

        let outputs = made
            .iter()
            .map(|(name, bytes)| (name.clone(), Digest::of(bytes)))
            .collect();
        let record = StepFile {
            format: Format::FIRST,
            outputs,
            stamp: job.stamp.clone(),
        };
        made.push((RECORD_FILE.to_owned(), pretty_json(&record)?));
        let printed = privacy::mask(&printed);
        if !printed.is_empty() {
            made.push((LOG_FILE.to_owned(), printed.into_bytes()));
        }

        let files = made
            .into_iter()
            .map(|(name, bytes)| (path(&self.name, &name), bytes))
            .collect();
        Ok(Derived {
            files,
            ..Derived::default()
        })
    }
}

/// Whether a file of the project may have this path in a step's workspace, or an output this name.
pub fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| {
        !part.is_empty()
            && part != "."
            && part != ".."
            && !part.starts_with(".git")
            && !part.starts_with(files::TEMP_PREFIX)
    })
}
