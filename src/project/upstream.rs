//! Turns a checkout of the MMBT repository into suites that run its prompts, inputs and graders
//! unchanged.

use super::copy::copy_folder;
use super::shipped::{self, write_file};
use crate::agent::limits;
use crate::base::files::{self, Scratch};
use crate::base::{Error, Result, yaml};
use crate::engine::archive::GIT_FOLDER;
use serde::Serialize;
use serde_json::json;
use std::path::{Path, PathBuf};

const INPUT_INSIDE: &str = "/input/repo";
const HISTORIES: [&str; 2] = ["_starter_git_history", "_agent_git_history"];

/// What differs from the original harness, whatever the checkout.
const DIFFERENCES: [&str; 10] = [
    "The sandbox is the pipeline's. For the original's programs, build tooling/Dockerfile as \
     bench-sandbox:latest and set `sandbox: {docker: bench-sandbox:latest}`.",
    "The sandbox has no Docker socket and no GPU, and only /workspace and /tmp are writable, so \
     pip installs only below those.",
    "`bash` takes no `workdir` or `timeout_s`, and gives the first and last 20 KB of both \
     streams together; `read_file` gives a file's first 90 KB. The tools' descriptions are \
     mmbt's.",
    "Each replicate has its own seed, the base plus its number; the original sends 42 every time.",
    "Replies are streamed, with no `max_tokens` unless a limit is set, and time out on silence, \
     not after 3,600 s.",
    "A loop ends at the thirtieth like call, not at the next five-minute check, and the cell is \
     still graded.",
    "The test for a stuck run counts .git/objects as part of the workspace.",
    "The graders of phase 1 get the starter as the model saw it, with its history as .git.",
    "A fault of the server's is excluded and tried again; the original counts it against the \
     model.",
    "A grader that crashes or says GRADER_FAILED gives `unscored`, and STRUCTURAL_PASS gives \
     `pass`.",
];

/// How a family's grader is called.
#[derive(Clone, Copy)]
enum Convention {
    /// With this task word, the workspace and the starter.
    PhaseOne(&'static str),
    WorkspaceOnly,
    /// With its stem's file in `ground_truth/`.
    Key,
    /// No input, and a rubric for a key.
    Rubric,
    /// With this file of its input.
    KeyInInput(&'static str),
}

/// Name, prompt, stem and convention.
type Family = (&'static str, &'static str, &'static str, Convention);

const FAMILIES: [Family; 12] = [
    (
        "p1_bugfix",
        "task_code_adoption.md",
        "phase1",
        Convention::PhaseOne("bugfix"),
    ),
    (
        "p1_testwrite",
        "task_test_writing.md",
        "phase1",
        Convention::PhaseOne("testwrite"),
    ),
    (
        "p1_refactor",
        "task_refactoring.md",
        "phase1",
        Convention::PhaseOne("refactor"),
    ),
    (
        "p2_extract",
        "task_extraction.md",
        "phase2_extraction",
        Convention::Key,
    ),
    (
        "p2_ci",
        "task_ci_failure.md",
        "phase2_ci_failure",
        Convention::WorkspaceOnly,
    ),
    (
        "p2_hallucination",
        "task_hallucination.md",
        "phase2_hallucination",
        Convention::Key,
    ),
    (
        "p2_triage",
        "task_triage.md",
        "phase2_triage",
        Convention::Key,
    ),
    (
        "p3_doc",
        "task_doc_synthesis.md",
        "phase3_doc_synthesis",
        Convention::Key,
    ),
    (
        "p3_business",
        "task_business_memo.md",
        "phase3_business_memo",
        Convention::Key,
    ),
    (
        "p3_market",
        "task_market_research.md",
        "phase3_market_research",
        Convention::Rubric,
    ),
    (
        "p3_writing",
        "task_writing_editing.md",
        "phase3_writing_editing",
        Convention::KeyInInput("audience_briefs.json"),
    ),
    (
        "p3_pm",
        "task_project_mgmt.md",
        "phase3_project_mgmt",
        Convention::Key,
    ),
];

#[derive(Default, Serialize)]
pub struct Report {
    /// As `SUITE/TASK`.
    pub tasks: Vec<String>,
    /// Each with the files that the checkout lacks for it.
    pub lacking: Vec<(String, Vec<String>)>,
    pub differences: Vec<String>,
}

/// One family's files, by their path from `tooling/`.
struct FamilyFiles {
    prompt: String,
    input: Option<String>,
    system: Option<String>,
    /// The grader and its arguments, for the shell.
    call: String,
    needed: Vec<String>,
}

struct Checkout {
    tooling: PathBuf,
    network: bool,
}

impl Checkout {
    fn open(dir: &Path, network: bool) -> Result<Self> {
        for tooling in [dir.join("tooling"), dir.to_owned()] {
            if tooling.join("tasks").is_dir() && tooling.join("graders").is_dir() {
                return Ok(Self { tooling, network });
            }
        }
        let message = format!(
            "{} has no tooling/tasks/ and tooling/graders/",
            dir.display()
        );
        let hint = "name the top of a checkout of MMBT-Messy-Model-Bench-Tests";
        Err(Error::bad_input(message).hint(hint))
    }

    /// An empty folder, such as a submodule that was never fetched, does not count.
    fn has(&self, path: &str) -> bool {
        let path = self.tooling.join(path);
        path.is_file() || std::fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// The first of the places where a checkout may keep a grader's key.
    fn key_path(&self, file: &str, is_v2: bool) -> String {
        if is_v2 {
            for folder in [
                "graders/v2/ground_truth",
                "graders/v2",
                "graders/ground_truth/v2",
            ] {
                let path = format!("{folder}/{file}");
                if self.has(&path) {
                    return path;
                }
            }
        }
        format!("graders/ground_truth/{file}")
    }

    /// The module that the grader of phase 1 imports. A second version may use the first's.
    fn code_grader_path(&self, version: &str) -> String {
        let versioned = format!("graders/{version}code_task_grader.py");
        let first = "graders/code_task_grader.py";
        if !self.has(&versioned) && self.has(first) {
            return first.to_owned();
        }
        versioned
    }

    /// A second version's prompt and grader are a pair, so one is used only with the other.
    fn files_of(&self, family: Family, wants_v2: bool) -> FamilyFiles {
        let (name, prompt, stem, convention) = family;
        let is_v2 = wants_v2
            && self.has(&format!("tasks/v2/{prompt}"))
            && self.has(&format!("graders/v2/{stem}_grade.py"));
        let version = if is_v2 { "v2/" } else { "" };
        let prompt = format!("tasks/{version}{prompt}");
        let grader = format!("graders/{version}{stem}_grade.py");

        let input = match convention {
            Convention::PhaseOne(_) => Some("inputs/code-task-starter".to_owned()),
            Convention::Rubric => None,
            _ => Some(format!("inputs/{stem}")),
        };
        let (extra, arguments) = match convention {
            Convention::PhaseOne(word) => {
                let module = if word == "refactor" {
                    None
                } else {
                    Some(self.code_grader_path(version))
                };
                (module, format!("{word} \"$PWD\" {INPUT_INSIDE}"))
            }
            Convention::WorkspaceOnly => (None, "\"$PWD\"".to_owned()),
            Convention::KeyInInput(file) => (
                Some(format!("inputs/{stem}/{file}")),
                format!("\"$PWD\" {INPUT_INSIDE}/{file}"),
            ),
            Convention::Key | Convention::Rubric => {
                let is_rubric = matches!(convention, Convention::Rubric);
                let suffix = if is_rubric { "_rubric" } else { "" };
                let key = self.key_path(&format!("{stem}{suffix}.json"), is_v2);
                (Some(key.clone()), format!("\"$PWD\" $MMBT_LIB/{key}"))
            }
        };

        let system = Some(format!("prompts/{name}_system.md"))
            .filter(|path| name == "p1_testwrite" && self.has(path));
        let needed = [prompt.clone(), grader.clone()]
            .into_iter()
            .chain(input.clone())
            .chain(extra)
            .collect();
        FamilyFiles {
            prompt,
            input,
            system,
            call: format!("$MMBT_LIB/{grader} {arguments}"),
            needed,
        }
    }

    /// Writes each family whose files the checkout has, and reports the others.
    fn write_suite(
        &self,
        suites: &Path,
        suite: &str,
        wants_v2: bool,
        report: &mut Report,
    ) -> Result<()> {
        for family in FAMILIES {
            let parts = self.files_of(family, wants_v2);
            let id = format!("{suite}/{}", family.0);
            let missing: Vec<_> = parts
                .needed
                .iter()
                .filter(|path| !self.has(path))
                .map(|path| format!("tooling/{path}"))
                .collect();
            if !missing.is_empty() {
                report.lacking.push((id, missing));
                continue;
            }

            self.write_task(&parts, &suites.join(&id))?;
            if wants_v2 && !parts.prompt.contains("v2/") {
                report
                    .differences
                    .push(format!("{id} has no second version, and is the first."));
            }
            report.tasks.push(id);
        }
        Ok(())
    }

    fn write_task(&self, parts: &FamilyFiles, folder: &Path) -> Result<()> {
        for (name, source) in [
            ("prompt.md", Some(&parts.prompt)),
            ("system.md", parts.system.as_ref()),
        ] {
            if let Some(source) = source {
                let prompt = fs_err::read(self.tooling.join(source))?;
                write_file(&folder.join(name), false, &prompt)?;
            }
        }
        write_empty_repository(&folder.join("input").join(GIT_FOLDER))?;

        let limits = json!({
            "turns": 10_000,
            "wall_s": limits::MAX,
            "command_s": 300,
            "repeats": 30,
            "idle_turns": if parts.system.is_some() { 250 } else { 500 },
        });
        let mut task =
            json!({"programs": ["git", "python3"], "network": self.network, "limits": limits});
        if parts.system.is_some() {
            task["gate"] = ["CHANGELOG.md", "decisions.md", "research.md"]
                .map(|name| json!({"run": format!("find . -maxdepth 3 -name {name} | grep -q .")}))
                .into();
        }
        if let Some(input) = &parts.input {
            let mounted = folder.join("mounts/repo");
            copy_folder(&self.tooling.join(input), &mounted)?;
            if let Some(history) = HISTORIES
                .iter()
                .map(|name| mounted.join(name))
                .find(|path| path.is_dir())
            {
                fs_err::rename(history, mounted.join(GIT_FOLDER))?;
            }
            task["mounts"] = json!({INPUT_INSIDE: "mounts/repo"});
        }
        write_file(
            &folder.join("task.yaml"),
            false,
            yaml::to_string(&task)?.as_bytes(),
        )?;

        let grader = format!("python3 -B $MMBT_LIB/call_grader.py {}", parts.call);
        let check = json!({"grader": grader, "timeout_s": 1800});
        write_file(
            &folder.join("grade.yaml"),
            false,
            yaml::to_string(&json!({"checks": [check]}))?.as_bytes(),
        )
    }
}

/// Returns the object's id.
fn write_git_object(git: &Path, kind: &str, body: &str) -> Result<String> {
    use sha1::Digest as _;
    let object = format!("{kind} {}\0{body}", body.len());
    let id = hex::encode(sha1::Sha1::digest(&object));

    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::Write::write_all(&mut packed, object.as_bytes())?;
    let path = git.join("objects").join(&id[..2]).join(&id[2..]);
    write_file(&path, false, &packed.finish()?)?;
    Ok(id)
}

/// A repository with one empty commit, the same bytes on every machine.
fn write_empty_repository(git: &Path) -> Result<()> {
    let person = "agent <agent@sandbox.invalid> 0 +0000";
    let tree = write_git_object(git, "tree", "")?;
    let body = format!("tree {tree}\nauthor {person}\ncommitter {person}\n\nStart\n");
    let commit = write_git_object(git, "commit", &body)?;

    let config = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\
                  [user]\n\tname = agent\n\temail = agent@sandbox.invalid\n";
    let files = [
        ("HEAD", "ref: refs/heads/main\n"),
        ("config", config),
        ("refs/heads/main", &format!("{commit}\n")),
    ];
    for (name, content) in files {
        write_file(&git.join(name), false, content.as_bytes())?;
    }
    Ok(())
}

impl Report {
    /// The text of `DIFFERENCES.md`.
    fn page(&self) -> String {
        let mut page = "# Differences from the original harness\n\n".to_owned();
        for difference in &self.differences {
            page += &format!("- {difference}\n");
        }
        for (id, paths) in &self.lacking {
            page += &format!(
                "- {id} is left out: the checkout lacks {}.\n",
                paths.join(", ")
            );
        }
        page
    }
}

/// Writes the suite `name`, and `NAME-v2` too if the checkout has second versions.
pub fn import(dir: &Path, suites: &Path, name: &str, network: bool) -> Result<Report> {
    let checkout = Checkout::open(dir, network)?;
    let mut versions = vec![(name.to_owned(), false)];
    if checkout.has("tasks/v2") && checkout.has("graders/v2") {
        versions.push((format!("{name}-v2"), true));
    }

    let mut report = Report {
        differences: DIFFERENCES.map(str::to_owned).into(),
        ..Report::default()
    };
    if !network {
        let line = "There is no network; the original's is open, and p2_ci and p3_market need it.";
        report.differences.push(line.to_owned());
    }

    let staged = Scratch::new_in(suites.parent().unwrap_or(suites))?;
    for (suite, wants_v2) in versions {
        if suites.join(&suite).exists() {
            return Err(Error::bad_input(format!("rules/suites/{suite} exists"))
                .hint("remove it, or choose another name with --suite"));
        }
        checkout.write_suite(staged.path(), &suite, wants_v2, &mut report)?;
    }
    if report.tasks.is_empty() {
        let lacks: String = report
            .lacking
            .iter()
            .map(|(id, paths)| format!("\n  {id}: {}", paths.join(", ")))
            .collect();
        return Err(Error::bad_input(format!(
            "{} lacks files of every family:{lacks}",
            dir.display()
        )));
    }

    let page = report.page();
    fs_err::create_dir_all(suites)?;
    for suite in files::visible_entries(staged.path())? {
        copy_folder(
            &checkout.tooling.join("graders"),
            &suite.join("_lib/graders"),
        )?;
        let caller = shipped::template("call_grader.py");
        write_file(&suite.join("_lib/call_grader.py"), false, caller.as_bytes())?;
        write_file(&suite.join("DIFFERENCES.md"), false, page.as_bytes())?;
        fs_err::rename(&suite, suites.join(files::name_of(&suite)))?;
    }
    Ok(report)
}
