//! The `choice` scorer: the reply picks the key's option, by its letter or by its text.

mod naming;
mod options;

use std::sync::LazyLock;

use regex::Regex;

use super::final_answer::{Reader, hedge, judge};
use super::mark::Mark;
use super::mentions::{self, Choice, Mention, Stance};
use super::pattern;
use super::plain::{
    bold_phrases, first_sentence, is_conclusion, lowercase, near_end, near_start, sentence_ranges,
    sentences, shortened, without_markup, word_count,
};
use super::question;
use super::stated::{Kind, Statement};
use naming::Named;

/// A to J can be answers when the prompt lists no options.
const UNLISTED_LETTERS: usize = 10;

static KEY_LETTER: LazyLock<Regex> =
    pattern!(r"^(?:[Oo]ption )?[(\[]?([A-Za-z])(?:[.):\]]+(?: +(.+))?)?$");

/// Words that may stand before the option that a line gives.
static LEAD: LazyLock<Regex> = pattern!(
    r#"(?x-u) ^ (?: [\s(\[{<"'$\#>:,-] | (?: option | choice | letter | the | either | both
    | most | likely | probably | clearly | definitely | therefore | actually | still | indeed
    | approximately | about | closest\ to ) \b )* $"#
);

/// What joins the options of a hedge.
static JOINER: LazyLock<Regex> = pattern!(
    r#"(?x-u) ^ [\ .)\]"'$]* (?: [,/&;+\n] | \(?(?:and|or)\b )
    (?: [\s(\["'$*-]
      | (?: and | or | maybe | perhaps | possibly | also | option | choice ) \b )* $"#
);

static ENDORSEMENT: LazyLock<Regex> = pattern!(
    r#"(?x-u) ^ [)\]"']* (?: \ (?:is|seems|appears|would\ be|must\ be) (?:\ to\ be)?
        \ (?: correct | right | (?:the|my)\ (?:(?:correct|right|best|final|closest)\b|answer) )
      | \ ?[:(-]\ ?correct\b | \ ?(?u:[✓✔✅]) )"#
);

/// What leads from a result to its letter.
static CLOSING_LETTER: LazyLock<Regex> =
    pattern!(r"(?:\(option |(?:which is|corresponds to|matches) (?:option |choice )?\(?)$");

/// In "B, and C is too slow", C starts a new clause.
static VERB: LazyLock<Regex> = pattern!(r"^[)\]]? (?:is|was|would|does|has|isn't|doesn't) ");

/// Says why the key names no option of the prompt.
pub fn check(answer: &str, prompt: &str) -> Result<(), String> {
    Question::new(answer, prompt).map(|_| ())
}

/// `prompt` is the last user message, which may list the options.
pub fn score(reply: &str, answer: &str, prompt: &str) -> Mark {
    match Question::new(answer, prompt) {
        Ok(question) => judge(reply, &question),
        Err(reason) => Mark::no_answer().because(reason),
    }
}

struct Question<'a> {
    prompt: &'a str,
    options: Vec<String>,
    /// The index of the right option.
    key: usize,
}

impl<'a> Question<'a> {
    fn new(answer: &str, prompt: &'a str) -> Result<Self, String> {
        let options = options::listed(prompt);
        let text = options::trimmed(&without_markup(answer, ""));
        let letter = key_letter(&text, &options);

        let listed_letter = letter.filter(|index| options.is_empty() || *index < options.len());
        if let Some(key) = listed_letter.or_else(|| position(&text, &options)) {
            return Ok(Self {
                prompt,
                options,
                key,
            });
        }

        let answer = shortened(answer);
        if options.is_empty() {
            return Err(format!(
                "the answer `{answer}` is not a letter, and the prompt lists no lettered options"
            ));
        }
        let last = letter_of(options.len() - 1);
        Err(format!(
            "the answer `{answer}` is none of the prompt's options, A to {last}"
        ))
    }

    fn named(&self, text: &str) -> Named {
        let mut letters = self.options.len();
        if letters == 0 {
            letters = UNLISTED_LETTERS.max(self.key + 1);
        }
        Named::new(text, &self.options, letters)
    }

    fn mark(&self, choice: Choice, text: &str) -> Mark {
        let Choice::One(index) = choice else {
            return hedge(text);
        };
        Mark::of(index == self.key, letter_of(index))
    }

    /// The option that opens the text.
    fn opening(&self, named: &Named) -> Option<Choice> {
        let first = named.mentions.first()?;
        let text = &named.lower;
        let stance = mentions::stance(text, &first.range);
        if !LEAD.is_match(&text[..first.range.start]) || stance == Stance::Denied {
            return None;
        }

        let Some(second) = named
            .mentions
            .iter()
            .find(|other| other.label != first.label)
        else {
            return Some(Choice::One(first.label));
        };
        let gap = &text[first.range.end..second.range.start];
        let after = &text[second.range.end..];
        let is_joined = JOINER.is_match(gap) && (gap.contains("or") || !VERB.is_match(after));
        // "(B) Lyon" names two options if Lyon is C.
        let is_mislabelled = first.range.len() == 1
            && word_count(gap) == 0
            && word_count(first_sentence(after)) == 0
            && self.options.get(first.label) != self.options.get(second.label);
        let is_offered = named.is_letter(second)
            && mentions::stance(text, &second.range) == Stance::Hedged
            && !gap.contains(". ");

        if is_joined || is_mislabelled || is_offered {
            return Some(Choice::Several);
        }
        Some(Choice::One(first.label))
    }

    /// The option that the first or the last line gives, unless that line is an item of a list.
    fn on_own_line(&self, text: &str) -> Option<Choice> {
        let mut lines = Vec::new();
        for line in text.lines().filter(|line| word_count(line) > 0) {
            let named = self.named(line);
            let is_bare = named
                .mentions
                .first()
                .is_some_and(|first| is_bare(&named, first));
            lines.push((self.opening(&named), is_bare));
        }

        let mut bare = lines.iter().filter(|line| line.1).filter_map(|line| line.0);
        if let [earlier @ .., (Some(last), true)] = &lines[..] {
            let previous = earlier.last().and_then(|line| line.0);
            let is_repeated = earlier.iter().any(|line| line.0 == Some(*last));
            let is_contested = bare.any(|other| other != *last);
            let ends_list = previous.is_some() || is_contested;
            return Some(if ends_list && !is_repeated {
                Choice::Several
            } else {
                *last
            });
        }

        let (first, true) = *lines.first()? else {
            return None;
        };
        let starts_list = first == Some(Choice::One(0))
            && lines.iter().skip(1).find_map(|line| line.0) == Some(Choice::One(1));
        if starts_list
            && text
                .trim_start()
                .lines()
                .next()
                .is_some_and(|line| word_count(line) > 1)
        {
            return None;
        }
        first
    }

    fn in_bold(&self, text: &str, named: &Named) -> Option<Choice> {
        let phrases = bold_phrases(text);
        let mut choices = phrases
            .iter()
            .filter_map(|phrase| self.opening(&self.named(phrase)));
        let Choice::One(label) = choices.next()? else {
            return Some(Choice::Several);
        };
        if choices.any(|other| other != Choice::One(label)) {
            return None;
        }

        let mut own = named.mentions.clone();
        own.retain(|mention| mention.label == label);
        mentions::settled(&named.lower, &own)
    }

    /// The one option that the text gives in the question's own words, as "Jupiter is the largest.
    /// Saturn comes second." does.
    fn in_words_of_question(&self, text: &str, named: &Named) -> Option<Choice> {
        let text = without_markup(text, "");
        let sentences = sentences(&text);
        let mut choices = sentences
            .iter()
            .filter_map(|sentence| question::subject(sentence, self.prompt))
            .filter_map(|subject| self.opening(&self.named(subject)));
        let choice = choices.next()?;

        let is_hedged = named
            .mentions
            .iter()
            .any(|mention| mentions::stance(&named.lower, &mention.range) == Stance::Hedged);
        if is_hedged || is_conclusion(sentences.last()?) || choices.any(|other| other != choice) {
            return None;
        }
        Some(choice)
    }
}

impl Reader for Question<'_> {
    fn statement(&self, statement: &Statement) -> Option<Mark> {
        let text = &statement.text;
        if let Some(choice) = self.opening(&self.named(text)) {
            return Some(self.mark(choice, text));
        }
        if statement.kind == Kind::Heading || statement.is_remark() {
            return None;
        }

        let named = self.named(first_sentence(text));
        let choice = mentions::settled(&named.lower, &named.mentions)?;
        Some(self.mark(choice, text))
    }

    fn prose(&self, text: &str) -> Option<Mark> {
        let named = self.named(text);
        let choice = endorsed(&named)
            .or_else(|| self.on_own_line(text))
            .or_else(|| self.in_bold(text, &named))
            .or_else(|| in_passing(&named))?;
        if choice == Choice::Several
            && let Some(one) = self.in_words_of_question(text, &named)
        {
            return Some(self.mark(one, text));
        }
        Some(self.mark(choice, text))
    }
}

/// The letter of a key such as `b`, `(B)` or `B. Paris`.
fn key_letter(text: &str, options: &[String]) -> Option<usize> {
    let parts = KEY_LETTER.captures(text)?;
    let index = usize::from(parts[1].bytes().next()?.to_ascii_lowercase() - b'a');
    match parts.get(2) {
        // "E. coli" is not option E.
        Some(rest) if position(rest.as_str(), options) != Some(index) => None,
        _ => Some(index),
    }
}

/// The option with this text, in the same case if there is one.
fn position(text: &str, options: &[String]) -> Option<usize> {
    let same_case = options.iter().position(|option| option == text);
    same_case.or_else(|| {
        options
            .iter()
            .position(|option| lowercase(option) == lowercase(text))
    })
}

fn letter_of(index: usize) -> char {
    ('A'..='Z').nth(index).unwrap_or('?')
}

/// Whether nothing follows the mention in its sentence, unless it is a reason.
fn is_bare(named: &Named, mention: &Mention) -> bool {
    let after = named.lower[mention.range.end..].trim_start_matches([')', ']', '"']);
    let reason = after.trim_start_matches([',', ' ']);
    word_count(after) == 0
        || after.starts_with(". ") && named.is_letter(mention)
        || reason.starts_with("because ")
        || reason.starts_with("since ")
}

/// The option of which the text says "is correct".
fn endorsed(named: &Named) -> Option<Choice> {
    let mut found = named.mentions.clone();
    found.retain(|mention| ENDORSEMENT.is_match(near_start(&named.lower[mention.range.end..])));
    mentions::settled(&named.lower, &found)
}

/// The option that the text affirms. The middle of a long working may name one by chance.
fn in_passing(named: &Named) -> Option<Choice> {
    let sentences = sentence_ranges(&named.lower);
    if let [first, _, _, .., last] = &sentences[..] {
        let mut starts = named.mentions.iter().map(|mention| mention.range.start);
        if !starts.any(|start| first.contains(&start) || last.contains(&start)) {
            return None;
        }
    }

    // "Lyon is large, but the capital is Paris (option B)."
    let last = named.mentions.last()?;
    let before = &named.lower[..last.range.start];
    let closes = word_count(&named.lower[last.range.end..]) == 0;
    if closes && CLOSING_LETTER.is_match(near_end(before)) {
        return mentions::settled(&named.lower, std::slice::from_ref(last));
    }
    mentions::settled(&named.lower, &named.mentions)
}

#[cfg(test)]
mod tests;
