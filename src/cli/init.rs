//! `init`: a working project. It never overwrites a file.

use super::init_endpoint::Endpoints;
use super::invocation::{Invocation, Status};
use crate::base::text::shell_word;
use crate::base::{Error, Result, console};
use crate::project::root::Project;
use crate::project::{schemas, shipped, task};
use serde_json::json;
use std::path::PathBuf;

const PIPELINE: &str = "pipelines/demo.yaml";
const WORKFLOW: &str = ".github/workflows/verify.yml";

/// Make a working project
#[derive(clap::Args)]
pub struct Arguments {
    /// By default, the current folder
    dir: Option<PathBuf>,
    #[command(flatten)]
    endpoints: Endpoints,
    /// Also write a GitHub Actions workflow that verifies; in an existing project, only that
    #[arg(long)]
    ci: bool,
}

/// What the workflow says for a part of mmbt's source. One that this copy does not know is left to
/// the repository.
fn source_part(known: &str, variable: &str, what: &str) -> String {
    let is_plain = known
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || ":/._-~%+".contains(c));
    if !known.is_empty() && is_plain {
        return known.to_owned();
    }
    console::warn(format_args!(
        "this mmbt does not know {what}; \
         give it as the variable {variable} in your repository's Actions settings"
    ));
    format!("${{{{ vars.{variable} }}}}")
}

fn workflow() -> String {
    let repository = source_part(
        env!("MMBT_SOURCE_REPOSITORY"),
        "MMBT_REPOSITORY",
        "the URL of its git repository",
    );
    let commit = source_part(
        env!("MMBT_SOURCE_COMMIT"),
        "MMBT_COMMIT",
        "the commit that it was built from",
    );
    shipped::template("verify.yml")
        .replace("@REPOSITORY@", &repository)
        .replace("@COMMIT@", &commit)
}

struct NewFile {
    path: &'static str,
    executable: bool,
    bytes: Vec<u8>,
}

impl NewFile {
    fn plain(path: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            path,
            executable: false,
            bytes: bytes.into(),
        }
    }
}

async fn project_files(
    invocation: &Invocation,
    project: &Project,
    endpoints: &Endpoints,
) -> Result<Vec<NewFile>> {
    let mut files = vec![
        NewFile::plain(".gitattributes", shipped::template("gitattributes")),
        NewFile::plain("cache/.gitignore", crate::engine::store::IGNORE_ALL),
    ];
    if !endpoints.endpoint.is_empty() {
        let pipeline = invocation
            .unless_interrupted(endpoints.pipeline(project))
            .await?;
        files.push(NewFile::plain(PIPELINE, pipeline));
    } else {
        for (path, executable, bytes) in shipped::below("templates/local") {
            files.push(NewFile {
                path,
                executable,
                bytes: bytes.to_vec(),
            });
        }
    }
    Ok(files)
}

fn copy_smoke_suite(project: &Project) -> Result<()> {
    shipped::copy_suite("smoke", &project.root.join("rules/suites"))?;
    let suite = project.root.join("rules/suites/smoke");
    for name in task::task_names(&suite)? {
        schemas::link_task(&project.root, &suite.join(name))?;
    }
    Ok(())
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let dir = arguments.dir.clone().unwrap_or(".".into());
    let project = Project::at(std::path::absolute(dir)?);
    if project.root.exists() && !project.root.is_dir() {
        return Err(
            Error::bad_input(format!("{} is a file", project.root.display())).hint("name a folder"),
        );
    }
    let endpoints = &arguments.endpoints;
    let exists = !project.pipelines()?.is_empty();
    if exists && (!arguments.ci || !endpoints.endpoint.is_empty()) {
        return Err(
            Error::bad_input(format!("{} is a project already", project.root.display()))
                .hint("edit its pipelines/, or name another folder"),
        );
    }

    let mut files = Vec::new();
    if !exists {
        files = project_files(invocation, &project, endpoints).await?;
    }
    if arguments.ci {
        files.push(NewFile::plain(WORKFLOW, workflow()));
    }

    let mut written = Vec::new();
    if !exists && endpoints.suite.is_empty() && !project.root.join("rules/suites/smoke").exists() {
        copy_smoke_suite(&project)?;
        written.push("rules/suites/smoke/");
    }
    for file in &files {
        let path = project.root.join(file.path);
        if path.exists() {
            console::say(format_args!("{} exists, and is left as it is", file.path));
        } else {
            shipped::write_file(&path, file.executable, &file.bytes)?;
            written.push(file.path);
        }
    }
    if written.contains(&PIPELINE) {
        schemas::Kind::Pipeline.link(&project.root, &project.root.join(PIPELINE))?;
    }
    let schemas = if exists {
        Vec::new()
    } else {
        schemas::write_missing(&project.root)?
    };
    written.extend(schemas.iter().map(String::as_str));

    invocation.answer(&json!({"root": project.root, "written": written}), || {
        let lines: String = written
            .iter()
            .map(|path| format!("wrote {path}\n"))
            .collect();
        let flag = match &arguments.dir {
            Some(dir) => format!(" -C {}", shell_word(&dir.to_string_lossy())),
            None => String::new(),
        };
        format!("{lines}Next: mmbt{flag} build")
    });
    Ok(0)
}
