//! What a build says of a verdict that an earlier mmbt gave, once grading has been mended.

use super::grade::RAW_GRADE_INPUT;
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, console};
use crate::checks::{Judgement, Verdict};
use crate::engine::{Folder, Stamp};
use serde::de::DeserializeOwned;

/// Whether nothing but the stage's version tells two stamps apart.
pub fn is_upgrade(earlier: &Stamp, now: &Stamp) -> bool {
    // A correction's raw grade is made anew by the same upgrade.
    let earlier_inputs = earlier
        .inputs
        .iter()
        .filter(|(name, _)| *name != RAW_GRADE_INPUT);
    let inputs = now
        .inputs
        .iter()
        .filter(|(name, _)| *name != RAW_GRADE_INPUT);
    earlier.stage_version < now.stage_version && earlier_inputs.eq(inputs)
}

/// A node's sealed file, unless its tag is still `tag`.
pub fn sealed_otherwise<T: DeserializeOwned>(
    folder: &Folder,
    node: &str,
    file: &str,
    tag: &str,
) -> Option<T> {
    let record = folder.sealed_outputs().get(node)?;
    if record.tag.as_deref() == Some(tag) {
        return None;
    }
    folder.read_json(file, *record.files.get(file)?).ok()
}

/// One cell's verdict under two versions of a stage.
pub struct Change<'a> {
    /// The grade, as users know it.
    pub name: String,
    pub earlier: &'a Judgement,
    pub now: &'a Judgement,
}

impl Change<'_> {
    fn reason(&self) -> String {
        let first = self.now.reasons().next();
        let reason = first.map_or("every check holds", String::as_str);
        shorten(&one_line(reason), 300)
    }

    /// No verdict is no ground to take back a pass, and a machine that lacks something is no
    /// ground for any change.
    fn lacks_grounds(&self) -> bool {
        let blames_machine = self.now.checks.iter().any(|finding| finding.blames_machine);
        self.now.verdict == Verdict::Unscored
            && (self.earlier.verdict == Verdict::Pass || blames_machine)
    }
}

/// Names each verdict that differs. An error means that the sealed ones must stand.
pub fn report(earlier: &Stamp, now: &Stamp, mut changes: Vec<Change>) -> Result<()> {
    if earlier.stage_version >= now.stage_version {
        return Ok(());
    }
    changes.retain(|change| change.earlier.verdict != change.now.verdict);

    let has_same_inputs = is_upgrade(earlier, now);
    if has_same_inputs && let Some(change) = changes.iter().find(|change| change.lacks_grounds()) {
        return Err(Error::failed(change.reason()));
    }

    let cause = if has_same_inputs {
        "mmbt's grading was mended"
    } else {
        "mmbt was mended and the grader changed"
    };
    for change in changes {
        console::warn(format_args!(
            "{} was `{}` and is `{}`, because {cause}: {}",
            change.name,
            change.earlier.verdict.name(),
            change.now.verdict.name(),
            change.reason()
        ));
    }
    Ok(())
}
