//! Checks the keys against the prompts alone, with none of the code that made them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::rows;

const SEEDS: [u64; 4] = [0, 1, 42, u64::MAX];
static ROWS: LazyLock<[Vec<Value>; 4]> = LazyLock::new(|| SEEDS.map(rows));

fn rows_of(group: &str) -> Vec<&'static Value> {
    let all = ROWS.iter().flatten();
    let chosen: Vec<_> = all
        .filter(|row| text(&row["group"]).starts_with(group))
        .collect();
    assert!(!chosen.is_empty(), "{group}");
    chosen
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

fn array(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}

fn numbers(text: &str) -> Vec<i64> {
    let runs = text.split(|letter: char| !letter.is_ascii_digit());
    runs.filter_map(|run| run.parse().ok()).collect()
}

#[test]
fn the_rows_of_a_seed_never_change() {
    let mut digest: u64 = 0xcbf2_9ce4_8422_2325;
    for byte in Value::from(rows(42)).to_string().bytes() {
        digest = (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    assert_eq!(
        digest, 0x2dd9_c982_ddac_73b0,
        "users would have to run their models again"
    );
}

#[test]
fn a_seed_has_a_thousand_distinct_items_and_shares_almost_none_with_another() {
    let mut all_prompts = HashSet::new();
    for rows in ROWS.iter() {
        assert_eq!(rows.len(), 1000);
        for column in ["id", "prompt"] {
            let distinct: HashSet<_> = rows.iter().map(|row| text(&row[column])).collect();
            assert_eq!(distinct.len(), 1000, "{column}");
        }
        all_prompts.extend(rows.iter().map(|row| row["prompt"].to_string()));
    }
    assert!(all_prompts.len() >= 1000 * SEEDS.len() - 10);
}

#[test]
fn most_prompts_are_short_and_all_fit_a_small_context() {
    let mut lengths = Vec::new();
    for row in rows_of("") {
        // A token for each digit, and one for every three other bytes, is more than models need.
        let sent = format!("{}{}", text(&row["prompt"]), row["tools"]);
        let digits = sent.bytes().filter(u8::is_ascii_digit).count();
        lengths.push(digits + (sent.len() - digits) / 3);
    }
    lengths.sort_unstable();
    assert!(lengths[lengths.len() / 2] < 450);
    assert!(lengths[lengths.len() - 1] < 3100);
}

/// The value fits the schema, and the prompt states it.
fn check_argument(value: &Value, schema: &Value, prompt: &str) {
    assert_ne!(value, &schema["default"], "{prompt}");
    let digits = numbers(&value.to_string());
    let spellings = match (text(&schema["type"]), schema["description"].as_str()) {
        ("object", _) => {
            for name in array(&schema["required"]) {
                assert!(value.get(text(name)).is_some(), "{name}: {prompt}");
            }
            for (name, field) in value.as_object().expect("an object") {
                check_argument(field, &schema["properties"][name], prompt);
            }
            return;
        }
        ("array", _) => {
            for entry in array(value) {
                check_argument(entry, &schema["items"], prompt);
            }
            return;
        }
        ("boolean", _) => return assert!(value.is_boolean()),
        ("integer" | "number", None) => vec![value.as_number().expect("a number").to_string()],
        ("integer", Some("In cents")) => {
            let dollars = digits[0] as f64 / 100.0;
            vec![format!(" {value} cents"), format!("${dollars:.2}")]
        }
        ("integer", Some("In minutes")) => {
            let hours = format!("{} hours and {} minutes", digits[0] / 60, digits[0] % 60);
            vec![format!(" {value} minutes"), hours]
        }
        ("string", None) => {
            assert!(array(&schema["enum"]).contains(value), "{prompt}");
            vec![text(value).into()]
        }
        ("string", Some("The text inside the quotes")) => vec![format!("\"{}\"", text(value))],
        ("string", Some("YYYY-MM-DD")) => {
            let months = "JanFebMarAprMayJunJulAugSepOctNovDec";
            let month = &months[(digits[1] as usize - 1) * 3..][..3];
            vec![text(value).into(), format!(" {} {month}", digits[2])]
        }
        ("string", Some("24-hour HH:MM, such as 05:30")) => vec![
            text(value).into(),
            format!(" {}:{:02} am", digits[0], digits[1]),
            format!(" {}:{:02} pm", digits[0] - 12, digits[1]),
        ],
        _ => panic!("unknown schema {schema}"),
    };
    let is_stated = spellings.iter().any(|spelling| prompt.contains(spelling));
    assert!(is_stated, "{value}: {prompt}");
}

#[test]
fn every_call_fits_an_offered_tool_and_the_prompt_states_its_arguments() {
    for row in rows_of("tools") {
        let prompt = text(&row["prompt"]);
        let calls = array(&row["answer"]);
        let counts = match text(&row["group"]) {
            "tools-none" => 0..=0,
            "tools-parallel" => 2..=4,
            _ => 1..=1,
        };
        assert!(counts.contains(&calls.len()), "{prompt}");
        assert!(
            array(&row["tools"]).len() >= 2 && !prompt.contains('{'),
            "{prompt}"
        );

        for call in calls {
            let mut functions = array(&row["tools"]).iter().map(|tool| &tool["function"]);
            let function = functions.find(|function| function["name"] == call["name"]);
            let schema = &function.expect("an offered tool")["parameters"];
            check_argument(&call["arguments"], schema, prompt);
        }
    }
}

#[test]
fn non_ascii_arguments_cover_six_scripts_and_have_no_combining_accents() {
    let mut letters = HashSet::new();
    for row in rows_of("tools-unicode") {
        let answer = row["answer"].to_string();
        assert!(!answer.is_ascii());
        letters.extend(answer.chars());
    }

    for script in [
        'À'..='ž',
        'α'..='ω',
        'а'..='я',
        '\u{627}'..='\u{64a}',
        '一'..='龥',
        '🌀'..='🧿',
    ] {
        assert!(
            letters.iter().any(|letter| script.contains(letter)),
            "{script:?}"
        );
    }
    assert!(
        !letters
            .iter()
            .any(|letter| ('\u{300}'..='\u{36f}').contains(letter))
    );
}

#[test]
fn json_keys_agree_with_the_schema_or_table_in_the_prompt() {
    for row in rows_of("json") {
        let prompt = text(&row["prompt"]);
        let answer = &row["answer"];
        let parts: Vec<_> = prompt.split("\n\n").collect();
        let mut table: Vec<Vec<_>> = Vec::new();
        for line in parts[0].lines().skip(1) {
            table.push(line.split(',').collect());
        }

        if let Some(schema) = parts[1].strip_prefix("Schema: ") {
            check_argument(
                answer,
                &serde_json::from_str(schema).expect("JSON"),
                parts[0],
            );
        } else if prompt.contains("strictly greater") {
            table.retain(|cells| numbers(cells[2]) > numbers(parts[1]));
            table.sort_by_key(|cells| numbers(cells[2]));
            if prompt.contains("highest to lowest") {
                table.reverse();
            }
            let names: Vec<_> = table.iter().map(|cells| cells[0]).collect();
            assert_eq!(answer, &json!({"names": names, "count": names.len()}));
        } else if prompt.contains("the sum of") {
            let mut sums = HashMap::new();
            for cells in table {
                *sums.entry(cells[1]).or_insert(0) += numbers(cells[2])[0];
            }
            assert_eq!(answer, &json!(sums));
        }
    }
}

/// Works a problem about a stock or a bill, sentence by sentence.
fn running_total(problem: &str) -> f64 {
    let mut total = 0.0;
    for sentence in problem.split(". ") {
        let amount = numbers(sentence).iter().product::<i64>() as f64;
        let effects = [
            ("starts with", amount),
            ("receives", total + amount),
            ("It includes", total + amount),
            ("sends out", total - amount),
            ("voucher", total - amount),
            ("budget", amount - total),
            ("equally", total / amount),
            ("doubles", total * 2.0),
            ("half", total / 2.0),
            ("a third", total * 2.0 / 3.0),
            ("%", total * (100.0 - amount) / 100.0),
        ];
        if let Some((_, after)) = effects.iter().find(|(words, _)| sentence.contains(words)) {
            total = *after;
        }
    }
    total
}

/// Works a problem about who has how many, by going over its facts until all are used.
fn compared_amount(problem: &str) -> f64 {
    let (facts, question) = problem.rsplit_once(". ").expect("a question");
    let mut amounts = HashMap::new();
    for fact in facts.split(". ").cycle().take(49) {
        let words: Vec<_> = fact.split(' ').collect();
        let other = words[words.len() - 1];
        let number = numbers(fact)[0] as f64;
        let (factor, offset) = match words[3] {
            "times" => (number, 0.0),
            "more" => (1.0, number),
            "fewer" => (1.0, -number),
            _ => {
                amounts.insert(words[0], number);
                continue;
            }
        };
        if let Some(&amount) = amounts.get(other) {
            amounts.insert(words[0], amount * factor + offset);
        } else if let Some(&amount) = amounts.get(words[0]) {
            amounts.insert(other, (amount - offset) / factor);
        }
    }
    amounts[question.split(' ').nth(4).expect("a name")]
}

#[test]
fn working_each_problem_from_its_words_gives_its_key() {
    for row in rows_of("arithmetic") {
        let problem = text(&row["prompt"]).lines().next().expect("a problem");
        let result = if problem.ends_with("have?") {
            compared_amount(problem)
        } else {
            running_total(problem)
        };
        assert_eq!(result.to_string(), text(&row["answer"]), "{problem}");
    }
}

#[test]
fn the_recalled_fact_occurs_once_at_the_depth_that_its_group_names() {
    for (group, fifth) in [("recall-start", 0), ("recall-middle", 2), ("recall-end", 4)] {
        for row in rows_of(group) {
            let prompt = text(&row["prompt"]);
            let parts: Vec<_> = prompt.split("\n\n").collect();
            let (question, _) = parts[2]["What is the ".len()..]
                .split_once('?')
                .expect("a question");
            let (property, subject) = question.split_once(" of ").expect("a subject");

            let facts: Vec<_> = parts[1].lines().collect();
            let mut matching: Vec<_> = facts.iter().enumerate().collect();
            matching.retain(|(_, fact)| fact.contains(property) && fact.contains(subject));
            assert_eq!(matching.len(), 1, "{prompt}");

            let (position, fact) = matching[0];
            assert_eq!(numbers(fact), numbers(text(&row["answer"])));
            assert_eq!(prompt.matches(text(&row["answer"])).count(), 1);
            assert_eq!(position * 5 / facts.len(), fifth);
        }
    }
}
