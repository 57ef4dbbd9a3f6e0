//! What is recorded of GPUs: identity, samples, energy, and company.

use super::cards::Cards;
use super::kit::*;
use super::*;
use crate::support::Ran;
use serde_json::json;

const ON_SECOND: &str = ", replicas: [{gpus: [1]}]";

fn gpu_lab(serve: &str, n: u32) -> (Lab, Cards) {
    let lab = Lab::new();
    lab.managed_pipeline(serve, &format!("suites: {{own: {{n: {n}}}}}"));
    let cards = Cards::beside(&lab);
    (lab, cards)
}

fn samples(lab: &Lab, attempt: &Json) -> Vec<Vec<String>> {
    let text = lab.read(&evidence(attempt, "telemetry.csv"));
    text.lines()
        .skip(1)
        .map(|line| line.split(',').map(str::to_owned).collect())
        .collect()
}

/// What one GPU's samples add up to, each interval's energy being split among its sharers.
fn joules_in(samples: &[Vec<String>]) -> f64 {
    let rows: Vec<[f64; 3]> = samples
        .iter()
        .map(|row| [0, 2, 10].map(|at| row[at].parse().unwrap()))
        .collect();
    let starts = [0.0].into_iter().chain(rows.iter().map(|row| row[0]));
    rows.iter()
        .zip(starts)
        .map(|([end, watts, sharers], start)| (end - start) * watts / sharers)
        .sum()
}

#[track_caller]
fn assert_near(found: &Json, expected: f64, within: f64) {
    assert!(
        (found.as_f64().unwrap() - expected).abs() <= within,
        "{found} is not {expected}"
    );
}

/// Makes the server's process show on a card, as it would once it has loaded the model.
fn occupy(lab: &Lab, cards: &Cards, card: u32) {
    lab.edit(
        PIPELINE,
        "python3 -S",
        &format!(
            "echo $$ >> {}; exec python3 -S",
            cards.path(card, "processes").display()
        ),
    );
}

#[test]
fn receipts_name_the_card_and_its_samples_are_kept_for_cells_and_benchmarks() {
    let (lab, cards) = gpu_lab(", replicas: [{gpus: [GPU-1]}]", 1);
    append(
        &lab,
        PIPELINE,
        "bench: {prompt_tokens: [50], output_tokens: 8, repeats: 2}",
    );
    lab.server.intercept(model::capable);
    occupy(&lab, &cards, 1);
    cards.build(&lab).exits(0);
    assert_eq!(lab.starts()[0]["gpus"], "1");
    for shown in ["prompt/50, GPU 1", ">200 of 450<", "Joules for a cell"] {
        assert_has(&lab.read("benchmarks/demo/report.html"), shown);
    }
    assert_has(
        receipts(&lab, "deploy")[0]["circumstances"]["commands"][0]
            .as_str()
            .unwrap(),
        "ORDER=PCI_BUS_ID",
    );
    let card = json!({
        "index": 1, "uuid": "GPU-1", "name": "Stand-in 1", "memory_mib": 24000, "driver": "999.1", "power_limit_w": 450.0
    });
    for attempt in [receipts(&lab, "run"), receipts(&lab, "bench")].concat() {
        assert_eq!(attempt["circumstances"]["gpus"], json!([card]));
        let (samples, energy) = (samples(&lab, &attempt), &attempt["facts"]["energy"]);
        assert_eq!(
            samples[0][1..].join(","),
            "1,200,450,90,30,1234,61,1800,9000,1,0"
        );
        assert_near(&energy["joules"], joules_in(&samples), 0.3);
        assert_eq!(
            [&energy["peak_memory_mib"], &energy["peak_temperature_c"]],
            [1234, 61]
        );
        assert_eq!(
            (&energy["coverage"], &energy["foreign_process"]),
            (&json!(1.0), &json!(false))
        );
    }
    let (row, joules) = (
        &lab.scorecard()["speed"][0],
        &cell(&lab, "hello")["energy"]["joules"],
    );
    assert_near(
        &row["joules_per_token"],
        row["energy"]["joules"].as_f64().unwrap() / 16.0,
        0.0001,
    );
    assert_near(
        &lab.cohort()["joules_per_token"],
        joules.as_f64().unwrap() / 20.0,
        0.0001,
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "Stand-in 1 (driver 999.1)",
    );
    verify(&lab);

    // The page draws a benchmark's samples, so a clone without them cannot make it again.
    std::fs::remove_file(lab.path(&evidence(&receipts(&lab, "bench")[0], "telemetry.csv")))
        .unwrap();
    lab.mmbt(&["verify", "--partial"])
        .exits(0)
        .says("not checked: that report.html shows");
}

#[test]
fn cells_that_run_at_once_share_the_card_s_energy() {
    let (lab, cards) = gpu_lab(&format!("{ON_SECOND}, slots: 2"), 2);
    let meet = model::meeting(2);
    lab.server
        .intercept(move |request| model::is_cell(request).then(&meet).and(None));
    cards.build(&lab).exits(0);
    let attempts = receipts(&lab, "run");
    assert_eq!(each(&attempts, "/facts/energy/sharers"), json!([2, 2]));
    for it in attempts.iter() {
        assert_near(
            &it["facts"]["energy"]["joules"],
            joules_in(&samples(&lab, it)),
            0.3,
        )
    }
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "split equally");
    verify(&lab);
}

#[test]
fn the_energy_counter_and_the_enforced_limit_are_what_is_published() {
    let (lab, cards) = gpu_lab(ON_SECOND, 1);
    cards.set(1, "energy", 4_000_000);
    cards.set(1, "cap", 250_000);
    let working = cards.clone();
    lab.server.intercept(move |request| {
        if model::is_cell(request) {
            working.set(1, "energy", 4_777_000);
        }
        None
    });
    cards.build(&lab).exits(0);

    let attempt = &receipts(&lab, "run")[0];
    assert_near(&attempt["facts"]["energy"]["joules"], 777.0, 0.01);
    let last = samples(&lab, attempt).pop().unwrap();
    assert_eq!([&last[3], &last[12]], ["250", "4777000"]);
    let card = &attempt["circumstances"]["gpus"][0];
    assert_eq!(card["power_limit_w"], 250.0);
    assert_eq!(card["set_power_limit_w"], 450.0);
    verify(&lab);
}

#[test]
fn with_power_known_for_too_little_of_the_time_there_is_no_energy_figure() {
    let (lab, cards) = gpu_lab(ON_SECOND, 1);
    cards.drop_support(1, "power");
    let mended = cards.clone();
    lab.server.intercept(move |it| {
        (model::is_cell(it) && it.turn() == 1)
            .then(|| mended.set(1, "power", 9000))
            .and(None)
    });
    cards.build(&lab).exits(0);
    let energy = &cell(&lab, "hello")["energy"];
    assert!(
        energy["coverage"].as_f64().unwrap() < 0.8 && energy["joules"].is_null(),
        "{energy}"
    );
    assert_eq!(
        samples(&lab, &receipts(&lab, "run")[0]).last().unwrap()[2],
        "9"
    );
    assert_eq!(lab.cohort()["joules_per_token"], Json::Null);
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "without an energy figure",
    );
    verify(&lab);
}

#[test]
fn what_a_card_does_not_support_is_null_and_never_zero() {
    let (lab, cards) = gpu_lab(ON_SECOND, 1);
    for field in [
        "power",
        "limit",
        "utilisation",
        "memory",
        "heat",
        "sm_clock",
        "memory_clock",
        "processes",
    ] {
        cards.drop_support(1, field);
    }
    cards.build(&lab).exits(0);
    let attempt = &receipts(&lab, "run")[0];
    assert_eq!(samples(&lab, attempt)[0][1..].join(","), "1,,,,,,,,,1,");
    let unknown = json!({
        "joules": null, "coverage": 0.0, "sharers": 1, "peak_memory_mib": null, "peak_temperature_c": null,
        "foreign_process": null
    });
    assert_eq!(attempt["facts"]["energy"], unknown);
    let card = &attempt["circumstances"]["gpus"][0];
    assert!(card["memory_mib"].is_null() && card["power_limit_w"].is_null());
    verify(&lab);
}

#[test]
fn another_process_on_the_card_flags_the_cells_that_it_met() {
    let (lab, cards) = gpu_lab(ON_SECOND, 2);
    append(&lab, PIPELINE, "sampling: {seed: 0}");
    let shared = cards.clone();
    lab.server.intercept(move |request| {
        (model::is_cell(request) && request.body["seed"] == 2)
            .then(|| shared.set(1, "processes", std::process::id()));
        None
    });
    cards.build(&lab).exits(0);
    assert_eq!(
        each(&list(&lab.scorecard()["cells"]), "/energy/foreign_process"),
        json!([false, true])
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "1 measurement shared a GPU",
    );
    verify(&lab);
}

#[test]
fn where_no_card_is_named_only_one_that_the_server_uses_is_charged() {
    let (lab, cards) = gpu_lab("", 1);
    cards.build(&lab).exits(0);
    assert_eq!(cell(&lab, "hello")["energy"]["joules"], Json::Null);
    let (lab, cards) = gpu_lab("", 1);
    occupy(&lab, &cards, 1);
    cards.build(&lab).exits(0);
    let attempt = &receipts(&lab, "run")[0];
    assert_eq!(
        each(&list(&attempt["circumstances"]["gpus"]), "/index"),
        json!([1])
    );
    assert_near(
        &attempt["facts"]["energy"]["joules"],
        joules_in(&samples(&lab, attempt)),
        0.3,
    );
}

#[test]
fn a_card_that_the_machine_lacks_is_named_with_those_that_it_has() {
    let (lab, cards) = gpu_lab(", replicas: [{gpus: [2]}]", 1);
    cards
        .build(&lab)
        .exits(1)
        .complains("no GPU 2")
        .complains("1 (GPU-1)");
    assert_eq!(lab.starts().len(), 0);
    Ran::of(&mut cards.command(&lab, &["doctor"]))
        .exits(0)
        .says("Stand-in 1, GPU-1, 24000 MiB, driver 999.1, limit 450 W");
}
