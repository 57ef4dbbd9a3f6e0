//! A task's files, as Harbor and mmbt read them.

use super::fixtures::*;

fn lab() -> Lab {
    let lab = lab_with(&[]);
    write_task(&lab, "scratch", "hello", WRITE_BLUE, IS_BLUE);
    lab
}

#[test]
fn what_harbor_takes_and_mmbt_cannot_honour_is_refused_by_name() {
    let cases = [
        (
            "[environment]\ngpus = 1",
            "task.toml:2: environment.gpus: mmbt does not support GPUs",
        ),
        (
            "[environment]\nnetwork_mode = \"allowlist\"\nallowed_hosts = [\"example.com\"]",
            "an allowlist of hosts",
        ),
        (
            "[[environment.mcp_servers]]\nname = \"a\"\ntransport = \"stdio\"\ncommand = \"a\"",
            "MCP servers",
        ),
        (
            "[environment.healthcheck]\ncommand = \"true\"",
            "a health check",
        ),
        ("[environment]\nskills_dir = \"/skills\"", "skills"),
        (
            "[verifier]\nenvironment_mode = \"separate\"",
            "verifier.environment_mode",
        ),
        (
            "[verifier]\nnetwork_mode = \"no-network\"",
            "a network other than the environment's",
        ),
        (
            "[verifier.env]\nKEY = \"${KEY}\"",
            "task.toml:2: verifier.env.KEY: mmbt does not support variables",
        ),
        ("[[steps]]\nname = \"one\"", "a task of several steps"),
    ];
    let lab = lab();
    let mut folders = Vec::new();
    for (number, (settings, complaint)) in cases.iter().enumerate() {
        let name = format!("case{number}");
        write_task(&lab, "scratch", &name, WRITE_BLUE, IS_BLUE);
        lab.write(&file(&name, "steps/one/instruction.md"), WRITE_BLUE);
        lab.write(&file(&name, "task.toml"), settings);
        lab.pipeline(&format!("suites: {{own: {{n: 1, tasks: [{name}]}}}}"));
        lab.mmbt(&["plan"])
            .exits(2)
            .complains(complaint)
            .complains("leave the task out");
        folders.push(file(&name, ""));
    }
    read_by_harbor(&lab, &folders);

    lab.pipeline("suites: {own: {n: 1, tasks: [hello]}}");
    lab.mmbt(&["plan"]).exits(0);
    lab.write(
        &file("hello", "environment/docker-compose.yaml"),
        "services: {}",
    );
    lab.mmbt(&["plan"])
        .exits(2)
        .complains("docker-compose.yaml: mmbt does not support Docker Compose");
}

#[test]
fn a_broken_task_is_named_with_its_place() {
    for (settings, complaint) in [
        ("[agent]\ntimeout_sec = ", "hello/task.toml:2:"),
        (
            "\n[agent]\ntimeout_sec = -1",
            "task.toml:3: agent.timeout_sec: this must be a number above 0",
        ),
        (
            "[environment]\nnetwork_mode = \"no_network\"",
            "did you mean `no-network`?",
        ),
        (
            "[environment]\nmemory = \"lots\"",
            "environment.memory: this must be a size",
        ),
        ("environment = 3", "environment: this must be a table"),
    ] {
        let lab = lab();
        lab.write(&file("hello", "task.toml"), settings);
        lab.mmbt(&["plan"]).exits(2).complains(complaint);
    }
    for name in [
        "task.toml",
        "instruction.md",
        "environment/Dockerfile",
        "tests/test.sh",
    ] {
        let lab = lab();
        std::fs::remove_file(lab.path(&file("hello", name))).unwrap();
        lab.mmbt(&["plan"]).exits(2).complains(&file("hello", name));
    }
}

#[test]
fn another_task_cannot_mount_its_tests() {
    let lab = lab();
    lab.task("own/plain", WRITE_BLUE, BLUE);
    for folder in ["../hello", "../hello/tests"] {
        lab.write(
            &file("plain", "task.yaml"),
            format!("mounts: {{/data: {folder}}}"),
        );
        lab.mmbt(&["plan"])
            .exits(2)
            .complains("would show the model a grader's key");
    }
}

#[test]
fn the_plan_holds_what_harbor_reads_however_the_files_were_saved() {
    let instruction = "<!-- A Canary: 1234 -->\n# canary too\n\n# Paint\nThe canary stays blue.\n";
    let Some(port) = Port::with(&[("hello", instruction, IS_BLUE)]) else {
        return;
    };
    let lab = &port.lab;
    let settings = "version = \"1.0\"\n[metadata]\ntags = [\"paint\"]\n[agent]\ntimeout_sec = 750.0\n[verifier]\n\
        timeout_sec = 120.0\n[environment]\ncpus = 1\nmemory = \"2G\"\nstorage = \"10G\"\ngpus = 0\nallow_internet = false\n";
    lab.write(&file("hello", "task.toml"), settings);
    let theirs = read_by_harbor(lab, &[file("hello", "")]);
    lab.mmbt(&["build", "demo:plan"]).exits(0);
    let plans = files_under(&lab.path("benchmarks/demo/rules"));
    let read = |name: &str| {
        plans
            .iter()
            .find(|(path, _)| path.ends_with(name))
            .unwrap()
            .1
            .clone()
    };
    let task = &serde_json::from_slice::<Json>(&read("plan.json")).unwrap()["design"]["suites"]["own"]
        ["tasks"]["hello"];
    assert_eq!(
        task["harbor"]["settings"],
        json!({"cpus": 1.0, "memory_mb": 2048})
    );
    assert_eq!(read("prompt.md"), b"# Paint\nThe canary stays blue.\n");
    if let Some(theirs) = theirs.as_ref().map(|all| &all[0]) {
        assert_eq!(
            theirs["instruction"].as_str().unwrap().as_bytes(),
            read("prompt.md")
        );
        assert_eq!(theirs["environment"]["network_mode"], "no-network");
        assert_eq!(
            theirs["environment"]["memory_mb"],
            task["harbor"]["settings"]["memory_mb"]
        );
        assert_eq!(
            theirs["agent"]["timeout_sec"].as_f64(),
            task["limits"]["wall_s"].as_f64()
        );
        assert_eq!(
            theirs["verifier"]["timeout_sec"].as_f64(),
            task["grader"]["checks"][0]["timeout_s"].as_f64()
        );
    }
    for (name, text) in [("task.toml", settings), ("instruction.md", instruction)] {
        lab.write(
            &file("hello", name),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        );
    }
    assert_eq!(
        lab.mmbt(&["plan", "demo:plan", "--json"])
            .exits(0)
            .with_status("stale"),
        NONE
    );
}
