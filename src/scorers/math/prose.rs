//! Finds the answer of a reply that has no box: a stated one, or that of its last sentence.

use std::sync::LazyLock;

use regex::Regex;

use super::sentence::{self, Token, text_of};
use super::units;
use crate::scorers::pattern;
use crate::scorers::plain::near_end;
use crate::scorers::stated::{Kind, is_conditional, is_other_answer, statements};

/// How many bytes are read after "the answer is", or at the end of a reply.
const WINDOW: usize = 2000;
/// How many mentions of "the answer" are tried, from the last.
const STATEMENTS: usize = 4;

static STATEMENT: LazyLock<Regex> = pattern!(
    r#"(?imx-u)\banswer[*_"]*
        (?: (?:\ to\ (?:the|this|your)\ [a-z]+)? \ (?:is|(?:would|should|must|will)\ be)\b [*:]*
        | s\ are\b:? | \ *[:=][*_]* )
        | ^[\#*\ ]*(?:final\ )?answer[*\ ]*$ | ^\#\#\#\#\ (?:\$?[-0-9\\])"#
);
static RETRACTION: LazyLock<Regex> = pattern!(
    r"(?is)(?-u:\b)(?:wait|actually|mistake|correction)(?-u:\b).*(?:final|correct) answer"
);
static COURTESY: LazyLock<Regex> = pattern!(
    r"(?xi-u) ^ (?: i\ hope | hope\ th | let\ me\ know | feel\ free | would\ you\ like
    | do\ you\ want | this\ (?:completes|concludes)\ (?:the|our)\ (?:proof|solution)
    | (?: done | q\.?e\.?d | (?u:\p{So}+) ) !? $ )"
);
/// A paragraph that checks the answer or remarks on it.
static AFTERWORD: LazyLock<Regex> = pattern!(
    r"(?xi-u) \n\n [*\#\ ]* (?: (?:let's|let\ me|to|we\ can|quick)\ )?
    (?: (?:double-)?check | verify | verification | note ) \** [:\n]"
);
/// Words that show that such a paragraph goes on with the working.
static WORKING: LazyLock<Regex> = pattern!(
    r"(?xi-u) \b (?: so | thus | therefore | hence | then | wait | but | not | wrong | fails
    | get | gives ) \b | \\neq?\b | (?u:≠)"
);

const CONNECTIVES: &[&str] = &["or", "and", "maybe", "perhaps", "possibly"];
const VERBS: &[&str] = &["is", "are", "was", "be", "equals", "get", "gives", "obtain"];
const DOUBTS: &[&str] = &[
    "could",
    "might",
    "maybe",
    "perhaps",
    "possibly",
    "alternatively",
];
const NEGATIONS: &[&str] = &[
    "not", "cannot", "can't", "isn't", "don't", "unable", "never",
];
/// These open a clause that explains an answer that was already given.
const EXPLANATIONS: &[&str] = &["when", "because", "since", "which", "where", "as", "not"];

/// These lead from an explanation back to the conclusion.
const CONSEQUENCES: &[&str] = &[
    "so",
    "thus",
    "therefore",
    "hence",
    "implies",
    "gives",
    "obtain",
];
/// These may stand between a verb and its formula.
const FILLERS: &[&str] = &[
    "about",
    "approximately",
    "exactly",
    "equal",
    "to",
    "either",
    "indeed",
];

/// A stretch of mathematics in a sentence.
struct Formula {
    text: String,
    /// Whether a verb such as "is" leads up to it.
    is_asserted: bool,
}

impl Formula {
    fn is_result(&self) -> bool {
        self.is_asserted || self.text.contains('=')
    }
}

/// `in_words` says that the key is a word or a name, so that prose can be an answer.
pub fn find(reply: &str, in_words: bool) -> Option<String> {
    enclosed(reply, in_words)
        .or_else(|| stated(reply, in_words))
        .or_else(|| concluded(without_afterword(reply), in_words))
        .or_else(|| concluded(reply, in_words))
}

/// The answer in an `<answer>` tag or a JSON field.
fn enclosed(reply: &str, in_words: bool) -> Option<String> {
    if !reply.contains("<answer>") && !reply.contains("answer\":") {
        return None;
    }
    let last = statements(reply).pop()?;
    if last.kind != Kind::Final {
        return None;
    }
    opening(&last.text, in_words)
}

/// The reply without a closing check or note, if that is short and changes nothing.
fn without_afterword(reply: &str) -> &str {
    let Some(afterword) = AFTERWORD.find_iter(reply).last() else {
        return reply;
    };
    let (body, rest) = reply.split_at(afterword.start());
    if WORKING.is_match(rest) || rest.trim().matches("\n\n").count() > 1 {
        return reply;
    }
    body
}

/// The answer that the text after a box states in the box's place.
pub fn correction(after_box: &str) -> Option<String> {
    let retraction = RETRACTION.find(after_box)?;
    stated(&after_box[retraction.end() - "answer".len()..], false)
}

fn stated(reply: &str, in_words: bool) -> Option<String> {
    let mut statements = Vec::new();
    for statement in STATEMENT.find_iter(reply) {
        let before = near_end(&reply[..statement.start()]);
        let is_supposed = statement.as_str().contains("would") && is_conditional(before);
        if !is_other_answer(before) && (statements.is_empty() || !is_supposed) {
            statements.push(statement);
        }
    }

    for statement in statements.iter().rev().take(STATEMENTS) {
        let mut start = statement.end();
        if statement.as_str().starts_with("#### ") && !statement.as_str().contains("nswer") {
            start = statement.start() + "#### ".len();
        }
        let found = opening(&reply[start..], in_words);
        if found.is_some() {
            return found;
        }
    }
    None
}

/// The answer in the first sentence of what follows a marker.
fn opening(text: &str, in_words: bool) -> Option<String> {
    let sentences = sentence::split(&text[..text.floor_char_boundary(WINDOW)]);
    let sentence = sentences.first()?;
    if in_words {
        return words(sentence);
    }
    mathematics(sentence, true)
}

fn concluded(reply: &str, in_words: bool) -> Option<String> {
    let reply = reply.trim_end();
    let mut end = &reply[reply.ceil_char_boundary(reply.len().saturating_sub(WINDOW))..];
    if end.len() < reply.len() {
        // The cut may be inside a formula, and few formulas hold an empty line.
        end = end.split_once("\n\n").map_or(end, |(_, rest)| rest);
    }

    let sentences = sentence::split(end);
    let last = sentences
        .iter()
        .rfind(|sentence| !COURTESY.is_match(&text_of(sentence)))?;
    if text_of(last).ends_with('?') {
        return None;
    }
    if !in_words {
        return mathematics(last, false);
    }

    if last.iter().any(|token| token.is_one_of(NEGATIONS)) {
        return None;
    }
    match last.iter().rposition(|token| token.is_one_of(VERBS)) {
        Some(verb) if text_of(last).ends_with(" answer") => {
            words(&last[verb.saturating_sub(1)..verb])
        }
        Some(verb) => words(&last[verb + 1..]),
        None => words(last),
    }
}

/// The words of a clause, up to any explanation.
fn words(clause: &[Token]) -> Option<String> {
    let explanation = clause
        .iter()
        .skip(1)
        .position(|token| token.is_one_of(EXPLANATIONS));
    let text = text_of(&clause[..explanation.map_or(clause.len(), |at| at + 1)]);
    let text = text.trim_end_matches([',', '!', ' ']);
    if text.is_empty() {
        return None;
    }
    Some(text.into())
}

/// The one answer that a sentence gives. `is_stated` says that it follows "the answer is".
fn mathematics(sentence: &[Token], is_stated: bool) -> Option<String> {
    let formulas = formulas(sentence, is_stated);
    let mut results = Vec::new();
    for formula in &formulas {
        if formula.is_result() {
            results.push(formula.text.as_str());
        }
    }

    if results.len() > 1 && sentence.iter().any(|token| token.is_one_of(DOUBTS)) {
        return Some(results.join(", "));
    }
    let chosen = if is_stated {
        results.first()
    } else {
        results.last()
    };
    match (chosen, formulas.as_slice()) {
        (Some(chosen), _) => Some(chosen.to_string()),
        (None, [only]) => Some(only.text.clone()),
        _ => None,
    }
}

/// The formulas of a sentence, but for those that it denies or gives only as an explanation.
fn formulas(sentence: &[Token], is_stated: bool) -> Vec<Formula> {
    let mut formulas: Vec<Formula> = Vec::new();
    let mut follows_verb = is_stated;
    let mut follows_negation = false;
    let mut is_denied = false;
    let mut is_explaining = false;
    let mut rest = without_premise(sentence);

    while let Some(token) = rest.first() {
        if token.is_math {
            let (formula, after) = rest.split_at(formula_length(rest));
            if !is_denied && !is_explaining {
                formulas.push(Formula {
                    text: formula_text(formula),
                    is_asserted: follows_verb,
                });
            }
            follows_verb = false;
            rest = after;
            continue;
        }

        if token.is_one_of(EXPLANATIONS) {
            is_explaining = formulas.iter().any(Formula::is_result);
        } else if token.is_one_of(CONSEQUENCES) {
            is_explaining = false;
        }
        if !token.is_one_of(FILLERS) {
            follows_verb = token.is_one_of(VERBS) || token.text.ends_with(':');
            // A new verb ends a denial, unless it is the denied one, as in "cannot be".
            if follows_verb && !follows_negation {
                is_denied = false;
            }
            follows_negation = token.is_one_of(NEGATIONS);
            is_denied |= follows_negation;
        }
        rest = &rest[1..];
    }
    formulas
}

/// The sentence after an opening such as "Since x = 2,".
fn without_premise(sentence: &[Token]) -> &[Token] {
    if sentence
        .first()
        .is_some_and(|first| first.is_one_of(&["since", "because"]))
        && let Some(comma) = sentence.iter().position(|token| token.text.ends_with(','))
    {
        return &sentence[comma + 1..];
    }
    sentence
}

/// How many tokens belong to the first: its units, and formulas that "or" or "and" join to it.
fn formula_length(tokens: &[Token]) -> usize {
    let mut length = 1;
    for (index, token) in tokens.iter().enumerate().skip(1) {
        let is_adjacent = index == length;
        // "5 in 12 cases" has no inches.
        let is_unit = is_adjacent && token.word() != "in" && units::is_known(&token.word());
        let is_bound = !is_adjacent && token.is_one_of(&["more", "less", "fewer"]);
        // A remark in brackets is no factor: "1/2 (0.5)".
        let is_remark = token.text.starts_with('(')
            && tokens[index - 1]
                .text
                .ends_with(|c: char| c.is_ascii_digit() || c == '}')
            && !token
                .text
                .contains(|c: char| c.is_alphabetic() || "+-".contains(c));

        if (token.is_math && !is_remark) || is_unit || is_bound {
            length = index + 1;
        } else if !token.is_one_of(CONNECTIVES) && token.text != "," {
            break;
        }
    }
    length
}

fn formula_text(tokens: &[Token]) -> String {
    let mut texts = Vec::new();
    for token in tokens {
        let is_connective = token.is_one_of(CONNECTIVES);
        texts.push(if is_connective {
            ","
        } else {
            token.text.as_str()
        });
    }

    let text = texts.join(" ").replace(" ,", ",").replace(",,", ",");
    let text = text.trim_end_matches([',', ';', ':']);
    if text.contains(['(', '[', ']']) {
        return text.into();
    }
    text.trim_end_matches(')').into()
}
