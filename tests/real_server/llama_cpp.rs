//! Campaigns on a real llama-server.

use crate::project::{Project, WEIGHTS, free_port, stages, wait_until};
use serde_json::Value as Json;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

fn lists_production(port: u16) -> bool {
    let mut answer = String::new();
    let asked = std::net::TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
        stream.write_all(b"GET /v1/models HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut answer)
    });
    asked.is_ok() && answer.contains("\"id\":\"in-production\"")
}

fn the_new_projects_campaign_runs_once(project: &Project) {
    project.mmbt(&["init"]);
    let pipeline = project
        .read("pipelines/demo.yaml")
        .replace("smoke: {n: 3}", "smoke: {n: 1, tasks: [echo]}");
    std::fs::write(project.path("pipelines/demo.yaml"), pipeline).unwrap();
    let built = stages(&project.mmbt(&["build"]), "built");
    for stage in [
        "pin",
        "prepare",
        "deploy",
        "warmup",
        "run",
        "grade",
        "restore",
        "scorecard",
        "seal",
    ] {
        assert!(
            built.iter().any(|built| built == stage),
            "{stage} is not among {built:?}"
        );
    }
    let shown = project.mmbt(&["show", "smoke/echo/1"]);
    let reply = shown["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .find(|line| line["type"] == "assistant")
        .unwrap();
    assert!(
        reply["prompt_tokens"].as_u64().unwrap() > 200,
        "the tools are part of the prompt: {reply}"
    );
    assert_eq!(reply["completion_tokens"], reply["timings"]["predicted_n"]);
    assert_ne!(shown["grades"]["grade/smoke/echo/1"]["verdict"], "unscored");
    assert!(
        project
            .read("pipelines/demo.lock")
            .contains("sha256:e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e")
    );
    assert_eq!(project.servers(), 0);

    assert_eq!(stages(&project.mmbt(&["build"]), "built"), [""; 0]);
    assert_eq!(project.mmbt(&["verify"])["ok"], true);
    assert_eq!(project.mmbt(&["reproduce", "demo"])["ok"], true);
}

/// A task whose prompt has this many words of its own, so that no cell finds them in the cache.
fn write_wordy_task(project: &Project, name: &str, words: usize) {
    let folder = project.path("rules/suites/wordy").join(name);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("prompt.md"), format!("{name} ").repeat(words)).unwrap();
    std::fs::write(folder.join("grade.yaml"), "checks: [{file: answer.txt}]").unwrap();
}

fn cells_that_fit_alone_are_not_failed_by_a_shared_cache(project: &Project) {
    for (name, words) in [
        ("river", 200),
        ("stone", 200),
        ("light", 200),
        ("house", 900),
    ] {
        write_wordy_task(project, name, words);
    }
    // Without `--parallel`, four slots share the one context.
    let port = free_port();
    assert!(project.shell(&format!(
        "llama-server --model {WEIGHTS} --alias in-production --port {port} --ctx-size 768 \
         --chat-template-file model/tools.jinja >shared.log 2>&1 & echo $! >production.pid"
    )));
    wait_until("the endpoint is up", || lists_production(port));
    let pipeline = format!(
        "model: {{}}\nserve: {{engine: endpoint, urls: ['http://127.0.0.1:{port}'], slots: 4}}\n\
         warmup: []\nlimits: {{turns: 1, tokens: 4}}\nsuites: {{wordy: {{n: 1}}}}"
    );
    std::fs::write(project.path("pipelines/shared.yaml"), pipeline).unwrap();
    project.mmbt(&["build", "shared"]);
    assert!(project.shell("kill $(cat production.pid) && rm production.pid"));
    wait_until("the endpoint is gone", || project.servers() == 0);

    assert!(
        project
            .read("shared.log")
            .contains("Context size has been exceeded"),
        "the cache was never full"
    );
    let card: Json =
        serde_json::from_str(&project.read("benchmarks/shared/scorecard.json")).unwrap();
    for cell in card["cells"].as_array().unwrap() {
        assert_eq!(
            cell["finish"] == "context_full",
            cell["task"] == "house",
            "{cell}"
        );
    }
    assert_eq!(
        card["suites"]["wordy"]["cohorts"][0]["excluded_attempts"],
        0
    );
}

fn more_slots_keep_the_context_of_the_first_cells(project: &Project) {
    write_wordy_task(project, "snow", 1);
    for (slots, n) in [(1, 1), (2, 2)] {
        let pipeline = format!(
            "model: {{path: {WEIGHTS}}}\nserve: {{engine: llama.cpp, slots: {slots}}}\n\
             warmup: []\nlimits: {{turns: 1, tokens: 4}}\nsuites: {{wordy: {{n: {n}, tasks: [snow]}}}}"
        );
        std::fs::write(project.path("pipelines/slots.yaml"), pipeline).unwrap();
        let built = stages(&project.mmbt(&["build", "slots"]), "built");
        assert_eq!(built.iter().filter(|stage| *stage == "run").count(), 1);
    }
    assert_eq!(
        project
            .read("benchmarks/slots/ledger.jsonl")
            .matches(r#""context":8192,"finish""#)
            .count(),
        2
    );
}

fn items_are_asked_and_scored(project: &Project) {
    let folder = project.path("rules/suites/capitals");
    std::fs::create_dir_all(&folder).unwrap();
    let table = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/e2e/datasets/files/capitals.xlsx"
    );
    std::fs::copy(table, folder.join("capitals.xlsx")).unwrap();
    let definition = "data: capitals.xlsx\nprompt: '{{ question }}'\nanswer: '{{ answer }}'\n\
                      score: contains";
    std::fs::write(folder.join("dataset.yaml"), definition).unwrap();
    let pipeline = format!(
        "model: {{path: {WEIGHTS}}}\n\
         serve: {{engine: llama.cpp, context: 2048, slots: 2, \
                  args: [--chat-template-file, model/tools.jinja], files: [model/tools.jinja]}}\n\
         sampling: {{temperature: 0}}\nlimits: {{tokens: 40}}\n\
         suites: {{capitals: {{}}, quick: {{limit: 1, groups: [tools-single]}}}}"
    );
    std::fs::write(project.path("pipelines/items.yaml"), pipeline).unwrap();
    project.mmbt(&["build", "items"]);

    let card: Json =
        serde_json::from_str(&project.read("benchmarks/items/scorecard.json")).unwrap();
    let cohort = |suite: &str| &card["suites"][suite]["cohorts"][0];
    // Even this model knows these.
    assert_eq!(cohort("capitals")["raw"], 5, "{}", card["cells"]);
    assert_eq!(cohort("quick")["unscored"], 0);
    assert_eq!(project.mmbt(&["verify", "items", "--strict"])["ok"], true);
}

/// Returns production's port.
fn write_operated_pipeline(project: &Project) -> u16 {
    let port = free_port();
    let serve = format!(
        "llama-server --model {WEIGHTS} --alias in-production --port {port} --ctx-size 2048 --parallel 1 --chat-template-file model/tools.jinja"
    );
    let scripts = [
        ("start.sh", format!("echo start >>history\n{serve} >production.log 2>&1 &\necho $! >production.pid")),
        ("stop.sh", "echo stop >>history\npid=$(cat production.pid)\nrm production.pid\nkill $pid\nwhile [ -e /proc/$pid/cwd ]; do sleep 0.05; done".to_owned()),
    ];
    for (name, script) in scripts.iter() {
        std::fs::write(project.path(name), script).unwrap();
    }
    let pipeline = format!(
        "model: {{path: {WEIGHTS}}}
serve:
  engine: llama.cpp
  context: 1024
  replicas: [{{}}, {{}}]
  args: [--chat-template-file, model/tools.jinja]
  operational_args: [--threads, 1]
  files: [model/tools.jinja]
warmup: [chat]
sampling: {{temperature: 0}}
limits: {{turns: 1, tokens: 60}}
bench: {{concurrency: [2], batch_prompt_tokens: 48, output_tokens: 8, repeats: 1}}
suites: {{smoke: {{n: 2, tasks: [echo]}}}}
production:
  stop: sh stop.sh
  start: sh start.sh
  files: [model/tools.jinja]
  checks:
    - {{http: 'http://127.0.0.1:{port}/health'}}
    - {{serves: 'http://127.0.0.1:{port}/v1', model: in-production, context: 2048}}
"
    );
    std::fs::write(project.path("pipelines/operated.yaml"), pipeline).unwrap();
    port
}

/// Kills a build once it has printed `cue` and the ledger has `entry`, and waits for the guardian.
fn kill_at(project: &Project, cue: &str, entry: &str) {
    let mut build = project
        .command(&["build", "operated"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(build.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let before: Vec<_> = lines.by_ref().take_while(|line| line != cue).collect();
    assert!(
        build.try_wait().unwrap().is_none(),
        "the build ended before {cue}: {before:#?}"
    );
    wait_until(entry, || {
        project
            .read("benchmarks/operated/ledger.jsonl")
            .contains(entry)
    });
    build.kill().unwrap();
    build.wait().unwrap();
    wait_until("the guardian has closed the lease", || {
        !project.path("state/mmbt/lease/journal.json").exists()
    });
}

fn production_comes_back_after_a_kill_at_each_stage(project: &Project) {
    let port = write_operated_pipeline(project);
    assert!(project.shell("sh start.sh"));
    wait_until("production is up", || lists_production(port));
    let bench = "operated:bench/concurrency/2";
    let kills = [
        ("stopping production", "lease"),
        ("operated:deploy", "evidence/deploy/"),
        ("operated:warmup", "evidence/warmup/"),
        (bench, "evidence/bench/"),
        (bench, "evidence/run/"),
        ("starting production", "lease"),
    ];
    for (round, (cue, entry)) in kills.into_iter().enumerate() {
        kill_at(project, cue, entry);
        assert!(lists_production(port), "after a kill at {cue}");
        assert_eq!(project.servers(), 1, "after a kill at {cue}");
        assert_eq!(
            project.read("history"),
            format!("start\n{}", "stop\nstart\n".repeat(round + 1))
        );
    }

    let check =
        format!("    - {{tool_call: 'http://127.0.0.1:{port}/v1', model: in-production}}\n");
    std::fs::write(
        project.path("pipelines/operated.yaml"),
        project
            .read("pipelines/operated.yaml")
            .replace("n: 2", "n: 3")
            + &check,
    )
    .unwrap();
    project.mmbt(&["build", "operated"]);
    let card: Json =
        serde_json::from_str(&project.read("benchmarks/operated/scorecard.json")).unwrap();
    let restores = card["restores"].as_array().unwrap();
    assert_eq!(restores.len(), kills.len() + 1);
    assert!(
        restores.iter().all(|restore| restore["ok"] == true),
        "{restores:#?}"
    );
    assert!(
        restores[kills.len()]["steps"]
            .to_string()
            .contains("tool_call")
    );
    assert_eq!(
        (
            card["cells"].as_array().unwrap().len(),
            &card["speed"][0]["completion_tokens"]["median"]
        ),
        (3, &8.0.into())
    );
    assert_eq!(project.mmbt(&["verify", "operated"])["ok"], true);
}

/// The first campaign makes the weights.
pub fn campaigns(project: &Project) {
    the_new_projects_campaign_runs_once(project);
    cells_that_fit_alone_are_not_failed_by_a_shared_cache(project);
    more_slots_keep_the_context_of_the_first_cells(project);
    items_are_asked_and_scored(project);
    production_comes_back_after_a_kill_at_each_stage(project);

    assert!(project.shell("kill $(cat production.pid) && rm production.pid"));
    wait_until("production is gone", || project.servers() == 0);
}
