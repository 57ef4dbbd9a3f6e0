//! Campaigns on a real Ollama: one that mmbt starts, and one that runs already.

use crate::project::{Project, WEIGHTS, free_port, wait_until};
use serde_json::Value as Json;

/// It has a template with tools, and a context of 1024.
const MODELFILE: &str = include_str!("Modelfile");

/// Only the likeliest token is left, so the temperature does nothing if `top_k` is in force.
const SAMPLING: &str = "sampling: {temperature: 5, top_k: 1, seed: 42}";

fn scorecard(project: &Project, folder: &str) -> Json {
    serde_json::from_str(&project.read(&format!("{folder}/scorecard.json"))).unwrap()
}

fn assert_true_settings(project: &Project, folder: &str, context: u64) {
    let card = scorecard(project, folder);
    assert_eq!(card["context"]["tokens"], context);
    assert_eq!(card["context"]["source"], "server");
    assert!(
        project
            .read(&format!("{folder}/scorecard.md"))
            .contains("top_k")
    );

    let capitals = &card["suites"]["capitals"]["cohorts"][0];
    assert!(capitals["raw"].as_u64() >= Some(4), "{}", card["cells"]);
    let smoke = &card["suites"]["smoke"]["cohorts"][0];
    assert_eq!(
        (&smoke["cells"], &smoke["unscored"]),
        (&1.into(), &0.into())
    );
}

fn a_private_ollama_serves_a_gguf(project: &Project) {
    let modified = || {
        project
            .path(WEIGHTS)
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = modified();
    let pipeline = format!(
        "model: {{path: {WEIGHTS}}}\n\
         serve: {{engine: ollama, modelfile: model/Modelfile, context: 2048, slots: 2}}\n\
         {SAMPLING}\nwarmup: [chat]\nlimits: {{turns: 1, tokens: 40}}\n\
         suites: {{capitals: {{}}, smoke: {{tasks: [echo]}}}}"
    );
    std::fs::write(project.path("pipelines/ollama.yaml"), pipeline).unwrap();
    project.mmbt(&["build", "ollama"]);

    assert_true_settings(project, "benchmarks/ollama", 2048);
    assert!(project.read("pipelines/ollama.lock").contains("libggml"));
    assert_eq!(project.mmbt(&["verify", "ollama", "--strict"])["ok"], true);
    assert_eq!(project.servers(), 0);
    assert_eq!(modified(), before);
}

/// Returns its URL.
fn start_the_user_s_ollama(project: &Project) -> String {
    let host = format!("127.0.0.1:{}", free_port());
    let ollama = format!(
        "env HOME=\"$PWD/home\" OLLAMA_MODELS=\"$PWD/home/models\" OLLAMA_HOST={host} \
         OLLAMA_NO_CLOUD=1 ollama"
    );
    assert!(project.shell(&format!(
        "{ollama} serve >ollama.log 2>&1 & echo $! >production.pid"
    )));
    wait_until("Ollama is up", || {
        project.shell(&format!("{ollama} list >/dev/null 2>&1"))
    });
    assert!(project.shell(&format!(
        "{ollama} create smol -f model/Modelfile 2>/dev/null"
    )));
    format!("http://{host}")
}

fn the_readme_s_example_has_true_settings(project: &Project, url: &str) {
    project.mmbt(&["init", "mine", "--endpoint", url]);
    assert!(project.shell("cp -r rules/suites/capitals mine/rules/suites/"));
    let pipeline = project
        .read("mine/pipelines/demo.yaml")
        .replace("sampling: {temperature: 0.7, seed: 42}", SAMPLING)
        .replace("turns: 20", "turns: 1, tokens: 40")
        .replace("smoke: {n: 3}", "smoke: {tasks: [echo]}\n  capitals: {}");
    // The doctor tries the tools, in far fewer tokens than this model spends on their probe.
    let pipeline = pipeline + "warmup: [chat]\n";
    std::fs::write(project.path("mine/pipelines/demo.yaml"), pipeline).unwrap();
    project.mmbt(&["-C", "mine", "build"]);

    assert_true_settings(project, "mine/benchmarks/demo", 1024);
    assert_eq!(
        project.mmbt(&["-C", "mine", "verify", "--strict"])["ok"],
        true
    );
}

fn the_doctor_sees_that_prompts_are_cut(project: &Project, url: &str) {
    let output = project
        .command(&["doctor", url, "--json"])
        .output()
        .unwrap();
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{report}");
    assert_eq!(report["server"], "Ollama");
    assert_eq!(report["context"], 1024);
    assert_eq!(report["facts"]["quantisation"], "Q8_0");
    assert!(report["problems"].to_string().contains("cuts"), "{report}");
}

/// They use the weights and the data set of the campaigns on llama.cpp.
pub fn campaigns(project: &Project) {
    std::fs::write(project.path("model/Modelfile"), MODELFILE).unwrap();
    let capitals = "rules/suites/capitals/dataset.yaml";
    let briefly = project.read(capitals).replace(
        "{{ question }}",
        "{{ question }} Answer in one short sentence.",
    );
    std::fs::write(project.path(capitals), briefly).unwrap();
    a_private_ollama_serves_a_gguf(project);

    let url = start_the_user_s_ollama(project);
    the_readme_s_example_has_true_settings(project, &url);
    the_doctor_sees_that_prompts_are_cut(project, &url);
}
