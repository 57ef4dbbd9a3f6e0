//! Tells a reply's answer from the other JSON in it: citations, echoes, drafts and examples.

use super::scan::{self, Span};
use super::tree::Json;
use crate::scorers::pattern;
use regex::Regex;
use std::mem::discriminant;
use std::sync::LazyLock;

static SENTENCE_END: LazyLock<Regex> = pattern!(r"[.!?]\s|\n");
static MARKUP: LazyLock<Regex> = pattern!(r"```[[:alnum:]]*|[`*$]|\\boxed\{");
static INTRODUCTION: LazyLock<Regex> =
    pattern!(r"(?:[:=：→]|->|(?-u:\b)(?:is|are|be|get|gives|yields|returns|becomes|it's))$");
static ALTERNATIVE: LazyLock<Regex> = pattern!(
    r"(?x)^[^[:alpha:]]*(?:or|otherwise)(?-u:\b)
    | (?-u:\b)(?:or[\ ,:]*$|alternative|if\ you\ (?:mean|prefer)
      | (?:another|second)\ (?:option|possib|valid|answer|reading|interp|format|version|way)
      | (?:option|possibility|candidate|interpretation)\ [2-9b-d](?-u:\b)
      | (?:could|might|may|can)\ also|(?:could|might)\ be|maybe|perhaps|possibly)"
);
static ALSO_RIGHT: LazyLock<Regex> =
    pattern!(r"^[`* ]*(?:(?:is|would|could|might|may)(?: be)? )?(?:also|equally) ");
static CORRECTION: LazyLock<Regex> = pattern!(
    r"(?x)(?-u:\b)(?:wait|oops|sorry|actually|mistake|correction|corrected|revised|fixed
      | (?:that|this)(?:\ is|\ was|'s)\ (?:wrong|incorrect|not\ right)
      | (?:final|correct)\ (?:answer|json|output|result|version))(?-u:\b)"
);
static DENIAL: LazyLock<Regex> = pattern!(r"(?:(?-u:\b)not|n't|instead of|rather than)(?: be)?$");
static PLACEHOLDER: LazyLock<Regex> = pattern!(
    r"^(?:<.*>|\.\.\.|…|str|string|int|integer|number|float|bool|boolean|list|array|object)$"
);
/// The first group holds the words for an answer, and the rest those for an echo or an example.
static LABEL: LazyLock<Regex> = pattern!(
    r"(?x)(?-u:\b)(?:
        (?:example|sample)(?:\ output|\ result)?
      | if\ [a-z\ ]+\ (?:were|had\ been)\ .*[a-z]
      | (answer|output|result|resulting|response|updated|converted|extracted|sorted|after
        | get|gives|yields|becomes)
      | schema|input|template|format|structure|shape|given|original|provided|gave|sent|before
    )(?-u:\b)"
);

/// How firmly a reply puts a value forward.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Standing {
    Echo,
    Mentioned,
    Introduced,
    Alone,
    CalledTheAnswer,
}

struct Candidate<'a> {
    span: Span<'a>,
    standing: Standing,
    /// Offered beside the candidate before it.
    is_alternative: bool,
    /// Offered in place of all before it.
    is_correction: bool,
    follows_prose: bool,
}

/// What the reply offers as its answer. Values that differ are a hedge. Only the shape of `key`
/// is used, so a value is never chosen for being right.
pub fn answers<'a>(reply: &'a str, key: &Json) -> Vec<Span<'a>> {
    let mut candidates = candidates(reply, key);
    if let Some(last) = candidates.iter().rposition(|found| found.is_correction) {
        candidates.drain(..last);
    }
    demote_unlabelled_echoes(&mut candidates, key);

    let Some(best) = candidates.iter().map(|found| found.standing).max() else {
        return Vec::new();
    };
    // Each value brings the alternatives that follow it.
    let groups: Vec<_> = candidates.chunk_by(|_, next| next.is_alternative).collect();
    let mut chosen = Vec::new();
    let mut has_answer = false;
    for (index, group) in groups.iter().enumerate() {
        let has_best = group.iter().any(|found| found.standing == best);
        let is_chosen = if best == Standing::Echo {
            index + 1 == groups.len()
        } else {
            has_best || (has_answer && group.iter().any(|found| found.standing == Standing::Alone))
        };
        has_answer |= is_chosen;
        chosen.extend(std::iter::repeat_n(is_chosen, group.len()));
    }

    let pairs = candidates.into_iter().zip(chosen);
    let pairs = pairs.filter(|(_, is_chosen)| *is_chosen);
    pairs.map(|(found, _)| found.span).collect()
}

fn candidates<'a>(reply: &'a str, key: &Json) -> Vec<Candidate<'a>> {
    let is_scalar = !matches!(key, Json::List(_) | Json::Object(_));
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut follows_candidate = false;

    for span in scan::spans(reply, is_scalar) {
        let prose = MARKUP.replace_all(span.before, "").to_lowercase();
        let prose = prose.trim();
        let standing = standing(&span, prose, key);

        // Between an echo and the answer, a "maybe" is more often part of the working.
        let follows_echo = candidates
            .last()
            .is_some_and(|last| last.standing == Standing::Echo);
        let cue = if follows_echo {
            last_sentence(prose)
        } else {
            prose
        };
        let is_alternative =
            follows_candidate && (ALTERNATIVE.is_match(cue) || ALSO_RIGHT.is_match(span.after));

        let is_denied = !span.stands_alone && DENIAL.is_match(prose);
        follows_candidate = !is_denied && (is_alternative || !is_aside(&span, standing, key));
        if follows_candidate {
            let is_offered = standing >= Standing::Introduced && !is_alternative;
            let can_replace = span.stands_alone || has_shape(&span, key);
            candidates.push(Candidate {
                standing,
                is_alternative,
                is_correction: is_offered && can_replace && CORRECTION.is_match(prose),
                follows_prose: prose.contains(char::is_alphabetic),
                span,
            });
        }
    }
    candidates
}

fn standing(span: &Span, prose: &str, key: &Json) -> Standing {
    if span.value.as_ref().is_ok_and(is_schema) && !is_schema(key) {
        return Standing::Echo;
    }
    if !span.stands_alone && !INTRODUCTION.is_match(prose) {
        return Standing::Mentioned;
    }

    match LABEL.captures_iter(last_sentence(prose)).last() {
        Some(label) if label.get(1).is_none() => Standing::Echo,
        Some(_) if span.stands_alone || has_shape(span, key) => Standing::CalledTheAnswer,
        _ if span.stands_alone => Standing::Alone,
        _ => Standing::Introduced,
    }
}

fn last_sentence(prose: &str) -> &str {
    SENTENCE_END.split(prose).last().unwrap_or(prose)
}

/// Whether the span is only part of a sentence, as the citation "[1]" is.
fn is_aside(span: &Span, standing: Standing, key: &Json) -> bool {
    if span.stands_alone || span.text.starts_with('{') {
        return span.text == "{}" && standing == Standing::Mentioned;
    }
    let is_mentioned = standing == Standing::Mentioned;
    let Some(inside) = span.text.strip_prefix('[') else {
        return is_mentioned;
    };
    if inside.contains(['{', '[']) {
        return false;
    }
    !matches!(key, Json::List(_)) || (is_mentioned && !inside.contains([',', '"']))
}

/// A value of another shape, which prose separates from a later value of the key's shape, is
/// the input or a template.
fn demote_unlabelled_echoes(candidates: &mut [Candidate], key: &Json) {
    let answer = candidates.iter().rposition(|found| {
        let is_offered = found.span.stands_alone && found.standing != Standing::Echo;
        is_offered && found.follows_prose && has_shape(&found.span, key)
    });
    for found in candidates.iter_mut().take(answer.unwrap_or(0)) {
        if !has_shape(&found.span, key) {
            found.standing = Standing::Echo;
        }
    }
}

fn has_shape(span: &Span, key: &Json) -> bool {
    match (&span.value, key) {
        (Ok(Json::Object(fields)), Json::Object(expected)) => {
            expected.is_empty() || expected.keys().any(|name| fields.contains_key(name))
        }
        (Ok(value), _) => discriminant(value) == discriminant(key),
        (Err(_), _) => false,
    }
}

/// Whether a value describes the answer's form: in JSON Schema, or with placeholders.
fn is_schema(value: &Json) -> bool {
    let has_parts = value.get("properties").or(value.get("items")).is_some();
    let is_container =
        matches!(value.get("type"), Some(Json::Text(name)) if name == "object" || name == "array");
    value.get("$schema").is_some() || (is_container && has_parts) || is_template(value)
}

fn is_template(value: &Json) -> bool {
    match value {
        Json::Text(text) => PLACEHOLDER.is_match(text),
        Json::List(items) => !items.is_empty() && items.iter().all(is_template),
        Json::Object(fields) => !fields.is_empty() && fields.values().all(is_template),
        _ => false,
    }
}
