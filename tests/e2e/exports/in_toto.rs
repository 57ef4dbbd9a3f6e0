//! `--format in-toto`.

use super::kit::*;

/// Its subjects must be the folder's own files, and in-toto's library must take it.
pub fn checked_statement(lab: &Lab, name: &str) -> Json {
    lab.mmbt(&[
        "export",
        name,
        "--format",
        "in-toto",
        "-o",
        "statement.json",
    ])
    .exits(0);
    let statement = lab.json("statement.json");
    for subject in statement["subject"].as_array().unwrap() {
        let file = lab.path(&format!(
            "benchmarks/{name}/{}",
            subject["name"].as_str().unwrap()
        ));
        assert_eq!(
            subject["digest"]["sha256"],
            sha256(std::fs::read(file).unwrap())
        );
    }
    assert!(
        each(&statement["subject"], "name")
            .as_array()
            .unwrap()
            .contains(&json!("SHA256SUMS"))
    );
    if let Some(invocation) = read_outside(lab, &["in_toto", "statement.json"]) {
        assert_eq!(
            invocation,
            statement["predicate"]["runDetails"]["metadata"]["invocationId"]
        );
    }
    statement["predicate"].clone()
}

fn dependency(predicate: &Json, role: &str) -> Json {
    let all = predicate["buildDefinition"]["resolvedDependencies"]
        .as_array()
        .unwrap();
    all.iter()
        .find(|it| it["annotations"]["role"] == role)
        .unwrap()
        .clone()
}

#[test]
fn a_statement_ties_the_published_files_to_the_plan_and_the_weights() {
    let lab = Lab::new();
    lab.write("weights.gguf", "weights");
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    lab.edit(PIPELINE, "{name: stand-in}", "{path: weights.gguf}");
    lab.build();
    let predicate = checked_statement(&lab, "demo");
    assert_eq!(
        dependency(&predicate, "model")["digest"]["sha256"],
        sha256("weights")
    );
    let plan = dependency(&predicate, "plan");
    let published = lab.read(&format!(
        "benchmarks/demo/{}",
        plan["name"].as_str().unwrap()
    ));
    assert_eq!(plan["digest"]["sha256"], sha256(published));
    assert_eq!(
        predicate["runDetails"]["metadata"]["invocationId"],
        seal(&lab)
    );
    assert_eq!(
        predicate["buildDefinition"]["externalParameters"]["evidence"],
        "measured"
    );
}

#[test]
fn an_imported_statement_names_the_tables_and_whose_they_are() {
    let lab = imported();
    let predicate = checked_statement(&lab, "demo");
    assert_eq!(
        dependency(&predicate, "imported table")["digest"]["sha256"],
        sha256(lab.read("cells.csv"))
    );
    let parameters = &predicate["buildDefinition"]["externalParameters"];
    assert_eq!(
        fields(parameters, &["evidence", "credit"]),
        json!(["imported", "By others."])
    );
}
