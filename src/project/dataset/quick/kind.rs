//! The kinds of argument: the schema of each, and a random value with the words that ask for it.

use serde_json::{Map, Value, json};

use super::random::Random;
use super::words;

pub type Fields = &'static [(&'static str, Kind)];

#[derive(Clone, Copy)]
pub enum Kind {
    Person,
    City,
    Note,
    Code,
    /// A string from a word list.
    Text(&'static str),
    /// An enum of these words.
    Choice(&'static str),
    Whole(usize, usize),
    /// A number with one decimal.
    Decimal(usize, usize),
    Cents,
    Minutes,
    Date,
    Time,
    /// An optional boolean, with the words that turn it on.
    Flag(&'static str),
    /// An optional enum: its default, its other words, and a clause with `{}` for one of those.
    Setting(&'static str, &'static str, &'static str),
    List(&'static Kind),
    /// Its wordings, with `|` between them and `{name}` for each field, and its fields.
    Object(&'static str, Fields),
}

#[derive(Clone, Copy)]
pub struct Style {
    /// From 0 to 2. Above 0, lists are longer, and dates, times and amounts must be converted.
    pub level: usize,
    pub non_ascii: bool,
}

impl Style {
    pub fn of_item(number: usize) -> Self {
        Self {
            level: number % 3,
            non_ascii: false,
        }
    }

    /// The same value in the schema's own form, or in everyday words.
    fn say(self, plain: String, everyday: String) -> String {
        if self.level == 0 { plain } else { everyday }
    }
}

impl Kind {
    pub fn schema(self) -> Value {
        match self {
            Self::Person | Self::City | Self::Note | Self::Code | Self::Text(_) => {
                json!({"type": "string", "description": "The text inside the quotes"})
            }
            Self::Choice(list) => {
                json!({"type": "string", "enum": Vec::from_iter(list.split('|'))})
            }
            Self::Whole(..) => json!({"type": "integer"}),
            Self::Decimal(..) => json!({"type": "number"}),
            Self::Cents => json!({"type": "integer", "description": "In cents"}),
            Self::Minutes => json!({"type": "integer", "description": "In minutes"}),
            Self::Date => json!({"type": "string", "description": "YYYY-MM-DD"}),
            Self::Time => json!({"type": "string", "description": "24-hour HH:MM, such as 05:30"}),
            Self::Flag(_) => json!({"type": "boolean", "default": false}),
            Self::Setting(default, others, _) => {
                let choices: Vec<_> = others.split('|').chain([default]).collect();
                json!({"type": "string", "enum": choices, "default": default})
            }
            Self::List(kind) => {
                let mut schema = json!({"type": "array", "description": "In the order given"});
                schema["items"] = kind.schema();
                schema
            }
            Self::Object(_, fields) => object_schema(fields),
        }
    }

    /// A value and its words. An optional argument that is left out is null, and has no words.
    pub fn draw(self, random: &mut Random, style: Style) -> (Value, String) {
        match self {
            Self::Person if style.non_ascii => quoted(random.new_word(words::NON_ASCII_PEOPLE)),
            Self::Person => quoted(&person(random)),
            Self::City if style.non_ascii => quoted(random.new_word(words::NON_ASCII_CITIES)),
            Self::City => quoted(random.new_word(words::CITIES)),
            Self::Note if style.non_ascii => {
                let note = random.new_word(words::NON_ASCII_NOTES);
                quoted(&format!("{note} {}", random.word(words::EMOJI)))
            }
            Self::Note => quoted(random.new_word(words::NOTES)),
            Self::Code => quoted(&random.code()),
            Self::Text(list) => quoted(random.new_word(list)),
            Self::Choice(list) => {
                let word = random.word(list);
                (word.into(), word.into())
            }
            Self::Whole(low, high) => {
                let number = random.between(low, high);
                (number.into(), number.to_string())
            }
            Self::Decimal(low, high) => {
                let tenths = random.between(low, high) * 10 + random.between(1, 9);
                let text = format!("{}.{}", tenths / 10, tenths % 10);
                (json!(tenths as f64 / 10.0), text)
            }
            Self::Cents => {
                let cents = random.between(150, 95_000);
                let dollars = format!("${}.{:02}", cents / 100, cents % 100);
                (cents.into(), style.say(format!("{cents} cents"), dollars))
            }
            Self::Minutes => {
                let minutes = random.between(2, 4) * 60 + random.between(1, 11) * 5;
                let hours = format!("{} hours and {} minutes", minutes / 60, minutes % 60);
                (
                    minutes.into(),
                    style.say(format!("{minutes} minutes"), hours),
                )
            }
            Self::Date => date(random, style),
            Self::Time => time(random, style),
            Self::Flag(_) | Self::Setting(..) if random.one_in(2) => (Value::Null, String::new()),
            Self::Flag(clause) => (true.into(), clause.into()),
            Self::Setting(_, others, clause) => {
                let word = random.word(others);
                (word.into(), clause.replace("{}", word))
            }
            Self::List(kind) => list(*kind, random, style),
            Self::Object(wordings, fields) => object(wordings, fields, random, style),
        }
    }
}

pub fn person(random: &mut Random) -> String {
    let first = random.new_word(words::FIRST_NAMES);
    format!("{first} {}", random.word(words::LAST_NAMES))
}

fn object_schema(fields: Fields) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for &(name, kind) in fields {
        properties.insert(name.into(), kind.schema());
        if !matches!(kind, Kind::Flag(_) | Kind::Setting(..)) {
            required.push(name);
        }
    }

    let mut schema = json!({"type": "object", "required": required});
    schema["properties"] = properties.into();
    schema
}

fn quoted(text: &str) -> (Value, String) {
    (text.into(), format!("\"{text}\""))
}

fn date(random: &mut Random, style: Style) -> (Value, String) {
    // Far ahead, so that no model declines to book a day that has passed.
    let year = random.between(2035, 2039);
    let month = random.between(1, 12);
    let day = random.between(1, 28);

    let name = words::MONTHS.split('|').nth(month - 1).unwrap_or_default();
    let date = format!("{year}-{month:02}-{day:02}");
    (json!(date), style.say(date, format!("{day} {name} {year}")))
}

fn time(random: &mut Random, style: Style) -> (Value, String) {
    // Never 12, which people read in two ways.
    let hour = random.pick(&[6, 7, 8, 9, 10, 11, 13, 14, 15, 16, 17, 18, 19, 20]);
    let minute = random.between(0, 11) * 5;

    let half = if hour < 12 { "am" } else { "pm" };
    let everyday = format!("{}:{minute:02} {half}", hour % 12);
    let time = format!("{hour:02}:{minute:02}");
    (json!(time), style.say(time, everyday))
}

fn list(kind: Kind, random: &mut Random, style: Style) -> (Value, String) {
    let mut values = Vec::new();
    let mut texts = Vec::new();
    for _ in 0..random.between(2, 2 + style.level) {
        let (value, text) = kind.draw(random, style);
        values.push(value);
        texts.push(text);
    }

    let last = texts.pop().unwrap_or_default();
    let text = match kind {
        Kind::Object(..) => format!("{}; and {last}", texts.join("; ")),
        _ => format!("{} and {last}", texts.join(", ")),
    };
    (values.into(), text)
}

fn object(
    wordings: &'static str,
    fields: Fields,
    random: &mut Random,
    style: Style,
) -> (Value, String) {
    let mut values = Map::new();
    let mut wording = random.word(wordings).to_string();
    for &(name, kind) in fields {
        let (value, text) = kind.draw(random, style);
        wording = wording.replace(&format!("{{{name}}}"), &text);
        if !value.is_null() {
            values.insert(name.into(), value);
        }
    }
    (values.into(), wording)
}
