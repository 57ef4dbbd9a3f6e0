//! Looks for home paths, hosts' names and private addresses in a sealed folder.
//!
//! A seal cannot be undone, so only what an mmbt that masks them wrote is held to this. A task may
//! well be about addresses or home folders, so its files, and what a model made of them, are
//! searched only for the reader's own home.

use crate::base::privacy;
use crate::engine::evidence::{CIRCUMSTANCES_KEPT_WHOLE, RECEIPT};
use crate::engine::intact::is_evidence;
use crate::engine::{Folder, ledger};
use crate::plan::{is_scored, record};
use crate::stages::scorecard::NOTES_FILE;
use serde_json::Value as Json;
use std::collections::BTreeSet;

fn is_plan(path: &str) -> bool {
    path.starts_with("rules/") && path.ends_with(record::PLAN_FILE)
}

/// Whether the file tells of the machine or the campaign, and not of a task.
fn tells_of_the_machine(path: &str) -> bool {
    if let Some(attempt) = path.strip_prefix("evidence/") {
        return path.ends_with(RECEIPT) || !is_scored(attempt);
    }
    path == ledger::FILE || path == NOTES_FILE || is_plan(path)
}

/// A first look at a piece of a file. Only a suspect file is read again, by `kinds_in`.
pub fn is_suspect(path: &str, bytes: &[u8]) -> bool {
    if !tells_of_the_machine(path) {
        return privacy::find_own_home(bytes).is_some();
    }
    match std::str::from_utf8(bytes) {
        Ok(text) => !privacy::find(text).is_empty(),
        Err(_) => !privacy::find(&String::from_utf8_lossy(bytes)).is_empty(),
    }
}

fn read(folder: &Folder, path: &str) -> String {
    let bytes = crate::base::files::read_if_present(&folder.path.join(path))
        .ok()
        .flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

fn was_written_masked(folder: &Folder, path: &str) -> bool {
    let ledger = folder.ledger();
    if is_evidence(path) {
        let attempt = path
            .rsplit_once('/')
            .and_then(|(attempt, _)| ledger.attempt(attempt));
        return attempt.is_some_and(|attempt| attempt.is_masked);
    }
    if let Some(entry) = ledger
        .notes()
        .iter()
        .find(|entry| entry.note.files.contains_key(path))
    {
        return entry.is_masked;
    }
    if path == ledger::FILE {
        return true;
    }
    // A derived file repeats its inputs. Those of a comparison are other campaigns, which are
    // checked themselves.
    !ledger.attempts().is_empty()
        && ledger.attempts().iter().all(|attempt| attempt.is_masked)
        && ledger.notes().iter().all(|entry| entry.is_masked)
}

fn masked_lines(folder: &Folder) -> String {
    let mut masked = String::new();
    for line in read(folder, ledger::FILE).lines() {
        let fields: Json = serde_json::from_str(line).unwrap_or_default();
        let ended = fields["event"]["end"]["attempt"].as_str();
        let is_masked = match ended {
            Some(name) => folder
                .ledger()
                .attempt(name)
                .is_some_and(|attempt| attempt.is_masked),
            None => fields["masked"] == true,
        };
        if is_masked {
            masked += line;
        }
    }
    masked
}

fn receipt_without_task(text: &str) -> String {
    let mut receipt: Json = serde_json::from_str(text).unwrap_or_default();
    if let Some(circumstances) = receipt
        .get_mut("circumstances")
        .and_then(Json::as_object_mut)
    {
        circumstances.retain(|name, _| !CIRCUMSTANCES_KEPT_WHOLE.contains(&name.as_str()));
    }
    receipt.to_string()
}

fn plan_without_tasks(text: &str) -> String {
    let mut plan: Json = serde_json::from_str(text).unwrap_or_default();
    let suites = plan
        .pointer_mut("/design/suites")
        .map(Json::take)
        .unwrap_or_default();
    if let Some(datasets) = plan.pointer_mut("/design/datasets") {
        datasets.take();
    }
    if let Some(fields) = plan.as_object_mut() {
        fields.remove("corrections");
        fields.remove("item_corrections");
    }

    let mut kept = plan.to_string();
    for suite in members(&suites) {
        for task in members(&suite["tasks"]) {
            for mount in members(&task["mounts"]) {
                kept += &mount["from"].to_string();
            }
        }
    }
    kept
}

fn members(object: &Json) -> impl Iterator<Item = &Json> {
    object
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
}

/// A later plan, receipt or amendment may have to repeat what these have made public.
fn unmasked_plans(folder: &Folder) -> String {
    let mut plans = String::new();
    for entry in folder
        .ledger()
        .notes()
        .iter()
        .filter(|entry| !entry.is_masked)
    {
        for path in entry.note.files.keys().filter(|path| is_plan(path)) {
            plans += &read(folder, path);
        }
    }
    plans
}

/// What a suspect file holds that it should not.
pub fn kinds_in(folder: &Folder, path: &str) -> BTreeSet<&'static str> {
    if !was_written_masked(folder, path) {
        return BTreeSet::new();
    }
    if !tells_of_the_machine(path) {
        // A task that was published before may name the folder, and so each new attempt at it does.
        let is_all_masked = folder.ledger().notes().iter().all(|entry| entry.is_masked);
        return if is_all_masked {
            BTreeSet::from(["a home path"])
        } else {
            BTreeSet::new()
        };
    }

    let text = if path == ledger::FILE {
        masked_lines(folder)
    } else if is_plan(path) {
        plan_without_tasks(&read(folder, path))
    } else if path.ends_with(RECEIPT) {
        receipt_without_task(&read(folder, path))
    } else {
        read(folder, path)
    };

    let mut findings = privacy::find(&text);
    if !findings.is_empty() {
        let public = unmasked_plans(folder);
        let public: BTreeSet<_> = privacy::find(&public)
            .iter()
            .map(|finding| finding.text)
            .collect();
        findings.retain(|finding| !public.contains(finding.text));
    }
    findings.iter().map(|finding| finding.kind).collect()
}
