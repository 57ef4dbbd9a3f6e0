//! Finds labels in a text as whole words, and tells which one the text settles on.
//!
//! Every text and label here is in lower case and without markup.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::plain::{is_conclusion, near_end, near_start, sentence_ranges, word_count};

#[derive(Clone, Debug)]
pub struct Mention {
    /// An index into the labels.
    pub label: usize,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stance {
    Affirmed,
    /// Negated, or only asked about.
    Denied,
    /// One of several alternatives.
    Hedged,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    One(usize),
    Several,
}

static DENIED_BEFORE: LazyLock<Regex> = pattern!(
    r#"(?x-u) (?: (?: \b(?: not | cannot | never | neither | nor | unlike | except | no\ longer
                       | (?:rather|other)\ than | instead\ of | rules?\ out | eliminate
                       | whether | (?:all|anything)\ but | despite
                       | is\ (?:wrong|incorrect): ) | n't )
        (?: \ (?: be | an? | the | in | at | all | really | actually | very | quite | exactly
                | think | believe | say | call | consider(?:ed)? | seem | sound | look | like | to
                | it | it's | is | that | this | as | option | choice | answer | sure | if
                | even | [a-z]+(?:ed|en)\ by
                | (?:city|town|country|name)\ of ) )* \s
      | ,\ (?:al)?though\s | \bnon-? | (?u:不是|并非) ) ["'(\[]* $"#
);

static DENIED_AFTER: LazyLock<Regex> = pattern!(
    r#"(?x-u) ^ ["')\]]* (?: \?\s*(?:no|nope)\b | (?u:ではな|ではあり|不是)
    | \ (?:is|are|was|would\ be) (?: \ (?:wrong|incorrect|false)\b
        | (?:\ not|n't) (?: [.,;] | \ (?:the|it|its|correct|right|an?\ (?:option|answer))\b | $ ) )
    | \ ?[:(-]\ ?(?:wrong|incorrect)\b )"#
);

/// "Many think it is X, but": the view of others, which the sentence goes on to reject.
static HEARSAY: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: (?:people|many|some|might|may|often|commonly|mistakenly)
    \ (?:think|thought|say|assume|believe|guess)[a-z]* | mistaken\ for | confused\ with )
    (?: \ [a-z']+ ){0,5} \s $"
);

static HEDGED_BEFORE: LazyLock<Regex> = pattern!(
    r#"(?x-u) (?: \bor,?\s (?:(?:maybe|perhaps|possibly|even|else|an?|the|in|option)\ )*
    | \bsome(?:time|where)\ between\ (?:[0-9]+\ and\ )?
    | [a-z)]\ ?/\ ? | (?u:或者?|还是) ) ["'(\[]* $"#
);

static HEDGED_AFTER: LazyLock<Regex> = pattern!(
    r#"(?x-u) ^ ["')\]]* (?: (?: ,(?:\ (?u:[^\ ,.\n])+){1,2} )* ,?\ (?:\(|-\ )? (?:and/)?or\s
    | \ ?/\ ?[a-z(] | (?u:或|还是) )"#
);

/// "Paris, or so I think" and "Paris, not Lyon or Nice" offer no second answer.
static IDIOM: LazyLock<Regex> = pattern!(r"^,? \(?(?:or (?:so|as|in|more|simply|just)|not) ");

/// What joins the items of a list.
static JOINER: LazyLock<Regex> = pattern!(r#"^["')]*(?:,|,? (?:and|or|nor)) (?:option )?["'(]*$"#);

static FILLER: LazyLock<Regex> = pattern!(
    r"(?x-u) ^ [\s\#]* (?: well | yes | sure | ok(?:ay)? | hm+ | so | oh | of\ course | certainly
    | i\ (?:think|believe) | definitely | indeed | obviously | thanks | however | easy ) \b"
);

static BULLET: LazyLock<Regex> = pattern!(r"^\s*(?:[-*•]|[0-9]+[.)]|\(?[a-z][.)]) +");

/// All mentions, in order. Where two overlap, as "spam" and "not spam" do, the longer counts.
pub fn find(text: &str, labels: &[String]) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for (label, words) in labels.iter().enumerate() {
        for (start, _) in text.match_indices(words.as_str()) {
            let range = start..start + words.len();
            if is_whole(text, range.clone()) {
                mentions.push(Mention { label, range });
            }
        }
    }
    without_overlaps(mentions)
}

pub fn without_overlaps(mut mentions: Vec<Mention>) -> Vec<Mention> {
    mentions.sort_by_key(|mention| (mention.range.start, Reverse(mention.range.end)));
    mentions.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    mentions
}

/// Whether the range is not a part of a longer word or number.
pub fn is_whole(text: &str, range: Range<usize>) -> bool {
    let words = &text[range.clone()];
    let before = &text[..range.start];
    let after = &text[range.end..];
    if words.is_empty() {
        return false;
    }

    if words.starts_with(is_in_word) && before.ends_with(is_in_word) {
        return false;
    }
    if words.ends_with(is_in_word) && (after.starts_with(is_in_word) || after.starts_with('#')) {
        return false;
    }
    if after.starts_with("++") || words.ends_with('+') && after.starts_with('+') {
        return false;
    }
    if words.starts_with(is_digit) && extends_number_back(before) {
        return false;
    }
    if words.starts_with(['-', '.']) && before.ends_with(is_digit) {
        return false;
    }
    !(words.ends_with(is_digit) && extends_number(after))
}

/// Chinese, Japanese and Thai have no spaces, and Korean joins particles to its words.
fn is_in_word(character: char) -> bool {
    let is_unspaced = matches!(character, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7af}');
    character == '_' || character.is_alphanumeric() && !is_unspaced
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn extends_number_back(before: &str) -> bool {
    if let Some(rest) = before.strip_suffix(['-', '.']) {
        return !rest.ends_with(|last: char| last.is_alphabetic() || last == '.');
    }
    before
        .strip_suffix([',', '/', ':'])
        .is_some_and(|rest| rest.ends_with(is_digit))
}

fn extends_number(after: &str) -> bool {
    if let Some(decimals) = after.strip_prefix('.') {
        return decimals.trim_start_matches('0').starts_with(is_digit);
    }
    after
        .strip_prefix([',', '/', ':', '-'])
        .is_some_and(|rest| rest.starts_with(is_digit))
}

pub fn stance(text: &str, range: &Range<usize>) -> Stance {
    let before = near_end(&text[..range.start]);
    let after = near_start(&text[range.end..]);
    let clause = after
        .split_inclusive(['.', '!', '?', '\n'])
        .next()
        .unwrap_or("");
    let is_asked = clause.ends_with('?') && word_count(&after[clause.len()..]) > 0;
    let is_rejected = after.contains("but ")
        || after.contains("actual")
        || before.contains(", although ")
        || before.contains("mistakenly ");
    let is_hearsay = is_rejected && HEARSAY.is_match(before);
    let is_denied_before = DENIED_BEFORE.is_match(before) && !before.ends_with("none other than ");
    let is_denied_after = DENIED_AFTER.is_match(after) && !clause.contains("but it");

    if is_asked || is_hearsay || is_denied_before || is_denied_after {
        return Stance::Denied;
    }
    if HEDGED_BEFORE.is_match(before) || HEDGED_AFTER.is_match(after) && !IDIOM.is_match(after) {
        return Stance::Hedged;
    }
    Stance::Affirmed
}

/// The label that the text settles on. `None` if it affirms none.
pub fn settled(text: &str, mentions: &[Mention]) -> Option<Choice> {
    let standing = not_denied(text, mentions);
    let overall = only_label(&standing)?;
    if overall != Choice::Several {
        return Some(overall);
    }

    let sentences = sentence_ranges(text);
    let last = sentences.last()?;
    let in_last = standing.partition_point(|(mention, _)| mention.range.start < last.start);
    if in_last > 0 && is_conclusion(&text[last.clone()]) && in_last < standing.len() {
        return only_label(&standing[in_last..]);
    }

    // "It has flaws and merits, so neutral." ends in its conclusion.
    if let Some(offset) = text[last.clone()].rfind(", so ") {
        let start = last.start + offset;
        let in_clause = standing.partition_point(|(mention, _)| mention.range.start < start);
        if word_count(&text[standing.last()?.0.range.end..]) == 0 && in_clause < standing.len() {
            return only_label(&standing[in_clause..]);
        }
    }

    // "Negative. The positive words are ironic." gives its answer first.
    let (opening, stance) = standing.first()?;
    let is_alone = |range: &Range<usize>| stands_alone(text, range);
    let has_rival = standing
        .iter()
        .any(|(other, _)| other.label != opening.label && is_alone(&other.range));
    let is_first = opening.range.start < sentences.first()?.end;
    if *stance == Stance::Affirmed && is_first && is_alone(&opening.range) && !has_rival {
        return Some(Choice::One(opening.label));
    }
    Some(Choice::Several)
}

/// A denial covers a whole list, as in "rule out A and C" and "A and C are wrong".
fn not_denied<'a>(text: &str, mentions: &'a [Mention]) -> Vec<(&'a Mention, Stance)> {
    let gap = |first: &Mention, second: &Mention| &text[first.range.end..second.range.start];

    let mut standing = Vec::new();
    for list in mentions.chunk_by(|first, second| JOINER.is_match(gap(first, second))) {
        let stances: Vec<_> = list
            .iter()
            .map(|mention| stance(text, &mention.range))
            .collect();
        // "Not Lyon, Paris" is no list.
        let has_conjunction =
            matches!(list, [.., first, second] if word_count(gap(first, second)) > 0);
        if has_conjunction && stances.contains(&Stance::Denied) {
            continue;
        }
        standing.extend(
            list.iter()
                .zip(stances)
                .filter(|pair| pair.1 != Stance::Denied),
        );
    }
    standing
}

fn only_label(standing: &[(&Mention, Stance)]) -> Option<Choice> {
    let label = standing.first()?.0.label;
    for (mention, stance) in standing {
        if mention.label != label || *stance == Stance::Hedged {
            return Some(Choice::Several);
        }
    }
    Some(Choice::One(label))
}

/// Whether the mention is all that its clause says, as in "It is negative." or "Label: spam".
fn stands_alone(text: &str, range: &Range<usize>) -> bool {
    let before = text[..range.start].trim_end_matches([' ', '"', '\'', '(', '-']);
    let after = text[range.end..].trim_start_matches([' ', '"', '\'', ')']);
    let opens = before.is_empty()
        || before.ends_with(['.', ',', ':', ';', '\n'])
        || [" is", "it's", " as", " and", " also"]
            .iter()
            .any(|word| before.ends_with(word));
    let closes = after.is_empty()
        || after.starts_with(['.', ',', ':', ';', '!', '-', '(', '\n'])
        || after.starts_with("because ");
    opens && closes
}

/// Whether the label is one of several short items: on lines, or three or more between commas.
pub fn is_listed(text: &str, label: &str) -> bool {
    let longest = word_count(label) + 1;
    let is_item = |item: &str| {
        (1..=longest).contains(&word_count(item)) && !item.ends_with([':', '!']) && !is_filler(item)
    };

    let mut lines = Vec::new();
    for line in text.lines().filter(|line| word_count(line) > 0) {
        lines.push(
            BULLET
                .find(line)
                .map_or(line, |bullet| &line[bullet.end()..])
                .trim(),
        );
    }
    for pair in lines.windows(2) {
        let holding = pair.iter().filter(|line| line.contains(label)).count();
        if holding == 1 && pair.iter().all(|line| is_item(line) && !line.contains(':')) {
            return true;
        }
    }

    let [line] = lines[..] else {
        return false;
    };
    let list = line.rsplit(": ").next().unwrap_or(line);
    let items: Vec<_> = list.split([',', ';']).collect();
    items.len() >= 3 && !label.contains(',') && items.into_iter().all(is_item)
}

fn is_filler(text: &str) -> bool {
    FILLER.is_match(text) || text.starts_with('#')
}
