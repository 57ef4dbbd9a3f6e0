//! Items whose answer is a JSON value: extracting, converting, selecting, grouping and editing.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};

use super::item::Item;
use super::kind::{Style, person};
use super::random::Random;
use super::tools::TOOLS;
use super::words::{ANIMALS, CITIES, COLOURS, FIRST_NAMES, NOTES, PRODUCTS, SERVICES, TITLES};

/// A table's names, its column of categories and their values, and its column of numbers.
const TABLES: [(&str, &str, &str, &str); 4] = [
    (FIRST_NAMES, "team", "red|green|blue", "score"),
    (PRODUCTS, "aisle", "front|middle|back", "stock"),
    (CITIES, "tier", "gold|silver|bronze", "orders"),
    (SERVICES, "stage", "dev|test|live", "errors"),
];

pub fn item(random: &mut Random, number: usize) -> Item {
    let style = Style::of_item(number);
    let (task, answer) = match number / 3 % 6 {
        0 => extract(random, style),
        1 => convert(random, style.level),
        2 => select(random, style.level),
        3 => group(random, style.level),
        4 => edit(random, style.level),
        _ => escape(random, style.level),
    };

    let closing = random.word("Reply with the JSON only.|Give only the JSON, with no other text.");
    Item {
        prompt: format!("{task}\n\n{closing}"),
        tools: None,
        scorer: "json",
        answer,
    }
}

fn extract(random: &mut Random, style: Style) -> (String, Value) {
    let kind = TOOLS[random.between(0, TOOLS.len() - 1)].arguments();
    let (answer, request) = kind.draw(random, style);
    let task = format!(
        "Request: {request}.\n\nSchema: {}\n\nWrite the details of the request as one JSON object \
         that fits the schema. Add no other keys, and leave out any optional key that the request \
         does not mention.",
        kind.schema()
    );
    (task, answer)
}

fn convert(random: &mut Random, level: usize) -> (String, Value) {
    let (names, _, _, measure) = random.pick(&TABLES);
    let flag = random.word("active|checked|listed");
    let mut csv = format!("name,{measure},{flag}");
    let mut answer = Vec::new();
    for _ in 0..1 + 2 * level {
        let name = random.new_word(names);
        let is_set = random.one_in(2);
        let word = if is_set { "yes" } else { "no" };
        let amount = random.between(2, 990);
        if random.one_in(4) {
            csv += &format!("\n{name},,{word}");
            answer.push(json!({"name": name, measure: null, flag: is_set}));
        } else {
            csv += &format!("\n{name},{amount},{word}");
            answer.push(json!({"name": name, measure: amount, flag: is_set}));
        }
    }

    let task = format!(
        "{csv}\n\nTurn this CSV into a JSON array with one object for each data row, in the same \
         order. The keys are \"name\" (a string), \"{measure}\" (an integer, or null where the \
         cell is empty) and \"{flag}\" (true for yes, false for no)."
    );
    (task, answer.into())
}

struct Row {
    name: &'static str,
    category: &'static str,
    amount: usize,
}

struct Table {
    csv: String,
    category: &'static str,
    measure: &'static str,
    rows: Vec<Row>,
}

fn table(random: &mut Random, level: usize) -> Table {
    let (names, category, categories, measure) = random.pick(&TABLES);
    let mut csv = format!("name,{category},{measure}");
    let mut rows: Vec<Row> = Vec::new();
    while rows.len() < 3 + 2 * level {
        // No two amounts are equal, so sorting has no ties.
        let amount = random.between(3, 99);
        if rows.iter().any(|row| row.amount == amount) {
            continue;
        }

        let name = random.new_word(names);
        let category = random.word(categories);
        csv += &format!("\n{name},{category},{amount}");
        rows.push(Row {
            name,
            category,
            amount,
        });
    }
    Table {
        csv,
        category,
        measure,
        rows,
    }
}

fn select(random: &mut Random, level: usize) -> (String, Value) {
    let mut table = table(random, level);
    table.rows.sort_by_key(|row| Reverse(row.amount));
    let count = random.between(2, table.rows.len() - 1);
    let limit = random.between(table.rows[count].amount, table.rows[count - 1].amount - 1);

    let mut names: Vec<_> = table.rows[..count].iter().map(|row| row.name).collect();
    let mut order = "highest to lowest";
    if random.one_in(2) {
        names.reverse();
        order = "lowest to highest";
    }

    let task = format!(
        "{}\n\nTake the rows whose \"{}\" value is strictly greater than {limit}, and sort them by \
         that value from {order}. Write a JSON object with two keys: \"names\", an array of their \
         names in that order, exactly as written, and \"count\", how many they are, as an integer.",
        table.csv, table.measure
    );
    (task, json!({"names": names, "count": count}))
}

fn group(random: &mut Random, level: usize) -> (String, Value) {
    let table = table(random, level);
    let wants_sums = random.one_in(2);
    let mut answer = Map::new();
    for row in &table.rows {
        let members = table
            .rows
            .iter()
            .filter(|other| other.category == row.category);
        let value = if wants_sums {
            members.map(|member| member.amount).sum::<usize>().into()
        } else {
            members.map(|member| member.name).collect()
        };
        answer.insert(row.category.into(), value);
    }

    let value = if wants_sums {
        format!(
            "the sum of \"{}\" over its rows, as an integer",
            table.measure
        )
    } else {
        "an array of the names in its rows, exactly as written and in the table's order".into()
    };
    let task = format!(
        "{}\n\nWrite a JSON object with one key for each value that occurs in the \"{}\" column. \
         Map each key to {value}.",
        table.csv, table.category
    );
    (task, answer.into())
}

fn edit(random: &mut Random, level: usize) -> (String, Value) {
    let retries = random.between(2, 40);
    let tag = random.word(COLOURS);
    let mut document = json!({
        "service": random.word(SERVICES),
        "owner": {"name": person(random), "city": random.new_word(CITIES)},
        "limits": {"retries": retries, "timeout": random.between(100, 900)},
        "tags": [tag],
        "debug": false,
    });
    let mut task =
        format!("{document}\n\nChange this JSON document as follows, and in no other way.");

    let mut changes = [0, 1, 2, 3, 4];
    random.shuffle(&mut changes);
    for change in &changes[..1 + 2 * level] {
        match change {
            0 => {
                let city = random.new_word(CITIES);
                task += &format!("\n- Set \"city\" in \"owner\" to \"{city}\".");
                document["owner"]["city"] = city.into();
            }
            1 => {
                let increase = random.between(2, 30);
                task += &format!("\n- Increase \"retries\" in \"limits\" by {increase}.");
                document["limits"]["retries"] = (retries + increase).into();
            }
            2 => {
                let new_tag = random.word(ANIMALS);
                task += &format!("\n- Add \"{new_tag}\" at the end of \"tags\".");
                document["tags"] = json!([tag, new_tag]);
            }
            3 => {
                let code = random.code();
                task += &format!("\n- Add the top-level key \"ticket\" with the value \"{code}\".");
                document["ticket"] = code.into();
            }
            _ => {
                task += "\n- Remove the key \"debug\".";
                if let Some(keys) = document.as_object_mut() {
                    keys.remove("debug");
                }
            }
        }
    }
    (task + "\nWrite the whole changed document.", document)
}

fn escape(random: &mut Random, level: usize) -> (String, Value) {
    let mut lines = Vec::new();
    for _ in 0..2 + level {
        let name = random.new_word(FIRST_NAMES);
        let code = random.code();
        lines.push(match random.between(0, 1 + level) {
            0 => format!("{name} wrote \"{}\" on form {code}", random.word(NOTES)),
            1 => format!(
                "{} [{code}] {{room: {}}}",
                random.word(TITLES),
                random.between(2, 99)
            ),
            2 => format!(
                "C:\\Users\\{name}\\{}\\{code}.txt",
                random.word("new|temp|reports")
            ),
            _ => format!("grep \"{name}\\t{code}\" {}.log", random.word(SERVICES)),
        });
    }

    let key = random.word("lines|entries|texts");
    let task = format!(
        "Write a JSON object with the one key \"{key}\": an array of the {} lines below as \
         strings, in order. Every character of a line is literal, so escape it where JSON needs \
         that.\n\n{}",
        lines.len(),
        lines.join("\n")
    );
    (task, json!({key: lines}))
}
