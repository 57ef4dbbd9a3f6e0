//! `task.toml`, read as Harbor reads it. What mmbt cannot honour is refused by name, and unknown
//! keys are passed over.

use crate::base::{Error, Result, text};
use crate::sandbox::environment::{Actor, Settings};
use std::collections::BTreeMap;
use std::path::Path;
use toml::Value;
use toml::de::{DeTable, DeValue};

pub const FILE: &str = "task.toml";
pub const WAY_OUT: &str =
    "leave the task out: list the others under the suite's `tasks:`, or remove its folder";

/// Keys that may only be absent or empty, with what they ask for.
const UNSUPPORTED: [(&str, &str); 9] = [
    ("steps", "a task of several steps"),
    ("environment.mcp_servers", "MCP servers"),
    ("environment.skills_dir", "skills"),
    ("environment.healthcheck", "a health check"),
    ("environment.gpus", "GPUs in the container"),
    ("environment.tpu", "a TPU"),
    ("environment.allowed_hosts", "an allowlist of hosts"),
    ("verifier.environment", "a separate container for the tests"),
    ("verifier.collect", "commands that collect artifacts"),
];

pub struct Config {
    shown: String,
    text: String,
    root: Value,
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
        || value.as_integer() == Some(0)
        || value.as_str() == Some("")
}

fn single_line(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.contains(char::is_control))
        .map(str::to_owned)
}

fn is_host_variable(name: &str) -> bool {
    !name.is_empty() && !name.contains([':', '}'])
}

/// A size such as `2G`, in megabytes.
fn megabytes(size: &str) -> Option<f64> {
    let size = size.trim().to_uppercase();
    let units = [('G', 1024.0), ('M', 1.0), ('K', 1.0 / 1024.0)];
    units.iter().find_map(|(unit, factor)| {
        Some((size.strip_suffix(*unit)?.trim().parse::<f64>().ok()? * factor).floor())
    })
}

impl Config {
    pub fn read(path: &Path, shown: String) -> Result<Self> {
        let text = text::read(path, &shown)?;
        match text.parse() {
            Ok(table) => Ok(Self {
                shown,
                text,
                root: Value::Table(table),
            }),
            Err::<_, toml::de::Error>(error) => {
                let line = line_at(&text, error.span().map_or(0, |span| span.start));
                Err(Error::bad_input(format!(
                    "{shown}:{line}: {}",
                    text::one_line(error.message())
                ))
                .hint("it must be valid TOML"))
            }
        }
    }

    fn get(&self, key: &str) -> Option<&Value> {
        key.split('.')
            .try_fold(&self.root, |value, step| value.get(step))
    }

    pub fn error_at(&self, key: &str, message: impl std::fmt::Display) -> Error {
        let root = DeTable::parse(&self.text).map(|table| DeValue::Table(table.into_inner()));

        // The line is that of the longest start of `key` that the file has.
        let mut value = root.as_ref().ok();
        let mut start = 0;
        for step in key.split('.') {
            let Some(found) = value.and_then(|value| value.get(step)) else {
                break;
            };
            value = Some(found.get_ref());
            start = found.span().start;
        }
        Error::bad_input(format!(
            "{}:{}: {}: {message}",
            self.shown,
            line_at(&self.text, start),
            text::one_line(key)
        ))
    }

    fn unsupported(&self, key: &str, what: &str) -> Error {
        self.error_at(key, format_args!("mmbt does not support {what}"))
            .hint(WAY_OUT)
    }

    fn typed<T>(
        &self,
        key: &str,
        expected: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        match read(value) {
            Some(typed) => Ok(Some(typed)),
            None => Err(self.error_at(key, format_args!("this must be {expected}"))),
        }
    }

    fn word(&self, key: &str) -> Result<Option<String>> {
        let word = self.typed(key, "one line of text in quotes", single_line)?;
        Ok(word.filter(|text| !text.is_empty()))
    }

    fn number(&self, key: &str) -> Result<Option<f64>> {
        self.typed(key, "a number above 0, and at most 1000000000", |value| {
            let quoted = value.as_str().and_then(|text| text.trim().parse().ok());
            let number = value
                .as_float()
                .or(value.as_integer().map(|whole| whole as f64))
                .or(quoted);
            number.filter(|number| *number > 0.0 && *number <= crate::agent::limits::MAX as f64)
        })
    }

    pub fn seconds(&self, key: &str) -> Result<Option<u32>> {
        Ok(self.number(key)?.map(|seconds| seconds.ceil() as u32))
    }

    fn user(&self, table: &str) -> Result<Option<String>> {
        let key = format!("{table}.user");
        match self.get(&key).and_then(Value::as_integer) {
            Some(id) => Ok(Some(id.to_string())),
            None => self.word(&key),
        }
    }

    pub fn env(&self, table: &str) -> Result<BTreeMap<String, String>> {
        let key = format!("{table}.env");
        let variables = self
            .typed(&key, "a table", |value| value.as_table().cloned())?
            .unwrap_or_default();

        let mut env = BTreeMap::new();
        for (name, value) in variables {
            let key = format!("{key}.{name}");
            let is_named = !name.is_empty() && !name.contains(['=', '\0']);
            let value = match value.as_str() {
                Some(value) if is_named && !value.contains('\0') => value,
                _ => return Err(self.error_at(&key, "a variable is NAME = \"text\"")),
            };
            env.insert(name, self.expand(&key, value)?.to_owned());
        }
        Ok(env)
    }

    /// The host's variables never enter a task, so `${NAME:-DEFAULT}` is its default.
    fn expand<'a>(&self, key: &str, value: &'a str) -> Result<&'a str> {
        let Some(template) = value
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}'))
        else {
            return Ok(value);
        };
        if let Some((name, default)) = template.split_once(":-")
            && is_host_variable(name)
        {
            return Ok(default);
        }
        if is_host_variable(template) {
            let message = "mmbt does not support variables of the host, which no pin would cover";
            return Err(self.error_at(key, message).hint(
                "write the value there, unless it is a secret, since it is published; \
                 or leave the task out",
            ));
        }
        Ok(value)
    }

    fn network_of(&self, table: &str) -> Result<Option<bool>> {
        let key = format!("{table}.network_mode");
        match self.word(&key)?.as_deref() {
            None => Ok(None),
            Some("public") => Ok(Some(true)),
            Some("no-network") => Ok(Some(false)),
            Some("allowlist") => Err(self.unsupported(&key, "an allowlist of hosts")),
            Some(other) => Err(self
                .error_at(&key, format_args!("there is no mode `{other}`"))
                .hint(text::suggest(other, ["public", "no-network"]))),
        }
    }

    fn network(&self) -> Result<bool> {
        let allowed = self.typed(
            "environment.allow_internet",
            "true or false",
            Value::as_bool,
        )?;
        let network = self.network_of("environment")?.or(allowed).unwrap_or(true);
        for phase in ["agent", "verifier"] {
            if self
                .network_of(phase)?
                .is_some_and(|of_phase| of_phase != network)
            {
                return Err(self.unsupported(
                    &format!("{phase}.network_mode"),
                    "a network other than the environment's",
                ));
            }
        }
        Ok(network)
    }

    fn memory_mb(&self) -> Result<Option<u64>> {
        let size =
            |value: &Value| megabytes(value.as_str()?).filter(|size| (1.0..=1e9).contains(size));
        let new = self.number("environment.memory_mb")?;
        let old = self.typed("environment.memory", "a size such as \"2G\"", size)?;
        match (new, old) {
            (Some(new), Some(old)) if new != old => Err(self
                .error_at("environment.memory", "it is not what `memory_mb` says")
                .hint("keep one of them")),
            (new, old) => Ok(new.or(old).map(|size| size.ceil() as u64)),
        }
    }

    pub fn refuse_unsupported(&self) -> Result<()> {
        for table in ["agent", "environment", "solution", "verifier"] {
            self.typed(table, "a table", |value| value.as_table().map(drop))?;
        }
        self.network()?;

        if let Some((key, what)) = UNSUPPORTED
            .iter()
            .find(|(key, _)| self.get(key).is_some_and(|value| !is_empty(value)))
        {
            return Err(self.unsupported(key, what));
        }

        for (key, usual) in [
            ("environment.os", "linux"),
            ("verifier.environment_mode", "shared"),
        ] {
            if let Some(other) = self
                .word(key)?
                .filter(|word| !word.eq_ignore_ascii_case(usual))
            {
                return Err(self.unsupported(key, &format!("`{other}`, only `{usual}`")));
            }
        }
        Ok(())
    }

    pub fn docker_image(&self) -> Result<Option<String>> {
        const KEY: &str = "environment.docker_image";
        match self.word(KEY)? {
            Some(name) if name.starts_with('-') || name.contains(char::is_whitespace) => {
                Err(self.error_at(KEY, "this is not an image's name"))
            }
            name => Ok(name),
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        let workdir = self.word("environment.workdir")?;
        if workdir.as_ref().is_some_and(|path| !path.starts_with('/')) {
            return Err(self.error_at("environment.workdir", "this must be an absolute path"));
        }
        Ok(Settings {
            workdir,
            user: self.user("agent")?,
            env: self.env("environment")?,
            cpus: self.number("environment.cpus")?,
            memory_mb: self.memory_mb()?,
            network: self.network()?,
        })
    }

    pub fn verifier(&self) -> Result<Actor> {
        Ok(Actor {
            user: self.user("verifier")?,
            env: self.env("verifier")?,
        })
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
        + 1
}
