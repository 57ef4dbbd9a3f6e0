//! The names by which this machine and its user could be known.

use std::sync::LazyLock;

/// Names of users and hosts that tell nobody apart, and that masking would only garble.
const COMMON_NAMES: &str = "\
    admin agent app debian default dev docker home linux llama localhost model models nobody \
    ollama python root runner sandbox server test tmp ubuntu user vllm workspace";

pub struct Machine {
    /// As `HOME` gives it, and then with its links followed.
    pub homes: Vec<String>,
    pub hosts: Vec<String>,
    pub users: Vec<String>,
}

pub static MACHINE: LazyLock<Machine> = LazyLock::new(Machine::read);

pub fn is_common(name: &str) -> bool {
    COMMON_NAMES
        .split(' ')
        .any(|common| common.eq_ignore_ascii_case(name))
}

/// Whether a name is unlikely to be a word of a task or of a model's.
pub fn is_distinctive(name: &str) -> bool {
    name.len() >= 5 && !name.bytes().all(|byte| byte.is_ascii_alphabetic())
}

pub fn host_name() -> String {
    nix::unistd::gethostname()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// A machine's name, with and without its domain.
pub fn spellings_of(host: &str) -> Vec<String> {
    let short = host.split('.').next().unwrap_or(host);
    let mut spellings = vec![host.to_owned(), short.to_owned()];
    spellings.dedup();
    spellings.retain(|name| !name.is_empty() && !is_common(name));
    spellings
}

impl Machine {
    fn read() -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let mut homes = Vec::new();
        for path in [home.clone(), home.canonicalize().unwrap_or_default()] {
            let path = path.to_string_lossy().trim_end_matches('/').to_owned();
            if path.starts_with('/') && path != "/tmp" && !homes.contains(&path) {
                homes.push(path);
            }
        }

        let mut users: Vec<_> = ["USER", "LOGNAME", "SUDO_USER"]
            .iter()
            .flat_map(std::env::var)
            .collect();
        if home.parent().is_some_and(|parent| parent.ends_with("home")) {
            users.push(crate::base::files::name_of(&home));
        }
        users.retain(|name| !name.is_empty() && !is_common(name));

        Self {
            homes,
            hosts: spellings_of(&host_name()),
            users,
        }
    }

    /// Without those that a task's container may have too, such as `/root`.
    pub fn telling_homes(&self) -> impl Iterator<Item = &str> {
        let is_usual = |home: &str| is_common(home.strip_prefix("/home/").unwrap_or(&home[1..]));
        self.homes
            .iter()
            .map(String::as_str)
            .filter(move |home| !is_usual(home))
    }
}
