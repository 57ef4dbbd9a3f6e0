//! A dishonest author, who edits a published folder and then makes every digest, key and seal fit again.

use super::fixtures::{files_in, remove, sha256, sums};
use crate::support::Lab;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// An old digest or key, and the one that replaces it.
type Change = (String, String);

/// `edit` may change any file of `benchmarks/demo`, and may drop lines of its ledger.
///
/// The report would give most forgeries away, so this author passes it off as the first release's,
/// which `verify` cannot make again.
pub fn forge(lab: &Lab, edit: impl FnOnce()) {
    forge_with_report(lab, || {
        edit();
        set_report_version(lab, 1);
        drop_bundles(lab);
        if lab.path("benchmarks/index.html").exists() {
            remove(lab, "benchmarks/index.html");
        }
    });
}

/// They show the cells as they were, and a later build would keep them.
fn drop_bundles(lab: &Lab) {
    let report = "benchmarks/demo/report";
    for file in files_in(&lab.path(report)) {
        if file.ends_with(".js") {
            remove(lab, &format!("{report}/{file}"));
        }
    }

    let index = "benchmarks/demo/outputs.jsonl";
    let bundle = r#""node":"bundle/"#;
    if lab.read(index).contains(bundle) {
        drop_lines(lab, index, bundle);
    }
}

pub fn set_report_version(lab: &Lab, version: u32) {
    let page = "benchmarks/demo/report.html";
    let stamp = lab.read(page).lines().nth(1).unwrap().to_owned();
    let mut changed: Json = serde_json::from_str(&stamp).unwrap();
    changed["stage_version"] = version.into();
    lab.edit(page, &stamp, &changed.to_string());

    let summary = "benchmarks/demo/report/summary.json";
    set(lab, summary, "/stage_version", version.into());
}

pub fn forge_with_report(lab: &Lab, edit: impl FnOnce()) {
    let folder = lab.path("benchmarks/demo");
    let mut known = digests(&folder);
    edit();
    for round in 0.. {
        assert!(round < 100, "the forgery does not settle");
        let now = digests(&folder);
        let mut changes = rechain(&folder);
        for (path, new) in &now {
            changes.extend(new_key(&folder.join(path)));
            let Some(old) = known.get(path).filter(|old| *old != new) else {
                continue;
            };
            changes.push((old.clone(), new.clone()));
            let [from, to] = [old, new].map(|digest| format!("rules/{}/", &digest[..16]));
            if path.starts_with(&from) {
                fs::rename(folder.join(&from), folder.join(&to)).unwrap();
                changes.push((from, to));
            }
        }
        if changes.is_empty() {
            break;
        }
        known = digests(&folder);
        replace_everywhere(&folder, &changes);
    }
    seal(&folder);
}

/// Changes one value of a JSON file.
pub fn set(lab: &Lab, path: &str, pointer: &str, value: Json) {
    let mut document = lab.json(path);
    *document
        .pointer_mut(pointer)
        .unwrap_or_else(|| panic!("{path} lacks {pointer}")) = value;
    lab.write(path, format!("{document:#}\n"));
}

pub fn drop_lines(lab: &Lab, path: &str, holding: &str) {
    let text = lab.read(path);
    assert!(text.contains(holding), "{path} lacks {holding:?}");
    lab.write(
        path,
        text.split_inclusive('\n')
            .filter(|line| !line.contains(holding))
            .collect::<String>(),
    );
}

fn digests(folder: &Path) -> BTreeMap<String, String> {
    files_in(folder)
        .into_iter()
        .map(|path| (path.clone(), sha256(fs::read(folder.join(path)).unwrap())))
        .collect()
}

fn replace_everywhere(folder: &Path, changes: &[Change]) {
    for path in files_in(folder).into_iter().map(|path| folder.join(path)) {
        let Ok(text) = fs::read_to_string(&path) else {
            continue;
        };
        let changed = changes
            .iter()
            .fold(text.clone(), |text, (old, new)| text.replace(old, new));
        if changed != text {
            fs::write(path, changed).unwrap();
        }
    }
}

fn rechain(folder: &Path) -> Vec<Change> {
    let (mut changes, mut chained, mut head) = (Vec::new(), String::new(), None::<String>);
    for line in fs::read_to_string(folder.join("ledger.jsonl"))
        .unwrap()
        .split_inclusive('\n')
    {
        let stated = serde_json::from_str::<Json>(line).unwrap()["prev"]
            .as_str()
            .map(str::to_owned);
        let change = stated.zip(head).filter(|(stated, head)| stated != head);
        let line = change
            .as_ref()
            .map_or(line.to_owned(), |(old, new)| line.replacen(old, new, 1));
        changes.extend(change);
        head = Some(format!("sha256:{}", sha256(&line)));
        chained += &line;
    }
    fs::write(folder.join("ledger.jsonl"), chained).unwrap();
    changes
}

/// The key that a stamped file's inputs give, if it states another.
fn new_key(file: &Path) -> Option<Change> {
    let text = fs::read_to_string(file).ok()?;
    let stamped = if file.ends_with("report.html") {
        text.lines().nth(1)?
    } else if file.ends_with("1.jsonl") {
        text.lines().next()?
    } else {
        &text
    };
    let stamp: Json = serde_json::from_str(stamped).ok()?;
    let mut hasher = blake3::Hasher::new();
    let mut field = |bytes: &[u8]| {
        hasher
            .update(&(bytes.len() as u64).to_le_bytes())
            .update(bytes);
    };
    field(b"mmbt key 1");
    field(stamp["stage"].as_str()?.as_bytes());
    field(&(stamp["stage_version"].as_u64()? as u32).to_le_bytes());
    for (name, digest) in stamp["inputs"].as_object()? {
        field(name.as_bytes());
        field(&hex::decode(digest.as_str()?.strip_prefix("sha256:")?).ok()?);
    }
    Some((
        stamp["key"].as_str()?.to_owned(),
        format!("blake3:{}", hasher.finalize()),
    ))
    .filter(|(old, new)| old != new)
}

fn seal(folder: &Path) {
    let ledger = fs::read_to_string(folder.join("ledger.jsonl")).unwrap();
    let (earlier, last) = ledger.trim_end().rsplit_once('\n').unwrap();
    let stated = serde_json::from_str::<Json>(last).unwrap()["event"]["seal"]["files"].take();
    let files = format!(
        "sha256:{}",
        sha256(sums(folder, &["ledger.jsonl", "SHA256SUMS"]))
    );
    fs::write(
        folder.join("ledger.jsonl"),
        format!(
            "{earlier}\n{}\n",
            last.replace(stated.as_str().unwrap(), &files)
        ),
    )
    .unwrap();
    fs::write(folder.join("SHA256SUMS"), sums(folder, &["SHA256SUMS"])).unwrap();
}
