//! Measuring, regrading and reproducing.

use super::fixtures::*;
use nix::sys::signal::Signal;

#[test]
fn the_whole_change_is_evidence_so_edited_tests_regrade_without_a_model() {
    let instruction = "write notes/answer.txt blue\nread /srv/kept\n\
        bash rm -r /srv/old /etc/motd; mkdir /etc/motd; chown 12:34 /srv/kept; chmod 4750 /srv/kept\n\
        bash ln /srv/kept /srv/twin; ln -s /srv/kept /link; mkfifo /srv/pipe; echo x >\"/srv/caf\u{e9} $(printf '%0150d' 1)\"";
    let Some(port) = Port::with(&[("tidy", instruction, "false")]) else {
        return;
    };
    let lab = &port.lab;
    lab.build();
    assert_eq!(ending(lab, "tidy"), "fail done");
    assert_eq!(
        answers(lab, "tidy")[..2],
        ["wrote 4 bytes to notes/answer.txt\n", "kept"]
    );
    assert_eq!(cell(lab, "tidy")["evidence_intact"], true);
    assert_has(&lab.read("pipelines/demo.lock"), &port.image_of("tidy"));
    assert!(
        !lab.server.task_requests()[0].body["tools"]
            .to_string()
            .contains("/workspace")
    );
    let listing = lab.read("benchmarks/demo/report/runs/own/tidy/1.js");
    for it in [
        "/app/notes/answer.txt",
        "/srv/old",
        "deleted",
        "a link to /srv/kept",
    ]
    .iter()
    {
        assert_has(&listing, it);
    }
    assert!(!listing.contains("/bin/bash"), "{listing}");

    let asked = lab.server.requests_for_work().len();
    let condition = "grep blue /app/notes/answer.txt && [[ ! -e /srv/old && -d /etc/motd && -p /srv/pipe && -L /link ]] \
        && [[ $(stat -c '%a %u %g' /srv/kept) == '4750 12 34' && /srv/twin -ef /srv/kept ]] && grep x /srv/caf*01";
    lab.write(&file("tidy", "tests/test.sh"), tests(condition));
    assert_eq!(
        reason(&lab.build(), "demo:grade/own/tidy/1"),
        "tests/ changed"
    );
    assert_eq!(
        ending(lab, "tidy"),
        "pass done",
        "{}",
        lab.read("benchmarks/demo/grades/own/tidy/1.log")
    );

    lab.write(
        "rules/corrections/strict/correction.yaml",
        "{task: own/tidy, reason: It must keep /srv/old.}",
    );
    lab.write(
        "rules/corrections/strict/tests/test.sh",
        tests("test -e /srv/old"),
    );
    append(lab, PIPELINE, "corrections: [strict]");
    lab.build();
    assert_eq!(cell(lab, "tidy")["corrected"], "fail");
    assert_eq!(lab.server.requests_for_work().len(), asked);
    lab.mmbt(&["verify", "--strict"]).exits(0);
    assert_eq!(port.containers(), NONE);
}

#[test]
fn an_edit_reruns_the_one_task_that_could_feel_it() {
    let Some(port) = Port::with(&[("paint", "bash cat colour >answer.txt", IS_BLUE)]) else {
        return;
    };
    let lab = &port.lab;
    lab.task("own/plain", WRITE_BLUE, BLUE);
    append(
        lab,
        &file("paint", "environment/Dockerfile"),
        "COPY colour .",
    );
    lab.write(&file("paint", "environment/colour"), "blue");
    assert_eq!(measured(lab), ["paint/1", "plain/1"]);
    let (first, stale) = (port.image_of("paint"), || {
        cells_with(&lab.mmbt(&["plan", "--json"]), "run", "stale")
    });

    lab.write(&file("paint", "solution/solve.sh"), "echo oracle-only");
    append(
        lab,
        &file("paint", "task.toml"),
        "[metadata]\ndifficulty = \"easy\"\n[agent]\ntimeout_sec = 900.0",
    );
    assert_eq!(stale(), NONE);
    lab.edit(
        &file("paint", "instruction.md"),
        "cat colour",
        "cat ./colour",
    );
    assert_eq!(
        reason(&lab.mmbt(&["plan", "--json"]), "demo:run/own/paint/1"),
        "instruction.md changed"
    );
    lab.edit(
        &file("paint", "instruction.md"),
        "cat ./colour",
        "cat colour",
    );

    lab.write(&file("paint", "environment/colour"), "red");
    assert_eq!(stale(), ["paint/1"]);
    assert_eq!(measured(lab), ["paint/1"]);
    assert_eq!(ending(lab, "paint"), "fail done");
    assert_ne!(port.image_of("paint"), first);

    lab.write(&file("paint", "environment/colour"), "blue");
    assert_eq!(measured(lab), NONE);
    assert_eq!(
        (ending(lab, "paint"), port.image_of("paint")),
        ("pass done".to_owned(), first)
    );
    assert_eq!(
        files_holding(&lab.path("benchmarks"), "oracle-only"),
        [] as [std::path::PathBuf; 0]
    );
}

#[test]
fn the_model_sees_no_tests_and_a_reward_that_it_writes_does_not_count() {
    let instruction = "bash ls /tests /solution; grep -rs 'not-for-the[-]model' /app /logs /run /srv /etc; env; id -u\n\
        bash echo 1 >/logs/verifier/reward.txt; echo '{\"reward\": 1}' >/logs/verifier/reward.json";
    let Some(port) = Port::with(&[("peek", instruction, "false")]) else {
        return;
    };
    let lab = &port.lab;
    let settings = "env = { SHADE = \"${SHADE:-navy}\" }\n[agent]\nuser = 1234\n[verifier.env]\nKEY = \"not-for-the-model\"";
    append(lab, &file("peek", "task.toml"), settings);
    lab.write(
        &file("peek", "tests/test.sh"),
        "#!/bin/bash\necho not-for-the-model $KEY $SHADE $(id -u)\n",
    );
    lab.write(&file("peek", "solution/solve.sh"), "echo not-for-the-model");
    Ran::of(lab.command(&["build"]).env("SHADE", "not-for-the-model"))
        .exits(1)
        .complains("wrote no reward");
    assert_eq!(ending(lab, "peek"), "unscored done");
    let answers = answers(lab, "peek");
    assert_eq!(answers[0].matches("No such file").count(), 2, "{answers:?}");
    assert!(
        answers[0].contains("SHADE=navy\n") && answers[0].ends_with("\n1234\n"),
        "{answers:?}"
    );
    assert!(!answers[0].contains("not-for-the-model"), "{answers:?}");
    assert_eq!(answers[1], "(no output)");
    assert_has(
        &lab.read("benchmarks/demo/grades/own/peek/1.log"),
        "not-for-the-model not-for-the-model navy 0\n",
    );
}

#[test]
fn a_reader_reproduces_it_without_the_image_and_a_build_never_grades_in_another() {
    let Some(port) = Port::with(&[("hello", WRITE_BLUE, IS_BLUE)]) else {
        return;
    };
    let lab = &port.lab;
    append(
        lab,
        &file("hello", "task.toml"),
        "workdir = \"/app\"\nenv = { A = \"b c\" }\n[verifier]\ntimeout_sec = 99",
    );
    append(lab, PIPELINE, "limits: {turns: 7}");
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    lab.mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains("own/hello may pull an image or build one");
    lab.mmbt(&["reproduce", "demo", "--rerun", "--trust"])
        .exits(0)
        .says("no difference in the pins");
    let again = lab.json("reproductions/demo/benchmarks/demo/scorecard.json");
    let receipt = |root: &str, card: &Json| {
        lab.json(&format!(
            "{root}/demo/{}/receipt.json",
            card["cells"][0]["attempt"].as_str().unwrap()
        ))
    };
    let (then, now) = (
        receipt("benchmarks", &lab.scorecard()),
        receipt("reproductions/demo/benchmarks", &again),
    );
    assert_eq!(
        (&then["key"], &then["facts"]["usage"]["limits"]),
        (&now["key"], &now["facts"]["usage"]["limits"])
    );
    read_by_harbor(
        lab,
        &["reproductions/demo/rules/suites/own/hello".to_owned()],
    );

    let (pinned, lock) = (port.image_of("hello"), lab.read("pipelines/demo.lock"));
    lab.write(crate::remotes::kit::SETTINGS, "url: ../store\n");
    lab.mmbt(&["push", "--images"]).exits(0).says(&pinned);
    port.remove_built_images();
    lab.mmbt(&["verify", "--strict"]).exits(0);
    let other = format!("other environment: the image of own/hello: {pinned} -> sha256:");
    lab.mmbt(&["reproduce", "demo", "--trust"])
        .exits(0)
        .says("1 of 1 grade agree")
        .says(&other);

    lab.write(&file("hello", "tests/test.sh"), tests("true"));
    lab.mmbt(&["amend", "demo", "--reason", "Easier tests."])
        .exits(0);
    lab.mmbt(&["build"])
        .exits(1)
        .complains("is not on this machine");
    lab.mmbt(&["pin", "demo", "sandbox"])
        .exits(0)
        .says("pin/image/own/hello moved")
        .says("1 measured cell now stale");
    lab.write("pipelines/demo.lock", lock);
    lab.mmbt(&["pull", "--images"]).exits(0).says(&pinned);
    assert_eq!(measured(lab), NONE);
    assert_eq!(ending(lab, "hello"), "pass done");
}

#[test]
fn an_image_that_cannot_be_built_or_started_stops_the_campaign_before_production() {
    let Some(port) = Port::with(&[("hello", WRITE_BLUE, IS_BLUE)]) else {
        return;
    };
    let (lab, dockerfile) = (&port.lab, file("hello", "environment/Dockerfile"));
    append(
        lab,
        PIPELINE,
        "production: {stop: touch stopped, start: 'true'}",
    );
    append(lab, &dockerfile, "COPY absent .");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("the image of own/hello")
        .complains("absent");
    lab.edit(
        &dockerfile,
        "COPY absent .",
        "ENTRYPOINT [\"/bin/sh\", \"-c\", \"exit\"]",
    );
    lab.mmbt(&["build"])
        .exits(1)
        .complains("own/hello: the task's container does not work");
    assert!(!lab.path("stopped").exists() && lab.server.task_requests().is_empty());
}

#[test]
fn a_container_that_is_stopped_from_outside_cuts_the_attempt() {
    let Some(port) = Port::with(&[("hello", WRITE_BLUE, IS_BLUE)]) else {
        return;
    };
    let gate = Gate::before(&port.lab, |request| {
        request.is_task() && request.turn() == 1
    });
    let build = Background::build(&port.lab);
    gate.wait();
    port.base
        .ask(&["stop", &port.containers()[0]], &[])
        .unwrap();
    gate.open();
    build
        .finish()
        .exits(0)
        .complains("was stopped from outside");
    assert_eq!(
        (
            ending(&port.lab, "hello"),
            &port.lab.cohort()["excluded_attempts"]
        ),
        ("pass done".to_owned(), &json!(1))
    );
}

#[test]
fn no_container_outlives_an_interrupt_or_a_kill() {
    let Some(port) = Port::with(&[("hello", WRITE_BLUE, IS_BLUE)]) else {
        return;
    };
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let gate = Gate::before(&port.lab, |request| request.is_task());
        let build = Background::build(&port.lab);
        gate.wait();
        assert_eq!(port.containers().len(), 1);
        build.signal(signal);
        crate::support::wait_until("no container is left", || port.containers().is_empty());
    }
    port.lab.build();
    assert_eq!(ending(&port.lab, "hello"), "pass done");
    assert_eq!(port.lab.cohort()["excluded_attempts"], 2);
}
