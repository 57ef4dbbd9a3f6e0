//! Enters one decision of another clone, beside what this ledger has decided on the same matter.

use super::copies::ForeignLine;
use crate::base::text::one_line;
use crate::base::{Result, files};
use crate::engine::ledger::{Ending, Event, Files, Invalidation, Note};
use crate::engine::{Digest, Folder, Key, evidence, seal};
use crate::plan::diff;
use crate::plan::record::{self, PlanNote};

/// Returns what it was, in a few words.
pub fn enter(folder: &Folder, decision: ForeignLine) -> Result<String> {
    let origin = Digest::of(&decision.text);
    match decision.line.event {
        Event::Invalidate {
            attempt,
            invalidation,
        } => {
            let what = format!("the exclusion of {}", one_line(&attempt));
            let invalidation = with_earlier_exclusion(folder, &attempt, invalidation)?;
            folder.adopt(
                Event::Invalidate {
                    attempt,
                    invalidation,
                },
                origin,
            )?;
            Ok(what)
        }
        Event::Note(note) => {
            let what = format!(
                "the `{}` of {}",
                one_line(&note.kind),
                one_line(&decision.line.at)
            );
            let is_commitment = [record::FREEZE, record::AMEND].contains(&note.kind.as_str());
            let note = if is_commitment {
                after_own_commitments(folder, &note, decision.text)?
            } else {
                note
            };
            folder.adopt(Event::Note(note), origin)?;
            Ok(what)
        }
        Event::Begin { .. } | Event::End { .. } | Event::Seal(_) => Ok("nothing".to_owned()),
    }
}

/// An exclusion's line takes the place of any earlier one, so it repeats what that one said.
fn with_earlier_exclusion(
    folder: &Folder,
    attempt: &str,
    theirs: Invalidation,
) -> Result<Invalidation> {
    let known = folder.ledger().attempt(attempt).cloned();
    let Some(known) = known else {
        enter_lost_attempt(folder, attempt)?;
        return Ok(theirs);
    };
    let Some(mut both) = known.invalidation.as_deref().cloned() else {
        return Ok(theirs);
    };

    if theirs.reason.starts_with(&format!("{}; ", both.reason)) {
        both.reason = theirs.reason;
    } else if theirs.reason != both.reason {
        both.reason = format!("{}; in another clone: {}", both.reason, theirs.reason);
    }
    both.known_verdict = both.known_verdict.or(theirs.known_verdict);
    both.damaged.extend(theirs.damaged);
    Ok(both)
}

/// For an attempt of the other clone whose whole folder is gone.
fn enter_lost_attempt(folder: &Folder, attempt: &str) -> Result<()> {
    let inside = attempt
        .strip_prefix(evidence::ROOT)
        .unwrap_or(attempt)
        .trim_start_matches('/');
    let node = inside
        .rsplit_once('/')
        .map_or("", |(node, _)| node)
        .to_owned();
    folder.append(Event::Begin {
        attempt: attempt.to_owned(),
        node,
        key: Key([0; 32]),
        late: true,
    })?;

    let excluded = Some("its evidence is gone".to_owned());
    let outcome = Ending {
        files: Files::new().into(),
        facts: None,
        excluded,
        adopted: false,
    };
    folder.append(Event::End {
        attempt: attempt.to_owned(),
        outcome,
    })?;
    Ok(())
}

/// A ledger has one freeze, and each amendment states its changes from the plan before it.
fn after_own_commitments(folder: &Folder, note: &Note, line: String) -> Result<Note> {
    let mut theirs: PlanNote = serde_json::from_str(note.data.get())?;
    theirs.first_entered_as = Some(line);
    let design = record::read_plan(folder, theirs.plan)?.design;

    let commitments = record::commitments(&folder.ledger());
    let mut is_committed_already = false;
    theirs.changes = Vec::new();
    for commitment in &commitments {
        theirs.changes = diff::between(&record::plan_of(folder, commitment)?.design, &design);
        is_committed_already |= theirs.changes.is_empty();
    }

    let kind = if commitments.is_empty() {
        record::FREEZE
    } else if note.kind == record::FREEZE && is_committed_already {
        theirs.changes = Vec::new();
        record::SAME_FREEZE
    } else {
        theirs
            .reason
            .get_or_insert("Another clone froze this plan.".to_owned());
        record::AMEND
    };
    Ok(Note {
        files: unnamed_rules(folder)?,
        ..theirs.as_note(kind)?
    })
}

/// The other clone's plans and graders, which a seal would otherwise remove.
fn unnamed_rules(folder: &Folder) -> Result<Files> {
    let named = folder.ledger().files();
    let is_rule = |path: &str| path == "rules" || path.starts_with("rules/");

    let mut unnamed = Files::new();
    for path in seal::list(&folder.path, is_rule, is_rule)? {
        let is_hidden = files::name_of(path.as_ref()).starts_with('.');
        if is_hidden || named.contains_key(&path) {
            continue;
        }
        if let Some(digest) = folder.digest_on_disk(&path) {
            unnamed.insert(path, digest);
        }
    }
    Ok(unnamed)
}
