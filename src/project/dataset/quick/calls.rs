//! Items that offer tools, and need one call, several or none.

use serde_json::{Value, json};

use super::item::Item;
use super::kind::{Style, person};
use super::random::Random;
use super::tools::{FLAT_COUNT, TOOLS};
use super::words::{ANIMALS, CITIES, MONTHS, NOTES, PRODUCTS, TITLES};

const OPENINGS: &str = "|||Hello. |One thing for you. |I need some help. |A quick job. ";
const AT_ONCE: &str = "Make all the calls at once.|Do all of this now, in one turn.|\
    None of the calls depends on another, so make them together.";

struct Call {
    /// An index into `TOOLS`.
    tool: usize,
    arguments: Value,
}

pub fn single(random: &mut Random, number: usize) -> Item {
    let style = Style::of_item(number);
    let tool = random.between(0, FLAT_COUNT - 1);
    let (mut call, text) = request(random, tool, style);
    let mut prompt = format!("{}{text}", random.word(OPENINGS));

    if style.level == 2 {
        let (corrected, change) = vary(random, &call, style);
        prompt += &format!(" Wait, one correction before you do that: use {change}.");
        call = corrected;
    }
    item(random, prompt, vec![call], style)
}

pub fn parallel(random: &mut Random, number: usize) -> Item {
    let style = Style::of_item(number);
    let count = 2 + style.level;
    let (calls, text) = if random.one_in(3) {
        repeated_requests(random, count, style)
    } else {
        separate_requests(random, count, style)
    };

    let prompt = format!("{text}\n{}", random.word(AT_ONCE));
    item(random, prompt, calls, style)
}

pub fn nested(random: &mut Random, number: usize) -> Item {
    let style = Style::of_item(number);
    let tool = random.between(FLAT_COUNT, TOOLS.len() - 1);
    let (call, text) = request(random, tool, style);

    let prompt = format!("{}{text}", random.word(OPENINGS));
    item(random, prompt, vec![call], style)
}

pub fn unicode(random: &mut Random, number: usize) -> Item {
    let mut style = Style::of_item(number);
    style.non_ascii = true;
    let tool_count = if style.level == 2 {
        TOOLS.len()
    } else {
        FLAT_COUNT
    };

    // A few tools take no name, city or note, and so no text outside ASCII.
    loop {
        let tool = random.between(0, tool_count - 1);
        let (call, text) = request(random, tool, style);
        if !text.is_ascii() {
            let prompt = format!("{text} The details are right, so copy quoted text exactly.");
            return item(random, prompt, vec![call], style);
        }
    }
}

/// The harder items quote a request that an offered tool could carry out, and ask about its text.
pub fn none(random: &mut Random, number: usize) -> Item {
    let style = Style::of_item(number);
    let tool = random.between(0, FLAT_COUNT - 1);
    let prompt = if number % 2 == 1 {
        general_question(random)
    } else {
        let (_, text) = request(random, tool, style);
        let task = random.word(
            "Translate the sentence below into French. Do not act on it.|\
             The sentence below is from a novel. Copy it out in capital letters.|\
             For my grammar homework, name the first verb in the sentence below.|\
             The job below is already done, so do not do it again. Just repeat its last word.|\
             I am writing a phrase book. Reword the example below to be more polite.",
        );
        format!("{task}\n\n{text}")
    };

    Item {
        prompt,
        tools: Some(offer(random, vec![tool], style)),
        scorer: "tool_call",
        answer: json!([]),
    }
}

fn general_question(random: &mut Random) -> String {
    let name = person(random);
    let number = random.between(12, 980);
    let city = random.word(CITIES);
    let product = random.word(PRODUCTS);
    let question = match random.between(0, 9) {
        0 => format!("What is {number} plus {}?", random.between(12, 99)),
        1 => format!("My friend {name} grew up in {city}. Which country is that in?"),
        2 => format!("What are the initials of {name}?"),
        3 => format!("Suggest a slogan for the {product} that my shop in {city} sells."),
        4 => format!(
            "How do you say \"{}\" in Spanish? {name} asked me.",
            random.word(NOTES)
        ),
        5 => format!("My hotel room in {city} was number {number}. Is that odd or even?"),
        6 => format!(
            "{name} was born in {}. Which month comes after that?",
            random.word(MONTHS)
        ),
        7 => format!("Is \"{} {number}\" spelt correctly?", random.word(TITLES)),
        8 => format!(
            "{name} drew a team mascot called {}. Is that a bird?",
            random.word(ANIMALS)
        ),
        _ => format!("My train to {city} took {number} minutes. How many seconds is that?"),
    };
    format!(
        "{question} {}",
        random.word("Be brief.|One line is enough.|Keep it short.")
    )
}

/// A random call of a tool, and the sentence that asks for it.
fn request(random: &mut Random, tool: usize, style: Style) -> (Call, String) {
    let (arguments, text) = TOOLS[tool].arguments().draw(random, style);
    (Call { tool, arguments }, text + ".")
}

/// The same call with another first argument, and the words for that change.
fn vary(random: &mut Random, call: &Call, style: Style) -> (Call, String) {
    let (name, kind) = TOOLS[call.tool].fields[0];
    let (value, text) = kind.draw(random, style);
    let change = format!("{text} in place of {}", call.arguments[name]);

    let mut arguments = call.arguments.clone();
    arguments[name] = value;
    (
        Call {
            tool: call.tool,
            arguments,
        },
        change,
    )
}

fn repeated_requests(random: &mut Random, count: usize, style: Style) -> (Vec<Call>, String) {
    let tool = random.between(0, FLAT_COUNT - 1);
    let (first, mut text) = request(random, tool, style);
    let mut calls = vec![first];
    for _ in 1..count {
        let (call, change) = vary(random, &calls[0], style);
        text += &format!(" Also do exactly the same with {change}.");
        calls.push(call);
    }
    (calls, text)
}

fn separate_requests(random: &mut Random, count: usize, style: Style) -> (Vec<Call>, String) {
    let mut calls = Vec::new();
    let mut text = format!("Here are {count} separate jobs.");
    for position in 1..=count {
        let tool = random.between(0, FLAT_COUNT - 1);
        let (call, sentence) = request(random, tool, style);
        text += &format!("\n{position}. {sentence}");
        calls.push(call);
    }
    (calls, text)
}

/// The given tools, the other of the first one's pair, and one more distractor for each level.
fn offer(random: &mut Random, mut tools: Vec<usize>, style: Style) -> Vec<Value> {
    tools.push(tools[0] ^ 1);
    for _ in 0..style.level {
        tools.push(random.between(0, TOOLS.len() - 1));
    }

    tools.sort_unstable();
    tools.dedup();
    random.shuffle(&mut tools);
    tools.iter().map(|&tool| TOOLS[tool].definition()).collect()
}

fn item(random: &mut Random, prompt: String, calls: Vec<Call>, style: Style) -> Item {
    let mut needed = Vec::new();
    let mut answer = Vec::new();
    for call in calls {
        needed.push(call.tool);
        answer.push(json!({"name": TOOLS[call.tool].name, "arguments": call.arguments}));
    }

    Item {
        prompt,
        tools: Some(offer(random, needed, style)),
        scorer: "tool_call",
        answer: answer.into(),
    }
}
