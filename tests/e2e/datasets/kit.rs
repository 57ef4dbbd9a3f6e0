//! A data set whose questions tell the stand-in what to reply.

use crate::support::Lab;
use crate::support::server::{Request, Response, chunk};
use serde_json::{Value as Json, json};

pub const TABLE: &str = "rules/suites/own/table.csv";
pub const DEFINITION: &str = "rules/suites/own/dataset.yaml";

pub const SUMS: &str = "data: table.csv
id: id
group: topic
prompt: \"{{ question }}\"
answer: \"{{ expected }}\"
score: number
";

/// `a`, `b` and `c` pass. `d` is wrong, `e` holds no number, and `f` is cut.
pub const ROWS: &str = "id,question,expected,topic
a,say The answer is 1.,1,easy
b,say 2,2,easy
c,say It comes to $3.,3,hard
d,say The answer is 5.,4,hard
e,say I do not know.,5,hard
f,cut First I get 6 and then,6,hard
";

/// The user's last message.
pub fn question(request: &Request) -> &str {
    let last = request.messages().last();
    last.and_then(|message| message["content"].as_str())
        .unwrap_or_default()
}

pub fn cut(text: &str) -> Response {
    let usage = json!({"prompt_tokens": 20, "completion_tokens": 10});
    Response::stream(&[
        chunk(json!({"content": text}), Some("length")),
        json!({"choices": [], "usage": usage}),
    ])
}

/// For the questions `say TEXT`, `cut TEXT` and `call NAME ARGUMENTS`.
pub fn as_told(request: &Request) -> Option<Response> {
    match question(request).split_once(' ')? {
        ("say", text) => Some(Response::text(request, text)),
        ("cut", text) => Some(cut(text)),
        ("call", rest) => {
            let (name, arguments) = rest.split_once(' ')?;
            Some(Response::call(request, name, arguments.parse().ok()?))
        }
        _ => None,
    }
}

/// The campaign `demo`, on the data set `own`.
pub fn lab_of(definition: &str, table: &str) -> Lab {
    let lab = Lab::empty();
    lab.write(DEFINITION, definition);
    lab.write(TABLE, table);
    lab.pipeline("suites: {own: {}}");
    lab.server.intercept(as_told);
    lab
}

pub fn sums() -> Lab {
    lab_of(SUMS, ROWS)
}

/// Rows for `SUMS` that all pass, with the ids `i1` and so on.
pub fn passing_rows(count: usize) -> String {
    let mut rows = "id,question,expected,topic\n".to_owned();
    for number in 1..=count {
        rows += &format!("i{number},say {number},{number},t{}\n", number % 3);
    }
    rows
}

/// Every question that the server has had, sorted.
pub fn asked(lab: &Lab) -> Vec<String> {
    let requests = lab.server.task_requests();
    let mut asked: Vec<_> = requests.iter().map(|it| question(it).to_owned()).collect();
    asked.sort();
    asked
}

/// An item's first replicate, on the scorecard.
pub fn cell(lab: &Lab, id: &str) -> Json {
    let card = lab.scorecard();
    let mut cells = card["cells"].as_array().unwrap().iter();
    cells.find(|cell| cell["task"] == id).unwrap().clone()
}
