//! Speed: what is sent, how the figures follow from the samples, and when they are measured again.

use super::kit::*;
use super::model::{capable, is_bench, is_cell, tokens_in};
use super::*;
use crate::support::server::{Response, chunk};
use serde_json::json;

fn bench_lab(serve: &str, bench: &str) -> Lab {
    let lab = Lab::new();
    lab.managed_pipeline(
        serve,
        &format!("bench: {{{bench}}}\nsuites: {{own: {{n: 1}}}}"),
    );
    lab.server.intercept(capable);
    lab
}

fn batches(lab: &Lab, row: &Json) -> Vec<Vec<Json>> {
    list(&lab.json(&evidence(row, "samples.json"))["loads"][0])
        .iter()
        .map(list)
        .collect()
}

fn number(json: &Json, name: &str) -> f64 {
    json[name].as_f64().unwrap()
}

/// Of three values.
#[track_caller]
fn assert_spread(spread: &Json, values: impl Iterator<Item = f64>) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    assert_eq!(values.len(), 3);
    for (name, value) in ["min", "median", "max"].into_iter().zip(values) {
        assert!(
            (number(spread, name) - value).abs() < 0.001,
            "{name} of {spread} is not {value}"
        );
    }
}

#[test]
fn each_prompt_size_gets_figures_that_follow_from_its_samples_and_the_server_s_counts() {
    let lab = bench_lab("", "prompt_tokens: [100, 800], output_tokens: 21");
    lab.mmbt(&["build"]).exits(0).says("decode tok/s");
    let (rows, sent) = (list(&lab.scorecard()["speed"]), lab.server.requests());
    assert_eq!(
        each(&rows, "/node"),
        json!(["bench/prompt/100", "bench/prompt/800"])
    );
    let sent: Vec<_> = sent.iter().filter(|request| is_bench(request)).collect();
    for ((row, asked), sent) in rows.iter().zip([100, 800]).zip(sent.chunks(3)) {
        assert!(
            sent.iter()
                .all(|request| tokens_in(request).abs_diff(asked) <= 2)
        );
        assert_spread(
            &row["prompt_tokens"],
            sent.iter().map(|request| tokens_in(request) as f64),
        );
        let samples = batches(&lab, row).concat();
        let wait = |it: &Json| number(it, "first_token_s") - number(it, "sent_s");
        assert_spread(&row["first_token_s"], samples.iter().map(wait));
        assert_spread(
            &row["prefill_tokens_per_s"],
            samples
                .iter()
                .map(|it| number(it, "prompt_tokens") / wait(it)),
        );
        let decode = |it: &Json| 20.0 / (number(it, "last_token_s") - number(it, "first_token_s"));
        assert_spread(&row["decode_tokens_per_s"], samples.iter().map(decode));
        assert_eq!(row["server_decode_tokens_per_s"]["median"], 45.0);
        assert_eq!(
            row["deployment"],
            receipts(&lab, "run")[0]["circumstances"]["deployment"]
        );
    }
    let openings: std::collections::BTreeSet<_> =
        sent.iter().map(|request| &request.prompt()[..40]).collect();
    assert_eq!(openings.len(), 6);
    assert!(
        sent.iter()
            .all(|request| request.body["cache_prompt"] == false)
    );
    verify(&lab);
}

#[test]
fn a_batch_goes_to_all_replicas_at_once_on_one_clock_and_with_no_cell_beside_it() {
    let lab = bench_lab(
        ", replicas: [{}, {}], slots: 2",
        "concurrency: [4], batch_prompt_tokens: 50, output_tokens: 9",
    );
    let meet = model::meeting(4);
    lab.server.intercept(move |request| {
        is_bench(request)
            .then(&meet)
            .and(None)
            .or_else(|| capable(request))
    });
    lab.build();
    let row = &lab.scorecard()["speed"][0];
    let batches = batches(&lab, row);
    assert!(
        batches
            .iter()
            .all(|batch| each(batch, "/replica") == json!([1, 2, 1, 2]))
    );
    let wall = |batch: &Vec<Json>| {
        batch
            .iter()
            .map(|it| number(it, "ended_s"))
            .fold(0.0, f64::max)
    };
    assert_spread(
        &row["aggregate_tokens_per_s"],
        batches.iter().map(|batch| 36.0 / wall(batch)),
    );
    let requests = lab.server.requests();
    assert!(requests.iter().rposition(is_bench) < requests.iter().position(is_cell));
    verify(&lab);
}

#[test]
fn speed_is_measured_again_for_what_changes_speed_and_cells_are_not() {
    let lab = bench_lab(", slots: 1", "prompt_tokens: [50], repeats: 1");
    lab.build();
    for (old, new, stale) in [
        ("n: 1", "n: 1, cohorts: [1]", &[][..]),
        ("[50]", "[50, 60]", &["demo:bench/prompt/60"]),
        (
            "slots: 1",
            "slots: 2",
            &["demo:bench/prompt/50", "demo:bench/prompt/60"],
        ),
    ] {
        lab.edit(PIPELINE, old, new);
        let build = lab.build();
        assert_eq!(build.ids("bench", "built"), stale);
        assert_eq!(build.ids("run", "built"), NONE);
    }
    verify(&lab);
}

#[test]
fn a_measurement_that_a_dying_server_cut_is_excluded_and_made_again() {
    let lab = bench_lab("", "prompt_tokens: [50], repeats: 1");
    let (start_of, once) = (model::start_finder(&lab), std::sync::Once::new());
    lab.server.intercept(move |request| {
        if is_bench(request) {
            once.call_once(|| kill_9(start_of(request)["pid"].as_u64().unwrap()));
        }
        capable(request)
    });
    lab.build();
    let attempts = receipts(&lab, "bench");
    assert_eq!(
        attempts
            .iter()
            .map(|it| it["excluded"].is_string())
            .collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(
        lab.scorecard()["speed"][0]["attempt"],
        attempts[1]["attempt"]
    );
    verify(&lab);
}

#[test]
fn without_the_server_s_usage_there_is_no_figure() {
    let lab = bench_lab("", "prompt_tokens: [50], repeats: 1");
    let uncounted = Response::stream(&[chunk(json!({"content": "once"}), Some("length"))]);
    lab.server.intercept(move |request| {
        if is_bench(request) {
            Some(uncounted.clone())
        } else {
            capable(request)
        }
    });
    let build = lab.mmbt(&["build", "--json"]).exits(1);
    assert_has(&reason(&build, "demo:bench/prompt/50"), "no usage");
    assert_eq!(build.ids("run", "built").len(), 1);
}

#[test]
fn a_load_that_cannot_fit_the_context_is_refused() {
    bench_lab(", context: 1000", "prompt_tokens: [900]")
        .mmbt(&["plan"])
        .exits(2)
        .complains("do not fit");
}
