//! The `math` scorer: finds a reply's final answer, and compares it with the key as mathematics.

mod answer;
mod boxed;
mod compare;
mod expression;
mod form;
mod notation;
mod parser;
mod prose;
mod sentence;
#[cfg(test)]
mod tests;
mod units;
mod value;

use std::sync::LazyLock;

use regex::Regex;

use crate::scorers::mark::Mark;
use crate::scorers::pattern;
use answer::Answer;
use compare::Verdict;

/// In bytes. A longer answer is compared only as text, which bounds the time and the stack.
const LONGEST_ANSWER: usize = 1500;

/// An option of a multiple-choice question, with what follows its letter: `(C) 12`, `option C`.
static OPTION: LazyLock<Regex> =
    pattern!(r"^(?:[Oo]ption |[Cc]hoice )?(?:\(([A-J])\)|([A-J])(?:[.:)] |$))(.*)$");
static ANOTHER_OPTION: LazyLock<Regex> = pattern!(r"\([A-J]\)|(?:,|or|and) [A-J](?:$|[ .,)])");

/// Marks a reply against a key that is written in LaTeX or in plain text.
pub fn score(reply: &str, answer: &str) -> Mark {
    let Some(boxed) = boxed::find(reply) else {
        return match prose::find(reply, is_in_words(answer)) {
            Some(found) => mark(&found, answer),
            None => Mark::no_answer(),
        };
    };

    if let Some(corrected) = prose::correction(boxed.after) {
        return mark(&corrected, answer);
    }

    let last = mark(&boxed.text, answer);
    if !last.passed
        && let Some(parts) = &boxed.with_earlier_parts
    {
        let whole = mark(parts, answer);
        if whole.passed {
            return whole;
        }
    }
    last
}

fn is_in_words(key: &str) -> bool {
    key.len() <= LONGEST_ANSWER && Answer::parse(&notation::normalise(key)).is_in_words()
}

fn mark(given: &str, key: &str) -> Mark {
    if given == key.trim() {
        return Mark::of(true, given);
    }
    if given.len() > LONGEST_ANSWER || key.len() > LONGEST_ANSWER {
        let start: String = given.chars().take(LONGEST_ANSWER).collect();
        return Mark::of(false, start).because("the answer is too long to compare");
    }

    let verdict = judge(&notation::normalise(given), &notation::normalise(key));
    let mark = Mark::of(verdict == Verdict::Same, given);
    match verdict {
        Verdict::Unsimplified => mark.because("it has the right value, but is not simplified"),
        Verdict::Several => mark.because("it gives several answers"),
        Verdict::Same | Verdict::Different => mark,
    }
}

/// Compares two normalised answers, in each way that the reply's can be read.
fn judge(given: &str, key: &str) -> Verdict {
    let key = Answer::parse(key);
    let mut verdict = compare::answers(&Answer::parse(given), &key);

    // Against a list, `120,240` is two numbers.
    if matches!(key, Answer::List(_)) && verdict != Verdict::Same {
        let list = Answer::parse(&given.replace(',', ", "));
        verdict = verdict.max(compare::answers(&list, &key));
    }

    if let Some(option) = OPTION.captures(&notation::without_text_marks(given))
        && !ANOTHER_OPTION.is_match(&option[3])
    {
        for part in option.iter().skip(1).flatten() {
            verdict = verdict.max(compare::answers(&Answer::parse(part.as_str()), &key));
        }
    }
    verdict
}
