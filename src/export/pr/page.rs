//! Markdown for GitHub, which makes links of more than a file's viewer does, and a body has a
//! limit.

use crate::base::text::{count, one_line, shell_word, shorten};
use crate::engine::Digest;
use crate::plan::Plan;
use crate::report::escape::escape;
use crate::report::table::Table;
use regex::Regex;
use std::sync::LazyLock;

/// GitHub takes 65,536 characters. The rest is left for the author's own words.
const MAX_BYTES: usize = 60_000;
const MAX_TEXT_CHARS: usize = 600;
const MAX_ROWS: usize = 100;

/// Mentions, addresses, links, references to issues and commits, and emoji.
static AUTOLINKED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)[@#]|://|www\.|gh-\d|[0-9a-f]{7}|:[\w+-]+:").ok());

/// GitHub looks for these after it has undone every escape, and passes over only code.
pub fn inert(text: &str) -> String {
    let line = shorten(&one_line(text), MAX_TEXT_CHARS);
    let mut page = String::new();
    // These two would end a table's cell or the code, so they stay outside it.
    for piece in line.split_inclusive([' ', '|', '`']) {
        let word = piece.trim_end_matches([' ', '|', '`']);
        let is_autolinked = AUTOLINKED.as_ref().is_none_or(|regex| regex.is_match(word));
        if is_autolinked {
            page.extend(["`", word, "`"]);
        } else {
            page += &escape(word);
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
    if others > 0 {
        text += &format!("\nAnd {}.\n", count(others, "more row"));
    }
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
        if body.is_empty() {
            return;
        }
        let level = if rank == Rank::Folded { "####" } else { "###" };
        let text = format!("\n{level} {}\n\n{body}", inert(heading));
        self.sections.push(Section { text, rank });
    }

    pub fn section(&mut self, heading: &str, body: String) {
        self.add(Rank::Open, heading, body);
    }

    pub fn detail(&mut self, heading: &str, body: String) {
        self.add(Rank::Folded, heading, body);
    }

    pub fn caveats(&mut self, mut caveats: Vec<String>, plan: &Plan) {
        if plan.notes.is_some() {
            caveats.push("The author's write-up and limitations are in notes.md.".to_owned());
        }

        let mut body = String::new();
        for (index, caveat) in caveats.iter().enumerate() {
            if body.len() >= MAX_BYTES / 3 {
                let others = count(caveats.len() - index, "more caveat");
                body += &format!("- **And {others}.**\n");
                break;
            }
            body += &format!("- {}\n", inert(caveat));
        }
        self.add(Rank::Caveats, "Caveats", body);
    }

    /// Leaves out whole sections until the rest fits, and says how many.
    fn fit(&mut self, mut room: usize) -> usize {
        let before = self.sections.len();
        for rank in [Rank::Caveats, Rank::Open, Rank::Folded] {
            self.sections.retain(|section| {
                if section.rank != rank {
                    return true;
                }
                let fits = section.text.len() <= room;
                if fits {
                    room -= section.text.len();
                }
                fits
            });
        }
        before - self.sections.len()
    }

    pub fn finish(mut self, name: &str, seal: Digest, whole_page: &str) -> String {
        // Indented, since a name may hold a fence.
        let closing = format!(
            "\n### How to verify\n\n\
             In a checkout, this checks every byte, hash chain and figure, offline:\n\n    \
             mmbt verify {} --expect {seal}\n\n\
             It shows that nothing changed since that seal. It cannot show that \
             the author published every campaign, or that a model wrote the transcripts.\n",
            one_line(&shell_word(&format!("benchmarks/{name}")))
        );
        let left_out = self.fit(MAX_BYTES.saturating_sub(self.opening.len() + closing.len()));

        let mut open = String::new();
        let mut folded = String::new();
        for section in &self.sections {
            match section.rank {
                Rank::Folded => folded += &section.text,
                Rank::Caveats | Rank::Open => open += &section.text,
            }
        }
        if !folded.is_empty() {
            open += &format!("\n<details>\n<summary>Details</summary>\n{folded}\n</details>\n");
        }
        if left_out > 0 {
            let sections = count(left_out, "section");
            open += &format!("\n**Left out for length: {sections}.**\n");
        }
        format!(
            "{}{open}\nThe whole is in {}.\n{closing}",
            self.opening,
            inert(&format!("benchmarks/{name}/{whole_page}"))
        )
    }
}
