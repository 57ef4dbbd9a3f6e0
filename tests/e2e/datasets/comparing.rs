//! Comparisons and sweeps on data sets.

use super::kit::{DEFINITION, SUMS, TABLE, cut, question};
use crate::comparing::kit::*;
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::{Value as Json, json};

/// `cold` passes all of the items `i1` and so on. `hot` is cut on every fourth, gives no number for
/// `i1`, and says 7 for `i2` and `i3`.
fn two_models(items: usize) -> Lab {
    let lab = Lab::empty();
    let mut table = "id,question,expected,topic\n".to_owned();
    for item in 1..=items {
        table += &format!("i{item},count {item},{item},t{}\n", item % 2);
    }
    lab.write(TABLE, table);
    lab.write(DEFINITION, SUMS);
    lab.server.intercept(|request| {
        let number: usize = question(request).strip_prefix("count ")?.parse().ok()?;
        let is_hot = request.body["temperature"].as_f64() >= Some(1.0);
        Some(match number {
            1 if is_hot => Response::text(request, "No idea."),
            2 | 3 if is_hot => Response::text(request, "7"),
            _ if is_hot && number.is_multiple_of(4) => cut("First"),
            _ => Response::text(request, &number.to_string()),
        })
    });
    lab
}

fn declare(lab: &Lab, hot: &str, terms: &str) {
    arm(
        lab,
        "cold",
        "",
        "sampling: {temperature: 0}\nsuites: {own: {n: 2}}",
    );
    arm(
        lab,
        "hot",
        "",
        &format!("sampling: {{temperature: 1}}\n{hot}"),
    );
    lab.write(
        "pipelines/both.yaml",
        format!("compare: {{arms: [cold, hot]{terms}}}\n"),
    );
}

#[test]
fn a_sweep_pairs_items_and_says_what_the_gap_may_be_due_to() {
    let lab = two_models(200);
    lab.pipeline("suites: {own: {}}\nmatrix: {sampling.temperature: {cold: 0, hot: 1}}");
    lab.mmbt(&["plan"])
        .exits(0)
        .says("will be controlled: they differ only in sampling");
    let built = lab.mmbt(&["build"]).exits(0);
    let printed = built.stderr + &built.stdout;
    assert!(printed.lines().count() <= 60, "{printed}");

    let both = comparison(&lab, "demo");
    let counts = ["passes", "cut", "no_answer", "mean_score"].map(|field| tallies(&both, field));
    assert_eq!(
        json!(counts),
        json!([[200, 147], [0, 50], [0, 1], [null, null]])
    );
    assert_eq!(
        fields(
            &pair(&both)["paired"],
            &["ahead", "behind", "p", "p_is_exact"]
        ),
        json!([53, 0, 2.22e-16, true])
    );
    assert_eq!(
        both["suites"][0]["items"]["groups"][0],
        json!({"name": "t0", "items": 100, "arms": [{"passes": 100}, {"passes": 49}]})
    );

    lab.mmbt(&["compare", "demo"])
        .exits(0)
        .says("demo@cold passes the most. Replies that were cut or held no answer could explain")
        .says("Many replies of demo@hot (25%) were cut")
        .says("ahead in 53 of 200 items")
        .says("demo@hot:own/i1/1");
    for page in ["comparison.md", "report.html"] {
        assert_lacks(&lab.read(&format!("benchmarks/demo/{page}")), "i200");
    }

    let some = compare(
        &lab,
        &["demo@cold", "demo@hot", "--task", "i2", "--task", "i5"],
    );
    assert_eq!(tallies(&some, "by_family"), json!([[1, 1], [0, 1]]));
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn arms_are_compared_on_the_items_that_they_share_and_were_asked_alike() {
    let lab = two_models(12);
    // The sandbox differs too, and is no factor.
    declare(&lab, "suites: {own: {limit: 8}}", "");
    lab.edit("pipelines/hot.yaml", "sandbox: none\n", "");
    lab.mmbt(&["plan"]).exits(0).says("will be controlled");
    lab.mmbt(&["build"])
        .exits(0)
        .says("own, 8 items, n=1")
        .says("they differ only in sampling")
        .says("since not every arm has them: 4 items");

    // Measured items keep the concurrency that served them.
    lab.edit("pipelines/hot.yaml", "endpoint,", "endpoint, slots: 3,");
    lab.mmbt(&["plan"]).exits(0).says("will be controlled");

    lab.edit(DEFINITION, "{{ question }}", "count 0{{ expected }}");
    lab.mmbt(&["build", "hot"]).exits(0);
    lab.mmbt(&["compare", "cold", "hot"])
        .exits(0)
        .says("not comparable: the prompts are not the same (8 items, such as");
}

#[test]
fn one_arms_answers_and_corrections_score_the_others_replies() {
    let lab = two_models(6);
    lab.write(
        "rules/corrections/seven/correction.yaml",
        "task: own\nreason: It is seven.\nanswers: {i2: '7'}\n",
    );
    let hot = "suites: {own: {n: 2}}\ncorrections: [seven]";
    declare(&lab, hot, ", score: corrected");
    let unlike = "not comparable: the answers or the scorers differ (1 item: i2)";
    lab.mmbt(&["plan"]).exits(0).says(unlike);
    lab.mmbt(&["build"]).exits(0).says(unlike);
    assert_eq!(compare(&lab, &["cold", "hot"])["score"], "raw");

    let requests = lab.server.requests_for_work().len();
    declare(&lab, hot, ", grader: hot");
    lab.mmbt(&["plan"]).exits(0).says("will be controlled");
    assert_eq!(
        lab.build().ids("rescore", "built"),
        ["both:regrade/cold/own/1", "both:regrade/cold/own/2"]
    );
    let both = comparison(&lab, "both");
    assert_eq!(
        tallies(&both, "by_family"),
        json!([[2, 0, 2, 2, 2, 2], [0, 2, 0, 0, 2, 2]])
    );
    assert_eq!(
        compare(&lab, &["cold", "hot", "--grader", "hot"])["suites"],
        both["suites"]
    );
    let as_cold = compare(&lab, &["cold", "hot", "--grader", "cold", "--cohort", "1"]);
    assert_eq!(tallies(&as_cold, "passes"), json!([6, 2]));
    assert_eq!(pair(&as_cold)["obstacle"], Json::Null);
    assert_eq!(lab.server.requests_for_work().len(), requests);

    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.edit(
        "benchmarks/both/regrades/cold/own/1.jsonl",
        "\"fail\"",
        "\"pass\"",
    );
    lab.mmbt(&["verify", "both"])
        .exits(1)
        .complains("regrades/cold/own/1.jsonl");
}
