//! Decides which of the answers in a reply is its final one, or that it hedges among them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Match, Regex};

use super::mark::Mark;
use super::pattern;
use super::plain::{first_sentence, near_start, sentence_ranges, shortened, word_count};
use super::stated::{Kind, Statement, statements};

pub const HEDGE: &str = "the reply gives several answers";
const WITHDRAWN: &str = "the reply takes its answer back";

/// One scorer's way to read an answer and compare it with the key. `None` means no answer.
pub trait Reader {
    fn statement(&self, statement: &Statement) -> Option<Mark>;

    /// Reads text that has no marker.
    fn prose(&self, text: &str) -> Option<Mark>;
}

static NEW_QUESTION: LazyLock<Regex> = pattern!(
    r"(?xi-u) \n [\#*\ ]* (?: q | (?:next\ |new\ )?(?:question|problem) | user | human )
    \ ?[0-9]* \** :"
);

/// Words that allow a later answer to replace an earlier one.
static CORRECTION: LazyLock<Regex> = pattern!(
    r"(?xi-u) \b (?: wait | actually | oops | sorry | apolog[a-z]+ | mistake[a-z]* | error | wrong
    | incorrect | not\ (?:right|correct) | correct(?:ion|ed|ing) | revis[a-z]+ | I\ meant?
    | re-?(?:check|calculat|comput|consider|think|evaluat|read|examin|do)[a-z]* | double-check[a-z]*
    | second\ thoughts? | reflection | scratch\ that | hold\ on | hmm+ | forgot | missed | misread
    | miscounted | miscalculated | overlooked | change\ my ) \b | \bno[,:]"
);

/// Words that take back what came before.
static RETRACTION: LazyLock<Regex> = pattern!(
    r"(?xi-u) \b (?: (?: wait | actually | hmm+ | sorry | but ) [,.!\ -]+ (?: no [,.!:] | no\ - )
      | (?: wait | actually | hmm+ | sorry | no ) [,.!\ -]+
        th(?:at|is) (?:'s|\ is|\ was)\ (?: wrong | incorrect | not\ (?:right|correct) )
      | no,?\ wait | scratch\ that | on\ second\ thoughts? | oops | my\ mistake | correction:
      | I'm\ wrong | I\ (?: made\ an?\ (?:mistake|error) | (?:am|was)\ wrong | meant | miscounted
                          | misread ) )"
);

/// Words that question what came before. What follows may still confirm it.
static DOUBT: LazyLock<Regex> =
    pattern!(r"(?i-u)(?:[.!?,\n]|\bbut)[ *]*(?:wait|actually|sorry)[,.!:-]");

static CONFIRMATION: LazyLock<Regex> = pattern!(
    r"(?xi-u) \b (?: yes | yep | confirm[a-z]* | checks\ out | matches | holds | stands | still
    | (?:'s|is|was|looks|seems)\ (?:right|correct|fine) ) \b"
);

/// What leads from a retraction to the new answer.
static NEW_ANSWER: LazyLock<Regex> = pattern!(
    r"(?xi-u) ^ [\s,.!:;-]* (?: no [,.!]\s* )?
    (?: (?: it(?:'s|\ is|\ was|\ should\ be|\ must\ be) | make\ that | I\ meant? )
             (?:\ actually)? \s )?"
);

static ALTERNATIVE: LazyLock<Regex> = pattern!(
    r#"(?xi-u)
    (?: (?: [.!?\n}>] [\s$*)\\\]]* \(? (?: or | alternatively ) \b ,?
          | \b (?: could | might | may )\ (?:also|equally|just\ as\ well)\ be \b
          | (?: \b (?: but | though | although | or ) | \. )\ it\ (?:could|might|may)\ be \b
          | (?: [,;(]\ ? | \bbut\  ) (?: maybe | perhaps | possibly ) \b )
        (?: \ (?: maybe | perhaps | possibly | it's | it\ is | it\ (?:could|might)\ be ) \b )* )
    | (?<subject> [a-z0-9$.]+ ) [)*"]*\ (?: is\ also | (?:could|might|may|would)\ also\ be )
      \ (?: correct | right | possible | valid | acceptable | plausible )"#
);

pub fn hedge(answers: &str) -> Mark {
    Mark::of(false, shortened(answers)).because(HEDGE)
}

/// The mark for the reply's final answer.
pub fn judge(reply: &str, reader: &impl Reader) -> Mark {
    let reply = first_part(reply);
    let stated = last_standing(reply, reader);
    let start = stated.as_ref().map_or(0, |stated| stated.start);

    if let Some(mark) = after_retraction(reply, start, reader) {
        return mark;
    }
    let (mark, ending) = match stated {
        Some(stated) => (Some(stated.mark), start),
        None => (reader.prose(reply), last_sentences(reply)),
    };
    match mark {
        Some(mark) if mark.passed => alternative(&reply[ending..], reader).unwrap_or(mark),
        Some(mark) => mark,
        None => Mark::no_answer(),
    }
}

/// A model that is not stopped may invent another question and answer that too.
fn first_part(reply: &str) -> &str {
    let mut start = 0;
    for question in NEW_QUESTION.find_iter(reply) {
        let part = &reply[start..question.start()];
        let is_bare = start == 0 && word_count(part) == 1 && !part.contains([':', '!', '#']);
        if is_bare || !statements(part).is_empty() {
            return &reply[..question.start()];
        }
        start = question.start();
    }
    reply
}

struct Stated {
    mark: Mark,
    kind: Kind,
    start: usize,
}

/// A statement replaces another answer only if it corrects it or is firmer.
fn last_standing(reply: &str, reader: &impl Reader) -> Option<Stated> {
    let mut standing: Option<Stated> = None;
    for statement in statements(reply) {
        let Some(mut mark) = reader.statement(&statement) else {
            continue;
        };
        let mut kind = statement.kind;
        let start = statement.range.start;

        if let Some(earlier) = &standing {
            if kind == Kind::Conditional && earlier.kind > kind {
                continue;
            }
            let differs = mark.passed != earlier.mark.passed;
            if !differs && earlier.kind > kind {
                kind = earlier.kind;
            }
            if differs && kind <= earlier.kind && !CORRECTION.is_match(&reply[earlier.start..start])
            {
                mark = both(&earlier.mark, &mark);
            }
        }
        standing = Some(Stated { mark, kind, start });
    }
    standing
}

fn both(first: &Mark, second: &Mark) -> Mark {
    let answers = [&first.extracted, &second.extracted];
    hedge(
        &answers
            .map(|answer| answer.as_deref().unwrap_or(""))
            .join(", "),
    )
}

/// The mark for what follows the last retraction after `start`, if that changes the answer.
fn after_retraction(reply: &str, start: usize, reader: &impl Reader) -> Option<Mark> {
    let text = &reply[start..];
    let retraction = RETRACTION.find_iter(text).last();
    let doubt = DOUBT.find_iter(text).last();
    let cue = [doubt, retraction]
        .into_iter()
        .flatten()
        .max_by_key(Match::end)?;
    let earlier = &text[..cue.start()];
    if word_count(earlier) == 0 {
        return None;
    }

    let rest = &text[cue.end()..];
    let rest = &rest[NEW_ANSWER.find(rest)?.end()..];
    let direct = read_short(rest, reader);
    if retraction.is_none() {
        let is_reworking = cue.as_str().to_ascii_lowercase().contains("wait") || rest.contains('=');
        if CONFIRMATION.is_match(rest) || direct.is_none() && !is_reworking {
            return None;
        }
    }

    let mark = match direct {
        Some(mark) if word_count(rest) <= 3 || mark.passed && sentence_ranges(rest).len() == 1 => {
            Some(mark)
        }
        _ => reader.prose(rest),
    };
    if mark.is_none() && retraction.is_some() && !CONFIRMATION.is_match(rest) {
        let withdrawn = reader.prose(earlier)?.extracted?;
        return Some(Mark::of(false, withdrawn).because(WITHDRAWN));
    }
    mark
}

/// Where the last two sentences start.
fn last_sentences(reply: &str) -> usize {
    sentence_ranges(reply)
        .iter()
        .nth_back(1)
        .map_or(0, |range| range.start)
}

/// A hedge, if the ending offers a second answer: "It is 12. Or maybe 13."
fn alternative(ending: &str, reader: &impl Reader) -> Option<Mark> {
    let mut is_first = true;
    for cue in ALTERNATIVE.captures_iter(ending) {
        let span = cue.get_match();
        let offered = match cue.name("subject") {
            Some(subject) => subject.as_str(),
            None => near_start(&ending[span.end()..]),
        };
        let Some(other) = read_short(offered, reader) else {
            continue;
        };

        // The alternative may be the right answer, and what came before it the wrong one.
        let is_conflict = !other.passed
            || is_first
                && reader
                    .prose(&ending[..span.start()])
                    .is_some_and(|mark| !mark.passed);
        if is_conflict {
            return Some(hedge(ending));
        }
        is_first = false;
    }
    None
}

/// Reads the few words that open the text as an answer.
fn read_short(text: &str, reader: &impl Reader) -> Option<Mark> {
    let sentence = first_sentence(text);
    let clause = sentence.split(", ").next().unwrap_or(sentence);
    let words = clause.split(" if ").next().unwrap_or(clause);
    let is_apology = words.starts_with("I ") && word_count(words) > 1;
    if !(1..=3).contains(&word_count(words)) || words.contains('=') || is_apology {
        return None;
    }
    reader.statement(&Statement {
        kind: Kind::Plain,
        text: Cow::Borrowed(sentence),
        range: 0..sentence.len(),
    })
}
