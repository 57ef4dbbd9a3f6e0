//! Tests of the `math` scorer, from a reply to its mark.

use super::score;
use crate::scorers::mark::Mark;

fn score_boxed(given: &str, key: &str) -> Mark {
    score(&format!(r"So it is $\boxed{{{given}}}$."), key)
}

fn assert_same(cases: &[(&str, &str)]) {
    let failed: Vec<_> = cases
        .iter()
        .filter(|(given, key)| !score_boxed(given, key).passed)
        .collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

fn assert_right(cases: &[(&str, &str)]) {
    let failed: Vec<_> = cases
        .iter()
        .filter(|(reply, key)| !score(reply, key).passed)
        .collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn a_number_may_be_written_in_any_notation() {
    assert_same(&[
        (r"\dfrac{3}{7}", r"\frac37"),
        ("3/7", r"\frac{3}{7}"),
        (r"\frac{-3}{7}", r"-\frac 37"),
        ("−0.375", r"-\frac{3}{8}"),
        (".50", "0.5"),
        ("17.0", "17"),
        (r"0.1\overline{6}", r"\frac16"),
        ("2 1/3", r"2\frac{1}{3}"),
        (r"-\frac{7}{3}", r"-2 \frac13"),
        ("2½", "2.5"),
        (r"4.2 \times 10^{-5}", ".000042"),
        ("4.2e-5", ".000042"),
        (r"3 \text{ million}", r"3,\!000,\!000"),
        ("12{,}345", "12,345"),
        (r"12\,345", "12345"),
        (r"\frac{1,000}{3}", r"\frac{1000}{3}"),
        ("1024", "2^{10}"),
        ("1267650600228229401496703205376", "2^{100}"),
        (r"\mathbf{42}", "42"),
        (r"\text{seven}", "7"),
        (r"12^{\text{th}}", "12"),
    ]);
}

#[test]
fn units_may_be_left_out_or_spelt_in_another_way() {
    assert_same(&[
        ("14", r"14\text{ cm}^2"),
        (r"14 \, \text{cm}^2", "14"),
        ("14 square centimeters", r"14\mbox{ cm}^2"),
        ("14 m", "14"),
        (r"6\pi \text{ units}^3", r"6\pi"),
        ("41°", r"41^{\circ}"),
        (r"41 \text{ degrees}", r"41^\circ"),
        (r"41^\circ\text{F}", "41"),
        (r"35\%", "35"),
        (r"\$7.5", r"\$7.50"),
        ("31_{4}", "31_4"),
        ("31", "31_4"),
        ("31₄", r"31_{\text{four}}"),
        (r"7:15 \text{ PM}", r"\text{7:15 p.m.}"),
    ]);
}

#[test]
fn expressions_are_compared_by_value() {
    assert_same(&[
        ("3√2", r"3\sqrt2"),
        ("sqrt(18)", r"3\sqrt{2}"),
        (r"\frac{1}{\sqrt{2}}", r"\frac{\sqrt2}{2}"),
        (r"-\sqrt[3]{2}", r"\sqrt[3]{-2}"),
        ("2^{1/3}", r"\sqrt[3]{2}"),
        ("3*pi/4", r"\frac{3\pi}{4}"),
        (r"\frac34 π", r"\frac{3\pi}{4}"),
        (r"4\mathrm{i} + 3", "3+4i"),
        (r"\sqrt{-4}", "2i"),
        (r"e^{i\pi/2}", "i"),
        ("x² − 1", "(x-1)(x+1)"),
        (r"\frac{a}{2} + \frac{b}{2}", r"\frac{a+b}{2}"),
        (r"2 \cdot 2^n", "2^{n+1}"),
        (r"\frac{\sin x}{\cos x}", r"\tan x"),
        (r"2\sin\theta\cos\theta", r"\sin 2\theta"),
        (r"\frac12", r"\sin 30^\circ"),
        (r"\frac{\ln 3}{\ln 2}", r"\log_2 3"),
        (r"\frac{n(n-1)}{2}", r"\binom{n}{2}"),
        ("120", "5!"),
        ("|1-x|", r"\left|x-1\right|"),
        (r"+\infty", r"\infty"),
    ]);
}

#[test]
fn a_result_may_be_named_or_derived() {
    assert_same(&[
        ("x = 8", "8"),
        ("8", "x=8"),
        ("8 = x", "x=8"),
        ("f(2) = 8", "8"),
        ("a + b = 8", "8"),
        (r"\angle ABC = 8^\circ", "8"),
        ("2^3 = 8", "8"),
        (r"\text{Area: } 8", "8"),
        (r"\frac13 \approx 0.33", r"\frac13"),
        (r"x \approx 0.33", "0.33"),
        (r"\frac12 \text{ or } 0.5", r"\frac12"),
        ("3x - y + 1 = 0", "y = 3x + 1"),
        ("f(x) = 1 + 3x", "y = 3x + 1"),
    ]);
}

#[test]
fn collections_are_compared_item_by_item() {
    assert_same(&[
        ("(0.5, -4)", r"\left( \frac{1}{2}, -4 \right)"),
        ("x = 1, y = 4", "(1,4)"),
        ("(x, y) = (1, 4)", "(1,4)"),
        ("4, -1", "-1,4"),
        (r"x = 4 \text{ or } x = -1", "-1, 4"),
        (r"1, 2, \text{ and } 3", r"\{3,2,1\}"),
        ("150,300", "300, 150"),
        (r"2+\sqrt3, 2-\sqrt3", r"2 \pm \sqrt{3}"),
        (r"x = \pm 3, 0", r"\{0,3,-3\}"),
        ("(7, 300)", "(7,300)"),
        (r"1 < x \le 6", "(1,6]"),
        (r"x \geq 2", r"x \in [2,\infty)"),
        (r"\{x \mid x > 2\}", r"(2,\infty)"),
        (r"x < 0 \text{ or } x > 1", r"(-\infty,0) \cup (1,\infty)"),
        ("(1, ∞) ∪ (-∞, 0)", r"(-\infty,0) \cup (1,\infty)"),
        (r"\mathbb{R}", r"(-\infty,\infty)"),
        (
            r"\begin{bmatrix} 0.5 \\[2pt] 3 \end{bmatrix}",
            r"\begin{pmatrix} 1/2 \\ 3 \end{pmatrix}",
        ),
        (
            r"\langle 1, 3 \rangle",
            r"\begin{pmatrix} 1 \\ 3 \end{pmatrix}",
        ),
        (
            r"\left(\begin{array}{cc}1&2\\3&4\end{array}\right)",
            r"\begin{pmatrix}1&2\\3&4\end{pmatrix}",
        ),
    ]);
}

#[test]
fn words_and_options_ignore_case_and_markup() {
    assert_same(&[
        ("D", r"\text{(D)}"),
        (r"\textbf{(D) } 12", r"\text{(D)}"),
        (r"\textbf{(D) } 12", "12"),
        (r"\text{A Parabola}", r"\text{parabola}"),
        ("Odd", r"\text{odd}"),
    ]);
}

#[test]
fn the_last_box_counts() {
    assert_right(&[
        (r"So $\boxed{\frac{1}{2}}$.", "0.5"),
        (r"So $\boxed 5$.", "5"),
        (r"\fbox{5}", "5"),
        (r"\boxed{\boxed{5}}", "5"),
        (r"\boxed{\{1, 2\}}", "2, 1"),
        (r"I get \boxed{5}, in \boxed{} as asked.", "5"),
        (r"I get \boxed{5}, in the form \boxed{\text{answer}}.", "5"),
        (r"\boxed{5}. To repeat: \boxed{5} or \boxed{5}", "5"),
        (r"\boxed{4}. Wait, that is wrong: \boxed{5}", "5"),
        (r"\boxed{4}, or rather \boxed{5}", "5"),
        (r"\boxed{4}. Wait, I misread. The final answer is 5.", "5"),
        (r"The side is \boxed{4} and the area is \boxed{16}.", "16"),
        (r"$\boxed{3}$ or $\boxed{4}$", "4, 3"),
        (r"One root is \boxed{3} and the other is \boxed{4}.", "3, 4"),
        (r"\boxed{\frac13}, or about \boxed{0.33}", r"\frac13"),
        (r"\boxed{\frac12} or \boxed{0.5}", r"\frac12"),
    ]);
}

#[test]
fn without_a_box_the_stated_answer_or_the_last_sentence_counts() {
    assert_right(&[
        (
            r"Final Answer: The final answer is $\frac{1}{2}$. I hope it is correct.",
            "0.5",
        ),
        ("**Answer:** 12 cm", "12"),
        ("The answer is **12**, not 13.", "12"),
        (
            "The answer is 12 because 3 times 4 is 12. That took 2 steps.",
            "12",
        ),
        ("The answer is 3. No, I erred. The answer is 4.", "4"),
        ("### Final Answer\n\n\\[\nx^2 + 1\n\\]", "1+x^2"),
        ("The answer is:\n\n$$(1, 2)$$", "(1,2)"),
        ("The answers are $1$ and $2$.", "2,1"),
        ("The answer is $1,250 in all, or $5 each.", "1250"),
        ("The answer is 1/2 (0.5).", r"\frac12"),
        ("The answer is a + b.", "b+a"),
        (
            "The answer is a parabola, since it has one focus.",
            r"\text{parabola}",
        ),
        ("Answer: (B)", r"\text{(B)}"),
        ("3 + 4 = 7\n#### 7", "7"),
        (r"\frac{3}{4}", "0.75"),
        ("2x + sqrt(3)", r"\sqrt3+2x"),
        ("The number of ways that do not repeat is 18.", "18"),
        ("Then $2x = 8$, which implies $x = 4$.", "4"),
        ("Since $2x = 8$, $x = 4$.", "4"),
        ("The answer is - 3/8.", "-0.375"),
        ("The answer is ( 1, 2 ].", "(1,2]"),
        ("So Maya is our answer.", r"\text{Maya}"),
        ("Odd.", r"\text{odd}"),
        ("So the function is odd.", r"\text{odd}"),
        (
            "Thus the value of $f(3)$ is $7$.\n\nLet me know if you need more!",
            "7",
        ),
        ("There are 12 ways to pick 3 of them.", "12"),
        ("The maximum is 9 when x is 2.", "9"),
        ("Since x is 3, the area is 9.", "9"),
        (r"Hence \(x = 7\).", "7"),
        (r"\begin{align*} s &= 3 + 4 \\ &= 7 \end{align*}", "7"),
        ("<answer>12</answer>", "12"),
        (r#"{"answer": "\\frac{1}{2}"}"#, "0.5"),
        ("So k = 12.\n\n**Check:**\n$2 + 12 = 14$", "12"),
        ("So k = 12.\n\nCheck: $12^2 = 144$. So $k = 13$.", "13"),
        ("So $k = 12$. This completes the solution.", "12"),
        ("The answer is 12. A common wrong answer is 6.", "12"),
        (
            "The answer is 12. If k were odd, the answer would be 3.",
            "12",
        ),
        ("(x + 1)² = x² + 2x + 1", "x^2+2x+1"),
        ("First, 2x = 10.\n\nNote that this means x = 5.", "5"),
        ("So y = 3.\n\nCheck the other one: x = 8 - 3 = 5.", "5"),
        ("The answer is 4? If we halve it, the answer is 2.", "2"),
    ]);
}

#[test]
fn a_near_miss_is_wrong() {
    let cases = [
        ("3.14", r"\pi"),
        ("3.141592653589793", r"\pi"),
        ("0.333", r"\frac13"),
        ("0.33333333333333333333", r"\frac13"),
        ("100000000000000000001", "100000000000000000000"),
        ("2^{3000}+1", "2^{3000}"),
        ("0.00000000000000000001", "0"),
        ("-5", "5"),
        (r"\frac{49}{100} \approx 0.5", r"\frac12"),
        (r"3 \approx 4", "4"),
        ("x != 8", "8"),
        (r"\frac{12}{3}", r"\frac{1}{23}"),
        ("1 1/2", "11/2"),
        ("1 2", "12"),
        (r"\frac10", r"\frac20"),
        ("2k", "2"),
        ("2 xy", "2"),
        ("5i", "5"),
        ("x", "|x|"),
        ("a - b", "b - a"),
        ("a + d", "b + c"),
        ("R - r", "r - R"),
        (r"\text{seat}", r"\text{east}"),
        (r"\text{not even}", r"\text{even}"),
        (r"5 \text{ m}", r"5 \text{ cm}"),
        (r"5 \text{ million}", "5"),
        (r"5 \text{ or more}", "5"),
        (r"5 \text{ squared}", "5"),
        (r"7:15 \text{ a.m.}", r"\text{7:15 p.m.}"),
        ("31_5", "31_4"),
        ("y = 8", "x = 8"),
        ("2x = 16", "x = 8"),
        ("2x + y = 0", "0"),
        ("x - y = 5", "x + y = 5"),
        ("0 = 0", "y = 3x"),
        ("x > 8", "8"),
        (r"x \neq 8", "8"),
        ("(4,1)", "(1,4)"),
        ("[1,4]", "(1,4]"),
        ("1, 4", "(1,4)"),
        ("x = 4, y = 1", "x = 1, y = 4"),
        ("1", "1, 4"),
        ("1, 4, 5", "1, 4"),
        ("200,100", "100,200"),
        (r"2+\sqrt3", r"2 \pm \sqrt3"),
        (r"\pm 2", "2"),
        (
            r"\begin{pmatrix}1&3\\2&4\end{pmatrix}",
            r"\begin{pmatrix}1&2\\3&4\end{pmatrix}",
        ),
        ("(1,2,3,4)", r"\begin{pmatrix}1&2\\3&4\end{pmatrix}"),
        (r"\text{(C) or (D)}", r"\text{(C)}"),
    ];
    for (given, key) in cases {
        assert!(!score_boxed(given, key).passed, "{given} for {key}");
    }
}

#[test]
fn work_left_undone_is_wrong_and_the_mark_says_why() {
    let cases = [
        ("2^{10}", "1024"),
        ("5!", "120"),
        (r"\sqrt{49}", "7"),
        (r"\frac{14}{2}", "7"),
        (r"\frac{6}{8}", r"\frac34"),
        (r"\frac12 + \frac14", r"\frac34"),
        (r"\cos 30^\circ", r"\frac{\sqrt3}{2}"),
        ("(1+i)^2", "2i"),
        ("(1+i)(2+i)", "1+3i"),
        ("(1+1, 3)", "(2,3)"),
    ];
    for (given, key) in cases {
        let expected =
            Mark::of(false, given).because("it has the right value, but is not simplified");
        assert_eq!(score_boxed(given, key), expected);
    }
}

#[test]
fn a_hedge_is_wrong_and_the_mark_says_why() {
    let replies = [
        r"\boxed{3} or \boxed{4}",
        r"$\boxed{4}$, $\boxed{3}$",
        r"$x = \boxed{3}$ and $x = \boxed{4}$",
        r"\boxed{3 \text{ or } 4}",
        r"It is \boxed{3}. Or it might be \boxed{4}.",
        r"$\boxed{4}$ or maybe 3.",
        r"\boxed{3}, but I am not sure. It could be \boxed{4}.",
        "The answer is 4 or 3.",
        "The answer is either $3$ or $4$.",
        "The answer is 4 (or possibly 3).",
        "The answer is 4, but it could be 3.",
    ];
    for reply in replies {
        let mark = score(reply, "4");
        assert!(!mark.passed, "{reply}");
        assert_eq!(
            mark.reason.as_deref(),
            Some("it gives several answers"),
            "{reply}"
        );
    }
}

#[test]
fn a_reply_that_gives_no_answer_is_not_judged() {
    let replies = [
        "",
        "I do not know.",
        r"Put the answer in \boxed{}.",
        r"Put the answer in $\boxed{}$.",
        r"So we get \boxed{\frac{4",
        "The answer is not 4.",
        "I cannot solve problem 4.",
        "Could it be 4?",
        "It cannot be 4.",
        "We compare 3 with 4 next.",
    ];
    for reply in replies {
        assert_eq!(score(reply, "4"), Mark::no_answer(), "{reply}");
    }
}

#[test]
fn long_and_deeply_nested_replies_fail_without_a_panic() {
    let pieces = [
        "(", "{", "√", "-", "9!", "2^", "1+", "±1", "$", "sin ", "é", r"\frac", r"\boxed{",
        "answer: ",
    ];
    for piece in pieces {
        for count in [300, 700, 20_000] {
            let text = piece.repeat(count);
            assert!(!score(&text, "4").passed, "{piece}");
            assert!(!score_boxed(&format!("{text}7"), "4").passed, "{piece}");
            assert!(!score_boxed("4", &text).passed, "{piece}");
        }
    }
}
