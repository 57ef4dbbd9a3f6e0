//! When production is stopped, and that it comes back when a build ends by itself.

use super::kit::*;
use super::service::Service;
use super::*;
use crate::support::Ran;
use serde_json::json;

#[test]
fn production_is_stopped_for_a_measurement_and_its_return_is_on_the_scorecard() {
    let (lab, service) = Service::with_lab("");
    lab.mmbt(&["plan"]).exits(0).says("demo:restore");
    service.assert_untouched();
    let gate = Gate::before(&lab, |request| request.path == "/v1/models");
    let build = Background::build(&lab);
    gate.wait();
    assert!(!service.path("up").exists() && service.is_leased());
    gate.open();
    assert_eq!(
        build.finish().exits(0).ids("restore", "built"),
        ["demo:restore"]
    );
    service.assert_came_back_once();
    let restores = list(&lab.scorecard()["restores"]);
    assert_eq!(
        [each(&restores, "/ok"), each(&restores, "/after_crash")],
        [json!([true]), json!([false])]
    );
    assert_eq!(
        each(&list(&restores[0]["steps"]), "/step"),
        json!(["servers gone", "start", "check 1 (run)"])
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "check 1 (run): ok",
    );
    verify(&lab);
}

#[test]
fn a_regrade_and_a_build_with_nothing_to_do_never_touch_production() {
    let (lab, service) = Service::with_lab("");
    lab.build();
    service.assert_came_back_once();
    service.set("fail-check");
    assert_eq!(lab.build().with_status("built"), NONE);
    lab.edit(GRADER, "blue", "blu");
    assert_eq!(lab.build().ids("grade", "built").len(), 1);
    lab.edit(PIPELINE, "n: 1", "n: 2");
    lab.mmbt(&["build", "--no-measure"])
        .exits(1)
        .complains("--no-measure");
    service.assert_untouched();
}

#[test]
fn production_is_back_while_the_last_cells_are_still_graded() {
    let ((lab, service), sleep) = (Service::with_lab(""), unique_sleep());
    lab.task(
        "own/hello",
        WRITE_BLUE,
        &format!("{{run: '[ ! -e answer.txt ] || {sleep}'}}"),
    );
    let build = Background::build(&lab);
    crate::support::wait_until("the grader runs", || is_running(&sleep));
    service.wait_until_given_back();
    service.assert_came_back_once();
    build.signal(Signal::SIGINT).exits(130);
    service.assert_untouched();
}

#[test]
fn production_comes_back_after_a_failed_stop_fallback_check_deploy_or_probe() {
    let (lab, service) = Service::with_lab("");
    for (switch, complaint) in [
        ("fail-stop", "stop went wrong"),
        ("fail-fallback", "not served elsewhere"),
    ] {
        service.set(switch);
        let build = lab.mmbt(&["build", "--json"]).exits(1).complains(complaint);
        assert_eq!(build.with_status("failed"), ["demo:lease"]);
        assert_eq!(lab.starts().len(), 0);
        service.assert_came_back_once();
        service.clear(switch);
    }
    lab.edit(PIPELINE, "python3 -S", "false -S");
    assert_eq!(
        lab.mmbt(&["build", "--json"])
            .exits(1)
            .with_status("failed"),
        ["demo:deploy"]
    );
    service.assert_came_back_once();
    lab.edit(PIPELINE, "false -S", "python3 -S");
    lab.mmbt(&["pin", "demo", "runtime"]).exits(0);
    lab.server
        .intercept(|request| request.is_probe().then(|| model::saying("", 9)));
    assert_eq!(
        lab.mmbt(&["build", "--json"])
            .exits(1)
            .with_status("failed"),
        ["demo:warmup"]
    );
    service.assert_came_back_once();
    lab.server.intercept(|_| None);
    lab.build();
    assert_eq!(
        each(&list(&lab.scorecard()["restores"]), "/ok"),
        json!([true, true, true, true, true])
    );
    verify(&lab);
}

#[test]
fn a_bad_pin_a_missing_binary_and_a_broken_sandbox_are_found_before_production_stops() {
    let lab = Lab::new();
    let service = Service::beside(&lab);
    lab.write("m.gguf", "weights");
    llama_pipeline(&lab, "{path: m.gguf}", "");
    append(&lab, PIPELINE, &service.yaml(""));
    lab.mmbt(&["pin"]).exits(0);
    let binary = lab.read("bin/llama-server");

    lab.write("m.gguf", "other weights");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("differs from its pin");
    lab.write("m.gguf", "weights");
    append(&lab, "bin/llama-server", "# another build");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("runtime differs from its pin");
    lab.write("bin/llama-server", binary);
    set_mode(&lab.path("bin/llama-server"), 0o644);
    lab.mmbt(&["build"]).exits(1).complains("was not found");
    set_mode(&lab.path("bin/llama-server"), 0o755);
    script(&lab, "broken/bwrap", "echo no namespaces here >&2; exit 1");
    let path = format!(
        "{}:{}",
        lab.path("broken").display(),
        std::env::var("PATH").unwrap()
    );
    Ran::of(lab.command(&["build"]).env("PATH", path))
        .exits(1)
        .complains("no namespaces here");
    service.assert_untouched();

    lab.build();
    service.assert_came_back_once();
}

#[test]
fn several_campaigns_share_one_stop_even_if_one_of_them_cannot_run() {
    let (lab, service) = Service::with_lab("");
    lab.write("pipelines/second.yaml", lab.read(PIPELINE));
    let broken = lab
        .read(PIPELINE)
        .replace("engine: command", "engine: command, api_key_env: UNSET_KEY");
    lab.write("pipelines/broken.yaml", broken);
    let build = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("UNSET_KEY");
    assert_eq!(
        build.ids("run", "built"),
        ["demo:run/own/hello/1", "second:run/own/hello/1"]
    );
    service.assert_came_back_once();
    let second = lab.json("benchmarks/second/scorecard.json");
    assert_eq!(each(&list(&second["restores"]), "/ok"), json!([true]));
    assert_eq!(second["restores"], lab.scorecard()["restores"]);
    lab.mmbt(&["verify", "demo", "second"]).exits(0);
}

#[test]
fn a_build_of_another_project_waits_for_the_machine() {
    let (lab, service) = Service::with_lab("");
    for file in [PIPELINE, PROMPT, GRADER] {
        lab.write(&format!("../other/{file}"), lab.read(file));
    }
    let gate = Gate::before(&lab, model::is_cell);
    let first = Background::build(&lab);
    gate.wait();
    let second = Background::start(&mut lab.command_in(&lab.path("../other"), &["build"]));
    second.wait_for("another build has the machine");
    lab.mmbt(&["restore"])
        .exits(1)
        .complains("a running build has the machine");
    lab.mmbt(&["restore", "--forget"])
        .exits(1)
        .complains("a running build has the machine");
    gate.open();
    first.finish().exits(0);
    second.finish().exits(0);
    assert_eq!(service.take_events(), ["stop", "start", "stop", "start"]);
}

#[test]
fn a_failed_restore_is_loud_and_stays_open_until_a_later_try_succeeds() {
    let (lab, service) = Service::with_lab("");
    service.set("fail-start");
    let build = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("THE MACHINE IS NOT BACK");
    let build = build
        .complains("start went wrong")
        .complains("mmbt restore")
        .complains("By hand");
    assert_eq!(build.with_status("failed"), ["demo:restore"]);
    assert_eq!(service.take_events(), ["stop", "start"]);
    assert_eq!(
        each(&list(&lab.scorecard()["restores"]), "/ok"),
        json!([false])
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "1 restore FAILED",
    );
    verify(&lab);
    lab.mmbt(&["doctor"]).exits(1).says("mmbt restore");
    lab.mmbt(&["restore", "--checks-only"])
        .exits(1)
        .complains("check 1 (run)");
    assert_eq!(service.take_events(), NONE);
    lab.mmbt(&["build"])
        .exits(1)
        .complains("THE MACHINE IS NOT BACK");
    assert_eq!(service.take_events(), ["start"]);

    service.clear("fail-start");
    lab.mmbt(&["restore"]).exits(0).says("back as it was");
    lab.mmbt(&["restore"]).exits(0).says("nothing to restore");
    lab.build();
    assert_eq!(service.take_events(), ["start"]);
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "restored at try");
    verify(&lab);
}

#[test]
fn a_lease_can_be_closed_after_a_start_by_hand_or_be_forgotten() {
    for (flag, outcome) in [("--checks-only", true), ("--forget", false)] {
        let (lab, service) = Service::with_lab("");
        service.set("fail-start");
        lab.mmbt(&["build"]).exits(1);
        service.set("up");
        lab.mmbt(&["restore", flag]).exits(0);
        lab.build();
        service.assert_came_back_once();
        assert_eq!(
            each(&list(&lab.scorecard()["restores"]), "/ok"),
            json!([outcome])
        );
        verify(&lab);
    }
}
