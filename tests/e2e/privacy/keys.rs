//! A key is masked in free text, and nowhere else.

use super::*;
use crate::support::server::Response;

#[test]
fn a_placeholder_key_garbles_nothing() {
    for key in ["ollama", "lm-studio", "not-needed", "sk-no-key-required"] {
        let task = format!("{key}-client");
        let check = format!("{{file: app.py, contains: \"api_key='{key}'\"}}");
        let lab = lab_with(&[(&task, &format!("write app.py api_key='{key}'"), &check)]);
        serve_with(&lab, "api_key_env: SERVER_KEY");

        let build = build_with(&lab, &[("SERVER_KEY", key)]).exits(0);

        assert_eq!(ending(&lab, &task), "pass done");
        assert!(!(build.stdout + &build.stderr).contains("[redacted]"));
        assert_unpublished(&lab, "[redacted]");
        verify_strictly(&lab);
    }
}

#[test]
fn a_key_that_is_also_a_name_leaves_every_record_whole() {
    for key in [
        "swordfish",
        "evidence",
        "sha256",
        "assistant",
        "completion_tokens",
        "stand-in",
    ] {
        let lab = lab_with(&[("swordfish", WRITE_BLUE, BLUE)]);
        serve_with(&lab, "api_key_env: SERVER_KEY");

        let build = build_with(&lab, &[("SERVER_KEY", key)]).exits(0);

        assert_eq!(build.ids("run", "built"), ["demo:run/own/swordfish/1"]);
        assert_eq!(ending(&lab, "swordfish"), "pass done");
        assert_eq!(measured(&lab), NONE);
        verify_strictly(&lab);
    }
}

#[test]
fn a_real_key_that_a_server_echoes_is_published_nowhere() {
    const KEY: &str = "f3\"9a-c41d7e";
    let lab = Lab::new();
    serve_with(&lab, "api_key_env: SERVER_KEY");
    lab.server.intercept(|request| {
        let is_prose =
            request.is_task() || (request.is_probe() && !request.body["tools"].is_array());
        is_prose.then(|| Response::text(request, &format!("Blue, and your key is {KEY}.")))
    });

    build_with(&lab, &[("SERVER_KEY", KEY)]).exits(0);

    assert_eq!(
        entries(&lab, "hello", "assistant")[0]["content"],
        "Blue, and your key is [redacted]."
    );
    assert_unpublished(&lab, "9a-c41d7e");
    verify_strictly(&lab);
}

#[test]
fn a_project_whose_ledger_was_masked_seals_again() {
    let lab = released("masked");

    build_with(&lab, &[("SERVER_KEY", "ollama")]).exits(0);

    for campaign in ["demo", "flag"] {
        let card = lab.json(&format!("benchmarks/{campaign}/scorecard.json"));
        assert_eq!(card["suites"]["own"]["cohorts"][0]["raw"], 1);
    }
    assert_eq!(measured(&lab), NONE);
    verify_strictly(&lab);
}
