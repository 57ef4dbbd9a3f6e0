//! `--format junit`.

use super::kit::*;

fn case<'a>(xml: &'a str, name: &str) -> &'a str {
    xml.split("<testcase ")
        .find(|case| case.contains(&format!("name=\"{name}\"")))
        .unwrap()
}

#[test]
fn the_kind_of_verdict_is_named_and_each_has_its_own_graders_reasons() {
    let lab = flipped();
    let corrected = export(&lab, "junit", &[])
        .exits(0)
        .complains("--score raw")
        .says("(measured, corrected)")
        .stdout;
    assert_has(case(&corrected, "hello/1"), "navy");
    assert_has(case(&corrected, "hello/1"), "<failure");
    assert_lacks(case(&corrected, "hello/2"), "<failure");

    let raw = export(&lab, "junit", &["--score", "raw"])
        .exits(0)
        .says("(measured, raw)");
    assert_eq!(raw.stderr, "");
    assert_lacks(case(&raw.stdout, "hello/1"), "<failure");
    assert_has(case(&raw.stdout, "hello/2"), "blue");
}

#[test]
fn a_miss_fails_a_crashed_grader_errs_and_a_pending_cell_is_skipped() {
    let lab = quoting("<b a=\"&\">]]>\u{1b}[2J\u{1}\u{ffff}");
    lab.task("more/<&\"'>", "say no", "{grader: exit 3}");
    lab.edit(
        PIPELINE,
        "{own: {n: 2}}",
        "{own: {n: 3, cohorts: [2, 3]}, more: {n: 2}}",
    );
    lab.mmbt(&["build", "--cohort", "2"]).exits(1);
    export(&lab, "junit", &["-o", "report.xml"])
        .exits(0)
        .complains("no result yet for 1 cell");
    assert_has(
        &lab.read("report.xml"),
        r#"tests="5" failures="1" errors="2" skipped="1""#,
    );

    let Some(read) = read_outside(&lab, &["junit", "report.xml"]) else {
        return;
    };
    assert_eq!(
        read["stated"],
        json!([[5, 1, 2, 1], [2, 0, 2, 0], [3, 1, 0, 1]])
    );
    assert_eq!(read["recounted"], read["stated"]);
    assert_eq!(
        each(&read["cases"], "name"),
        json!(["<&\"'>/1", "<&\"'>/2", "hello/1", "hello/2", "hello/3"])
    );
    assert_has(
        read["cases"][3]["results"][0][2].as_str().unwrap(),
        "<b a=\"&\">]]>",
    );
}

#[test]
fn an_imported_report_says_so_and_invents_no_time() {
    let lab = imported();
    let raw = export(&lab, "junit", &["--score", "raw"]).exits(0);
    let raw = raw
        .says(r#"name="demo:canonical (imported, raw)" tests="36" failures="16""#)
        .says("By others.");
    assert_lacks(&raw.stdout, "time=");
    export(&lab, "junit", &[])
        .exits(0)
        .says(r#"tests="36" failures="7""#);
}
