//! What the doctor found, as a screenful of text or as JSON.

use crate::base::text::{count, one_line, printable, shorten};
use crate::serve::ServerKind;
use crate::serve::identity::Identity;
use serde::Serialize;
use serde_json::{Map, Value as Json, json};

/// Any text may quote a server, so each is made one short line with no control characters.
const MAX_CHARS: usize = 300;
const MAX_NAME_CHARS: usize = 80;

#[derive(Serialize)]
struct Advice {
    what: String,
    change: String,
}

#[derive(Default)]
pub struct Report {
    pub url: String,
    /// Those that `mmbt init` needs after `--endpoint URL`, each after a space.
    pub init_flags: String,
    kind: Option<ServerKind>,
    model: Option<String>,
    /// In force, for each slot.
    pub context: Option<u64>,
    pub slots: Option<u64>,
    facts: Vec<(&'static str, String)>,
    /// They would make a score wrong, or stop a campaign.
    problems: Vec<Advice>,
    notes: Vec<Advice>,
}

fn line(text: &str) -> String {
    shorten(&one_line(text), MAX_CHARS)
}

impl Advice {
    fn new(what: &str, change: &str) -> Self {
        Self {
            what: line(what),
            change: line(change),
        }
    }
}

fn section(title: &str, advice: &[Advice]) -> String {
    if advice.is_empty() {
        return String::new();
    }
    let mut text = format!("\n{title}\n");
    for Advice { what, change } in advice {
        text += &format!("- {what}\n  change: {change}\n");
    }
    text
}

impl Report {
    pub fn new(url: String) -> Self {
        Self {
            url,
            ..Self::default()
        }
    }

    pub fn name(&mut self, identity: &Identity) {
        self.kind = Some(identity.kind);
        self.model = Some(shorten(&one_line(&identity.name), MAX_NAME_CHARS));
    }

    pub fn fact(&mut self, topic: &'static str, text: &str) {
        self.facts.push((topic, line(text)));
    }

    pub fn problem(&mut self, what: &str, change: &str) {
        self.problems.push(Advice::new(what, change));
    }

    pub fn note(&mut self, what: &str, change: &str) {
        self.notes.push(Advice::new(what, change));
    }

    pub fn is_sound(&self) -> bool {
        self.problems.is_empty()
    }

    fn summary(&self) -> String {
        let subject = match self.model.as_ref().zip(self.kind) {
            Some((model, kind)) => format!("{model} on {}", kind.name()),
            None => self.url.clone(),
        };
        let flags = printable(&shorten(&self.init_flags, MAX_CHARS));
        match &self.problems[..] {
            [] => format!(
                "{subject} is ready to measure: run `mmbt init --endpoint {}{}`.",
                self.url, flags
            ),
            [only] => format!(
                "Do not measure {subject} yet: {}; {}.",
                only.what, only.change
            ),
            [first, ..] => format!(
                "Mend {} before you measure {subject}. The first: {}.",
                count(self.problems.len(), "problem"),
                first.what
            ),
        }
    }

    pub fn document(&self) -> Json {
        let mut facts = Map::new();
        for (topic, text) in &self.facts {
            facts.insert(topic.replace(' ', "_"), json!(text));
        }
        json!({
            "ok": self.is_sound(),
            "summary": self.summary(),
            "url": self.url,
            "server": self.kind.map(ServerKind::name),
            "model": self.model,
            "context": self.context,
            "slots": self.slots,
            "facts": facts,
            "problems": self.problems,
            "notes": self.notes,
        })
    }

    pub fn text(&self) -> String {
        let mut text = self.summary() + "\n";
        if !self.facts.is_empty() {
            text.push('\n');
        }
        for (topic, fact) in &self.facts {
            text += &format!("{topic:17} {fact}\n");
        }

        // The summary holds all of a single problem.
        if self.problems.len() > 1 {
            text += &section("Problems", &self.problems);
        }
        text + &section("Worth knowing", &self.notes)
    }
}
