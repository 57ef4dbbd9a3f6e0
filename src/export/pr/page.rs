//! Markdown for GitHub, where more comes alive than in a file, and a body has a limit.

use crate::base::text::{count, one_line, shell_word, shorten};
use crate::engine::Digest;
use crate::plan::Plan;
use crate::report::markdown::escape;
use crate::report::table::Table;
use regex::Regex;
use std::sync::LazyLock;

/// GitHub takes 65,536 characters. The rest is left for the author's own words.
const MAX_BYTES: usize = 60_000;
const MAX_TEXT_CHARS: usize = 600;
const MAX_ROWS: usize = 100;

/// Mentions, addresses, links, references to issues and commits, and emoji.
static ALIVE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)[@#]|://|www\.|gh-\d|[0-9a-f]{7}|:[\w+-]+:").ok());

/// GitHub looks for these after it has undone every escape, and passes over only code.
pub fn inert(text: &str) -> String {
    let line = shorten(&one_line(text), MAX_TEXT_CHARS);
    let mut page = String::new();
    // These two would end a table's cell or the code, so they stay outside it.
    for piece in line.split_inclusive([' ', '|', '`']) {
        let word = piece.trim_end_matches([' ', '|', '`']);
        match ALIVE.as_ref().is_none_or(|alive| alive.is_match(word)) {
            true => page.extend(["`", word, "`"]),
            false => page += &escape(word),
        }
        page += &match &piece[word.len()..] {
            " " => " ".to_owned(),
            rest => escape(rest),
        };
    }
    page
}

/// A table's first rows, and a line for the others.
pub fn table(table: Table) -> String {
    let (shown, others) = table.first(MAX_ROWS);
    let mut text = if shown.is_empty() {
        String::new()
    } else {
        shown.for_markdown_with(inert)
    };
    text.extend((others > 0).then(|| format!("\nAnd {}.\n", count(others, "more row"))));
    text
}

pub struct Page {
    opening: String,
    sections: Vec<Section>,
}

struct Section {
    text: String,
    rank: Rank,
}

/// The order in which sections get room. No result may stand without its caveats.
#[derive(Clone, Copy, PartialEq)]
enum Rank {
    Caveats,
    Open,
    Folded,
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self {
            opening: format!("## {}\n", inert(title)),
            sections: Vec::new(),
        }
    }

    pub fn lead(&mut self, label: &str, text: &str) {
        self.opening += &format!("\n{label}: {}\n", inert(text));
    }

    fn add(&mut self, rank: Rank, heading: &str, body: String) {
        let text = format!(
            "\n{} {}\n\n{body}",
            if rank == Rank::Folded { "####" } else { "###" },
            inert(heading)
        );
        self.sections
            .extend((!body.is_empty()).then_some(Section { text, rank }));
    }

    pub fn section(&mut self, heading: &str, body: String) {
        self.add(Rank::Open, heading, body);
    }

    pub fn detail(&mut self, heading: &str, body: String) {
        self.add(Rank::Folded, heading, body);
    }

    pub fn caveats(&mut self, mut caveats: Vec<String>, plan: &Plan) {
        caveats.extend(
            plan.notes
                .as_ref()
                .map(|_| "The author's write-up and limitations are in notes.md.".to_owned()),
        );
        let (mut body, mut rest) = (String::new(), caveats.iter());
        while let Some(caveat) = (body.len() < MAX_BYTES / 3).then(|| rest.next()).flatten() {
            body += &format!("- {}\n", inert(caveat));
        }
        body.extend(
            (rest.len() > 0).then(|| format!("- **And {}.**\n", count(rest.len(), "more caveat"))),
        );
        self.add(Rank::Caveats, "Caveats", body);
    }

    /// Leaves out whole sections until the rest fits, and says how many.
    fn fit(&mut self, mut room: usize) -> usize {
        let before = self.sections.len();
        for rank in [Rank::Caveats, Rank::Open, Rank::Folded] {
            self.sections.retain(|section| {
                let rest = room.checked_sub(if section.rank == rank {
                    section.text.len()
                } else {
                    0
                });
                room = rest.unwrap_or(room);
                rest.is_some()
            });
        }
        before - self.sections.len()
    }

    pub fn finish(mut self, name: &str, seal: Digest, whole_page: &str) -> String {
        // Indented, since a name may hold a fence.
        let closing = format!(
            "\n### How to verify\n\nIn a checkout, this checks every byte, hash chain and figure, offline:\n\n    \
             mmbt verify {} --expect {seal}\n\nIt shows that nothing changed since that seal. It cannot show that \
             the author published every campaign, or that a model wrote the transcripts.\n",
            one_line(&shell_word(&format!("benchmarks/{name}")))
        );
        let left_out = self.fit(MAX_BYTES.saturating_sub(self.opening.len() + closing.len()));
        let [mut open, folded] = [false, true].map(|is_folded| {
            let sections = self
                .sections
                .iter()
                .filter(|section| (section.rank == Rank::Folded) == is_folded);
            sections
                .map(|section| section.text.as_str())
                .collect::<String>()
        });
        if !folded.is_empty() {
            open += &format!("\n<details>\n<summary>Details</summary>\n{folded}\n</details>\n");
        }
        open.extend((left_out > 0).then(|| {
            format!(
                "\n**Left out for length: {}.**\n",
                count(left_out, "section")
            )
        }));
        format!(
            "{}{open}\nThe whole is in {}.\n{closing}",
            self.opening,
            inert(&format!("benchmarks/{name}/{whole_page}"))
        )
    }
}
