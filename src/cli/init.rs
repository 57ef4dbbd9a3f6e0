//! `init`: a working project. It never overwrites a file.

use super::invocation::{Invocation, Status};
use crate::base::text::shell_word;
use crate::base::{Error, Result, console, secrets};
use crate::project::root::Project;
use crate::project::{schemas, shipped, task, validate};
use crate::serve::client::Client;
use crate::serve::identity;
use serde_json::json;
use std::path::PathBuf;

const PIPELINE: &str = "pipelines/demo.yaml";
const WORKFLOW: &str = ".github/workflows/verify.yml";

/// Make a working project
#[derive(clap::Args)]
pub struct Arguments {
    /// By default, the current folder
    dir: Option<PathBuf>,
    /// Use a server that you already run (llama.cpp, vLLM, Ollama, LM Studio)
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// The model's name on that server; by default the first that it lists
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    model: Option<String>,
    /// The variable that holds that server's key
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    api_key_env: Option<String>,
    /// Also write a GitHub Actions workflow that verifies; in an existing project, only that
    #[arg(long)]
    ci: bool,
}

async fn first_model(url: &str, arguments: &Arguments) -> Result<Option<String>> {
    let key = arguments.api_key_env.as_deref().and_then(secrets::from_env);
    let models = Client::new(url, key)?.models().await?;
    let names = identity::listed_names(&models);
    if let [first, others @ ..] = &names[..]
        && !others.is_empty()
    {
        console::say(format_args!(
            "using the model {first}; the server also has {}",
            others.join(", ")
        ));
    }
    Ok(names.first().map(|name| name.to_string()))
}

async fn endpoint_pipeline(typed: &str, arguments: &Arguments) -> Result<String> {
    let url = if typed.contains("://") {
        validate::base_url(typed)?
    } else {
        validate::base_url(&format!("http://{typed}"))?
    };
    let name = match &arguments.model {
        Some(name) => Some(name.clone()),
        None => first_model(&url, arguments).await.unwrap_or_else(|error| {
            console::warn(format_args!(
                "{url} does not answer yet ({error}); \
                 if it will serve several models, set `model.name`"
            ));
            None
        }),
    };

    // JSON is YAML too, and keeps any name as text.
    let model = match name {
        Some(name) => format!("{{name: {}}}", json!(name)),
        None => "{}".to_owned(),
    };
    let key = match &arguments.api_key_env {
        Some(name) => format!("api_key_env: {}", json!(name)),
        None => "# api_key_env: MY_SERVER_KEY".to_owned(),
    };
    Ok(shipped::template("endpoint.yaml")
        .replace("@URL@", &json!(url).to_string())
        .replace("@KEY@", &key)
        .replace("@MODEL@", &model))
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

async fn project_files(invocation: &Invocation, arguments: &Arguments) -> Result<Vec<NewFile>> {
    let mut files = vec![
        NewFile::plain(".gitattributes", shipped::template("gitattributes")),
        NewFile::plain("cache/.gitignore", crate::engine::store::IGNORE_ALL),
    ];
    if let Some(url) = &arguments.endpoint {
        let pipeline = invocation
            .unless_interrupted(endpoint_pipeline(url, arguments))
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
    let exists = !project.pipelines()?.is_empty();
    if exists && (!arguments.ci || arguments.endpoint.is_some()) {
        return Err(
            Error::bad_input(format!("{} is a project already", project.root.display()))
                .hint("edit its pipelines/, or name another folder"),
        );
    }

    let mut files = Vec::new();
    if !exists {
        files = project_files(invocation, &arguments).await?;
    }
    if arguments.ci {
        files.push(NewFile::plain(WORKFLOW, workflow()));
    }

    let mut written = Vec::new();
    if !exists && !project.root.join("rules/suites/smoke").exists() {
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
