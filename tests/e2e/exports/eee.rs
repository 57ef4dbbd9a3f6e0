//! `--format eee`.

use super::kit::*;

/// Written as the datastore files it, and checked by its validator, which exits 2 on a mere warning.
fn checked_record(lab: &Lab, flags: &[&str], folder: &str) -> Json {
    let written = export(lab, "eee", &[&["-o", "./", "--json"], flags].concat())
        .exits(0)
        .json();
    let file = written["written"][0]
        .as_str()
        .unwrap()
        .trim_start_matches("./");
    assert!(file.starts_with(folder), "{file}");
    if let Some(ran) = python(lab, &["-m", "every_eval_ever.validate", file]) {
        ran.exits(0);
        assert_eq!(read_outside(lab, &["eee_schema", file]), Some(json!([[]])));
    }
    lab.json(file)
}

fn score(record: &Json, metric: &str) -> Json {
    let results = record["evaluation_results"].as_array().unwrap();
    results
        .iter()
        .find(|it| it["metric_config"]["metric_id"] == metric)
        .unwrap()["score_details"]
        .clone()
}

#[test]
fn raw_and_corrected_are_results_of_their_own_and_an_import_is_not_taken_for_mmbts() {
    let record = checked_record(
        &imported(),
        &["--model-id", "Maker/Big:9B"],
        "data/mmbt-imported/Maker/Big_9B/",
    );
    let corrected = score(&record, "mmbt.corrected.pass_rate");
    assert_eq!(
        [
            &score(&record, "mmbt.raw.pass_rate")["score"],
            &corrected["score"]
        ],
        [0.5556, 0.8056]
    );
    assert_eq!(corrected["uncertainty"]["standard_error"]["value"], 0.0959);
    assert_eq!(
        fields(
            &corrected["uncertainty"]["confidence_interval"],
            &["lower", "upper"]
        ),
        json!([0.5946, 1.0])
    );
    assert_eq!(corrected["details"]["wilson_ci95"], "[0.6497,0.9025]");
    let tries = [
        "raw.pass_at_k",
        "raw.pass_all_k",
        "corrected.pass_at_k",
        "corrected.pass_all_k",
    ];
    assert_eq!(
        tries.map(|it| score(&record, &format!("mmbt.{it}"))["score"].clone()),
        [0.8333, 0.3333, 0.9167, 0.6667]
    );
    assert_eq!(
        record["evaluation_results"][0]["evaluation_name"],
        "mmbt-imported/canonical"
    );
    assert_eq!(record["eval_library"]["name"], "unknown");
    let about = &record["source_metadata"]["additional_details"];
    assert_eq!(
        fields(about, &["evidence", "credit"]),
        json!(["imported", "By others."])
    );
}

#[test]
fn a_measured_record_says_how_it_was_made_and_by_whom() {
    let lab = mixed();
    lab.edit(PIPELINE, "seed: 100", "seed: 100, temperature: 0.5");
    lab.build();
    let flags = [
        "--model-id",
        "a/b",
        "--organization",
        "Our lab",
        "--relationship",
        "third-party",
    ];
    let record = checked_record(&lab, &flags, "data/mmbt/a/b/");
    let source = fields(
        &record["source_metadata"],
        &[
            "source_type",
            "source_organization_name",
            "evaluator_relationship",
        ],
    );
    assert_eq!(source, json!(["evaluation_run", "Our lab", "third_party"]));
    assert_eq!(
        record["eval_library"],
        json!({"name": "mmbt", "version": env!("CARGO_PKG_VERSION")})
    );
    assert_eq!(
        record["evaluation_results"][0]["generation_config"]["generation_args"]["temperature"],
        0.5
    );
    let uncertainty = score(&record, "mmbt.raw.pass_rate")["uncertainty"].clone();
    assert_has(
        uncertainty["confidence_interval"]["method"]
            .as_str()
            .unwrap(),
        "Wilson",
    );
    assert_eq!(uncertainty["standard_error"], Json::Null);
}

#[test]
fn a_model_without_a_developer_is_not_given_one() {
    let lab = built();
    assert_eq!(
        export(&lab, "eee", &[])
            .exits(0)
            .complains("--model-id")
            .json()["model_info"]["id"],
        "stand-in"
    );
    export(&lab, "eee", &["-o", "out/"])
        .exits(2)
        .complains("DEVELOPER/MODEL");
    export(&lab, "eee", &["-o", "out/", "--model-id", "../../x"])
        .exits(2)
        .complains("DEVELOPER/MODEL");
    assert!(!lab.path("out").exists());
}
