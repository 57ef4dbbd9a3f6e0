//! The 25 kinds of instruction, read from their ids and arguments.

use std::fmt;

use serde_json::Value;

use super::language::{self, Language};

pub enum Instruction<'a> {
    Bullets(Bound),
    CapitalWords(Bound),
    ConstrainedResponse,
    EndPhrase(&'a str),
    EnglishCapital,
    EnglishLowercase,
    FirstWord {
        paragraphs: Bound,
        nth: usize,
        word: &'a str,
    },
    ForbiddenWords(Vec<&'a str>),
    Frequency(&'a str, Bound),
    Highlights(Bound),
    Json,
    Keywords(Vec<&'a str>),
    Language(&'static Language),
    NoComma,
    Paragraphs(Bound),
    Placeholders(Bound),
    Postscript(&'a str),
    Quotation,
    RepeatPrompt(&'a str),
    Sections(&'a str, Bound),
    Sentences(Bound),
    Title,
    TwoResponses,
    Words(Bound),
}

/// The counts that an instruction allows.
#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(usize),
    Exactly(usize),
    LessThan(usize),
}

impl Bound {
    pub fn allows(self, count: usize) -> bool {
        match self {
            Self::AtLeast(limit) => count >= limit,
            Self::Exactly(limit) => count == limit,
            Self::LessThan(limit) => count < limit,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AtLeast(limit) => write!(f, "at least {limit}"),
            Self::Exactly(limit) => write!(f, "exactly {limit}"),
            Self::LessThan(limit) => write!(f, "less than {limit}"),
        }
    }
}

/// One instruction or more, each with the name that messages give it.
pub fn parse_all(answer: &Value) -> Result<Vec<(&str, Instruction<'_>)>, String> {
    let Some(ids) = answer["instructions"].as_array() else {
        return Err("`instructions` must be a list of instruction ids".into());
    };
    let Some(arguments) = answer["arguments"].as_array() else {
        return Err("`arguments` must be a list, with a map for each instruction".into());
    };
    if ids.is_empty() {
        return Err("`instructions` is empty".into());
    }
    if ids.len() != arguments.len() {
        return Err(format!(
            "`instructions` and `arguments` differ in length: {} and {}",
            ids.len(),
            arguments.len()
        ));
    }

    let mut instructions = Vec::new();
    for (id, arguments) in ids.iter().zip(arguments) {
        let Some(id) = id.as_str() else {
            return Err(format!("{id} is not an instruction id"));
        };
        let instruction =
            parse(id, Arguments(arguments)).map_err(|why| format!("`{id}`: {why}"))?;
        instructions.push((short_name(id), instruction));
    }
    Ok(instructions)
}

/// The id without its group. `existence` and `frequency` say too little without theirs.
fn short_name(id: &str) -> &str {
    match id.split_once(':') {
        Some((_, "existence" | "frequency")) | None => id,
        Some((_, name)) => name,
    }
}

fn parse<'a>(id: &str, args: Arguments<'a>) -> Result<Instruction<'a>, String> {
    use Bound::{AtLeast, Exactly};
    use Instruction::*;

    Ok(match id {
        "change_case:capital_word_frequency" => {
            CapitalWords(args.bound("capital_relation", "capital_frequency")?)
        }
        "change_case:english_capital" => EnglishCapital,
        "change_case:english_lowercase" => EnglishLowercase,
        "combination:repeat_prompt" => RepeatPrompt(args.text("prompt_to_repeat")?),
        "combination:two_responses" => TwoResponses,
        "detectable_content:number_placeholders" => {
            Placeholders(AtLeast(args.count("num_placeholders")?))
        }
        "detectable_content:postscript" => Postscript(args.text("postscript_marker")?),
        "detectable_format:constrained_response" => ConstrainedResponse,
        "detectable_format:json_format" => Json,
        "detectable_format:multiple_sections" => Sections(
            args.text("section_spliter")?,
            AtLeast(args.count("num_sections")?),
        ),
        "detectable_format:number_bullet_lists" => Bullets(Exactly(args.count("num_bullets")?)),
        "detectable_format:number_highlighted_sections" => {
            Highlights(AtLeast(args.count("num_highlights")?))
        }
        "detectable_format:title" => Title,
        "keywords:existence" => Keywords(args.words("keywords")?),
        "keywords:forbidden_words" => ForbiddenWords(args.words("forbidden_words")?),
        "keywords:frequency" => {
            Frequency(args.text("keyword")?, args.bound("relation", "frequency")?)
        }
        // Where this is not a letter, such as `#`, the authors count a random letter instead.
        "keywords:letter_frequency" => Frequency(
            args.character("letter")?,
            args.bound("let_relation", "let_frequency")?,
        ),
        "language:response_language" => Language(language::by_code(args.text("language")?)?),
        "length_constraints:nth_paragraph_first_word" => parse_first_word(args)?,
        "length_constraints:number_paragraphs" => {
            Paragraphs(Exactly(args.count("num_paragraphs")?))
        }
        "length_constraints:number_sentences" => {
            Sentences(args.bound("relation", "num_sentences")?)
        }
        "length_constraints:number_words" => Words(args.bound("relation", "num_words")?),
        "punctuation:no_comma" => NoComma,
        "startend:end_checker" => EndPhrase(args.text("end_phrase")?),
        "startend:quotation" => Quotation,
        _ => return Err("IFEval has no such instruction".into()),
    })
}

fn parse_first_word(args: Arguments<'_>) -> Result<Instruction<'_>, String> {
    let paragraphs = args.count("num_paragraphs")?;
    let nth = args.count("nth_paragraph")?;
    if !(1..=paragraphs).contains(&nth) {
        return Err(format!(
            "`nth_paragraph` must be from 1 to {paragraphs}, not {nth}"
        ));
    }

    Ok(Instruction::FirstWord {
        paragraphs: Bound::Exactly(paragraphs),
        nth,
        word: args.text("first_word")?,
    })
}

/// One instruction's arguments. A table's copy has null for unused ones, and floats for counts.
#[derive(Clone, Copy)]
struct Arguments<'a>(&'a Value);

impl<'a> Arguments<'a> {
    fn text(self, key: &str) -> Result<&'a str, String> {
        nonblank(&self.0[key]).ok_or_else(|| self.error(key, "text that is not blank"))
    }

    fn character(self, key: &str) -> Result<&'a str, String> {
        match nonblank(&self.0[key]) {
            Some(text) if text.chars().count() == 1 => Ok(text),
            _ => Err(self.error(key, "one character")),
        }
    }

    fn words(self, key: &str) -> Result<Vec<&'a str>, String> {
        let words = match &self.0[key] {
            Value::Array(list) if !list.is_empty() => list.iter().map(nonblank).collect(),
            _ => None,
        };
        words.ok_or_else(|| self.error(key, "a list of words"))
    }

    fn count(self, key: &str) -> Result<usize, String> {
        match self.0[key].as_f64() {
            Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as usize),
            _ => Err(self.error(key, "a whole number")),
        }
    }

    fn bound(self, relation_key: &str, count_key: &str) -> Result<Bound, String> {
        let count = self.count(count_key)?;
        match self.0[relation_key].as_str() {
            Some("at least") => Ok(Bound::AtLeast(count)),
            Some("less than") => Ok(Bound::LessThan(count)),
            _ => Err(self.error(relation_key, r#""at least" or "less than""#)),
        }
    }

    fn error(self, key: &str, wanted: &str) -> String {
        match &self.0[key] {
            Value::Null => format!("the argument `{key}` is missing"),
            value => format!("`{key}` must be {wanted}, not {value}"),
        }
    }
}

fn nonblank(value: &Value) -> Option<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}
