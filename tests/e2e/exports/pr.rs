//! `--format pr`.

use super::kit::*;

const ALIVE: &str = "@octocat @org/team fixes #12 GH-34 a@example.org www.example.org https://example.org/x \
                     <img src=x> [l](y) ![i](y) *b* `@tick` \\`@slash a|@pipe \\|@both :smile: $x$ </details>\n# Heading";

#[test]
fn results_and_caveats_come_with_a_command_that_verifies_them() {
    let lab = imported();
    let text = export(&lab, "pr", &[])
        .exits(0)
        .says("### Results (imported)")
        .says("- By others.")
        .stdout;
    assert_has(
        &text,
        "| canonical, n=3 (imported) | raw | 20/36 (55.6%) | 40% to 70% | 31% to 80% | 83.3% | 33.3% |",
    );
    assert_has(
        &text,
        "| canonical, n=3 (imported) | corrected | 29/36 (80.6%) | 65% to 90% | 59% to 100% | 91.7% | 66.7% |",
    );
    let command = text
        .lines()
        .find_map(|line| line.strip_prefix("    mmbt "))
        .unwrap();
    assert_has(command, &seal(&lab));
    reader_of(&lab)
        .mmbt(&command.split(' ').collect::<Vec<_>>())
        .exits(0);
}

#[test]
fn amendments_exclusions_and_the_frozen_score_are_told() {
    let ran = export(&rich(), "pr", &[])
        .exits(0)
        .says("as frozen")
        .says("1 attempt excluded by the author");
    ran.says("the fan failed")
        .says("allow a line end")
        .says("why shades");
}

#[test]
fn nothing_that_a_model_or_a_user_wrote_comes_alive() {
    let lab = quoting(ALIVE);
    add(&lab, &format!("title: {0}\nquestion: {0}", json!(ALIVE)));
    lab.build();
    export(&lab, "pr", &["-o", "pr.md"]).exits(0);
    assert_eq!(
        lab.read("pr.md")
            .matches("`@octocat` `@org/team` fixes `#12` `GH-34`")
            .count(),
        3
    );

    let Some(page) = read_outside(&lab, &["markdown", "pr.md"]) else {
        return;
    };
    let own = "code details h2 h3 h4 li p pre summary table tbody td th thead tr ul";
    assert_eq!(page["tags"], own.split(' ').collect::<Json>());
    let [prose, code] = ["prose", "code"].map(|part| page[part].as_str().unwrap());
    for alive in ["@", "#", "GH-", "example.org", ":smile:"].iter() {
        assert_lacks(prose, alive);
    }
    for word in ["@tick", "@slash", "@pipe", "@both"].iter() {
        assert_eq!(code.matches(word).count(), 3, "{word}");
    }
    assert_eq!(prose.matches("<img src=x> [l](y) ![i](y) *b*").count(), 3);
}

#[test]
fn a_large_campaign_fits_githubs_limit_and_says_what_it_left_out() {
    let lab = Lab::empty();
    let row = |family| {
        format!(
            "{family:03}{},1,FAIL,PASS,{}\n",
            "&".repeat(190),
            "<".repeat(900)
        )
    };
    lab.write(
        "cells.csv",
        format!(
            "family,replicate,raw_verdict,corrected_verdict,reason\n{}",
            (0..300).map(row).collect::<String>()
        ),
    );
    let import = format!(
        "{{suite: own, cells: cells.csv, corrections: cells.csv, credit: {}}}",
        "x".repeat(70_000)
    );
    lab.write(
        PIPELINE,
        format!(
            "title: {}\nmodel: {{name: x}}\nimport: {import}",
            "é".repeat(70_000)
        ),
    );
    lab.build();
    let ran = export(&lab, "pr", &[])
        .exits(0)
        .says("| corrected | 300/300 (100.0%)")
        .says("- Imported: these figures");
    assert!(
        ran.says("Left out for length: 2 sections")
            .says("mmbt verify")
            .stdout
            .len()
            <= 65_536
    );
}
