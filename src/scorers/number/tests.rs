//! Replies, their keys, and what the `number` scorer says of them.

use super::*;

#[test]
fn a_number_passes_in_any_notation() {
    for (reply, answer) in [
        ("$18.00", "18"),
        ("eighteen", "18"),
        ("\\boxed{\\$18}", "18"),
        ("\\boxed{18 \\text{ cm}^2}", "18"),
        ("１８", "18"),
        ("70{,}000", "70000"),
        ("70 000", "70,000"),
        ("€1.234,50", "1234.5"),
        ("1,00,000", "100000"),
        ("3,5", "3.5"),
        ("−5", "-5"),
        ("-$5", "-5"),
        ("negative five", "-5"),
        ("-\\frac{1}{2}", "-0.5"),
        ("2\\frac12", "2.5"),
        ("2½ cups", "5/2"),
        ("two and a half", "2.5"),
        ("three quarters", ".75"),
        ("one hundred and five", "105"),
        ("1.5 million", "1500000"),
        ("$2B", "2e9"),
        ("6.02 \\times 10^{23}", "6.02e23"),
        ("3 × 10⁻⁴", "0.0003"),
        ("50%", "50"),
        ("50%", "0.5"),
        ("0.5", "50%"),
        ("1/3", "0.3333333333"),
        ("0.3", "0.30000000000000004"),
        ("0.666667", "2/3"),
        ("1/3, or about 0.33", "1/3"),
        ("90 minutes (1.5 hours)", "1.5"),
        ("90 minutes, or 1.5 hours", "90"),
        ("答案是18。", "18"),
        ("It is 5 degrees below zero.", "-5"),
        ("It is 60 km/h, or about 16.7 m/s.", "60"),
    ] {
        let mark = score(reply, answer);
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn another_value_fails() {
    for (reply, answer) in [
        ("180", "18"),
        ("-18", "18"),
        ("18.5", "18"),
        ("18 million", "18"),
        ("1000000001", "1000000000"),
        ("0.33", "0.3333333333"),
        ("17.999999999999996", "18"),
        ("200%", "2"),
        ("18\\sqrt{2}", "18"),
        ("18π", "18"),
        ("2^{18}", "18"),
        ("The answer is 18 + x", "18"),
        ("10:18", "18"),
        ("The answer is not 18.", "18"),
        ("It is more than 18.", "18"),
        ("\\frac{x}{18}", "18"),
    ] {
        let mark = score(reply, answer);
        assert!(!mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn the_answer_is_found_among_other_numbers() {
    for reply in [
        "So she makes $18 a day from her 9 eggs.",
        "**18** dollars every 1 day",
        "The answer is 18. Let me know if you need 1 more example!",
        "After 3 days, she has 18 eggs.",
        "With 9 eggs at $2 each, she makes $18.",
        "She earns $18, since she sells 9 eggs.",
        "She makes $18 (9 eggs × $2).",
        "She sells 9 eggs at $2 each for a total of $18.",
        "9 × 2 = 18. She sells 9 eggs for $18.",
        "18 of the 30 students passed.",
        "Out of 30, 18 passed.",
        "It rose from 12 to 18.",
        "It is 18, not 20.",
        "18\n\nShe has 16 eggs and uses 7, which leaves 9 to sell.",
        "Janet makes **$18**.\n\nShe has 16 eggs and sells 9 of them.",
        "Answer: $18 per day at the market. She has 16 eggs and sells 9.",
        "Answer: 16 eggs are laid each day. She sells 9. So she makes $18.",
        "1. She has 16 - 7 = 9 eggs.\n2. She makes 18 dollars.",
        "#### Step 1\n16 - 7 = 9\n#### Step 2\n9 * 2 = 18\n#### 18",
        "**Final Answer:**\n\\[\n\\boxed{18}\n\\]",
        "## Answer\n18 dollars\n## Why\nShe sells 9.",
        "{\"steps\": \"16 - 7 = 9\", \"answer\": 18, \"confidence\": 0.9}",
        "<answer>18</answer> It took 2 steps.",
        "The answer is 9 * 2 = 18.",
        "She makes $18.\n\nCheck: 18 / 2 = 9.",
        "She makes $18.\nConfidence: 95%",
        "The answer is 18. If she ate 4 eggs, the answer would be 16.",
        "The answer is 18. Wait, let me check: 16 - 7 = 9. Yes, that is right.",
        "A: 18\n\nQ: What is 2 + 3?\nA: 5",
        "The answer is 12. Wait, I forgot the rest, so the answer is 18.",
        "The answer is 12. Actually, it's 18.",
        "\\boxed{12}\nNo wait, 9 × 2 = 18.",
        "The answer is 17.6 before rounding. Final answer: 18",
        "It is 18 [1].",
        "It is 18.0, rounded to 1 decimal place.",
        "The answer is 17.8, which rounds to 18.",
        "She makes $18. Here's why: 9 eggs cost $2.",
        "The answer is the sum of 10 and 8, which is 18.",
        "She sold 18 eggs: 10 at noon and 8 later.",
        "Tom is 18 years old, 4 years older than Ann.",
        "20 eggs - 2 eggs = 18 eggs",
        "**Answer: 18 eggs** (2 eggs × 9 days)",
        "**Final Answer: 18 km/h** for the 150 km trip.",
        "She reads a total of 18 pages, at 2 pages per day.",
        "Elle lit 18 pages en 3 semaines.",
        "Ответ: 18 страниц за 3 недели.",
        "x = 18\n\nSubstituting back gives 18 + 3 = 21, which is correct.",
    ] {
        let mark = score(reply, "18");
        assert!(mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_name_a_day_or_a_withdrawn_number_is_not_the_answer() {
    for (reply, right, wrong) in [
        ("Apollo 11 landed in 1969.", "1969", "11"),
        ("Apollo 11 landed on July 20, 1969.", "1969", "11"),
        ("It landed on July 20, 1969.", "1969", "20"),
        ("Windows 95 was released in 1995.", "1995", "95"),
        ("About 18 arrived in 2020.", "18", "2020"),
        ("Water boils at 100°C (212°F).", "100", "212"),
        ("Answer: 42. Actually, I am wrong, it is 43.", "43", "42"),
        ("Some would say the answer is 42, but it is 43.", "43", "42"),
    ] {
        assert!(score(reply, right).passed, "{reply}");
        assert!(!score(reply, wrong).passed, "{reply}");
    }
}

#[test]
fn a_hedge_or_a_number_in_passing_fails() {
    for reply in [
        "18 or 19",
        "17 or 18",
        "The answer is either $17 or $18.",
        "x = 17 or x = 18",
        "17-18",
        "between 17 and 18",
        "17 to 18 eggs",
        "16, 17, 18",
        "17\n18",
        "**18** or 19",
        "\\boxed{17} or \\boxed{18}",
        "\\boxed{18} or 19",
        "\\boxed{18, 19}",
        "The answer is 17. The answer is 18.",
        "The answer is 18, but it could also be 19.",
        "It is 17. Or maybe 18.",
        "18 (or possibly 19)",
        "{\"answer\": [18, 19]}",
        "The answer is 18. Wait, no, it's 20.",
        "The answer is 18. Actually, that's wrong.",
        "So she makes $36 from her 18 eggs.",
        "She has **18** eggs. So she makes $36.",
        "The answer is 20. A common wrong answer is 18.",
        "It could be 17. It could be 18.",
        "Answer: 18\n19\n20",
        "The answer is < 18.",
        "A: 18-x",
        "{\"answer\": 18,000}",
        "It is 17 km/h or 18 km/h.",
    ] {
        let mark = score(reply, "18");
        assert!(!mark.passed, "{reply}: {mark:?}");
    }
}

#[test]
fn a_reply_without_a_number_has_no_answer() {
    for reply in [
        " ",
        "I can't help with that one.",
        "No one knows.",
        "As GPT-4, I have no calculator.",
        "There is not enough information to price 1 egg.",
    ] {
        assert_eq!(score(reply, "1"), Mark::no_answer(), "{reply}");
    }
}

#[test]
fn a_key_must_be_one_number() {
    for answer in [
        "18", "-1,250.5", "$18", "USD 18", "1/3", "50%", "18 eggs", "1e-3", "ten",
    ] {
        assert_eq!(check(answer), Ok(()), "{answer}");
    }
    for answer in [
        "",
        "Paris",
        "12 or 13",
        "1/0",
        "1.2.3",
        "10:30",
        "< 5",
        "B12",
        "2024-01-31",
        "(1,200)",
        "$(12.50)",
        "($12)",
        "12-",
        "12 −",
    ] {
        assert!(check(answer).is_err(), "{answer}");
    }
}

#[test]
fn the_mark_shows_what_was_read() {
    assert_eq!(
        score("She makes $1,250 from 9 eggs.", "9"),
        Mark::of(false, "1,250")
    );
    assert_eq!(score("It is 12 or 13.", "12"), hedge("12 or 13"));
}
