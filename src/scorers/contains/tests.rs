//! Replies, their keys, and what the `contains` scorer says of them.

use super::*;

const RIVALS: &[&str] = &["negative", "neutral", "very positive"];

#[test]
fn a_reply_that_affirms_the_key_passes() {
    for (reply, answer) in [
        ("The capital of France is **PARIS**.", "Paris"),
        ("It is Paris, not Lyon.", "Paris"),
        (
            "Paris is not only the capital but the largest city.",
            "Paris",
        ),
        ("Paris, France", "Paris"),
        ("Paris or Lyon? It is Paris.", "Paris"),
        ("The answer is simple. Paris is the capital.", "Paris"),
        ("It's Lyon. Wait, no, it's Paris.", "Paris"),
        ("It is 42.", "42"),
        ("It costs $42.00", "42"),
        ("法国的首都是巴黎。", "巴黎"),
        ("Use C++ for it.", "C++"),
        ("No, it is not.", "no"),
        ("It is *New* *York*.", "New York"),
        ("It has 1,000 rooms.", "1000"),
        ("Paris, not Lyon or Nice.", "Paris"),
        (
            "It is Paris. Actually, it's been the capital for long.",
            "Paris",
        ),
        ("It is H₂O.", "H2O"),
        ("It is $\\text{H}_2\\text{O}$.", "H2O"),
        ("A spider has **eight** legs.", "8"),
        ("Sao Paulo is the largest.", "São Paulo"),
        ("The capital is **Canberra**, not Sydney.", "Canberra"),
        ("It did not fall until 1989.", "1989"),
    ] {
        let mark = score(reply, answer, &[]);
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_part_a_denial_or_a_hedge_fails() {
    for (reply, answer) in [
        ("1420", "42"),
        ("4.25", "25"),
        ("-42", "42"),
        ("42,000", "42"),
        ("I know.", "no"),
        ("Yes, no doubt.", "no"),
        ("Use C++.", "C"),
        ("It is non-toxic.", "toxic"),
        ("It is not Paris.", "Paris"),
        ("I don't think it's Paris.", "Paris"),
        ("Paris is not the capital.", "Paris"),
        ("Either Paris or Lyon.", "Paris"),
        ("Lyon or maybe Paris", "Paris"),
        ("Paris, Lyon or Nice", "Paris"),
        ("Paris, Lyon, Nice", "Paris"),
        ("Paris/Lyon", "Paris"),
        ("1. Paris\n2. Lyon", "Paris"),
        ("Paris is large. The answer is Lyon.", "Paris"),
        ("Many people think it is Paris, but it is Lyon.", "Paris"),
        ("It's Paris. Wait, no, it's Lyon.", "Paris"),
        ("It is Paris. It could also be Lyon.", "Paris"),
        ("It has twenty-eight.", "8"),
        ("It has eight hundred.", "8"),
        ("Es ano.", "año"),
        ("It wasn't written by Austen.", "Austen"),
        ("Sometime between 1989 and 1991.", "1989"),
        (
            "It is Lyon, although many people think it is Paris.",
            "Paris",
        ),
    ] {
        let mark = score(reply, answer, &[]);
        assert!(!mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_reply_that_settles_on_the_label_passes() {
    for reply in [
        "It is positive, not negative.",
        "Positive. The negative words are ironic.",
        "It has negative parts, but the review is **positive**.",
        "Some parts are negative. Overall, it is positive.",
        "Some is negative, some neutral. Answer: positive",
    ] {
        let mark = score(reply, "positive", RIVALS);
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_reply_that_names_several_labels_fails() {
    for reply in [
        "positive, negative, neutral",
        "It is both positive and negative.",
        "very positive",
        "Negative. The positive words are ironic.",
    ] {
        let mark = score(reply, "positive", RIVALS);
        assert!(!mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_reply_without_a_label_has_no_answer() {
    assert_eq!(score("", "Paris", &[]), Mark::no_answer());
    assert_eq!(
        score("I cannot tell.", "positive", RIVALS),
        Mark::no_answer()
    );
}
