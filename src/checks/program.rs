//! `run` and `grader`: programs that judge a copy of the workspace, in a sandbox of their own.

use super::{Check, Defect, Examination, Finding, Verdict};
use crate::base::Result;
use crate::base::text::{one_line, shell_word, shorten};
use crate::sandbox::{Ending, Output, Sandbox};
use serde_json::{Map, Value as Json};
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

const DEFAULT_TIMEOUT_S: u32 = 600;
const MAX_PRINTED_BYTES: usize = 2 << 20;
const MAX_LOGGED_CHARS: usize = 64 << 10;

pub async fn examine(check: &Check, copy: &Path, examination: &Examination, log: &mut String) -> Result<Finding> {
    let repository =
        check.completion_tag.as_deref().map(|typed| typed.strip_prefix(crate::sandbox::WORKSPACE).unwrap_or(typed));
    let script = repository
        .map(|path| format!("repository={}\n{}", shell_word(&format!("./{path}")), include_str!("completion_tag.sh")));
    let command = check.run.as_ref().or(check.grader.as_ref()).map_or("completion_tag", String::as_str);
    let programs: Vec<_> = examination.programs.iter().cloned().chain(repository.map(|_| "git".to_owned())).collect();
    let timeout_s = check.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
    let mut sandbox = Sandbox::new(&examination.sandbox, examination.access.clone(), copy, &examination.temp_folder)?;
    let _ = writeln!(log, "$ {command}");
    for (program, version) in sandbox.versions(&programs).await? {
        let Some(version) = version else {
            sandbox.close().await;
            return Ok(Finding::of_machine(check, format!("the sandbox lacks the program `{program}`")));
        };
        let _ = writeln!(log, "[{program}: {version}]");
    }
    let output = sandbox
        .run(script.as_deref().unwrap_or(command), Duration::from_secs(timeout_s.into()), MAX_PRINTED_BYTES)
        .await;
    sandbox.close().await;
    let output = output?;
    for printed in [output.stdout.text(), output.stderr.text()].iter().filter(|printed| !printed.is_empty()) {
        let start = printed.floor_char_boundary(printed.len().saturating_sub(MAX_LOGGED_CHARS));
        let _ = writeln!(log, "{}{}", if start > 0 { "[... cut ...]\n" } else { "" }, printed[start..].trim_end());
    }
    let how = output.ending.describe(timeout_s);
    let shown = shorten(&one_line(command), 100);
    if let Some(place) = &check.completion_tag {
        return Ok(match output.ending {
            Ending::Exited(0) => Finding::of_defects(check, Vec::new()),
            Ending::Exited(1) => {
                Finding::of_defects(check, vec![Defect::new(place, shorten(&one_line(&output.stdout.text()), 300))])
            }
            _ => Finding::new(check, Verdict::Unscored, [format!("git {how}")]),
        });
    }
    Ok(match (&check.run, output.ending) {
        (Some(_), Ending::Exited(0)) => Finding::new(check, Verdict::Pass, []),
        (Some(_), _) => Finding::new(check, Verdict::Fail, [format!("`{shown}` {how}")]),
        (None, _) => finding_of_grader(check, &output).unwrap_or_else(|| {
            Finding::new(check, Verdict::Unscored, [format!("the grader `{shown}` {how} and gave no verdict")])
        }),
    })
}

/// The whole output as one JSON object, or else the one that it ends with.
fn last_object(printed: &str) -> Option<Map<String, Json>> {
    let starts = printed.rmatch_indices("\n{").map(|(at, _)| at).take(100);
    [0].into_iter().chain(starts).find_map(|start| serde_json::from_str(&printed[start..]).ok())
}

fn finding_of_grader(check: &Check, output: &Output) -> Option<Finding> {
    let mut said = last_object(output.stdout.text().trim_start_matches('\u{feff}'))?;
    let verdict = match (said.remove("verdict")?.as_str()?.to_lowercase().as_str(), output.ending) {
        ("pass", Ending::Exited(0)) => Verdict::Pass,
        // Many graders exit 1 to say `fail`. One that says `pass` and then fails has crashed.
        ("fail", Ending::Exited(0 | 1)) => Verdict::Fail,
        ("unscored", Ending::Exited(_)) => Verdict::Unscored,
        _ => return None,
    };
    let given = ["reasons", "reason"].into_iter().filter_map(|field| said.remove(field));
    let given = given.flat_map(|reasons| if let Json::Array(reasons) = reasons { reasons } else { vec![reasons] });
    let mut reasons: Vec<_> =
        given.map(|reason| reason.as_str().map_or_else(|| reason.to_string(), str::to_owned)).collect();
    // A `defects` of another shape is the grader's own, and stays among the details.
    let defects = said.get("defects").and_then(|defects| serde_json::from_value::<Vec<Defect>>(defects.clone()).ok());
    let defects = defects.inspect(|_| drop(said.remove("defects"))).unwrap_or_default();
    let verdict = if verdict == Verdict::Pass && !defects.is_empty() { Verdict::Fail } else { verdict };
    let scaffold = said.remove("scaffold").is_some_and(|scaffold| scaffold == true);
    reasons.extend(defects.iter().map(Defect::to_string));
    if reasons.is_empty() && verdict != Verdict::Pass {
        reasons.push(format!("the grader said `{}`", verdict.name()));
    }
    let details = match said.len() {
        0 => Json::Null,
        1 => said.remove("details").unwrap_or(said.into()),
        _ => said.into(),
    };
    Some(Finding { details, defects, scaffold, ..Finding::new(check, verdict, reasons) })
}
