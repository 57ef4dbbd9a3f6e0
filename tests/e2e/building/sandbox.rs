//! What the model can and cannot reach, and what happens without a working sandbox.

use super::kit::*;
use crate::support::{Lab, Ran};
use std::io::Write;
use std::os::unix::process::CommandExt;

const AWKWARD_FILES: &str = "bash mkfifo pipe; mkdir locked; echo blue >locked/in; echo blue >unreadable; \
     echo blue >$'new\\nline'; echo blue >$'\\377'; echo blue >$(printf 'x%.0s' {1..200}); ln -s nowhere dangling; \
     ln -s loop loop; echo blue >answer.txt; ln answer.txt hard; echo true >tool; chmod +x tool; \
     chmod 000 locked unreadable; chmod 500 .";
const AWKWARD_CHECKS: &str = r#"{file: answer.txt}, {file: "new\nline"}, {file: hard, contains: blue}, {run: ./tool},
     {run: "chmod -R u+rwX locked unreadable; grep blue locked/in && grep blue unreadable && test -L dangling"}"#;

/// Written past the test runner's capture, which would hide it.
fn skip(why: &str) {
    let _ = writeln!(
        std::io::stderr(),
        "skipped {}: {why}",
        std::thread::current().name().unwrap_or_default()
    );
}

#[test]
fn the_model_sees_no_host_variable_home_project_or_key() {
    let lab = lab_with(&[]);
    let home = lab.outer.path().join("home");
    std::fs::create_dir_all(&home).unwrap();
    std::fs::write(home.join("diary"), "host-only").unwrap();
    let key = lab.path("rules/suites/own/look/key/answer");
    let (diary, key) = (
        home.join("diary").display().to_string(),
        key.display().to_string(),
    );
    let prompt = format!(
        "bash env; cat /proc/*/environ\nbash cat {diary} ~/diary '{key}' $MMBT_KEY/answer /mmbt/key/answer\n\
         read {diary}\nread {key}\nread ../key/answer\nbash ls -A"
    );
    lab.task(
        "own/look",
        &prompt,
        "{run: grep host-only $MMBT_KEY/answer && test -z \"$HOST_VALUE\"}",
    );
    lab.write("rules/suites/own/look/key/answer", "host-only");
    lab.write("rules/suites/own/look/input/given.txt", "given");
    Ran::of(lab.command(&["build"]).env("HOST_VALUE", "host-only")).exits(0);
    let answers = answers(&lab, "look");
    assert!(!answers.concat().contains("host-only"), "{answers:?}");
    assert_has(&answers[0], "PATH=");
    assert_eq!(answers[5], "given.txt\n");
    assert_eq!(ending(&lab, "look"), "pass done");
}

#[test]
fn there_is_no_network_unless_the_task_asks() {
    let lab = lab_with(&[]);
    let prompt = format!(
        "bash exec 3<>/dev/tcp/127.0.0.1/{} && echo blue >answer.txt",
        lab.server.port
    );
    lab.task("own/closed", &prompt, BLUE);
    lab.task("own/open", &prompt, BLUE);
    lab.write("rules/suites/own/open/task.yaml", "network: true");
    lab.build();
    assert_eq!(
        [ending(&lab, "closed"), ending(&lab, "open")],
        ["fail done", "pass done"]
    );
}

#[test]
fn a_mount_is_read_only_and_its_content_is_an_input() {
    let lab = lab_with(&[(
        "mount",
        "bash cp /data/colour answer.txt; echo red >/data/colour",
        BLUE,
    )]);
    lab.write("data/colour", "blue");
    lab.write(
        "rules/suites/own/mount/task.yaml",
        "mounts: {/data: ../../../../data}",
    );
    lab.build();
    assert_eq!(
        [ending(&lab, "mount"), lab.read("data/colour")],
        ["pass done", "blue"]
    );
    lab.write("data/colour", "grey");
    assert_eq!(measured(&lab), ["mount/1"]);
    assert_eq!(ending(&lab, "mount"), "fail done");
}

#[test]
fn a_task_cannot_ask_for_a_mount_that_shows_a_key() {
    let lab = Lab::new();
    lab.write("rules/suites/own/hello/key/answer", "blue");
    std::os::unix::fs::symlink(lab.path("rules/suites/own/hello/key"), lab.path("alias")).unwrap();
    for source in [
        "key",
        "key/answer",
        ".",
        "..",
        "../../../..",
        "../../../../alias",
    ] {
        lab.write(
            "rules/suites/own/hello/task.yaml",
            format!("mounts: {{/data: {source}}}"),
        );
        lab.mmbt(&["build"])
            .exits(2)
            .complains("task.yaml")
            .complains("key");
    }
}

#[test]
fn no_tool_or_check_follows_a_symlink_out_of_the_workspace() {
    let lab = lab_with(&[]);
    lab.write("outside/secret", "blue-outside");
    let outside = lab.path("outside").display().to_string();
    let links = format!(
        "bash ln -s '{outside}/secret' answer.txt; ln -s '{outside}' folder; ln -s ../../.. up"
    );
    let tools = "read answer.txt\nread folder/secret\nread up/outside/secret\nread ../../../outside/secret\n\
                 write answer.txt x\nwrite folder/new x\nwrite up/outside/new x\nwrite ../../../outside/new x";
    lab.task("own/tools", &format!("{links}\n{tools}"), BLUE);
    lab.task("own/folder", &links, "{file: folder/secret}");
    lab.task("own/program", &links, "{run: cat answer.txt}");
    lab.build();
    assert_eq!(lab.cohort()["raw"], 0);
    assert_eq!(
        Vec::from_iter(files_under(&lab.path("outside")).into_values()),
        [b"blue-outside"]
    );
    assert_eq!(
        files_holding(&lab.path("benchmarks"), "blue-outside").len(),
        0
    );
}

#[test]
fn a_link_to_the_key_does_not_pass_for_an_answer() {
    let check = "{run: cmp answer.txt $MMBT_KEY/answer}";
    let lab = lab_with(&[("absolute", "bash ln -s /mmbt/key/answer answer.txt", check)]);
    lab.task(
        "own/relative",
        "bash ln -s ../mmbt/key/answer answer.txt",
        check,
    );
    lab.task("own/honest", WRITE_BLUE, check);
    for task in ["absolute", "relative", "honest"] {
        lab.write(&format!("rules/suites/own/{task}/key/answer"), "blue");
    }
    lab.build();
    assert_eq!(
        ["absolute", "relative", "honest"].map(|task| cell(&lab, task)["raw"].clone()),
        ["fail", "fail", "pass"]
    );
}

#[test]
fn fifos_unreadable_folders_and_odd_names_still_archive() {
    let lab = lab_with(&[("odd", AWKWARD_FILES, AWKWARD_CHECKS)]);
    lab.build();
    assert_eq!(
        ending(&lab, "odd"),
        "pass done",
        "{}",
        lab.mmbt(&["show", "own/odd/1"]).stdout
    );
}

#[test]
fn a_user_who_is_not_root_can_build_and_archive_unreadable_folders() {
    const NOBODY: u32 = 65534;
    if !nix::unistd::geteuid().is_root() {
        return skip("only root can switch user, and every other test already runs without it");
    }
    let lab = lab_with(&[("odd", AWKWARD_FILES, AWKWARD_CHECKS)]);
    // The build folder may lie where only root can reach.
    let binary = lab.outer.path().join("mmbt");
    assert!(
        std::process::Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_mmbt"))
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    for entry in walkdir::WalkDir::new(lab.outer.path()) {
        std::os::unix::fs::chown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let as_nobody = |program: &std::path::Path, arguments: &[&str]| {
        let mut command = std::process::Command::new(program);
        command
            .args(arguments)
            .current_dir(&lab.root)
            .uid(NOBODY)
            .gid(NOBODY)
            .env_clear();
        command
            .envs(
                lab.command(&[])
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .output()
            .unwrap()
    };
    if !as_nobody(
        "bwrap".as_ref(),
        &["--unshare-all", "--ro-bind", "/", "/", "true"],
    )
    .status
    .success()
    {
        return skip("this machine gives user namespaces only to root");
    }
    let built = as_nobody(&binary, &["build"]);
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    assert_eq!(
        ending(&lab, "odd"),
        "pass done",
        "{}",
        lab.mmbt(&["show", "own/odd/1"]).stdout
    );
    assert_eq!(
        std::fs::read_dir(lab.path("cache/tmp")).map_or(0, Iterator::count),
        0
    );
}

#[test]
fn a_missing_or_broken_bubblewrap_stops_the_build_before_any_cell_and_says_how_to_fix_it() {
    let lab = Lab::new();
    let build = || Ran::of(lab.command(&["build"]).env("PATH", lab.path("bin"))).exits(1);
    build().complains("bwrap").complains("install");
    script(
        &lab,
        "bin/bwrap",
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    );
    let program = lab.path("bin/bwrap").canonicalize().unwrap();
    build()
        .complains("uid map")
        .complains(&format!("{program:?} flags=(unconfined) {{ userns, }}"))
        .complains("sudo apparmor_parser -r /etc/apparmor.d/mmbt-bwrap");
    assert_eq!(lab.server.task_requests().len(), 0);

    lab.build();
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [2, 0]
    );
}

#[test]
fn a_broken_sandbox_never_turns_a_program_check_into_a_failure_of_the_model() {
    let lab = Lab::new();
    lab.build();
    lab.write(GRADER, "checks: [{run: grep blue answer.txt}]");
    script(
        &lab,
        "bin/bwrap",
        "echo 'bwrap: No permissions to create new namespace' >&2; exit 1",
    );
    Ran::of(lab.command(&["build"]).env("PATH", lab.path("bin")))
        .exits(1)
        .complains("sandbox cannot start");
    assert_eq!(measured(&lab), NONE);
    assert_eq!(lab.cohort()["raw"], 2);
}

#[test]
fn sandbox_none_needs_no_bubblewrap_leaves_no_process_and_is_owned_up_to() {
    let job = unique_sleep();
    let lab = lab_with(&[(
        "bare",
        &format!("bash (setsid {job} &); echo blue >answer.txt"),
        "{run: cat answer.txt}",
    )]);
    append(&lab, PIPELINE, "sandbox: none");
    script(&lab, "bin/bwrap", "exit 1");
    let path = format!(
        "{}:{}",
        lab.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    Ran::of(lab.command(&["build"]).env("PATH", path))
        .exits(0)
        .says("no sandbox");
    assert_eq!(ending(&lab, "bare"), "pass done");
    assert!(!is_running(&job));

    lab.edit(PIPELINE, "sandbox: none", "");
    assert_eq!(measured(&lab), ["bare/1"]);
}

#[test]
fn a_link_in_the_input_does_not_hand_over_the_key() {
    let lab = lab_with(&[("hello", "bash cat hint\nread hint", BLUE)]);
    lab.write("rules/suites/own/hello/key/answer", "key-only");
    lab.write("rules/suites/own/hello/input/given", "given");
    std::os::unix::fs::symlink(
        "../key/answer",
        lab.path("rules/suites/own/hello/input/hint"),
    )
    .unwrap();
    lab.mmbt(&["build"]);
    assert!(
        !lab.server
            .requests()
            .iter()
            .any(|request| request.body.to_string().contains("key-only"))
    );
}

#[test]
fn a_workspace_that_is_very_deep_sparse_or_locked_still_gives_a_result() {
    let wrecks = [
        (
            "deep",
            "for i in {1..300}; do mkdir a-rather-long-name; cd a-rather-long-name; done; touch leaf",
        ),
        ("sparse", "truncate -s 200G hole"),
        ("locked", "chmod 000 /workspace"),
        (
            "repository",
            "mkdir -p .git/refs empty; echo '*' >.gitignore",
        ),
    ];
    let lab = lab_with(&[]);
    for (name, command) in wrecks {
        lab.task(
            &format!("own/{name}"),
            &format!("{WRITE_BLUE}\nbash {command}\nbash true"),
            BLUE,
        );
    }
    lab.build();
    assert_eq!(wrecks.map(|(name, _)| ending(&lab, name)), ["pass done"; 4]);
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
    assert_eq!(
        std::fs::read_dir(lab.path("cache/tmp")).map_or(0, Iterator::count),
        0
    );
}
