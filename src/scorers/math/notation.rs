//! Rewrites LaTeX and Unicode into one notation, with a single character for each symbol.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::expression;
use crate::scorers::pattern;

/// Stands before what was in `\text{}`, where `m` is a unit and not a variable.
pub const TEXT_MARK: char = '"';

/// A font or text command with its argument, an environment's start or end, or another command.
static COMMAND: LazyLock<Regex> = pattern!(
    r"(?sx) \\(?P<font>text[a-z]*|mbox|math(?:rm|bf|it|sf)|operatorname) \ *\{(?P<text>[^{}]*)\}
        | \\begin\{array\}(?:\{[lcr|\ ]*\})? | \\(?:begin|end)\{[A-Za-z*]+\} | \\mathbb\{R\}
        | \\(?:left|right)\. | \\\\\[[0-9.]+[a-z]{2}\] | \\[A-Za-z]+ | \\."
);
/// A thousands separator that cannot be the comma of a list.
static SEPARATOR: LazyLock<Regex> = pattern!(r"(?:,\\! *|\{,\} *|\\,|\u{202f}|\u{2009})([0-9]{3})");
static DEGREES: LazyLock<Regex> = pattern!(r"\^ *(?:°|\{ *° *\})");
static SUPERSCRIPT: LazyLock<Regex> = pattern!("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ]+|[₀-₉]+");
static CONTINUED_LINE: LazyLock<Regex> = pattern!(r";[ \r\n]*=");

/// Each entry has its spellings, between spaces, and what they become.
const COMMANDS: &[(&str, &str)] = &[
    (
        r"\left \right \left. \right. \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl",
        "",
    ),
    (
        r"\biggr \displaystyle \textstyle \! \( \) \[ \] \boxed \fbox \boldsymbol \bf \rm",
        "",
    ),
    (r"\text \textbf \mbox \mathbf \mathrm", ""),
    (r"\, \; \: \quad \qquad", " "),
    (r"\dfrac \tfrac \cfrac", r"\frac"),
    (r"\dbinom \tbinom", r"\binom"),
    (r"\bar", r"\overline"),
    (r"\cdot \times \ast", "*"),
    (r"\div", "/"),
    (r"\sqrt", "√"),
    (r"\pi", "π"),
    (r"\infty", "∞"),
    (r"\pm", "±"),
    (r"\cup", "∪"),
    (r"\in", "∈"),
    (r"\approx", "≈"),
    (r"\le \leq \leqslant", "≤"),
    (r"\ge \geq \geqslant", "≥"),
    (r"\ne \neq", "≠"),
    (r"\lt", "<"),
    (r"\gt", ">"),
    (r"\circ \degree \textdegree", "°"),
    (r"\%", "%"),
    (r"\$ \textdollar", "¤"),
    (r"\{ \lbrace", "⦃"),
    (r"\} \rbrace", "⦄"),
    (r"\emptyset \varnothing", "∅"),
    (r"\mathbb{R}", "ℝ"),
    (r"\langle", "("),
    (r"\rangle", ")"),
    (r"\lvert \rvert \vert \mid", "|"),
    (r"\lfloor", "⌊"),
    (r"\rfloor", "⌋"),
    (r"\lceil", "⌈"),
    (r"\rceil", "⌉"),
    (r"\begin{pmatrix} \begin{bmatrix} \begin{matrix}", "⟦"),
    (r"\end{pmatrix} \end{bmatrix} \end{matrix} \end{array}", "⟧"),
    (
        r"\begin{align} \begin{align*} \begin{aligned} \begin{equation} \begin{equation*}",
        "",
    ),
    (
        r"\end{align} \end{align*} \end{aligned} \end{equation} \end{equation*}",
        "",
    ),
    (r"\alpha", "α"),
    (r"\beta", "β"),
    (r"\gamma", "γ"),
    (r"\theta", "θ"),
    (r"\lambda", "λ"),
    (r"\mu", "μ"),
    (r"\rho", "ρ"),
    (r"\sigma", "σ"),
    (r"\phi \varphi", "φ"),
    (r"\omega", "ω"),
];

/// Each entry has its characters, and what they become.
const CHARACTERS: &[(&str, &str)] = &[
    ("−–—‐", "-"),
    ("×·⋅∙", "*"),
    ("÷⁄∕", "/"),
    ("º˚∘", "°"),
    ("€£¥", "¤"),
    ("⟨（", "("),
    ("⟩）", ")"),
    ("，", ","),
    ("$", ""),
    ("~", " "),
    ("∛", "√[3]"),
    ("½", r"\frac12"),
    ("⅓", r"\frac13"),
    ("⅔", r"\frac23"),
    ("¼", r"\frac14"),
    ("¾", r"\frac34"),
];

const DIGRAPHS: &[(&str, &str)] = &[
    ("<=", "≤"),
    (">=", "≥"),
    (" != ", "≠"),
    ("+/-", "±"),
    ("**", "^"),
];

pub fn normalise(answer: &str) -> String {
    let text = SEPARATOR.replace_all(answer, "$1");
    let text = COMMAND.replace_all(&text, command);
    let text = SUPERSCRIPT.replace_all(&text, |found: &Captures| script(&found[0]));

    let mut plain = String::new();
    for character in text.chars() {
        match CHARACTERS.iter().find(|(from, _)| from.contains(character)) {
            Some((_, to)) => plain.push_str(to),
            None => plain.push(character),
        }
    }
    for (from, to) in DIGRAPHS {
        plain = plain.replace(from, to);
    }

    if !plain.contains('⟦') {
        plain = CONTINUED_LINE
            .replace_all(&plain.replace('&', ""), "=")
            .into_owned();
    }
    single_spaced(&DEGREES.replace_all(&plain, "°"))
}

pub fn without_text_marks(text: &str) -> String {
    single_spaced(&text.replace(TEXT_MARK, " "))
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn command(found: &Captures) -> String {
    if let Some(text) = found.name("text") {
        // The argument has no braces, so this goes only one level deep.
        let text = COMMAND.replace_all(text.as_str(), command);
        let is_bold_math = &found["font"] == "mathbf";
        if is_bold_math || ["", "e", "i"].contains(&text.trim()) {
            return text.into_owned();
        }
        return format!(" {TEXT_MARK}{} ", text.trim());
    }

    let whole = &found[0];
    let name = &whole[1..];
    if name.starts_with('\\') {
        return ";".into();
    }
    if name.starts_with("begin{array}") {
        return "⟦".into();
    }
    if name.trim().is_empty() {
        return " ".into();
    }

    for (spellings, replacement) in COMMANDS {
        if spellings.split(' ').any(|spelling| spelling == whole) {
            return replacement.to_string();
        }
    }
    if expression::is_name(name) {
        return format!(" {name} ");
    }
    whole.into()
}

/// Rewrites a run of Unicode superscripts or subscripts as `^{..}` or `_{..}`.
fn script(run: &str) -> String {
    let mut plain = String::new();
    for character in run.chars() {
        let scripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ₀₁₂₃₄₅₆₇₈₉".chars();
        let mut pairs = scripts.zip("0123456789-n0123456789".chars());
        if let Some((_, ordinary)) = pairs.find(|(script, _)| *script == character) {
            plain.push(ordinary);
        }
    }

    let sign = if run.starts_with(|c| ('₀'..='₉').contains(&c)) {
        '_'
    } else {
        '^'
    };
    format!("{sign}{{{plain}}}")
}
