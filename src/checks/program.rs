//! `run`, `grader` and `completion_tag`: programs that judge a copy of the workspace, in a sandbox
//! of their own.

use super::guard::{self, Guard, Watch, limits, need};
use super::script::steps::{self, Step};
use super::script::{self, Statement};
use super::slips::{Survey, Traces};
use super::{Check, CheckRunner, Defect, Finding, Verdict, hollow, said};
use crate::base::text::{one_line, shell_word, shorten};
use crate::base::{Result, blocking};
use crate::sandbox::{self, Access, Ending, Output, Sandbox};
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

const DEFAULT_TIMEOUT_S: u32 = 600;
const MAX_PRINTED_BYTES: usize = 2 << 20;
const MAX_LOGGED_CHARS: usize = 64 << 10;
const MAX_LOGGED_PROGRAMS: usize = 20;

/// Prints something if a link, in a folder that the model's programs can write, leads into the key
/// or to the files that a process has open.
const FIND_LINK: &str = concat!(
    "shopt -s globstar dotglob nullglob\n",
    r"find /workspace /tmp /dev/shm -type l \( -lname '*/proc' -o -lname '*/proc/*' -o ",
    r"-lname '*/dev/fd*' \) 2>/dev/null",
    "\n",
    "mapfile -d '' links < <(find /workspace /tmp /dev/shm -type l -print0 2>/dev/null)\n",
    "((${#links[@]})) && for secret in /mmbt /mmbt/{key,lib,task_key,guard}/**; do\n",
    r#"  for link in "${links[@]}"; do [[ $link -ef $secret ]] && echo found && exit; "#,
    "done\n",
    "done",
);

pub async fn examine(
    check: &Check,
    copy: &Path,
    runner: &CheckRunner,
    log: &mut String,
) -> Result<Finding> {
    if let Some(place) = &check.completion_tag {
        return completion_tag(check, place, copy, runner, log).await;
    }
    let command = command_of(check);
    let _ = writeln!(log, "$ {command}");

    let statements = script::parse(command);
    let known = statements.as_deref().unwrap_or_default();
    let survey = Survey::of(command, known, &runner.access);
    if let Some(slip) = &survey.slip {
        return Ok(Finding::unscored(check, slip.clone()));
    }

    let watch = watch_for(check, statements.as_deref(), runner);
    if watch == Watch::Everything
        && let Some(exposure) = limits::exposure(&survey.keyed_texts)
    {
        return Ok(Finding::unscored(check, exposure));
    }

    if let Some(file) = hollow::false_runner(known, copy, &runner.access) {
        let reason = format!("the workspace's {file} takes the place of Python's test runner");
        return Ok(Finding::new(check, Verdict::Fail, [reason]));
    }

    let mut program = ProgramCheck::new(check, known, &survey, watch, copy, runner)?;
    let finding = program.finding(&runner.programs, log).await;
    program.sandbox.close().await;

    let finding = finding?;
    if finding.verdict == Verdict::Fail
        && watch == Watch::Everything
        && need::may_need_key(&program.guard, &survey, &runner.access, &program.printed)
        && passes_with_key(check, known, &survey, runner, log).await?
    {
        let reason = format!(
            "the check passes only if its programs can read the key, and `{}` could not; if \
             such a program is yours, set `shares_key: true` on the check, and start the \
             model's with `$MMBT_RUN`",
            shown(&program.guard.keyless().join("`, `"))
        );
        return Ok(Finding::unscored(check, reason));
    }
    if finding.verdict == Verdict::Pass && check.run.is_some() && statements.is_none() {
        let reason =
            "mmbt cannot tell the command's steps apart; put it in a script in key/, and run that";
        return Ok(Finding::unscored(check, reason.to_owned()));
    }
    Ok(finding)
}

/// Runs the check on a fresh copy, as `shares_key` would.
async fn passes_with_key(
    check: &Check,
    statements: &[Statement],
    survey: &Survey,
    runner: &CheckRunner,
    log: &mut String,
) -> Result<bool> {
    let copy = runner.copy_workspace().await?;
    let root = copy.path().to_owned();
    blocking(move || sandbox::workspace::Workspace::open(&root)?.cut_links_out()).await?;

    let _ = writeln!(log, "[once more, with the key shared]");
    let watch = Watch::OnRequest;
    let mut program = ProgramCheck::new(check, statements, survey, watch, copy.path(), runner)?;
    let finding = program.finding(&[], log).await;
    program.sandbox.close().await;
    let finding = finding?;
    Ok(finding.verdict == Verdict::Pass || finding.is_in_doubt)
}

fn command_of(check: &Check) -> &str {
    let command = check.run.as_ref().or(check.grader.as_ref());
    command.map_or("", String::as_str)
}

fn has_key(access: &Access) -> bool {
    let mut secrets = access
        .folders
        .iter()
        .filter(|(variable, _)| *variable != "MMBT_INPUT");
    secrets.any(|(_, folder)| {
        std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_some())
    })
}

fn watch_for(check: &Check, statements: Option<&[Statement]>, runner: &CheckRunner) -> Watch {
    let may_start_programs = statements.is_none_or(|statements| {
        script::all_commands(statements)
            .iter()
            .any(|(_, command)| command.may_start_programs())
    });
    // The reading does not look into here-documents and parameters, which can hold commands.
    let command = command_of(check);
    let may_hide_commands = ["<<", "${", "$((", "`", "PATH"]
        .iter()
        .any(|sign| command.contains(sign));

    if runner.sandbox.kind == sandbox::Kind::None || !(may_start_programs || may_hide_commands) {
        Watch::Nothing
    } else if check.shares_key {
        Watch::OnRequest
    } else if has_key(&runner.access) {
        Watch::Everything
    } else {
        Watch::EverythingWithoutKey
    }
}

/// Logs the version of each program, and gives the finding for one that is missing.
async fn missing_program(
    check: &Check,
    programs: &[String],
    sandbox: &mut Sandbox,
    log: &mut String,
) -> Result<Option<Finding>> {
    for (program, version) in sandbox.versions(programs).await? {
        let Some(version) = version else {
            return Ok(Some(Finding::of_machine(
                check,
                format!("the sandbox lacks the program `{program}`"),
            )));
        };
        let _ = writeln!(log, "[{program}: {version}]");
    }
    Ok(None)
}

fn timeout_s(check: &Check) -> u32 {
    check.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S)
}

async fn run_logged(
    check: &Check,
    command: &str,
    sandbox: &mut Sandbox,
    log: &mut String,
) -> Result<Output> {
    let output = sandbox
        .run(
            command,
            Duration::from_secs(timeout_s(check).into()),
            MAX_PRINTED_BYTES,
        )
        .await?;
    for printed in [output.stdout.text(), output.stderr.text()]
        .iter()
        .filter(|printed| !printed.is_empty())
    {
        let start = printed.floor_char_boundary(printed.len().saturating_sub(MAX_LOGGED_CHARS));
        let cut = if start > 0 { "[... cut ...]\n" } else { "" };
        let _ = writeln!(log, "{cut}{}", printed[start..].trim_end());
    }
    Ok(output)
}

fn shown(command: &str) -> String {
    shorten(&one_line(command), 100)
}

/// One `run` or `grader`, ready to start.
struct ProgramCheck<'a> {
    check: &'a Check,
    command: &'a str,
    survey: &'a Survey,
    steps: Vec<Step>,
    guard: Guard,
    sandbox: Sandbox,
    /// Empty until it has run.
    printed: String,
}

impl<'a> ProgramCheck<'a> {
    fn new(
        check: &'a Check,
        statements: &[Statement],
        survey: &'a Survey,
        watch: Watch,
        copy: &Path,
        runner: &CheckRunner,
    ) -> Result<Self> {
        let command = command_of(check);
        // A `grader` says its verdict itself, so its steps do not count.
        let watched = steps::watch(command, if check.run.is_some() { statements } else { &[] });
        let guard = Guard::new(&watched.text, watch, &runner.temp_folder)?;

        let mut access = runner.access.clone();
        access
            .folders
            .push((guard::VARIABLE, guard.path().to_owned()));
        let sandbox = Sandbox::new(&runner.sandbox, access, copy, &runner.temp_folder)?;
        Ok(Self {
            check,
            command,
            survey,
            steps: watched.steps,
            guard,
            sandbox,
            printed: String::new(),
        })
    }

    async fn finding(&mut self, programs: &[String], log: &mut String) -> Result<Finding> {
        let check = self.check;
        if let Some(finding) = missing_program(check, programs, &mut self.sandbox, log).await? {
            return Ok(finding);
        }

        let command = self.guard.command(steps::FUNCTIONS);
        let output = self
            .guard
            .listen(run_logged(check, &command, &mut self.sandbox, log))
            .await?;
        let keyless = self.guard.keyless();
        for program in keyless.iter().take(MAX_LOGGED_PROGRAMS) {
            let _ = writeln!(log, "[without the key: {}]", one_line(program));
        }
        let has_run_models_code = !keyless.is_empty();
        if let Some(obstacle) = self.guard.obstacle() {
            let way_out = "with `shares_key: true` on the check, the model's programs run and \
                can read the key";
            return Ok(Finding::of_machine(check, format!("{obstacle}; {way_out}")));
        }

        let finding = self.finding_of_output(&output);
        self.printed = output.stdout.text() + "\n" + &output.stderr.text();
        let traces = Traces {
            has_passed: finding.verdict == Verdict::Pass,
            ending: output.ending,
            printed: &self.printed,
            not_found: self.guard.notes("missing"),
        };
        if let Some(slip) = self.survey.confirm(&traces, &mut self.sandbox).await? {
            return Ok(Finding::unscored(check, slip));
        }

        if finding.verdict == Verdict::Fail
            && let Some(slip) = self.survey.python_slip(&self.guard.notes("lacks"))
        {
            return Ok(Finding::unscored(check, slip));
        }
        if check.run.is_some()
            && let Some(reason) = hollow::reason(&self.guard, traces.has_passed, &self.printed)
        {
            return Ok(Finding {
                is_in_doubt: traces.has_passed,
                ..Finding::unscored(check, reason)
            });
        }

        if finding.verdict == Verdict::Pass
            && let Some(read) = self.guard.notes("peek").first()
        {
            let way_out = "if it was meant to, set `shares_key: true` on the check";
            let reason = format!(
                "code of the model's that the grader imported read {}; {way_out}",
                one_line(read)
            );
            return Ok(Finding::unscored(check, reason));
        }
        if finding.verdict == Verdict::Pass && has_run_models_code && self.has_link_to_key().await?
        {
            return Ok(Finding::new(
                check,
                Verdict::Fail,
                ["a program of the model's made a link to the key".to_owned()],
            ));
        }
        Ok(finding)
    }

    /// The grader would read the key through such a link, and take it for the model's answer.
    async fn has_link_to_key(&mut self) -> Result<bool> {
        if self.survey.makes_links {
            return Ok(false);
        }
        let limit = Duration::from_secs(timeout_s(self.check).into());
        let found = self.sandbox.run(FIND_LINK, limit, 2000).await?;
        Ok(!found.stdout.text().is_empty())
    }

    fn finding_of_output(&self, output: &Output) -> Finding {
        let check = self.check;
        let how = output.ending.describe(timeout_s(check));
        if check.grader.is_some() {
            let reason = format!(
                "the grader `{}` {how} and gave no verdict",
                shown(self.command)
            );
            return said::finding_of_grader(check, output)
                .unwrap_or(Finding::unscored(check, reason));
        }
        if output.ending != Ending::Exited(0) {
            return Finding::new(
                check,
                Verdict::Fail,
                [format!("`{}` {how}", shown(self.command))],
            );
        }

        self.finding_of_steps()
    }

    /// For a `run` that exited 0.
    fn finding_of_steps(&self) -> Finding {
        let check = self.check;
        let mut failed = Vec::new();
        for note in self.guard.notes("step") {
            let Some((index, status)) = note.split_once(' ') else {
                continue;
            };
            let Some(step) = index
                .parse()
                .ok()
                .and_then(|index: usize| self.steps.get(index))
            else {
                continue;
            };
            failed.push((
                step,
                format!("`{}` exited with status {status}", shown(&step.text)),
            ));
        }
        if let Some((_, reason)) = failed.iter().find(|(step, _)| step.decides) {
            return Finding::new(check, Verdict::Fail, [reason.clone()]);
        }
        let Some((step, reason)) = failed.first() else {
            return Finding::new(check, Verdict::Pass, []);
        };
        let way_out = step.way_out;
        let reason = format!("{reason}, and the check went on to pass; {way_out}");
        Finding {
            is_in_doubt: true,
            ..Finding::unscored(check, reason)
        }
    }
}

async fn completion_tag(
    check: &Check,
    place: &str,
    copy: &Path,
    runner: &CheckRunner,
    log: &mut String,
) -> Result<Finding> {
    let repository = shell_word(&format!(
        "./{}",
        place.strip_prefix(sandbox::WORKSPACE).unwrap_or(place)
    ));
    let script = format!(
        "repository={repository}\n{}",
        include_str!("completion_tag.sh")
    );
    let programs = [runner.programs.as_slice(), &["git".to_owned()]].concat();
    let mut sandbox = Sandbox::new(
        &runner.sandbox,
        runner.access.clone(),
        copy,
        &runner.temp_folder,
    )?;
    let _ = writeln!(log, "$ completion_tag");
    if let Some(finding) = missing_program(check, &programs, &mut sandbox, log).await? {
        sandbox.close().await;
        return Ok(finding);
    }

    let output = run_logged(check, &script, &mut sandbox, log).await;
    sandbox.close().await;
    let output = output?;
    Ok(match output.ending {
        Ending::Exited(0) => Finding::of_defects(check, Vec::new()),
        Ending::Exited(1) => {
            let fault = shorten(&one_line(&output.stdout.text()), 300);
            Finding::of_defects(check, vec![Defect::new(place, fault)])
        }
        ending => {
            let reason = format!("git {}", ending.describe(timeout_s(check)));
            Finding::unscored(check, reason)
        }
    })
}
