//! The tests of a task with its own image: `tests/test.sh` runs in its container, and the reward
//! that it writes is the verdict.

pub mod rule;
pub mod stall;
pub mod trace;

use super::{Check, Finding};
use crate::base::{Error, Result};
use crate::sandbox::Ending;
use crate::sandbox::environment::{Actor, Environment};
use rule::{Rewards, Rule};
use std::path::Path;
use std::time::Duration;

pub use trace::SCRIPT;

pub const DEFAULT_TIMEOUT_S: u32 = 600;
const MAX_LOGGED_BYTES: usize = 128 << 10;
const MAX_TRACED_BYTES: usize = 1 << 20;
const OTHER_WRITER: &str = "a process other than the tests wrote a reward";

/// Whatever the model left where the tests and their reward go.
const CLEAR: &str = concat!(
    "for folder in /tests /logs /logs/verifier; ",
    "do [[ -d $folder && ! -L $folder ]] || rm -f $folder; done\n",
    "rm -rf /tests/test.sh /logs/verifier/reward.{json,txt} && mkdir -p /logs/verifier ",
    "&& chmod 777 /logs/verifier",
);

/// Prints each file of rewards, after a line with its name.
const READ: &str = r#"for name in reward.json reward.txt; do
  [[ -e /logs/verifier/$name ]] || continue
  echo "mmbt-file: $name"; [[ -f /logs/verifier/$name ]] && cat /logs/verifier/$name; echo
done"#;

/// The text of one file, in what `READ` printed.
fn printed_file<'a>(printed: &'a str, name: &str) -> Option<&'a str> {
    printed
        .split("mmbt-file: ")
        .find_map(|file| file.strip_prefix(name)?.strip_prefix('\n'))
}

fn finding_of(check: &Check, rule: &Rule, printed: &str) -> Finding {
    let json = printed_file(printed, rule::JSON_FILE);
    let text = printed_file(printed, rule::TEXT_FILE);
    match Rewards::parse(json, text) {
        Ok(rewards) => rewards.finding(check, rule),
        Err(reason) => Finding::unscored(check, reason),
    }
}

/// Returns whether a reward is there already.
async fn put_in_place(environment: &Environment, tests: &Path) -> Result<bool> {
    environment.chore(CLEAR).await?;
    environment.upload(tests, "/tests").await?;
    let reward = environment
        .chore(&format!("chmod +x {SCRIPT} && {READ}"))
        .await?;
    Ok(!reward.text().is_empty())
}

/// The commands that the tests run. There are none if they cannot be run to their end.
pub async fn trace(
    check: &Check,
    environment: &Environment,
    tests: &Path,
    actor: &Actor,
) -> Result<Vec<trace::Step>> {
    if put_in_place(environment, tests).await.is_err() {
        return Ok(Vec::new());
    }
    let mark = format!("mmbt{:016x}:", fastrand::u64(..));
    let limit = Duration::from_secs(check.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S).into());

    let output = environment
        .run(
            actor,
            &trace::command(&script_in(tests), &mark),
            limit,
            MAX_TRACED_BYTES,
        )
        .await?;
    let Ending::Exited(status) = output.ending else {
        return Ok(Vec::new());
    };
    Ok(trace::parse(&output.stdout.text(), &mark, status))
}

/// The text of `test.sh`. A link could lead anywhere in a stranger's tree.
pub fn script_in(tests: &Path) -> String {
    let script = tests.join("test.sh");
    if script.is_symlink() {
        return String::new();
    }
    String::from_utf8_lossy(&std::fs::read(script).unwrap_or_default()).into_owned()
}

/// The finding, and what the tests printed. An error is the engine's.
pub async fn examine(
    check: &Check,
    rule: &Rule,
    environment: &Environment,
    tests: &Path,
    actor: &Actor,
) -> Result<(Finding, String)> {
    match put_in_place(environment, tests).await {
        Ok(has_reward) if has_reward => {
            let finding = Finding::unscored(check, OTHER_WRITER);
            return Ok((finding, format!("{OTHER_WRITER}\n")));
        }
        Ok(_) => {}
        Err(error) => {
            let finding = Finding::unscored(check, "the tests could not be put in place");
            return Ok((finding, format!("{error}\n")));
        }
    }

    let timeout_s = check.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
    let limit = Duration::from_secs(timeout_s.into());
    let output = environment
        .run(
            actor,
            &format!("exec 2>&1; {SCRIPT}"),
            limit,
            MAX_LOGGED_BYTES,
        )
        .await?;
    let mut log = format!(
        "$ {SCRIPT}\n{}{}",
        output.stdout.text(),
        output.stderr.text()
    );
    environment.confirm_room().await?;
    let how = output.ending.describe(timeout_s);
    if !matches!(output.ending, Ending::Exited(_)) {
        return Ok((
            Finding::unscored(check, format!("tests/test.sh {how}")),
            log,
        ));
    }

    let finding = match environment.chore(READ).await {
        Ok(found) if found.is_cut() => Finding::unscored(check, "the reward's file is too large"),
        Ok(found) if found.text().is_empty() => {
            Finding::unscored(check, format!("tests/test.sh {how} and wrote no reward"))
        }
        Ok(found) => finding_of(check, rule, &found.text()),
        Err(error) => {
            log += &format!("{error}\n");
            Finding::unscored(check, "the reward could not be read")
        }
    };
    Ok((finding, log))
}

/// Fails if a reward comes back once the tests are over. It is for a container in which other
/// processes run.
pub async fn confirm_sole_writer(environment: &Environment) -> Result<()> {
    let found = environment
        .chore(&format!(
            "rm -rf /logs/verifier/reward.{{json,txt}}; sleep 1; {READ}"
        ))
        .await?;
    if found.text().is_empty() {
        Ok(())
    } else {
        Err(Error::failed(OTHER_WRITER))
    }
}
