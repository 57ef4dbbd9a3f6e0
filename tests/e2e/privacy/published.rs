//! No published file names the machine or its user, and the campaign works all the same.

use super::*;
use crate::publishing::fixtures::reader_of;
use crate::support::server::Response;

fn home(lab: &Lab) -> String {
    lab.outer.path().join("home").display().to_string()
}

/// A campaign that names its home folder and a private address in every setting that can hold them.
fn private_lab() -> Lab {
    let lab = Lab::new();
    let home = home(&lab);
    let chatter = r#"echo "$HOME/cache $(uname -n) http://gpu-box:8000 192.168.7.9 /scratch/$USER/x fd00:1::5""#;
    script(
        &lab,
        "../home/bin/serve",
        &format!("{chatter}\nexec {} \"$@\"", lab.relay()),
    );
    lab.write("../home/data/colour", "blue");
    lab.write("../home/tools.jinja", "template");
    lab.write("../home/model.bin", "weights");
    lab.task(
        "own/hello",
        "bash cp /data/colour answer.txt",
        "{run: cmp answer.txt /data/colour}",
    );
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "mounts: {/data: ~/data}",
    );

    let prepare = json!({
        "command": format!("cat {home}/tools.jinja {{model}} > {{output}}"),
        "inputs": [format!("{home}/tools.jinja")],
        "output": format!("{home}/prepared.bin"),
    });
    let model =
        json!({"name": "stand-in", "path": format!("{home}/model.bin"), "prepare": prepare});
    let serve = json!({
        "engine": "command",
        "command": format!("{home}/bin/serve --model {{model}} --port {{port}}"),
        "args": ["--template", format!("{home}/tools.jinja"), "--rpc", "10.9.8.7:50052"],
        "files": [format!("{home}/tools.jinja")],
        "env": {"MODELS": format!("{home}/models")},
        "operational_args": [format!("--log={home}/log")],
    });
    lab.write(
        PIPELINE,
        format!("model: {model}\nserve: {serve}\nsuites: {{own: {{n: 1}}}}\n"),
    );
    lab
}

#[test]
fn no_setting_log_receipt_comparison_or_export_names_the_machine() {
    let lab = private_lab();
    lab.write(
        "pipelines/other.yaml",
        lab.read(PIPELINE) + "sampling: {temperature: 0.5}\n",
    );
    lab.write("pipelines/both.yaml", "compare: {arms: [demo, other]}\n");

    build_with(&lab, &[("USER", "alice")]).exits(0);

    assert_eq!(ending(&lab, "hello"), "pass done");
    assert_eq!(flag(&lab, "--rpc"), "10.9.8.7:50052");
    let outer = lab.outer.path().to_str().unwrap();
    for text in [
        outer,
        "10.9.8.7",
        "192.168.7.9",
        "gpu-box",
        "alice",
        "fd00:1",
        "127.0.0.1",
        "\"host\":",
    ] {
        assert_unpublished(&lab, text);
    }
    for format in ["pr", "csv", "junit", "in-toto"] {
        let export = lab.mmbt(&["export", "demo", "--format", format]).exits(0);
        assert!(
            !export.stdout.contains(outer) && !export.stdout.contains("10.9.8.7"),
            "{}",
            export.stdout
        );
    }
    assert_eq!(
        lab.scorecard()["pins"]["runtime"]["command"],
        "~/bin/serve --model {model} --port {port}"
    );
    verify_strictly(&lab);
    verify_strictly(&reader_of(&lab));
    lab.mmbt(&["reproduce", "demo", "--trust"]).exits(0);
}

#[test]
fn a_change_that_masking_hides_still_runs_the_cells_again_and_is_drift() {
    let lab = private_lab();
    lab.build();
    lab.edit(PIPELINE, "10.9.8.7", "10.9.8.6");
    assert_eq!(measured(&lab), ["hello/1"]);

    lab.mmbt(&["freeze", "demo"]).exits(0);
    assert_eq!(measured(&lab), NONE);
    lab.edit(PIPELINE, "10.9.8.6", "10.9.8.5");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("drifted")
        .complains("serve.args");
    lab.mmbt(&["amend", "demo", "--reason", "The worker moved."])
        .exits(0);
    lab.build();
    assert_unpublished(&lab, "10.9.8.");
    verify_strictly(&lab);
}

#[test]
fn a_rerun_fills_in_what_was_masked_or_says_what_it_needs() {
    let lab = private_lab();
    lab.build();
    let weights = format!("{}/model.bin", home(&lab));
    let rerun = |out: &str| {
        lab.mmbt(&[
            "reproduce",
            "demo",
            "--rerun",
            "--trust",
            "--model",
            &weights,
            "--out",
            out,
        ])
    };

    rerun("first").exits(0);
    assert_eq!(
        (lab.starts().len(), flag(&lab, "--rpc")),
        (2, "10.9.8.7:50052".to_owned())
    );

    lab.write(
        PIPELINE,
        "model: {name: stand-in}\nserve: {engine: command, command: 'other {port}'}\n",
    );
    rerun("second")
        .exits(2)
        .complains("`serve.args` names a machine of the author's");

    lab.edit(PIPELINE, "{port}'", "{port}', args: [--rpc, 'localhost:1']");
    rerun("third").exits(0);
    assert_eq!(
        (lab.starts().len(), flag(&lab, "--rpc")),
        (3, "localhost:1".to_owned())
    );
}

#[test]
fn a_model_that_its_server_names_by_path_is_published_by_its_file() {
    const PATH: &str = "/srv/secret-project/q4.gguf";
    let lab = Lab::new();
    lab.edit(PIPELINE, "{name: stand-in}", "{}");
    lab.server.intercept(|request| {
        if request.path == "/v1/models" {
            return Some(Response::json(
                200,
                json!({"data": [{"id": PATH, "root": PATH}]}),
            ));
        }
        let mut response = Response::usual(request);
        for piece in &mut response.pieces {
            if let crate::support::server::Piece::Bytes(bytes) = piece {
                *bytes = String::from_utf8_lossy(bytes)
                    .replace("stand-in", PATH)
                    .into_bytes();
            }
        }
        Some(response)
    });

    lab.build();

    assert!(
        lab.server
            .task_requests()
            .iter()
            .all(|request| request.body["model"] == PATH)
    );
    assert_eq!(lab.scorecard()["model"], "q4.gguf");
    assert_eq!(
        files_holding(&lab.root, "secret-project"),
        [] as [std::path::PathBuf; 0]
    );
    let page = lab
        .mmbt(&["export", "demo", "--format", "pr"])
        .exits(0)
        .says("q4.gguf");
    assert!(!page.stdout.contains("secret-project"));
    verify_strictly(&lab);
    lab.mmbt(&["reproduce", "demo", "--rerun", "--trust"])
        .exits(0);

    lab.edit(PIPELINE, "n: 2", "n: 3");
    assert_eq!(measured(&lab), ["hello/3"]);

    lab.edit(PIPELINE, "n: 3", "n: 4");
    let moved = json!({"data": [{"id": "/srv/other/q4.gguf", "root": "/srv/other/q4.gguf"}]});
    lab.server.intercept(move |request| {
        (request.path == "/v1/models").then(|| Response::json(200, moved.clone()))
    });
    lab.mmbt(&["build"])
        .exits(1)
        .complains("differs from its pin")
        .complains("another folder");
}

#[test]
fn a_failed_deployment_leaves_no_url_on_the_record() {
    let lab = Lab::new();
    lab.build();
    lab.edit(PIPELINE, "n: 2", "n: 3");
    lab.server.intercept(|_| {
        Some(Response::json(
            401,
            json!({"error": "ask gateway.corp.internal"}),
        ))
    });
    lab.mmbt(&["build"]).exits(1).complains(&lab.server.url());
    lab.server.intercept(|_| None);
    lab.build();

    assert_unpublished(&lab, "127.0.0.1");
    assert_unpublished(&lab, "corp.internal");
    verify_strictly(&lab);
}

#[test]
fn what_commands_print_without_a_sandbox_is_masked() {
    let lab = Lab::new();
    lab.task("own/hello", "bash pwd", "{run: 'pwd; false'}");
    append(&lab, PIPELINE, "sandbox: none");

    lab.build();

    assert_has(&answers(&lab, "hello")[0], "./cache/tmp/");
    assert_unpublished(&lab, lab.outer.path().to_str().unwrap());
    verify_strictly(&lab);
}

#[test]
fn the_hosts_name_is_masked() {
    crate::faults::namespaces::in_namespaces("the_hosts_name_is_masked", || {
        nix::unistd::sethostname("thunderbox.example.org").unwrap();
        let lab = private_lab();
        lab.build();
        assert_unpublished(&lab, "thunderbox");
    });
}
