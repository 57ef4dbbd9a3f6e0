//! The scorers that run code, in the sandbox: an item's tests, and a user's program.

use super::grade::Grade;
use super::sheet::Case;
use crate::base::files::Scratch;
use crate::base::text::last_lines;
use crate::base::{Error, Result, privacy, processors, round};
use crate::checks::Verdict;
use crate::engine::{Digest, Folder};
use crate::plan::dataset::Scorer;
use crate::plan::record;
use crate::sandbox::{self, Access, Ending, Output, Sandbox};
use crate::scorers::{Mark, code};
use crate::workloads::cells::sandboxes::SandboxContext;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value as Json, json};
use std::time::Duration;

const RUN_TESTS: &str = include_str!("../../scorers/run_tests.py");
/// How `run_tests.py` says that the tests themselves are at fault.
const FAULTY_TESTS: i32 = 3;
const NOT_FOUND: i32 = 127;

const MAX_PRINTED_BYTES: usize = 64 << 20;

/// Where a scorer's code runs.
pub struct Programs<'a> {
    /// The folder that publishes the scorer's files.
    pub rules: &'a Folder,
    pub context: &'a SandboxContext,
    pub sandbox: &'a sandbox::Spec,
}

/// What a program printed is published with the grade.
fn last_words(output: &Output) -> String {
    privacy::mask(&last_lines(&output.stderr.text(), 1))
}

impl Programs<'_> {
    /// `command` gets the path of a file that holds `input`.
    async fn run(
        &self,
        workspace: &Scratch,
        input: &[u8],
        command: impl Fn(&str) -> String,
        timeout_s: u32,
    ) -> Result<Output> {
        let access = Access {
            hidden: vec![self.context.root.clone()],
            ..Access::default()
        };
        let temp_folder = &self.context.temp_folder;
        let mut sandbox = Sandbox::new(self.sandbox, access, workspace.path(), temp_folder)?;
        let command = command(&crate::base::text::shell_word(&sandbox.offer(input)?));
        let timeout = Duration::from_secs(timeout_s.into());
        let output = sandbox.run(&command, timeout, MAX_PRINTED_BYTES).await;
        sandbox.close().await;
        output
    }

    async fn test(&self, case: &Case, timeout_s: u32) -> Result<Grade> {
        if let Some(grade) = Grade::by_ending(case) {
            return Ok(grade);
        }
        let Some(program) = code::program(&case.text(), &case.answer.start) else {
            return Ok(Mark::no_answer().into());
        };

        let workspace = Scratch::new_in(&self.context.temp_folder)?;
        let files = [
            ("run_tests.py", RUN_TESTS),
            ("reply.py", &program),
            ("tests.py", &case.answer.tests),
        ];
        for (name, text) in files {
            fs_err::write(workspace.path().join(name), text)?;
        }
        // Only tests that ran to their end print it, so code that exits early does not pass.
        let token = format!("{:032x}", fastrand::u128(..));
        let command = |input: &str| format!("python3 -I run_tests.py reply.py tests.py <{input}");
        let output = self.run(&workspace, token.as_bytes(), command, timeout_s);
        let output = output.await?;

        let grade = match output.ending {
            Ending::Exited(0) if output.stdout.text().trim_end().ends_with(&token) => {
                Grade::new(Verdict::Pass, None)
            }
            Ending::Exited(FAULTY_TESTS) => Grade::unscored(&last_words(&output)),
            Ending::Exited(1) => Grade::new(Verdict::Fail, Some(&last_words(&output))),
            ending => {
                let reason = format!("the code {}", ending.describe(timeout_s));
                Grade::new(Verdict::Fail, Some(&reason))
            }
        };
        let own_code = program.strip_prefix(&case.answer.start).unwrap_or(&program);
        Ok(grade.with_extracted(Some(own_code.trim_matches('\n'))))
    }

    /// Without Python every reply would fail its tests.
    async fn confirm_python(&self) -> Result<()> {
        let workspace = Scratch::new_in(&self.context.temp_folder)?;
        let output = self.run(&workspace, b"", |_| "python3 -I -c ''".to_owned(), 60);
        match output.await?.ending {
            Ending::Exited(0) => Ok(()),
            Ending::Exited(NOT_FOUND) => Err(Error::failed("the sandbox lacks `python3`")
                .hint("install it under /usr, or add it to the image; the replies are kept")),
            ending => Err(Error::failed(format!("`python3` {}", ending.describe(60)))),
        }
    }

    async fn test_all(&self, cases: &[Case], timeout_s: u32) -> Result<Vec<Grade>> {
        self.confirm_python().await?;
        let mut tests = Vec::new();
        for case in cases {
            tests.push(self.test(case, timeout_s));
        }
        stream::iter(tests)
            .buffered(processors())
            .try_collect()
            .await
    }

    async fn ask_program(
        &self,
        cases: &[&Case],
        command: &str,
        files: Option<Digest>,
        timeout_s: u32,
    ) -> Result<Vec<Grade>> {
        let workspace = Scratch::new_in(&self.context.temp_folder)?;
        if let Some(tree) = files {
            record::unpack_tree(self.rules, tree, workspace.path())?;
        }
        let mut input = Vec::new();
        for case in cases {
            serde_json::to_writer(&mut input, &line_for_program(case))?;
            input.push(b'\n');
        }

        let with_input = |input: &str| format!("set -o pipefail\n{{\n{command}\n}} <{input}");
        let output = self.run(&workspace, &input, with_input, timeout_s).await?;
        let grades = match output.ending {
            Ending::Exited(0) => grades_in(&output.stdout.text(), cases),
            ending => Err(format!(
                "{}: {}",
                ending.describe(timeout_s),
                last_words(&output)
            )),
        };
        Ok(grades.unwrap_or_else(|fault| {
            vec![Grade::unscored(&format!("the program {fault}")); cases.len()]
        }))
    }

    pub async fn grade(&self, scorer: &Scorer, cases: &[Case]) -> Result<Vec<Grade>> {
        let (command, files, timeout_s) = match scorer {
            _ if cases.is_empty() => return Ok(Vec::new()),
            Scorer::Tests { timeout_s } => return self.test_all(cases, *timeout_s).await,
            Scorer::Program {
                command,
                files,
                timeout_s,
            } => (command, *files, *timeout_s),
            Scorer::Builtin { .. } | Scorer::Regex(_) => {
                return Err(Error::failed("this scorer runs no program"));
            }
        };

        let mut whole: Vec<_> = cases.iter().collect();
        whole.retain(|case| Grade::by_ending(case).is_none());
        let said = self.ask_program(&whole, command, files, timeout_s).await?;
        let mut said = said.into_iter();
        let grades = cases.iter();
        Ok(grades
            .filter_map(|case| Grade::by_ending(case).or_else(|| said.next()))
            .collect())
    }
}

fn line_for_program(case: &Case) -> Json {
    let mut calls = Vec::new();
    for call in &case.entry.reply.tool_calls {
        let parsed = call.parsed_arguments().map(Json::Object);
        let arguments = parsed.unwrap_or_else(|_| call.arguments.as_str().into());
        calls.push(json!({"name": call.name, "arguments": arguments}));
    }
    json!({
        "id": case.question.id,
        "prompt": case.question.prompt(),
        "answer": case.answer.answer,
        "reply": case.text(),
        "tool_calls": calls,
        "row": case.answer.row,
    })
}

fn verdict_named(word: &str) -> Option<Verdict> {
    serde_json::from_value(word.trim().to_lowercase().into()).ok()
}

/// `said` is the object that the program printed for the case.
fn grade_in(said: &Json, case: &Case) -> Result<Grade, String> {
    let id = &case.question.id;
    if said["id"].as_str().is_some_and(|named| named != id) {
        return Err(format!(
            "printed the verdict of {} in place of {id}'s",
            said["id"]
        ));
    }
    let Some(verdict) = said["verdict"].as_str().and_then(verdict_named) else {
        return Err(format!(
            "printed no `verdict` of pass, fail or unscored for {id}"
        ));
    };

    let text = |field| said[field].as_str().map(privacy::mask_sandboxed);
    let mut grade = Grade::new(verdict, text("reason").as_deref());
    grade.no_answer = verdict == Verdict::Fail && said["no_answer"] == true;
    match said["score"].as_f64() {
        None if said["score"].is_null() => {}
        Some(_) if verdict == Verdict::Unscored => {}
        Some(score) if (0.0..=1.0).contains(&score) => grade.score = round(score, 6),
        _ => {
            return Err(format!(
                "gave {id} the score {}, not one from 0 to 1",
                said["score"]
            ));
        }
    }
    Ok(grade.with_extracted(text("extracted").as_deref()))
}

/// A verdict is a JSON object on a line, or the bare word. Other lines are passed over.
fn grades_in(printed: &str, cases: &[&Case]) -> Result<Vec<Grade>, String> {
    let mut verdicts = Vec::new();
    for line in printed.lines() {
        match serde_json::from_str::<Json>(line) {
            Ok(said) if said.is_object() => verdicts.push(said),
            _ if verdict_named(line).is_some() => verdicts.push(json!({"verdict": line})),
            _ => {}
        }
    }
    if verdicts.len() != cases.len() {
        return Err(format!(
            "printed {} verdicts for {} replies; it must print a line such as \
             {{\"verdict\": \"pass\"}} for each",
            verdicts.len(),
            cases.len()
        ));
    }
    let pairs = verdicts.iter().zip(cases);
    pairs.map(|(said, case)| grade_in(said, case)).collect()
}
