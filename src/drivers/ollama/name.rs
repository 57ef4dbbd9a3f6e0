//! Ollama's name for a model: `HOST/NAMESPACE/MODEL:TAG`, of which only the model is required.

use std::path::PathBuf;

const HOST: &str = "registry.ollama.ai";
const NAMESPACE: &str = "library";
const TAG: &str = "latest";
const MAX_PART_LENGTH: usize = 80;

pub struct Name<'a> {
    host: &'a str,
    namespace: &'a str,
    model: &'a str,
    tag: &'a str,
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_part(part: &str, also: &str) -> bool {
    part.len() <= MAX_PART_LENGTH
        && part.starts_with(is_plain)
        && part.chars().all(|c| is_plain(c) || also.contains(c))
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (host, namespace, last) = match text.split('/').collect::<Vec<_>>()[..] {
            [last] => (HOST, NAMESPACE, last),
            [namespace, last] => (HOST, namespace, last),
            [host, namespace, last] => (host, namespace, last),
            _ => return None,
        };
        let (model, tag) = last.split_once(':').unwrap_or((last, TAG));

        let is_valid = is_part(host, "-.:")
            && is_part(namespace, "-")
            && is_part(model, "-.")
            && is_part(tag, "-.");
        if !is_valid {
            return None;
        }
        Some(Self {
            host,
            namespace,
            model,
            tag,
        })
    }

    /// Whether Ollama would send its requests to its maker's servers.
    pub fn is_cloud(&self) -> bool {
        let tag = self.tag.to_lowercase();
        tag == "cloud" || tag.ends_with("-cloud")
    }

    /// The path of its manifest, below a store's `manifests`.
    pub fn path(&self) -> PathBuf {
        PathBuf::from_iter([self.host, self.namespace, self.model, self.tag])
    }
}

/// A name that Ollama accepts and lists as it is given, but for the tag `latest`.
pub fn served(text: &str) -> String {
    if Name::parse(text).is_some_and(|name| !name.is_cloud()) {
        let text = text.strip_prefix("registry.ollama.ai/").unwrap_or(text);
        return text.strip_prefix("library/").unwrap_or(text).to_owned();
    }

    let mut name = String::new();
    for c in text.chars().take(MAX_PART_LENGTH) {
        let fits = is_plain(c) || (!name.is_empty() && "-.".contains(c));
        name.push(if fits { c } else { '_' });
    }
    if name.is_empty() {
        name.push('_');
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_to_its_manifest_and_to_nothing_outside_the_store() {
        let cases = [
            ("qwen3", Some("registry.ollama.ai/library/qwen3/latest")),
            ("me/a.b:4b", Some("registry.ollama.ai/me/a.b/4b")),
            ("hf.co/org/A-GGUF:Q4_0", Some("hf.co/org/A-GGUF/Q4_0")),
            ("host:5000/org/a", Some("host:5000/org/a/latest")),
            ("../../a", None),
            ("a:", None),
            ("a b", None),
        ];
        for (name, path) in cases {
            let found = Name::parse(name).map(|name| name.path());
            assert_eq!(found, path.map(PathBuf::from), "{name}");
        }
    }

    #[test]
    fn any_label_becomes_a_name_that_ollama_lists() {
        let cases = [
            ("qwen3:4b", "qwen3:4b"),
            ("registry.ollama.ai/library/qwen3:4b", "qwen3:4b"),
            ("sweep@q4.0", "sweep_q4.0"),
            ("-caf\u{e9}", "_caf_"),
            ("big:cloud", "big_cloud"),
        ];
        for (label, name) in cases {
            assert_eq!(served(label), name);
        }
    }
}
