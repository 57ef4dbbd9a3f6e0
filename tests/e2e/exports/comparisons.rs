//! A comparison's exports.

use super::csv::column;
use super::in_toto::checked_statement;
use super::kit::*;

/// `versus` sets `@low`, which passes 20 of 36 cells, against `high`, which passes 29. Both are imported.
fn compared() -> Lab {
    let lab = imported();
    let table = lab.read("cells.csv");
    for (arm, column) in [("@low", 2), ("high", 3)] {
        let row = |line: &str| {
            let fields: Vec<_> = line.split(',').collect();
            format!("{0},{1},{2},{2}\n", fields[0], fields[1], fields[column])
        };
        let (header, rows) = table.split_once('\n').unwrap();
        lab.write(
            &format!("{arm}.csv"),
            format!("{header}\n{}", rows.lines().map(row).collect::<String>()),
        );
        let import = format!("{{suite: canonical, cells: '{arm}.csv'}}");
        lab.write(
            &format!("pipelines/{arm}.yaml"),
            format!("model: {{name: '{arm}'}}\nimport: {import}\n"),
        );
    }
    lab.write(
        "pipelines/versus.yaml",
        "compare: {arms: ['@low', high], same_tasks: One checkout ran both.}\n",
    );
    lab.build();
    lab
}

#[test]
fn a_row_holds_a_pairs_label_and_its_figures_as_numbers() {
    let table = compared()
        .mmbt(&["export", "versus", "--format", "csv"])
        .exits(0)
        .stdout;
    let row = |names: &str| {
        names
            .split(' ')
            .flat_map(|name| column(&table, name))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        row("first first_evidence first_passes second_passes second_cells"),
        "'@low imported 20 29 36"
    );
    assert_eq!(row("score label better"), "corrected operational high");
    assert_eq!(
        row("difference se ci95_low ci95_high p"),
        "-0.25 0.0929 -0.4544 -0.0456 0.04688"
    );
}

#[test]
fn a_pull_request_gives_the_label_with_the_figures_and_the_authors_word_as_such() {
    let lab = compared();
    let ran = lab.mmbt(&["export", "versus", "--format", "pr"]).exits(0);
    let ran = ran
        .says("`@low` against high is operational")
        .says("-25.0 points")
        .says("| high (imported) | 29/36 |");
    let text = ran.says("the author's word").stdout;
    let command = text
        .lines()
        .find_map(|line| line.strip_prefix("    mmbt "))
        .unwrap();
    lab.mmbt(&command.split(' ').collect::<Vec<_>>())
        .exits(0)
        .says("versus");
}

#[test]
fn a_statement_ties_it_to_its_arms_seals_and_other_formats_ask_for_an_arm() {
    let lab = compared();
    let predicate = checked_statement(&lab, "versus");
    let seal = sha256(format!(
        "{}\n",
        lab.read("benchmarks/high/ledger.jsonl")
            .lines()
            .last()
            .unwrap()
    ));
    let dependencies = predicate["buildDefinition"]["resolvedDependencies"]
        .as_array()
        .unwrap();
    assert!(
        dependencies
            .iter()
            .any(|it| it["name"] == "high" && it["digest"]["sha256"] == seal)
    );
    for format in ["junit", "atif", "eee"] {
        lab.mmbt(&["export", "versus", "--format", format])
            .exits(2)
            .complains("export an arm: @low, high");
    }
}
