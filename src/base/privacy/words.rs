//! Finds home folders and private addresses by their form, whatever machine they are of.

use regex::Regex;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

/// What comes before a user's name. The last is Windows's, inside a JSON string.
const HOME_PARENTS: [&str; 4] = ["/home/", "/Users/", "\\Users\\", "\\Users\\\\"];

const PRIVATE_DOMAINS: [&str; 7] = [
    ".internal",
    ".intranet",
    ".lan",
    ".corp",
    ".localdomain",
    ".home.arpa",
    ".ts.net",
];

/// In other schemes, such as `s3://`, the first word is no host.
const SCHEMES: [&str; 6] = [
    "http://", "https://", "tcp://", "ws://", "wss://", "grpc://",
];

/// They mean the same on every machine.
const LOOPBACK_NAMES: [&str; 4] = [
    "localhost",
    "localhost.localdomain",
    "host.docker.internal",
    "host.containers.internal",
];

/// False only if no word of the text has a private form. It is much quicker than reading each word.
pub fn may_hold_private_form(text: &str) -> bool {
    static SIGNS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let literals = HOME_PARENTS.iter().chain(&PRIVATE_DOMAINS);
        let mut signs: Vec<_> = literals.map(|literal| regex::escape(literal)).collect();
        let url = "://[0-9A-Za-z_]";
        let ipv4 = r"\.[0-9]+\.[0-9]+\.";
        let ipv6 = "[fF][0-9a-fA-F]{3}:";
        signs.extend([url, ipv4, ipv6, r"\.local"].map(str::to_owned));
        Regex::new(&signs.join("|")).ok()
    });
    SIGNS.as_ref().is_none_or(|signs| signs.is_match(text))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The user's name in the path of a home folder.
    Home,
    Address,
    Host,
    /// A URL's user and password, with its host.
    Login,
    Loopback,
}

/// A run of letters, digits, `.`, `-` and `_`, with the text around it.
pub struct Word<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_')
}

/// The first word at or after `from`. Full stops at its end are the sentence's.
pub fn next(text: &str, from: usize) -> Option<Word<'_>> {
    let bytes = text.as_bytes();
    let mut start = from
        + bytes[from..]
            .iter()
            .position(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')?;
    let length = bytes[start..]
        .iter()
        .position(|byte| !is_word_byte(*byte))
        .unwrap_or(bytes.len() - start);
    let end = start + text[start..start + length].trim_end_matches('.').len();

    // In JSON, the `n` of `\n` is no part of the word that follows it.
    let follows_backslash =
        text[..start].ends_with('\\') && !text[..start].trim_end_matches('\\').ends_with("Users");
    if follows_backslash && end - start > 1 && matches!(bytes[start], b'n' | b'r' | b't') {
        start += 1;
    }
    Some(Word {
        before: &text[..start],
        text: &text[start..end],
        after: &text[end..],
    })
}

fn form_of_ipv4(address: Ipv4Addr) -> Option<Form> {
    // Carriers and Tailscale use 100.64.0.0/10.
    let is_shared = matches!(address.octets(), [100, 64..=127, ..]);
    if address.is_private() || address.is_link_local() || is_shared {
        return Some(Form::Address);
    }
    if address.is_loopback() {
        return Some(Form::Loopback);
    }
    None
}

impl Word<'_> {
    pub fn range(&self) -> Range<usize> {
        self.before.len()..self.before.len() + self.text.len()
    }

    pub fn is_url_host(&self) -> bool {
        self.before.ends_with("://") && SCHEMES.iter().any(|scheme| self.before.ends_with(scheme))
    }

    pub fn is_in_path(&self) -> bool {
        self.before.ends_with('/') || self.after.starts_with('/')
    }

    fn has_port(&self) -> bool {
        matches!(self.after.as_bytes(), [b':', b'0'..=b'9', ..])
    }

    /// How much of `after` belongs to `user:password@host`, if this word is the user.
    fn rest_of_login(&self) -> Option<usize> {
        if !self.before.ends_with("://") || !self.after.starts_with(':') {
            return None;
        }
        let rest = self
            .after
            .split(|c: char| c.is_whitespace() || "/\"'\\".contains(c))
            .next()?;
        let host = rest.rfind('@')? + 1;
        Some(
            host + rest[host..]
                .bytes()
                .take_while(|byte| is_word_byte(*byte))
                .count(),
        )
    }

    /// How much of `after` belongs to a private IPv6 address, if this word starts one.
    fn rest_of_ipv6(&self) -> Option<usize> {
        if self.text.len() != 4
            || !self.after.starts_with(':')
            || !self.text.starts_with(['f', 'F'])
        {
            return None;
        }
        let length = self
            .after
            .bytes()
            .take_while(|byte| byte.is_ascii_hexdigit() || *byte == b':')
            .count();
        let rest = self.after[..length].trim_end_matches(':');
        let address: Ipv6Addr = format!("{}{rest}", self.text).parse().ok()?;
        if address.is_unique_local() || address.is_unicast_link_local() {
            Some(rest.len())
        } else {
            None
        }
    }

    fn form_of_name(&self) -> Option<Form> {
        let is_dotted = self.text.contains('.');
        if !is_dotted && !self.is_url_host() {
            return None;
        }
        if let Ok(address) = self.text.parse() {
            return form_of_ipv4(address);
        }
        if LOOPBACK_NAMES.contains(&self.text) {
            return Some(Form::Loopback);
        }

        // Alone, `threading.local` and `settings.local` are more likely than a host.
        let is_on_local_link =
            self.text.ends_with(".local") && (self.is_url_host() || self.has_port());
        let is_in_private_domain = PRIVATE_DOMAINS
            .iter()
            .any(|domain| self.text.ends_with(domain));
        if !is_dotted || is_on_local_link || is_in_private_domain {
            Some(Form::Host)
        } else {
            None
        }
    }

    /// What starts at this word, and where that lies in the whole text.
    pub fn form(&self) -> Option<(Form, Range<usize>)> {
        let Range { start, end } = self.range();
        let may_be_home = self.before.ends_with(['/', '\\']);
        if may_be_home
            && HOME_PARENTS
                .iter()
                .any(|parent| self.before.ends_with(parent))
        {
            return Some((Form::Home, start..end));
        }
        if let Some(rest) = self.rest_of_login() {
            return Some((Form::Login, start..end + rest));
        }
        if let Some(rest) = self.rest_of_ipv6() {
            return Some((Form::Address, start..end + rest));
        }
        Some((self.form_of_name()?, start..end))
    }
}
