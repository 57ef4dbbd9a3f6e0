//! Tells what of the machine's settings could be a secret. In doubt, it is one.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// These tell who and where the machine is.
const MACHINE_IDENTITY: &str = "passwd group hostname hosts resolv.conf machine-id localtime \
    timezone environment default fstab mtab ssh apt systemd";

/// Files that are meant to hold passwords, whether or not they do.
const SECRET_NAMES: &str = "settings.xml settings-security.xml npmrc pip.conf pypirc netrc gemrc \
    yarnrc gitconfig condarc wgetrc curlrc gradle.properties nuget.config auth.json auth.conf \
    private env";
const SECRET_ENDINGS: &str = ".key .p12 .pfx .jks .keystore .keytab .access .env";

/// In the name of a file, or of a setting.
const SECRET_WORDS: [&str; 8] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "shadow",
    "apikey",
];
/// The same, where they end a setting's name.
const SECRET_LAST_WORDS: [&str; 8] = [
    "pass",
    "pw",
    "pwd",
    "pat",
    "key",
    "auth",
    "authorization",
    "dsn",
];

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn has_secret_name(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    // A copy such as `settings.xml.bak` holds the same.
    let is_named = |secret: &str| {
        name.trim_start_matches('.')
            .strip_prefix(secret)
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    // PHP has an extension called `tokenizer`.
    let has_word = |word: &&str| name.replace("tokenizer", "").contains(word);

    SECRET_NAMES.split_whitespace().any(is_named)
        || SECRET_ENDINGS
            .split_whitespace()
            .any(|ending| name.ends_with(ending))
        || SECRET_WORDS.iter().any(has_word)
}

fn is_readable_by_all(meta: &std::fs::Metadata) -> bool {
    meta.mode() & 0o004 != 0
}

/// For a path below `/etc`.
pub fn may_show(path: &Path) -> bool {
    let Some(top) = path.iter().nth(2) else {
        return false;
    };
    if is_listed(MACHINE_IDENTITY, &top.to_string_lossy()) {
        return false;
    }
    path.ancestors().all(|part| {
        part.metadata().is_ok_and(|meta| is_readable_by_all(&meta)) && !has_secret_name(part)
    })
}

/// A service's data belongs to the service's user, and a package's to whoever owns `/usr`.
pub fn is_all_public(folder: &Path) -> bool {
    let Ok(system) = std::fs::metadata("/usr") else {
        return false;
    };
    let is_public = |entry: walkdir::DirEntry| {
        let is_open = entry
            .metadata()
            .is_ok_and(|meta| is_readable_by_all(&meta) && meta.uid() == system.uid());
        is_open && !has_secret_name(entry.path())
    };
    walkdir::WalkDir::new(folder)
        .into_iter()
        .all(|entry| entry.is_ok_and(is_public))
}

/// A file without the lines that set a secret, in comments too. Absent if a secret could span
/// lines.
pub fn public_part(bytes: Vec<u8>) -> Option<Vec<u8>> {
    if memchr::memmem::find(&bytes, b"PRIVATE KEY-----").is_some() {
        return None;
    }
    if memchr::memchr(0, &bytes).is_some() {
        return Some(bytes);
    }

    let mut public = Vec::with_capacity(bytes.len());
    let mut is_in_secret = false;
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        // Most lines set nothing.
        if is_in_secret || memchr::memchr3(b'=', b':', b'<', line).is_some() {
            let text = String::from_utf8_lossy(line).to_lowercase();
            if opens_secret_element(&text) {
                return None;
            }
            if is_in_secret || sets_a_secret(&text) || has_login_in_url(&text) {
                is_in_secret = text.trim_end().ends_with('\\');
                continue;
            }
        }
        public.extend(line);
    }
    Some(public)
}

fn is_secret_setting(name: &str) -> bool {
    let last_word = name.rsplit(['_', '.', '-']).next().unwrap_or_default();
    // A bare `key` is the name of an entry in many formats.
    let ends_like_one = SECRET_LAST_WORDS.contains(&last_word) && name != "key";
    ends_like_one || SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '-')
}

/// `name = value`, `"name": value`, `name => value` or `name <- value`.
fn sets_a_secret(line: &str) -> bool {
    line.match_indices(['=', ':', '<']).any(|(at, _)| {
        let before = line[..at].trim_end_matches([' ', '\t', '"', '\'', ']']);
        is_secret_setting(
            before
                .rsplit(|letter| !is_in_name(letter))
                .next()
                .unwrap_or_default(),
        )
    })
}

/// `<password>`, but not a comment's mention of `<password>` in a file that is not XML.
fn opens_secret_element(line: &str) -> bool {
    let is_comment = line.trim_start().starts_with(['#', ';']);
    let mut tags = line
        .split('<')
        .skip(1)
        .filter_map(|rest| rest.split_once('>'));
    !is_comment && tags.any(|(name, _)| name.chars().all(is_in_name) && is_secret_setting(name))
}

/// `https://name:password@host` or `https://token@host`.
fn has_login_in_url(line: &str) -> bool {
    line.split("://").skip(1).any(|rest| {
        rest.split(['/', ' '])
            .next()
            .is_some_and(|host| host.contains('@'))
    })
}
