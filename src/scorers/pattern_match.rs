//! The `regex` scorer: the user's pattern says where the answer is.

use regex::Regex;

use super::mark::Mark;
use super::plain::shortened;

/// Passes if the last match's first group, or the whole match if there is no group, is the key.
pub fn score(reply: &str, pattern: &Regex, answer: &str) -> Mark {
    // A pattern such as `(\d*)` also matches the empty text at the reply's end.
    let matches = pattern.captures_iter(reply);
    let Some(last) = matches.filter(|found| !found.get_match().is_empty()).last() else {
        return Mark::no_answer();
    };

    // In `(yes)|(no)`, only one group takes part in a match.
    let group = last.iter().skip(1).flatten().next();
    let found = match group {
        Some(group) => group.as_str().trim(),
        None if last.len() == 1 => last.get_match().as_str().trim(),
        None => "",
    };
    if found.is_empty() {
        return Mark::no_answer();
    }
    Mark::of(found == answer.trim(), shortened(found))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_match_is_compared_with_the_key() -> Result<(), regex::Error> {
        for (pattern, reply, answer, mark) in [
            (r"id=(\d+)", "id=1, id=2", "2", Mark::of(true, "2")),
            (r"id=(\d+)", "id=1, id=2", "1", Mark::of(false, "2")),
            (r"\d+", "1 and 2", " 2 ", Mark::of(true, "2")),
            (r"(\d*)", "7 days", "7", Mark::of(true, "7")),
            (r"is:(.*)", "is: Oslo ", "oslo", Mark::of(false, "Oslo")),
            (r"(yes)|(no)", "no", "no", Mark::of(true, "no")),
            (r"id=(\d+)?", "id=", "1", Mark::no_answer()),
            (r"\d+", "none", "1", Mark::no_answer()),
        ] {
            assert_eq!(
                score(reply, &Regex::new(pattern)?, answer),
                mark,
                "{pattern}"
            );
        }
        Ok(())
    }
}
