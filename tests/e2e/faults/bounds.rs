//! A cell that takes too much memory, too many processes or too much disk harms nothing but itself.
//! Every bound here is low and every runaway ends by itself, so that a fault cannot harm the machine either.

use super::kit::*;
use super::namespaces::{Mount, in_namespaces};
use crate::support::server::Response;
use crate::support::{Lab, Ran, wait_until};
use serde_json::{Value as Json, json};
use std::os::unix::process::CommandExt;

const TAKE_MEMORY: &str = "python3 -c 'import time; kept = b\"x\" * (300 << 20); time.sleep(20)'";
const TAKE_PROCESSES: &str = "for i in {1..300}; do sleep 20 & done; wait";
const TAKE_THREADS: &str = "python3 -c 'import threading, time; [threading.Thread(target=time.sleep, args=[20]).start() for _ in range(300)]'";
const TAKE_DISK: &str = "(yes | head -c 100M; sleep 2) >log.txt";
const LOW_BOUNDS: &str = "sandbox: {memory_mb: 100, processes: 60, disk_mb: 20}";

/// Each runaway, and the bound that it meets.
const RUNAWAYS: [(&str, &str, &str); 13] = [
    ("memory", TAKE_MEMORY, "memory_mb"),
    (
        "shm",
        "head -c 300M /dev/zero >/dev/shm/large; sleep 1",
        "memory_mb",
    ),
    (
        "memfd",
        "python3 -c 'import os, time; f = os.memfd_create(\"m\"); [os.write(f, bytes(1 << 20)) for _ in range(300)]; time.sleep(20)'",
        "memory_mb",
    ),
    ("processes", TAKE_PROCESSES, "processes"),
    ("threads", TAKE_THREADS, "processes"),
    (
        "orphans",
        "for i in {1..200}; do (setsid sleep 20 &); done",
        "processes",
    ),
    (
        "tree",
        "f() { if [ $1 = 0 ]; then sleep 20; else f $(($1 - 1)) | f $(($1 - 1)); fi; }; f 7",
        "processes",
    ),
    (
        "background",
        "(sleep 0.2; for i in {1..300}; do sleep 20 & done; wait) >/dev/null & \nbash sleep 2",
        "processes",
    ),
    ("disk", TAKE_DISK, "disk_mb"),
    (
        "tmp",
        "mkdir /tmp/d; chmod 300 /tmp/d; head -c 100M /dev/zero >/tmp/d/large",
        "disk_mb",
    ),
    ("reserved", "fallocate -l 100M large", "disk_mb"),
    (
        "pieces",
        "head -c 40M /dev/zero | split -b 32K -a 4",
        "disk_mb",
    ),
    (
        "nameless",
        "exec 3>gone; rm gone; (head -c 100M /dev/zero; sleep 2) >&3",
        "disk_mb",
    ),
];

fn bounds_hit(lab: &Lab, task: &str) -> Json {
    let attempt = cell(lab, task)["attempt"].as_str().unwrap().to_owned();
    lab.json(&format!("benchmarks/demo/{attempt}/receipt.json"))["circumstances"]["bounds_hit"]
        .clone()
}

fn lab_of_runaways() -> Lab {
    let lab = lab_with(&[(
        "honest",
        "bash for i in {1..100}; do sleep 0.01 || exit; done; echo blue >answer.txt",
        BLUE,
    )]);
    for (name, command, _) in RUNAWAYS {
        let prompt = format!("{WRITE_BLUE}\nbash {command}\nbash echo more >more.txt");
        lab.task(
            &format!("own/{name}"),
            &prompt,
            &format!("{BLUE}, {{file: more.txt}}"),
        );
    }
    serve_with(&lab, "slots: 3");
    append(&lab, PIPELINE, LOW_BOUNDS);
    lab
}

#[track_caller]
fn assert_each_met_its_own_bound(lab: &Lab) {
    for (name, _, key) in RUNAWAYS {
        let told = answers(lab, name).concat();
        assert!(told.contains("over the limit of"), "{name}: {told}");
        let bound = json!({"memory_mb": 100, "processes": 60, "disk_mb": 20})[key].clone();
        assert_eq!(bounds_hit(lab, name), json!({key: bound}), "{name}: {told}");
        assert_eq!(ending(lab, name), "pass done", "{name}: {told}");
    }
    assert_eq!(ending(lab, "honest"), "pass done");
    assert_eq!(bounds_hit(lab, "honest"), Json::Null);
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
    assert_eq!(std::fs::read_dir(lab.path("cache/tmp")).unwrap().count(), 0);
}

#[test]
fn a_runaway_is_stopped_and_told_why_and_its_cell_goes_on() {
    let lab = lab_of_runaways();
    lab.build().complains("went over");
    assert_each_met_its_own_bound(&lab);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn the_bounds_hold_for_a_user_who_is_not_root_who_also_reads_locked_files() {
    const NOBODY: u32 = 65534;
    let lab = lab_of_runaways();
    let checks =
        "{file: d/answer.txt}, {each: 'd', has: [answer.txt]}, {run: test $(stat -c %a d) = 0}";
    lab.task(
        "own/locked",
        "write d/answer.txt blue\nbash ln -s /mmbt d/out; chmod 000 d/answer.txt d",
        checks,
    );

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
    let mut build = std::process::Command::new(binary);
    build
        .arg("build")
        .current_dir(&lab.root)
        .env_clear()
        .stdout(std::process::Stdio::piped());
    build.envs(
        lab.command(&[])
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    if nix::unistd::geteuid().is_root() {
        for entry in walkdir::WalkDir::new(lab.outer.path()) {
            std::os::unix::fs::chown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        build.uid(NOBODY).gid(NOBODY);
    }

    let ran = Ran::of(build.stderr(std::process::Stdio::piped()));
    if ran.stderr.contains("needs user namespaces") {
        return super::toolchains::skip("this machine gives user namespaces only to root");
    }
    ran.exits(0);
    assert_each_met_its_own_bound(&lab);
    assert_eq!(ending(&lab, "locked"), "pass done");
}

#[test]
fn a_grader_outlives_a_runaway_program_and_gives_its_verdict() {
    let lab = lab_with(&[]);
    let programs = [
        ("memory", TAKE_MEMORY),
        ("processes", TAKE_PROCESSES),
        ("disk", "exec head -c 400M /dev/zero >log"),
    ];
    for (name, program) in programs {
        lab.task(
            &format!("own/{name}"),
            &format!("write solve.sh {program}"),
            "{grader: bash $MMBT_KEY/grade.sh}",
        );
        let grader = r#"if bash solve.sh; then echo '{"verdict": "pass"}'; else echo '{"verdict": "fail"}'; fi"#;
        lab.write(&format!("rules/suites/own/{name}/key/grade.sh"), grader);
    }
    append(&lab, PIPELINE, LOW_BOUNDS);

    lab.build();
    for (name, _) in programs {
        assert_eq!(ending(&lab, name), "fail done", "{name}");
        assert_has(
            &lab.read(&format!("benchmarks/demo/grades/own/{name}/1.log")),
            "over the limit of",
        );
    }
}

#[test]
fn what_takes_no_room_does_not_count() {
    let forks = "python3 -c 'import os, time; kept = b\"x\" * (40 << 20); [os.fork() for _ in range(3)]; time.sleep(1)'";
    let reserve = "python3 -c 'import mmap, time; kept = mmap.mmap(-1, 1 << 30); time.sleep(0.3)'";
    let links = "head -c 15M /dev/zero >a; ln a b; ln a c; truncate -s 5G hole; echo more >>given; sleep 0.3";
    let lab = lab_with(&[(
        "hello",
        &format!("bash {forks}\nbash {reserve}\nbash {links}\n{WRITE_BLUE}"),
        BLUE,
    )]);
    lab.write("rules/suites/own/hello/input/given", vec![b'x'; 25 << 20]);
    append(&lab, PIPELINE, LOW_BOUNDS);
    lab.build();
    assert_eq!(answers(&lab, "hello")[..3], ["(no output)"; 3]);
}

#[test]
fn a_bound_is_in_the_key_only_when_it_is_set() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    lab.build();
    append(&lab, PIPELINE, "sandbox: {}");
    assert_eq!(measured(&lab), NONE);
    lab.edit(PIPELINE, "sandbox: {}", "sandbox: {disk_mb: 50}");
    assert_eq!(measured(&lab), ["hello/1"]);
    assert_eq!(measured(&lab), NONE);
    lab.edit(PIPELINE, "disk_mb: 50", "disk_mb: 0");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("demo.yaml")
        .complains("disk_mb");
    lab.edit(PIPELINE, "disk_mb: 0", "docker: , disk_mb: 50");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("demo.yaml")
        .complains("image");
}

#[test]
fn the_default_bound_on_processes_leaves_most_of_the_users_limit_to_the_others() {
    let lab = lab_with(&[(
        "hello",
        "bash for i in {1..600}; do sleep 20 & done; wait",
        BLUE,
    )]);
    let mut build = lab.command(&["build"]);
    let limit = || {
        Ok(nix::sys::resource::setrlimit(
            nix::sys::resource::Resource::RLIMIT_NPROC,
            2000,
            2000,
        )?)
    };
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe { build.pre_exec(limit) };
    Ran::of(&mut build).exits(0);
    assert_eq!(bounds_hit(&lab, "hello"), json!({"processes": 500}));
    assert_eq!(ending(&lab, "hello"), "fail done");
}

#[test]
fn only_the_workspace_tmp_and_shared_memory_can_be_written() {
    let elsewhere = "bash for f in /new /dev/new /etc/new /etc/passwd /run/new /usr/new; do (echo x >>$f) 2>/dev/null && echo $f; done; true";
    let shared = "bash echo x >/dev/null && python3 -c 'import multiprocessing; multiprocessing.Lock()' && touch /dev/shm/x";
    let lab = lab_with(&[(
        "hello",
        &format!("write /app/answer.txt blue\n{elsewhere}\n{shared}"),
        BLUE,
    )]);
    lab.build();
    let told = answers(&lab, "hello");
    assert_has(&told[0], "Read-only file system");
    assert_eq!(told[1..3], ["(no output)"; 2]);
}

#[test]
fn a_cell_that_would_fill_a_small_disk_gets_one_attempt_and_a_verdict() {
    in_namespaces(
        "a_cell_that_would_fill_a_small_disk_gets_one_attempt_and_a_verdict",
        || {
            let lab = Lab::empty();
            let _disk = Mount::tmpfs(lab.outer.path(), 200 << 20);
            let honest = "bash for i in {1..100}; do head -c 50K /dev/zero >$i || exit; sleep 0.01; done; echo blue >answer.txt";
            lab.task("own/honest", honest, BLUE);
            lab.task("own/idle", "bash yes >log.txt", BLUE);
            lab.task(
                "own/noise",
                &format!("{WRITE_BLUE}\nbash cat /dev/urandom >a.bin"),
                "{run: grep blue answer.txt}",
            );
            lab.task(
                "own/late",
                &format!("bash yes >/tmp/log.txt\n{WRITE_BLUE}"),
                BLUE,
            );
            lab.task(
                "own/program",
                "write solve.sh yes >log.txt",
                "{run: bash solve.sh}",
            );
            lab.pipeline("suites: {own: {n: 1}}");
            serve_with(&lab, "slots: 2");

            lab.build();
            let endings =
                ["honest", "idle", "noise", "late", "program"].map(|task| ending(&lab, task));
            assert_eq!(
                endings,
                [
                    "pass done",
                    "fail done",
                    "pass done",
                    "pass done",
                    "fail done"
                ]
            );
            assert_eq!(lab.cohort()["excluded_attempts"], 0);
            assert_eq!(measured(&lab), NONE);
        },
    );
}

#[test]
fn a_disk_that_another_program_fills_for_a_moment_is_not_held_against_the_model() {
    in_namespaces(
        "a_disk_that_another_program_fills_for_a_moment_is_not_held_against_the_model",
        || {
            let lab = Lab::empty();
            let disk = Mount::tmpfs(lab.outer.path(), 16 << 20);
            // Only the first attempt gets these steps, each of which waits for the test.
            let steps = "touch one; until [ -e two ]; do sleep 0.01; done; head -c 1M /dev/zero >large; sleep 0.5; \
                     touch three; until [ -e four ]; do sleep 0.01; done; exit 1";
            let is_first = std::sync::atomic::AtomicBool::new(true);
            lab.server.intercept(move |request| {
                let is_first =
                    request.is_task() && is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
                is_first.then(|| Response::call(request, "bash", json!({"command": steps})))
            });
            lab.task("own/hello", WRITE_BLUE, BLUE);
            lab.pipeline("suites: {own: {n: 1}}");

            let build = Background::build(&lab);
            let find = |name: &str| {
                let mut entries = walkdir::WalkDir::new(lab.path("cache/tmp"))
                    .into_iter()
                    .flatten();
                entries
                    .find(|entry| entry.file_name() == name)
                    .map(walkdir::DirEntry::into_path)
            };
            wait_until("the command runs", || find("one").is_some());
            let workspace = find("one").unwrap().parent().unwrap().to_owned();
            assert!(std::fs::write(disk.0.join("ballast"), vec![1; 17 << 20]).is_err());
            std::fs::write(workspace.join("two"), "").unwrap();
            wait_until("the command has met the full disk", || {
                find("three").is_some()
            });
            std::fs::remove_file(disk.0.join("ballast")).unwrap();
            std::fs::write(workspace.join("four"), "").unwrap();

            build.finish().exits(0);
            assert_eq!(ending(&lab, "hello"), "pass done");
            assert_eq!(lab.cohort()["excluded_attempts"], 1);
        },
    );
}
