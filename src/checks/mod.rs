//! The checks of `grade.yaml`, and the verdict that they give a workspace.

mod file;
mod program;

use crate::base::files::Scratch;
use crate::base::{Result, blocking};
use crate::engine::Digest;
use crate::sandbox::{self, Access};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Unscored,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Unscored => "unscored",
        }
    }

    /// All checks must hold, so one that failed decides, even if another gave no verdict.
    pub fn of_all(findings: &[Finding]) -> Self {
        let any = |verdict| findings.iter().any(|finding| finding.verdict == verdict);
        [Self::Fail, Self::Unscored].into_iter().find(|verdict| any(*verdict)).unwrap_or(Self::Pass)
    }
}

/// Exactly one of `file`, `run` and `grader` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_words: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grader: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_s: Option<u32>,
}

impl Check {
    pub fn is_program(&self) -> bool {
        self.file.is_none()
    }

    pub fn flaw(&self) -> Option<&'static str> {
        let subjects: Vec<_> = [&self.file, &self.run, &self.grader].into_iter().flatten().collect();
        let escapes = |file: &str| {
            let path = Path::new(file);
            file.split('/').any(|part| part == "..") || (path.is_absolute() && !path.starts_with(sandbox::WORKSPACE))
        };
        match subjects[..] {
            [subject] if subject.trim().is_empty() => Some("this check names nothing"),
            [file] if self.file.is_some() && escapes(file) => Some("`file` must lie inside the workspace"),
            [_] if self.is_program() && (self.contains.is_some() || self.max_words.is_some()) => {
                Some("`contains` and `max_words` go with `file`")
            }
            [_] if self.contains.as_deref() == Some("") => Some("`contains` is empty, so it would always hold"),
            [_] if self.timeout_s == Some(0) || (self.timeout_s.is_some() && !self.is_program()) => {
                Some("`timeout_s` goes with `run` or `grader`, and must be at least 1")
            }
            [_] => None,
            _ => Some("a check needs exactly one of `file`, `run` and `grader`"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub check: Check,
    pub verdict: Verdict,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// Whatever else a grader printed.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub details: Json,
}

impl Finding {
    fn new(check: &Check, verdict: Verdict, reasons: impl IntoIterator<Item = String>) -> Self {
        Self { check: check.clone(), verdict, reasons: reasons.into_iter().collect(), details: Json::Null }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub checks: Vec<Finding>,
    /// The files that checks name, with their digests where they exist.
    pub files: BTreeMap<String, Option<Digest>>,
    /// What programs printed. It holds times, so it is kept apart and never compared.
    #[serde(skip)]
    pub log: String,
}

impl Judgement {
    /// The reasons for the verdict, most telling first.
    pub fn reasons(&self) -> impl Iterator<Item = &String> {
        let (deciding, other): (Vec<_>, Vec<_>) =
            self.checks.iter().partition(|finding| finding.verdict == self.verdict);
        deciding
            .into_iter()
            .chain(other)
            .filter(|finding| finding.verdict != Verdict::Pass)
            .flat_map(|finding| &finding.reasons)
    }
}

/// Puts a copy of the workspace into an empty folder.
pub type Fill = Arc<dyn Fn(&Path) -> Result<()> + Send + Sync>;

pub struct Examination {
    pub fill: Fill,
    pub sandbox: sandbox::Kind,
    pub access: Access,
    /// Without one of these, no program's verdict can be trusted.
    pub programs: Vec<String>,
    pub temp_folder: PathBuf,
}

impl Examination {
    async fn copy(&self) -> Result<Scratch> {
        let (fill, temp_folder) = (self.fill.clone(), self.temp_folder.clone());
        blocking(move || {
            let copy = Scratch::new_in(&temp_folder)?;
            fill(copy.path())?;
            Ok(copy)
        })
        .await
    }

    /// An error is mmbt's own failure. A grader's is the verdict `unscored`.
    pub async fn judge(&self, checks: &[Check]) -> Result<Judgement> {
        let mut judgement =
            Judgement { verdict: Verdict::Unscored, checks: Vec::new(), files: BTreeMap::new(), log: String::new() };
        let mut untouched = None;
        for check in checks {
            // Each program gets a copy of its own, so that no check sees what another left.
            let copy = match untouched.take() {
                Some(copy) => copy,
                None => self.copy().await?,
            };
            let finding = match check.file.clone() {
                Some(name) => {
                    let (check, root) = (check.clone(), copy.path().to_owned());
                    let (finding, digest) = blocking(move || file::examine(&check, &root)).await?;
                    judgement.files.insert(name, digest);
                    untouched = Some(copy);
                    finding
                }
                None => {
                    let root = copy.path().to_owned();
                    blocking(move || Ok(sandbox::workspace::Workspace::open(&root)?.cut_links_out()?)).await?;
                    program::examine(check, copy.path(), self, &mut judgement.log).await?
                }
            };
            judgement.checks.push(finding);
        }
        judgement.verdict = Verdict::of_all(&judgement.checks);
        Ok(judgement)
    }
}
