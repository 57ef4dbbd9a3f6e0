//! Replies, their keys, and what the `choice` scorer says of them.

use super::*;

const PROMPT: &str = "Which city is the capital?\nA. Lyon\nB. Paris\nC. Nice\nD. None of the above";

#[test]
fn a_letter_or_an_options_text_passes() {
    for (reply, answer) in [
        ("B", "B"),
        ("b)", "B"),
        ("(B) Paris", "B"),
        ("**B. Paris**", "B"),
        ("Paris", "(b)"),
        ("B", "paris"),
        ("The answer is (B).", "B"),
        ("ANSWER: B", "B"),
        ("\\boxed{\\text{B}}", "B"),
        ("{\"answer\": \"b\"}", "B"),
        ("I think it is B.", "B"),
        ("A good guess is B.", "B"),
        ("The capital is Paris.", "B"),
        ("I would go with option B.", "B"),
        ("B is correct. A and C are smaller.", "B"),
        ("B\n\nA. Lyon is smaller.\nC. Nice is smaller.", "B"),
        (
            "A. Lyon - incorrect\nB. Paris - correct\nC. Nice - incorrect",
            "B",
        ),
        ("The answer is B, and C is too small.", "B"),
        ("It is not A. It is B.", "B"),
        (
            "The answer is A. Wait, Lyon is too small, so the answer is B.",
            "B",
        ),
        (
            "The answer is (B).\n\nQuestion: Which is a port?\nThe answer is (C).",
            "B",
        ),
        ("The answer is A because it is central.", "A"),
        ("The answer is none of the above.", "D"),
        ("A: Lyon", "A"),
        ("We can rule out A and C, leaving B.", "B"),
        ("Lyon is large, but it is Paris (option B).", "B"),
        ("Paris is the capital, larger than Lyon.", "B"),
        ("The capital is Paris. Lyon and Nice are smaller.", "B"),
        ("A. Lyon\nB. Paris\nC. Nice\n\nParis is the capital.", "B"),
        (
            "La respuesta correcta es la B. La opción C es incorrecta.",
            "B",
        ),
    ] {
        let mark = score(reply, answer, PROMPT);
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn another_option_or_a_hedge_fails() {
    for (reply, answer) in [
        ("A", "B"),
        ("A or B", "B"),
        ("The answer is B or C.", "B"),
        ("The answer is (B), (C).", "B"),
        ("B/C", "B"),
        ("Either Paris or Lyon.", "B"),
        ("A. Lyon\nB. Paris\nC. Nice\nD. None of the above", "D"),
        ("A. Lyon\nB. Paris\nC. Nice\nD. None of the above", "A"),
        ("The answer is A. The answer is B.", "B"),
        ("The answer is B. C is also correct.", "B"),
        ("(B) Nice", "B"),
        ("It is Lyon. Paris is too large.", "B"),
        ("The answer is B. Actually, it's C.", "B"),
        ("Paris is the capital, or maybe Lyon.", "B"),
        ("Paris is the capital. Lyon is the capital.", "B"),
        ("No city fits, not even Paris.", "B"),
    ] {
        let mark = score(reply, answer, PROMPT);
        assert!(!mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_reply_without_an_option_has_no_answer() {
    for reply in [
        " ",
        "A capital is a seat of government.",
        "I cannot say.",
        "The answer is a matter of opinion.",
        "The answer is (F).",
        "It is not A.",
    ] {
        assert_eq!(score(reply, "A", PROMPT), Mark::no_answer(), "{reply}");
    }
}

#[test]
fn options_are_read_in_any_common_layout() {
    for prompt in [
        "(A) red\n(B) dark red",
        "a) red\nb) dark red\nAnswer:",
        "A: red\nB: dark red",
        "Pick one: A. red B. dark red",
        "- **A.** red\n- **B.** dark red\nReply with (A) or (B).",
        "A. one\nB. two\nAnswer: A\n\nA. red\nB. dark red",
    ] {
        assert_eq!(
            score("It is dark red.", "B", prompt),
            Mark::of(true, "B"),
            "{prompt}"
        );
    }
}

#[test]
fn options_may_differ_only_in_case() {
    let prompt = "A. AaBb\nB. aaBB";
    assert_eq!(score("aaBB", "A", prompt), Mark::of(false, "B"));
    assert_eq!(score("B", "aaBB", prompt), Mark::of(true, "B"));
}

#[test]
fn a_key_must_name_an_option() {
    for answer in ["B", "(b)", "[B]", "B. Paris", "paris"] {
        assert_eq!(check(answer, PROMPT), Ok(()), "{answer}");
    }
    for answer in ["", "E", "Rome", "A, B", "B. Nice"] {
        assert!(check(answer, PROMPT).is_err(), "{answer}");
    }
    assert_eq!(check("K", "Which one?"), Ok(()));
    assert!(check("Paris", "Which one?").is_err());
}
