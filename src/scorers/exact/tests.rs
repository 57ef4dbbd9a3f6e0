//! Replies, their keys, and what the `exact` scorer says of them.

use super::*;

#[test]
fn the_key_passes_in_any_wrapping() {
    for (reply, answer) in [
        (" paris. ", "Paris"),
        ("**\"Paris.\"**", "Paris"),
        ("“Paris”", "Paris"),
        ("```\nParis\n```", "Paris"),
        ("Paris!", "Paris"),
        ("Ｐａｒｉｓ", "Paris"),
        ("`C++`", "C++"),
        ("C#.", "C#"),
        ("−5", "-5"),
        (".NET", ".NET"),
        ("`*`", "*"),
        ("No.", "no"),
        ("**__init__**", "__init__"),
        ("U.S.", "U.S."),
        ("Cafe\u{301}", "Café"),
        ("Answer: St. Louis", "St. Louis"),
        ("The answer is not entailment.", "not entailment"),
    ] {
        let mark = score(reply, answer);
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_stated_answer_is_read() {
    for (reply, answer) in [
        ("Answer: Paris", "Paris"),
        ("Sentiment: positive", "positive"),
        ("**Category:** Billing.", "billing"),
        ("**Answer: Paris**", "Paris"),
        ("**Answer:** Paris", "Paris"),
        ("The answer is Paris. It lies on the Seine.", "Paris"),
        ("The answer is Paris, not Lyon.", "Paris"),
        (
            "The answer is Paris because the government sits there.",
            "Paris",
        ),
        ("\\boxed{\\text{Paris}}", "Paris"),
        ("{\"answer\": \"Paris\"}", "Paris"),
        ("The government sits on the Seine.\n\nParis", "Paris"),
        ("Paris\n\nIt has been the capital for centuries.", "Paris"),
        ("The capital of France is **Paris**.", "Paris"),
        ("Answer: Lyon. Sorry, I meant Paris.", "Paris"),
        (
            "The answer is Lyon. Wait, that is the third city, so the answer is Paris.",
            "Paris",
        ),
        ("Answer: *", "*"),
        ("Answer: J. S. Bach. He wrote it.", "J. S. Bach"),
        ("The answer is **Paris**, home of the **Louvre**.", "Paris"),
        ("Yes, 17 is prime, with no other divisor.", "yes"),
    ] {
        let mark = score(reply, answer);
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn another_answer_or_a_hedge_fails() {
    for (reply, answer) in [
        ("C", "C++"),
        ("Wrong: Paris", "Paris"),
        ("Sentiment: positive\nSentiment: negative", "positive"),
        ("C++", "C"),
        ("5", "-5"),
        ("3", "3.0"),
        ("NET", ".NET"),
        ("init", "__init__"),
        ("5!", "5"),
        ("Paris or Lyon", "Paris"),
        ("Answer: Paris (or Lyon)", "Paris"),
        ("Answer: Paris. Or maybe Lyon.", "Paris"),
        ("Lyon\nParis", "Paris"),
        ("- Lyon\n- Nice\n- Paris", "Paris"),
        ("It is not **Paris**.", "Paris"),
        ("**Paris** or Lyon", "Paris"),
        ("Answer: Lyon\nAnswer: Paris", "Paris"),
        ("Paris. Wait, no, Lyon.", "Paris"),
        ("It is either Lyon or\nParis", "Paris"),
        ("Paris\n\nThe capital of France is **Lyon**.", "Paris"),
        ("Yes, and no.", "yes"),
        ("No doubt, it is.", "no"),
    ] {
        let mark = score(reply, answer);
        assert!(!mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_sentence_that_holds_the_key_fails_for_that_reason() {
    for reply in [
        "The capital of France is Paris.",
        "Answer: the city of Paris",
    ] {
        let mark = score(reply, "Paris");
        assert!(!mark.passed, "{reply}");
        assert_eq!(mark.reason.as_deref(), Some(AMONG_OTHER_WORDS), "{reply}");
    }
    assert_eq!(score("**Lyon**", "Paris"), Mark::of(false, "Lyon"));
    assert_eq!(score(" \n", "Paris"), Mark::no_answer());
}
