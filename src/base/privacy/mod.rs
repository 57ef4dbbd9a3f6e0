//! Keeps home paths, names of hosts and users, and private addresses out of what is published.
//!
//! Only free text is masked. A name, a path in a campaign's folder, a key or a digest never passes
//! through here.

mod machine;
mod words;

pub use machine::host_name;

use super::secrets;
use machine::{MACHINE, is_common, is_distinctive};
use parking_lot::RwLock;
use serde_json::Value as Json;
use std::net::IpAddr;
use std::ops::Range;
use std::path::Path;
use words::{Form, Word, is_word_byte};

const HOST: &str = "[host]";
const USER: &str = "[user]";
const ADDRESS: &str = "[address]";

/// The endpoints and the cluster's nodes that this build has met.
static OTHER_HOSTS: RwLock<Vec<String>> = RwLock::new(Vec::new());
static PROJECTS: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Where a text comes from decides how much of it can be masked without harm.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// A log or an error.
    Machine,
    /// A pipeline's words, which a reader must be able to run.
    Setting,
    /// A model or a program in a sandbox. Its addresses and home folders are the task's own.
    Sandbox,
}

fn remember(list: &RwLock<Vec<String>>, name: String) {
    let mut list = list.write();
    if !list.contains(&name) {
        list.push(name);
    }
}

pub fn register_host(host: &str) {
    for name in machine::spellings_of(host) {
        remember(&OTHER_HOSTS, name);
    }
}

pub fn register_endpoint(url: &str) {
    let Ok(url) = reqwest::Url::parse(url) else {
        return;
    };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host
        .parse::<IpAddr>()
        .is_ok_and(|address| address.is_loopback() || address.is_unspecified());
    if !host.is_empty() && !is_loopback && !is_common(host) {
        remember(&OTHER_HOSTS, host.to_owned());
    }
}

pub fn register_project(root: &Path) {
    // A folder such as /app says nothing, and a sandbox may have one too.
    if root.components().count() > 2 {
        remember(&PROJECTS, root.to_string_lossy().into_owned());
    }
}

/// Replaces a folder's path wherever it is not just part of another folder's name.
fn replace_folder(text: &str, folder: &str, by: &str) -> String {
    let is_at_top = folder.rfind('/') == Some(0);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices(folder) {
        let end = start + folder.len();
        let goes_on = text[end..]
            .trim_start_matches('.')
            .bytes()
            .next()
            .is_some_and(is_word_byte);
        let lies_deeper = is_at_top && text[..start].bytes().next_back().is_some_and(is_word_byte);
        if !goes_on && !lies_deeper {
            masked += &text[copied..start];
            masked += by;
            copied = end;
        }
    }
    masked + &text[copied..]
}

/// Whether a word is the name, or has it as a part, as `torchinductor_alice` has.
fn holds_name(word: &str, name: &str) -> bool {
    if word.eq_ignore_ascii_case(name) {
        return true;
    }
    if word.len() <= name.len() {
        return false;
    }
    for (start, _) in word.match_indices(name) {
        let before = word[..start].bytes().next_back();
        let after = word[start + name.len()..].bytes().next();
        let is_joined = |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric());
        if !is_joined(before) && !is_joined(after) {
            return true;
        }
    }
    false
}

fn names_a_host(word: &Word, host: &str, source: Source) -> bool {
    if is_distinctive(host) {
        return holds_name(word.text, host);
    }
    let is_whole = word.text.eq_ignore_ascii_case(host);
    match source {
        Source::Machine => is_whole || (host.len() >= 5 && holds_name(word.text, host)),
        Source::Setting => is_whole && host.len() >= 5,
        Source::Sandbox => false,
    }
}

fn names_a_user(word: &Word, user: &str, source: Source) -> bool {
    let is_whole = word.text == user;
    match source {
        Source::Machine => is_whole || (word.is_in_path() && holds_name(word.text, user)),
        Source::Setting => {
            is_whole && (word.is_in_path() || word.after.starts_with('@') || user.len() >= 5)
        }
        Source::Sandbox => false,
    }
}

/// A home folder at the start of a path becomes `~`. One that lies deeper only loses its user's
/// name.
fn mask_for_home(word: &Word) -> (Range<usize>, &'static str) {
    let above = word
        .before
        .strip_suffix("/home/")
        .or(word.before.strip_suffix("/Users/"));
    if let Some(above) = above {
        let last = above.bytes().next_back();
        let lies_deeper = last.is_some_and(|byte| is_word_byte(byte) || byte == b'/');
        if !lies_deeper {
            return (above.len()..word.range().end, "~");
        }
    }
    (word.range(), USER)
}

/// What to replace at a word, and by what.
fn mask_for(
    word: &Word,
    other_hosts: &[String],
    source: Source,
) -> Option<(Range<usize>, &'static str)> {
    if source != Source::Sandbox {
        match word.form() {
            Some((Form::Home, _)) => return Some(mask_for_home(word)),
            Some((Form::Host, range)) => return Some((range, HOST)),
            Some((Form::Address | Form::Login, range)) => return Some((range, ADDRESS)),
            Some((Form::Loopback, range)) if source == Source::Machine => {
                return Some((range, ADDRESS));
            }
            _ => {}
        }
    }
    if MACHINE
        .hosts
        .iter()
        .chain(other_hosts)
        .any(|host| names_a_host(word, host, source))
    {
        return Some((word.range(), HOST));
    }
    if MACHINE
        .users
        .iter()
        .any(|user| names_a_user(word, user, source))
    {
        return Some((word.range(), USER));
    }
    None
}

fn mask_words(text: &str, other_hosts: &[String], source: Source) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    let mut from = 0;
    while let Some(word) = words::next(text, from) {
        from = word.range().end;
        let is_a_mask =
            word.before.ends_with('[') && ["host", "user", "address"].contains(&word.text);
        if is_a_mask {
            continue;
        }
        if let Some((range, by)) = mask_for(&word, other_hosts, source) {
            masked += &text[copied..range.start.max(copied)];
            masked += by;
            copied = range.end;
            from = range.end;
        }
    }
    masked + &text[copied..]
}

/// For a log, an error, or what a program printed outside a sandbox.
pub fn mask(text: &str) -> String {
    let mut text = secrets::redact(text).into_owned();
    for project in PROJECTS.read().iter() {
        text = replace_folder(&text, project, ".");
    }
    for home in &MACHINE.homes {
        text = replace_folder(&text, home, "~");
    }

    let other_hosts = OTHER_HOSTS.read();
    // An IPv6 address is no single word.
    for address in other_hosts.iter().filter(|host| host.contains(':')) {
        text = text.replace(address, ADDRESS);
    }
    mask_words(&text, &other_hosts, Source::Machine)
}

/// For a pipeline's words. The result depends on the machine alone, so that a plan is the same in
/// every build.
pub fn mask_setting(text: &str) -> String {
    let mut text = text.to_owned();
    for home in &MACHINE.homes {
        text = replace_folder(&text, home, "~");
    }
    mask_words(&text, &[], Source::Setting)
}

/// A quick test of whether `mask_sandboxed` may change a text, or any string of a JSON text.
pub fn may_hold_known(text: &str) -> bool {
    let holds_host = |host: &String| is_distinctive(host) && text.contains(host.as_str());
    matches!(secrets::redact(text), std::borrow::Cow::Owned(_))
        || MACHINE.telling_homes().any(|home| text.contains(home))
        || MACHINE.hosts.iter().any(holds_host)
        || OTHER_HOSTS.read().iter().any(holds_host)
}

/// For what a model said, or a program printed in a sandbox. Only what is known to be this
/// machine's is masked.
pub fn mask_sandboxed(text: &str) -> String {
    if !may_hold_known(text) {
        return text.to_owned();
    }
    let mut text = secrets::redact(text).into_owned();
    for home in MACHINE.telling_homes() {
        text = replace_folder(&text, home, "~");
    }
    mask_words(&text, &OTHER_HOSTS.read(), Source::Sandbox)
}

/// A server that was given a path often names its model by it. Only the last part says which model
/// that is.
pub fn mask_model_name(name: &str) -> String {
    let is_path = name.starts_with(['/', '~', '\\'])
        || matches!(name.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    if !is_path {
        return mask_setting(name);
    }
    let masked = mask_setting(name);
    let parts: Vec<_> = masked
        .split(['/', '\\'])
        .filter(|part| !part.is_empty())
        .collect();
    match parts[..] {
        // The folder of a hub's snapshot is named by its commit.
        [.., repository, "snapshots", _] => {
            repository.trim_start_matches("models--").replace("--", "/")
        }
        [.., last] => last.to_owned(),
        [] => masked.clone(),
    }
}

/// Masks each string in a value, and no field's name.
pub fn mask_strings(value: &mut Json, mask: fn(&str) -> String) {
    match value {
        Json::String(text) => *text = mask(text),
        Json::Array(items) => {
            for item in items {
                mask_strings(item, mask);
            }
        }
        Json::Object(fields) => {
            for field in fields.values_mut() {
                mask_strings(field, mask);
            }
        }
        _ => {}
    }
}

/// Masks the strings in the fields of these names, at any depth.
pub fn mask_fields(value: &mut Json, names: &[&str], mask: fn(&str) -> String) {
    match value {
        Json::Array(items) => {
            for item in items {
                mask_fields(item, names, mask);
            }
        }
        Json::Object(fields) => {
            for (name, field) in fields {
                if names.contains(&name.as_str()) {
                    mask_strings(field, mask);
                } else {
                    mask_fields(field, names, mask);
                }
            }
        }
        _ => {}
    }
}

/// Puts this machine's user in the place of a masked one.
pub fn with_own_user(text: &str) -> String {
    if !text.contains(USER) {
        return text.to_owned();
    }
    text.replace(USER, MACHINE.users.first().map_or(USER, String::as_str))
}

/// Puts this machine's home folder and user into a masked setting.
pub fn with_own_names(text: &str) -> String {
    let home = MACHINE.homes.first().map_or("~", String::as_str);
    with_own_user(&text.replace("~/", &format!("{home}/")))
}

pub fn holds_a_mask(text: &str) -> bool {
    [HOST, USER, ADDRESS].iter().any(|mask| text.contains(mask))
}

/// The path as `~/...`, if it lies in this user's home folder.
pub fn from_home(path: &str) -> Option<String> {
    let rest = MACHINE
        .homes
        .iter()
        .find_map(|home| path.strip_prefix(home.as_str())?.strip_prefix('/'))?;
    Some(format!("~/{rest}"))
}

/// Something that should not be published.
pub struct Finding<'a> {
    pub kind: &'static str,
    pub text: &'a str,
}

/// This user's own home folder, if it occurs in these bytes.
pub fn find_own_home(bytes: &[u8]) -> Option<Finding<'static>> {
    for home in MACHINE.telling_homes() {
        let mut ends = memchr::memmem::find_iter(bytes, home).map(|start| start + home.len());
        if ends.any(|end| !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric)) {
            return Some(Finding {
                kind: "a home path",
                text: home,
            });
        }
    }
    None
}

/// All that is private by its form, on any machine, and this machine's own home folder and name.
pub fn find(text: &str) -> Vec<Finding<'_>> {
    let mut findings = Vec::from_iter(find_own_home(text.as_bytes()));
    for host in MACHINE.hosts.iter().filter(|host| is_distinctive(host)) {
        if text.contains(host.as_str()) && holds_name(text, host) {
            findings.push(Finding {
                kind: "a host's name",
                text: host,
            });
        }
    }

    if !words::may_hold_private_form(text) {
        return findings;
    }
    let mut from = 0;
    while let Some(word) = words::next(text, from) {
        from = word.range().end;
        let Some((form, range)) = word.form() else {
            continue;
        };
        let kind = match form {
            Form::Home => "a home path",
            Form::Address => "a private address",
            Form::Host => "a host's name",
            Form::Login => "a URL with a password",
            Form::Loopback => continue,
        };
        findings.push(Finding {
            kind,
            text: &text[range],
        });
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_forms_are_masked_and_then_not_found() {
        let cases = [
            ("loading '/home/alice/m.gguf'.", "loading '~/m.gguf'."),
            (
                "/Users/bob.smith/x /mnt/home/bob/x",
                "~/x /mnt/home/[user]/x",
            ),
            (r"C:\Users\tom\m.gguf", r"C:\Users\[user]\m.gguf"),
            (
                "to 10.1.2.3:50052,192.168.0.7.",
                "to [address]:50052,[address].",
            ),
            (r"a\n172.16.0.1 100.100.1.1", r"a\n[address] [address]"),
            (
                "http://[fd12:3456::1]:80 fe80::1%eth0",
                "http://[[address]]:80 [address]%eth0",
            ),
            (
                "http://gpu-box:8000/v1 box.local:80 db.corp.internal",
                "http://[host]:8000/v1 [host]:80 [host]",
            ),
            (
                "https://me:p%40ss@proxy.example.org:3128/",
                "https://[address]:3128/",
            ),
        ];
        for (text, masked) in cases {
            assert_eq!(mask(text), masked);
            assert_eq!(mask_setting(text), masked);
            assert!(!find(text).is_empty() && find(masked).is_empty(), "{text}");
        }
    }

    #[test]
    fn each_private_form_is_found_alone() {
        let forms = r"/home/a /Users/a \Users\a \\Users\\a 10.0.0.1 fe80::1 FD00::1 box.local:80
                      a.lan a.ts.net ws://box s3://me:word@example.org";
        for form in forms.split_whitespace() {
            assert_eq!(find(form).len(), 1, "{form}");
        }
        assert!(!words::may_hold_private_form(
            r#"{"wall_s": 10.25, "mmbt": "0.2.0"}"#
        ));
    }

    #[test]
    fn what_names_no_machine_stays() {
        let text = "é https://github.com/a s3://bucket 172.32.0.1 10.1.2 1.10.0.0.1 \
                    threading.local 12:10:00 face:b00c";
        assert_eq!(mask(text), text);
        assert!(find(text).is_empty());

        let command = "serve --host 127.0.0.1 --proxy http://localhost:8080";
        assert_eq!(mask_setting(command), command);
        assert_eq!(
            mask_sandboxed("ping 10.0.0.1; ls /home/carol"),
            "ping 10.0.0.1; ls /home/carol"
        );
    }

    #[test]
    fn a_model_that_is_named_by_its_path_keeps_its_own_name() {
        assert_eq!(mask_model_name("/srv/models/q4.gguf"), "q4.gguf");
        assert_eq!(mask_model_name(r"C:\Users\tom\q4.gguf"), "q4.gguf");
        assert_eq!(
            mask_model_name("/srv/hub/models--org--name/snapshots/0a1b/"),
            "org/name"
        );
        assert_eq!(mask_model_name("org/name:latest"), "org/name:latest");
    }
}
