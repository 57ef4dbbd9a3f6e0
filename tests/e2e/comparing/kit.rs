//! Arms whose results a test chooses.

use crate::support::Lab;
use crate::support::server::Response;
use serde_json::{Value as Json, json};

pub use crate::publishing::fixtures::{
    assert_has, assert_lacks, copy, each, fields, reader_of, remove,
};

pub const PASSES_BLUE: &str = "{file: answer.txt, contains: blue}";

/// The tasks `own/t0` and so on. The model answers `navy`, and so fails, from a temperature of 1.
pub fn lab_with(tasks: usize) -> Lab {
    let lab = Lab::empty();
    (0..tasks).for_each(|task| {
        lab.task(
            &format!("own/t{task}"),
            "write answer.txt blue",
            PASSES_BLUE,
        )
    });
    lab.server.intercept(|request| {
        (request.is_task() && request.turn() == 0 && request.body["temperature"].as_f64()? >= 1.0)
            .then(|| {
                Response::call(
                    request,
                    "write_file",
                    json!({"path": "answer.txt", "content": "navy"}),
                )
            })
    });
    lab
}

/// `serve` holds further keys, each after a comma. `rest` has `suites`, unless one replicate of `own` will do.
pub fn arm(lab: &Lab, name: &str, serve: &str, rest: &str) {
    let suites = if rest.contains("suites:") {
        ""
    } else {
        "suites: {own: {n: 1}}\n"
    };
    let serve = format!(
        "serve: {{engine: endpoint, urls: [{}]{serve}}}",
        lab.server.url()
    );
    lab.write(
        &format!("pipelines/{name}.yaml"),
        format!("model: {{name: stand-in}}\n{serve}\nsandbox: none\n{suites}{rest}\n"),
    );
}

/// `cold`, which passes every task, and `hot`, which fails every one, compared as `both`.
pub fn cold_and_hot(tasks: usize) -> Lab {
    let lab = lab_with(tasks);
    arm(&lab, "cold", "", "sampling: {temperature: 0}");
    arm(&lab, "hot", "", "sampling: {temperature: 1}");
    lab.write("pipelines/both.yaml", "compare: {arms: [cold, hot]}\n");
    lab
}

/// An imported campaign with these passes, out of three, in each family.
pub fn imported(lab: &Lab, name: &str, passes: &[usize]) {
    let mut table = "family,replicate,raw_verdict,corrected_verdict\n".to_owned();
    for (family, replicate) in
        (0..passes.len()).flat_map(|family| (1..=3).map(move |replicate| (family, replicate)))
    {
        let verdict = if replicate <= passes[family] {
            "PASS"
        } else {
            "FAIL"
        };
        table += &format!("t{family},{replicate},{verdict},{verdict}\n");
    }
    lab.write(&format!("{name}.csv"), table);
    lab.write(
        &format!("pipelines/{name}.yaml"),
        format!("import: {{suite: own, cells: {name}.csv}}\n"),
    );
}

pub fn comparison(lab: &Lab, name: &str) -> Json {
    lab.json(&format!("benchmarks/{name}/comparison.json"))
}

pub fn compare(lab: &Lab, arguments: &[&str]) -> Json {
    lab.mmbt(&[&["compare", "--json"], arguments].concat())
        .exits(0)
        .json()
}

pub fn pair(comparison: &Json) -> &Json {
    &comparison["suites"][0]["pairs"][0]
}

pub fn ranks(comparison: &Json) -> Json {
    each(&comparison["suites"][0]["standings"], "rank")
}

pub fn tallies(comparison: &Json, field: &str) -> Json {
    each(&each(&comparison["suites"][0]["standings"], "tally"), field)
}
