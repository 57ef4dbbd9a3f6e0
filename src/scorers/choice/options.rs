//! Reads the lettered options that a prompt lists.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::scorers::pattern;
use crate::scorers::plain::without_markup;

static LABEL: LazyLock<Regex> =
    pattern!(r"(?m-u)(?:^[ -]*|[ ])(?:[(\[][A-Za-z][)\]][.:]?|[A-Za-z](?:[.):]| -))");

struct Label {
    index: usize,
    /// The label with `A` or `a` for its letter. All labels of one list have the same.
    style: String,
    range: Range<usize>,
    opens_line: bool,
}

/// The text of each option from A on. Empty if the prompt lists none.
pub fn listed(prompt: &str) -> Vec<String> {
    let prompt = without_markup(prompt, "");
    let labels = labels(&prompt);

    let on_lines = last_list(&prompt, labels.iter().filter(|label| label.opens_line));
    if on_lines.is_empty() {
        return last_list(&prompt, labels.iter());
    }
    on_lines
}

fn labels(prompt: &str) -> Vec<Label> {
    let mut labels = Vec::new();
    for found in LABEL.find_iter(prompt) {
        let text = found.as_str().trim_start_matches([' ', '-']);
        let Some(letter) = text.chars().find(char::is_ascii_alphabetic) else {
            continue;
        };
        let first = if letter.is_ascii_uppercase() {
            'A'
        } else {
            'a'
        };
        labels.push(Label {
            index: letter as usize - first as usize,
            style: text.replace(letter, &first.to_string()),
            range: found.range(),
            opens_line: found.start() == 0 || prompt[..found.start()].ends_with('\n'),
        });
    }
    labels
}

/// Examples with their own options may come before the question, so the last list counts.
fn last_list<'a>(prompt: &str, labels: impl Iterator<Item = &'a Label>) -> Vec<String> {
    let mut lists: Vec<Vec<&Label>> = Vec::new();
    for label in labels {
        if label.index == 0 {
            lists.push(vec![label]);
            continue;
        }
        // An option's own text may hold something like the start of a list.
        let mut recent = lists.iter_mut().rev().take(4);
        if let Some(list) =
            recent.find(|list| list.len() == label.index && list[0].style == label.style)
        {
            list.push(label);
        }
    }

    for list in lists.iter().rev().filter(|list| list.len() > 1) {
        let options = texts(prompt, list);
        // "Reply with (A) or (B)" lists nothing.
        if options
            .iter()
            .all(|text| !matches!(text.as_str(), "" | "or" | ", or"))
        {
            return options;
        }
    }
    Vec::new()
}

fn texts(prompt: &str, list: &[&Label]) -> Vec<String> {
    let mut options = Vec::new();
    for (index, label) in list.iter().enumerate() {
        let text = match list.get(index + 1) {
            Some(next) => &prompt[label.range.end..next.range.start],
            None => prompt[label.range.end..]
                .trim_start()
                .lines()
                .next()
                .unwrap_or(""),
        };
        options.push(trimmed(text));
    }
    options
}

/// The text without the punctuation that ends an item of a list.
pub fn trimmed(text: &str) -> String {
    let text = text.trim();
    let bare = text.trim_end_matches(['.', ',', ';']).trim_end();
    String::from(if bare.is_empty() { text } else { bare })
}
