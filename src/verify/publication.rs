//! What would go wrong on a git host: broken links, files that are too large, credentials, and what
//! is private.

use super::private;
use crate::engine::Folder;
use crate::engine::ledger::Files;
use flate2::bufread::GzDecoder;
use regex::bytes::Regex;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// GitHub warns from 50 MiB, and refuses a push from 100 MiB.
const LARGE_BYTES: u64 = 50 << 20;

/// Longer than the start by which any credential is known.
const OVERLAP: usize = 256;
const CHUNK: u64 = 64 << 10;

const CREDENTIALS: [(&str, &str); 7] = [
    ("a Hugging Face token", r"hf_[A-Za-z0-9]{30}"),
    (
        "a GitHub token",
        r"gh[pousr]_[A-Za-z0-9]{36}|github_pat_[A-Za-z0-9_]{40}",
    ),
    (
        "an API key",
        r"\bsk-[A-Za-z0-9_-]{24}|AIza[A-Za-z0-9_-]{35}",
    ),
    ("an AWS access key", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a Slack token", r"xox[abprs]-[A-Za-z0-9-]{20}"),
    ("a private key", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"),
    ("a bearer token", r"Bearer [A-Za-z0-9._~+/-]{32}"),
];

static CREDENTIAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(
        "(?-u){}",
        CREDENTIALS
            .map(|(_, pattern)| format!("({pattern})"))
            .join("|")
    ))
    .ok()
});

/// The target of `[text](target)`, or of `[name]: target`.
static LINK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:[^\\]\]\(|^ {0,3}\[[^\]^]+\]: +)(?:<([^>\n]+)>|([^)\s]+))").ok()
});

pub struct SealedFolder<'a> {
    pub folder: &'a Folder,
    pub is_sealed: &'a dyn Fn(&str) -> bool,
    pub kept_out: &'a Files,
}

/// What one pass over a file's bytes has found.
#[derive(Clone, Copy, Default)]
pub struct Scan {
    /// The kind of the first one.
    credential: Option<&'static str>,
    may_be_private: bool,
}

/// What is wrong with one file, each completing "FILE ...".
pub fn check(sealed: &SealedFolder, path: &str, size: u64, scan: Scan) -> Vec<String> {
    let mut warnings = Vec::new();
    if size > LARGE_BYTES && !sealed.kept_out.contains_key(path) {
        let advice = if crate::engine::intact::is_evidence(path) {
            "; set `max_in_git` in remote.yaml"
        } else {
            ""
        };
        warnings.push(format!(
            "has {} MiB; git hosts warn from 50 MiB and refuse 100 MiB{advice}",
            size >> 20
        ));
    }

    if let Some(kind) = scan.credential {
        warnings.push(format!("holds what looks like {kind}"));
    }
    if scan.may_be_private {
        for kind in private::kinds_in(sealed.folder, path) {
            warnings.push(format!("holds what looks like {kind}"));
        }
    }

    // Prompts are Markdown too, but their links are the task's.
    if path.ends_with(".md") && !path.contains('/') {
        for target in broken_links(sealed, &sealed.folder.path.join(path)) {
            warnings.push(format!("links to {target}, which is not there"));
        }
    }
    warnings
}

pub fn is_zipped(path: &str) -> bool {
    path.ends_with(".gz")
}

fn credential_in(bytes: &[u8]) -> Option<&'static str> {
    let found = CREDENTIAL
        .as_ref()
        .filter(|pattern| pattern.is_match(bytes))?
        .captures(bytes)?;
    found
        .iter()
        .skip(1)
        .position(|group| group.is_some())
        .map(|index| CREDENTIALS[index].0)
}

pub fn scan(path: &str, bytes: &[u8]) -> Scan {
    Scan {
        credential: credential_in(bytes),
        may_be_private: private::is_suspect(path, bytes),
    }
}

/// It may leave some of `content` unread.
pub fn scan_file(path: &str, size: u64, content: impl Read) -> Scan {
    let chunk = size.clamp(1, CHUNK);
    if is_zipped(path) {
        return scan_stream(
            path,
            GzDecoder::new(BufReader::with_capacity(chunk as usize, content)),
            CHUNK,
        );
    }
    scan_stream(path, content, chunk)
}

fn scan_stream(path: &str, content: impl Read, size_hint: u64) -> Scan {
    let mut content = content.take(crate::engine::archive::MAX_BYTES);
    let mut window = Vec::with_capacity(size_hint as usize + OVERLAP);
    let mut found = Scan::default();
    while (&mut content)
        .take(CHUNK)
        .read_to_end(&mut window)
        .is_ok_and(|length| length > 0)
    {
        found.credential = found.credential.or_else(|| credential_in(&window));
        found.may_be_private = found.may_be_private || private::is_suspect(path, &window);
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    found
}

fn broken_links(sealed: &SealedFolder, page: &Path) -> Vec<String> {
    let text = String::from_utf8_lossy(&std::fs::read(page).unwrap_or_default()).into_owned();
    let outside_code: String = text.split('`').step_by(2).collect();
    let Some(link) = LINK.as_ref() else {
        return Vec::new();
    };

    let mut broken = Vec::new();
    for found in link.captures_iter(outside_code.as_bytes()) {
        let Some(target) = found.get(1).or(found.get(2)) else {
            continue;
        };
        let target = String::from_utf8_lossy(target.as_bytes());
        // A sealed file that is absent is reported as such.
        if let Some(path) = linked_file(page, &target)
            && !path.exists()
            && !is_sealed(sealed, &path)
        {
            broken.push(target.into_owned());
        }
    }
    broken
}

/// The file that a link on `page` leads to, unless it leads off the machine.
fn linked_file(page: &Path, target: &str) -> Option<PathBuf> {
    let url = reqwest::Url::from_file_path(page).ok()?.join(target).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}

fn is_sealed(sealed: &SealedFolder, path: &Path) -> bool {
    let within = path.strip_prefix(&sealed.folder.path).ok();
    within.and_then(Path::to_str).is_some_and(sealed.is_sealed)
}
