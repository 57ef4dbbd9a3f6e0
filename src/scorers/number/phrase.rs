//! Groups a sentence's numbers into phrases, and finds the one that the sentence is about.

use std::sync::LazyLock;

use regex::Regex;

use super::quantity::Quantity;
use super::role::{Context, Role, follows_preposition, is_converted_rate, is_day};
use super::token::{Token, tokens};
use crate::scorers::pattern;
use crate::scorers::plain::{near_end, near_start};

/// One number, or several that belong together: "9 × 2 = 18", "12 or 13", "1/2 (50%)".
#[derive(Clone, Debug)]
pub struct Phrase {
    /// The ways in which its value is written. Empty for an expression with no result.
    pub forms: Vec<Quantity>,
    pub text: String,
    pub start: usize,
    pub role: Role,
    pub is_hedge: bool,
    pub is_bold: bool,
    /// Whether it follows an equals sign.
    pub is_result: bool,
}

/// What joins two neighbouring numbers.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Operator,
    Equals,
    /// A second answer, unless it restates the first.
    Alternative,
}

static OR: LazyLock<Regex> = pattern!(
    r"(?x-u) ^ (?u:[^\ ,=]*) (?: \ [a-z/]+ ){0,3} [,;?.\ (]*
    (?: \b (?:or|versus|vs) \b \.? | \b(?:maybe|possibly|perhaps) )
    ,? (?: \ [a-z']+ ){0,3} (?u:[\ =≈~(]*) $"
);

static EQUALS: LazyLock<Regex> = pattern!(
    r"(?x) ^ [^\ ,=]* (?: \ [a-z/]+ ){0,3} [\ )]* (?: [=≈] | equals | is\ equal\ to
    | ,?\ (?:which\ )?(?:is\ )?round(?:s|ed)(?:\ up|\ down)?\ to ) [\ (]* $"
);

static OPERATOR: LazyLock<Regex> = pattern!(
    r"(?x) ^ (?: (?: \ ?[a-z/]+ ){0,3} [\ )]* (?: [+*×÷/·±] | \ (?:x|times|plus|divided\ by)\x20 )
    | [\ )]* (?: [-x:] | minus ) ) [\ (]* $"
);

pub fn phrases(sentence: &str) -> Vec<Phrase> {
    let tokens = tokens(sentence);
    let mut phrases = Vec::new();
    let mut context = Context::default();
    let mut bolds = 0;
    let mut rest = &tokens[..];
    let mut previous_end = 0;

    while let Some(first) = rest.first() {
        let gap = &sentence[previous_end..first.range.start];
        let lead = words_of(gap);
        let links = links(sentence, rest, &lead);
        let (group, later) = rest.split_at(links.len() + 1);
        let end = group.last().map_or(first.range.end, |last| last.range.end);

        let mut phrase = joined(sentence, group, &links);
        let inner_bolds = sentence[first.range.start..end].matches("**").count();
        bolds += gap.matches("**").count();
        phrase.is_bold = bolds % 2 == 1 || inner_bolds > 0;
        bolds += inner_bolds;
        phrase.is_result |= lead.trim_end().ends_with(['=', '≈']) && !phrase.forms.is_empty();
        phrase.role = context.role(&lead, near_start(&sentence[end..]), phrase.is_result);

        if !phrase.forms.first().is_some_and(Quantity::is_precision) {
            phrases.push(phrase);
        }
        previous_end = end;
        rest = later;
    }
    phrases
}

/// The phrase that the sentence is about: the last of those that are most likely the answer.
pub fn main(phrases: &[Phrase]) -> Option<&Phrase> {
    let mut best: Option<&Phrase> = None;
    for phrase in phrases.iter().filter(|phrase| phrase.role != Role::Denied) {
        if best.is_none_or(|best| (phrase.is_bold, phrase.role) >= (best.is_bold, best.role)) {
            best = Some(phrase);
        }
    }
    best
}

impl Phrase {
    pub fn agrees(&self, other: &Self) -> bool {
        self.forms
            .iter()
            .any(|form| other.forms.first().is_some_and(|other| form.meets(other)))
    }
}

/// The text between two numbers, in lower case and without markup or currency signs.
fn words_of(gap: &str) -> String {
    gap.replace("**", "")
        .replace(['$', '€', '£', '¥', '₹', '`', '"'], "")
        .to_ascii_lowercase()
}

/// The links from the first token onwards, up to the first pair that has none.
fn links(sentence: &str, tokens: &[Token], lead: &str) -> Vec<Link> {
    // "Out of 30, 18 passed" and "rose from 12 to 18" are not lists.
    let after = tokens
        .first()
        .map_or("", |first| &sentence[first.range.end..]);
    let is_set_apart = follows_preposition(lead) || is_day(near_end(lead), near_start(after));
    let mut links = Vec::new();
    for pair in tokens.windows(2) {
        let gap = words_of(&sentence[pair[0].range.end..pair[1].range.start]);
        let may_list = !is_set_apart && links.last().is_none_or(|link| *link == Link::Alternative);

        let Some(link) = link(&gap, &pair[0], &pair[1], may_list) else {
            break;
        };
        links.push(link);
    }
    links
}

fn link(gap: &str, first: &Token, second: &Token, may_list: bool) -> Option<Link> {
    // "60 km/h, or 16.7 m/s" gives one rate in two units.
    if let (Some(first), Some(second)) = (&first.quantity, &second.quantity)
        && first.unit != second.unit
        && is_converted_rate(gap)
    {
        return None;
    }
    if OR.is_match(gap) {
        return Some(Link::Alternative);
    }
    let is_precision = second.quantity.as_ref().is_some_and(Quantity::is_precision);
    if EQUALS.is_match(gap) && !is_precision {
        return Some(Link::Equals);
    }
    if OPERATOR.is_match(gap) {
        return Some(Link::Operator);
    }

    let mut joiner = gap.trim();
    if let (Some(first), Some(second)) = (&first.quantity, &second.quantity) {
        if gap.contains('(') && gap.len() < 30 && first.restates(second) {
            return Some(Link::Alternative);
        }
        if first.unit == second.unit && !first.unit.is_empty() {
            let after_unit = joiner.strip_prefix(&first.unit);
            joiner = after_unit.map_or(joiner, |rest| rest.trim_start_matches('s').trim());
        }
    }
    if joiner == "-" {
        return Some(Link::Operator);
    }
    let is_list = matches!(joiner, "" | "," | ";" | "and" | ", and" | "to" | "~" | "|");
    if is_list && may_list {
        Some(Link::Alternative)
    } else {
        None
    }
}

/// An equation's value is its last side that is one number.
fn joined(sentence: &str, group: &[Token], links: &[Link]) -> Phrase {
    let start = group.first().map_or(0, |token| token.range.start);
    let end = group.last().map_or(0, |token| token.range.end);
    let mut shown = start..end;
    let mut forms: Vec<Quantity> = Vec::new();
    let mut is_hedge = false;
    let mut is_result = false;

    for (index, token) in group.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| links[index]);
        let is_operand = [before, links.get(index).copied()].contains(&Some(Link::Operator));
        let Some(quantity) = token.quantity.as_ref().filter(|_| !is_operand) else {
            is_hedge |= before == Some(Link::Alternative);
            continue;
        };

        if !forms.first().is_some_and(|form| form.restates(quantity)) {
            is_hedge |= before == Some(Link::Alternative);
            forms.clear();
            shown = token.range.clone();
        }
        is_result |= before == Some(Link::Equals);
        forms.push(quantity.clone());
    }

    if is_hedge {
        shown = start..end;
    } else if forms.is_empty() {
        shown.end += near_start(&sentence[end..])
            .split(' ')
            .next()
            .map_or(0, str::len);
    }
    Phrase {
        forms,
        text: sentence[shown].replace("**", ""),
        start,
        role: Role::Main,
        is_hedge,
        is_bold: false,
        is_result,
    }
}
