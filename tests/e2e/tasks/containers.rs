//! Docker and Podman as sandboxes: bubblewrap's guarantees, a pin, limits, and nothing left behind.

use super::images::{Image, skip};
use super::kit::*;
use crate::support::{Lab, Ran, wait_until};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::sync::Arc;

macro_rules! on_both_engines {
    ($($test:ident,)*) => {
        mod docker { $(#[test] fn $test() { super::$test("docker") })* }
        mod podman { $(#[test] fn $test() { super::$test("podman") })* }
    };
}

on_both_engines! {
    the_model_sees_no_host_variable_home_key_or_network_and_the_grader_sees_the_key,
    a_background_process_lives_between_calls_and_a_timeout_kills_it,
    the_pin_outlasts_a_moved_tag_until_it_is_moved_too,
    the_limits_on_memory_and_processes_hold_and_the_model_goes_on,
    the_limit_on_disk_holds_and_the_model_goes_on,
    no_container_is_left_after_a_kill,
    reproduce_grades_in_the_pinned_image_and_says_when_it_is_gone,
    a_missing_program_or_image_is_found_before_production_stops,
    check_and_grade_use_the_image_and_a_missing_program_is_unscored,
}

fn the_model_sees_no_host_variable_home_key_or_network_and_the_grader_sees_the_key(
    engine: &'static str,
) {
    let lab = lab_with(&[]);
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    image.confine(&lab, "");
    let home = lab.outer.path().join("home");
    std::fs::write(home.join("diary"), "host-only").unwrap();
    // Docker's client hands these settings to every container.
    std::fs::create_dir(home.join(".docker")).unwrap();
    let proxies = r#"{"proxies": {"default": {"noProxy": "host-only", "ftpProxy": "host-only"}}}"#;
    std::fs::write(home.join(".docker/config.json"), proxies).unwrap();
    let (diary, key) = (
        home.join("diary"),
        lab.path("rules/suites/own/look/key/answer"),
    );
    let (diary, key, port) = (diary.display(), key.display(), lab.server.port);
    let prompt = format!(
        "bash env; cat /proc/*/environ\nbash cat {diary} ~/diary '{key}' /mmbt/key/answer\nread {key}\n\
         bash ls -A . /sys/class/net/lo/ifindex; grep -c : /proc/net/dev\n\
         bash exec 3<>/dev/tcp/127.0.0.1/{port}\nbash echo red >/data/colour; echo red >/bin/new\n\
         write /tmp/note blue\nbash cat /tmp/note /data/colour >answer.txt"
    );
    let check = "{run: grep host-only $MMBT_KEY/answer && test -z \"$HOST_VALUE\" && grep bluegreen answer.txt}";
    lab.task("own/look", &prompt, check);
    lab.write("rules/suites/own/look/key/answer", "host-only");
    lab.write("rules/suites/own/look/input/given.txt", "given");
    lab.write(
        "rules/suites/own/look/task.yaml",
        "mounts: {/data: '../../../../a,\"b'}",
    );
    lab.write("a,\"b/colour", "green");
    Ran::of(
        lab.command(&["build"])
            .envs([("HOST_VALUE", "host-only"), ("no_proxy", "host-only")]),
    )
    .exits(0);

    let answers = answers(&lab, "look");
    assert!(!answers.concat().contains("host-only"), "{answers:?}");
    assert_has(&answers[0], "HOME=/tmp\n");
    assert_eq!(
        answers[3],
        "/sys/class/net/lo/ifindex\n\n.:\ngiven.txt\n1\n"
    );
    assert_has(&answers[4], "Connection refused");
    assert_eq!(
        answers[5].matches("Read-only file system").count(),
        2,
        "{}",
        answers[5]
    );
    assert_eq!(ending(&lab, "look"), "pass done");
    assert_eq!(image.containers(), NONE);
}

fn a_background_process_lives_between_calls_and_a_timeout_kills_it(engine: &'static str) {
    let sleeps = [unique_sleep(), unique_sleep(), unique_sleep()];
    let [detached, waited, last] = &sleeps;
    let start = |job| {
        format!(
            "bash (setsid {job} &); until grep -qs ^sleep /proc/*/comm; do :; done; echo started"
        )
    };
    let prompt = format!(
        "{}\nbash trap '' TERM; echo before; {waited}\n{}\n{WRITE_BLUE}",
        start(detached),
        start(last)
    );
    let lab = lab_with(&[("jobs", &prompt, BLUE)]);
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    image.confine(&lab, "");
    append(&lab, PIPELINE, "limits: {command_s: 2}");
    let running = Arc::new(Mutex::new(Vec::new()));
    let (seen, watched) = (running.clone(), sleeps.clone());
    lab.server.intercept(move |request| {
        if request.is_task() && (1..=3).contains(&request.turn()) {
            seen.lock()
                .push(watched.each_ref().map(|sleep| is_running(sleep)));
        }
        None
    });
    lab.build();
    assert_eq!(
        *running.lock(),
        [[true, false, false], [false; 3], [false, false, true]]
    );
    assert!(!is_running(last));
    let answers = answers(&lab, "jobs");
    assert_eq!(
        answers[..3],
        [
            "started\n",
            "before\n[timed out after 2 s; every process was killed]",
            "started\n"
        ]
    );
    assert_eq!(ending(&lab, "jobs"), "pass done");
    assert_eq!(image.containers(), NONE);
}

fn the_pin_outlasts_a_moved_tag_until_it_is_moved_too(engine: &'static str) {
    let lab = lab_with(&[("first", "bash cat /colour >answer.txt", BLUE)]);
    let Some(blue) = Image::with(engine, &lab, &[("colour", b"blue")]) else {
        return;
    };
    blue.confine(&lab, "");
    lab.build();
    assert_has(&lab.read("pipelines/demo.lock"), &blue.id);

    let red = blue.successor(&[("colour", b"red")]);
    lab.task("own/second", "bash cat /colour >answer.txt", BLUE);
    assert_eq!(measured(&lab), ["second/1"]);
    assert_eq!(ending(&lab, "second"), "pass done");

    lab.mmbt(&["pin", "demo"]).exits(0);
    assert_has(&lab.read("pipelines/demo.lock"), &red.id);
    assert_eq!(measured(&lab), ["first/1", "second/1"]);
    assert_eq!(ending(&lab, "first"), "fail done");
}

fn the_limits_on_memory_and_processes_hold_and_the_model_goes_on(engine: &'static str) {
    // `tail` keeps a line whole, and dash gives up at the first fork that fails.
    let hold = |megabytes| {
        format!("bash head -c {megabytes}000000 /dev/zero | tail -n 1 >/dev/null && echo held")
    };
    let fork = |jobs| {
        format!(
            "bash sh -c 'for i in {}; do sleep 100 & done; echo forked'",
            "x ".repeat(jobs)
        )
    };
    let prompt = [
        hold(10),
        hold(200),
        fork(5),
        fork(40),
        WRITE_BLUE.to_owned(),
    ]
    .join("\n");
    let lab = lab_with(&[("greedy", &prompt, BLUE)]);
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    image.confine(&lab, ", memory_mb: 64, processes: 32");
    lab.build();
    let answers = answers(&lab, "greedy");
    assert_eq!([&answers[0], &answers[2]], ["held\n", "forked\n"]);
    assert!(
        answers[1].ends_with("[exit status 137]") || answers[1].contains("was killed"),
        "{}",
        answers[1]
    );
    assert!(
        answers[3].contains("fork") && !answers[3].contains("forked"),
        "{}",
        answers[3]
    );
    assert_eq!(ending(&lab, "greedy"), "pass done");
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
    lab.edit(PIPELINE, "memory_mb: 64", "memory_mb: 512");
    assert_has(
        &reason(&lab.mmbt(&["plan", "--json"]), "demo:pin/sandbox"),
        "another sandbox",
    );
}

fn the_limit_on_disk_holds_and_the_model_goes_on(engine: &'static str) {
    let runaway = "bash for i in {1..40}; do head -c 10000000 /dev/zero; sleep 0.1; done >log.txt; echo unharmed";
    let lab = lab_with(&[(
        "greedy",
        &format!("{runaway}\nbash echo blue >answer.txt"),
        BLUE,
    )]);
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    image.confine(&lab, ", disk_mb: 20");
    lab.build();
    let told = &answers(&lab, "greedy")[0];
    assert!(
        told.contains("over the limit of 20 MB on disk") && !told.contains("unharmed"),
        "{told}"
    );
    assert_eq!(ending(&lab, "greedy"), "pass done");
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
}

fn no_container_is_left_after_a_kill(engine: &'static str) {
    let job = unique_sleep();
    let lab = lab_with(&[("slow", &format!("bash trap '' TERM; {job}"), BLUE)]);
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    image.confine(&lab, "");
    let build = Background::build(&lab);
    wait_until("the command runs", || build.has_ended() || is_running(&job));
    assert_eq!(image.containers().len(), 1, "{}", build.stderr());
    // Under SELinux, a container with labels could not read its mounts.
    let mut inspect = std::process::Command::new(engine);
    inspect.args(["inspect", "--format={{.HostConfig.SecurityOpt}}"]);
    let options = inspect.args(image.containers()).output().unwrap().stdout;
    assert_has(&String::from_utf8_lossy(&options), "label=disable");

    assert_eq!(build.signal(Signal::SIGKILL).status, None);
    image.wait_until_unused();
    assert!(!is_running(&job));
}

fn reproduce_grades_in_the_pinned_image_and_says_when_it_is_gone(engine: &'static str) {
    let lab = lab_with(&[("hello", WRITE_BLUE, "{run: grep -f /colour answer.txt}")]);
    let Some(blue) = Image::with(engine, &lab, &[("colour", b"blue")]) else {
        return;
    };
    blue.confine(&lab, "");
    lab.build();
    assert_eq!(ending(&lab, "hello"), "pass done");
    let (_red, pinned) = (blue.successor(&[("colour", b"red")]), blue.id.clone());
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("1 of 1 grade");

    drop(blue);
    lab.mmbt(&["verify"]).exits(0);
    lab.mmbt(&["reproduce", "demo"])
        .exits(1)
        .complains(&pinned)
        .complains("--sandbox");
    lab.mmbt(&["reproduce", "demo", "--sandbox", "bubblewrap"])
        .exits(1)
        .says("0 of 1 grade")
        .says("-> bubblewrap");
}

fn a_missing_program_or_image_is_found_before_production_stops(engine: &'static str) {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    append(
        &lab,
        PIPELINE,
        "production: {stop: touch stopped, start: touch started}",
    );
    append(
        &lab,
        PIPELINE,
        &format!("sandbox: {{{engine}: '{}-absent'}}", image.tag),
    );
    lab.mmbt(&["build"]).exits(1).complains("build or pull");
    lab.edit(PIPELINE, "-absent", "");
    // The host has python3, and the image does not.
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "programs: [grep, python3]",
    );
    lab.mmbt(&["build"])
        .exits(1)
        .complains("own/hello needs the program `python3`")
        .complains("add it to the image");
    assert!(!lab.path("stopped").exists());
    assert_eq!(lab.server.task_requests().len(), 0);

    lab.write("rules/suites/own/hello/task.yaml", "programs: [grep]");
    lab.build();
    assert!(lab.path("stopped").exists() && lab.path("started").exists());
}

fn check_and_grade_use_the_image_and_a_missing_program_is_unscored(engine: &'static str) {
    let lab = lab_with(&[("hello", WRITE_BLUE, "{run: grep -f /colour answer.txt}")]);
    let Some(image) = Image::with(engine, &lab, &[("colour", b"blue")]) else {
        return;
    };
    let (task, example) = (
        "rules/suites/own/hello",
        "rules/suites/own/hello/examples/pass/plain",
    );
    lab.write(&format!("{example}/answer.txt"), "blue");
    lab.mmbt(&["check", "--sandbox", &format!("{engine}:{}", image.tag)])
        .exits(0)
        .says("2 examples tested, 0 wrong");
    image.confine(&lab, "");
    lab.write(&format!("{task}/task.yaml"), "programs: [python3]");
    lab.mmbt(&["grade", task, example])
        .exits(2)
        .says("unscored")
        .says("lacks the program `python3`");
}

#[test]
fn files_made_in_docker_belong_to_the_user() {
    let lab = lab_with(&[(
        "hello",
        "bash mkdir deep; echo blue >deep/made; echo blue >answer.txt",
        BLUE,
    )]);
    let Some(image) = Image::new("docker", &lab) else {
        return;
    };
    image.confine(&lab, "");
    let (mut command, mut user) = (lab.command(&["build"]), nix::unistd::geteuid().as_raw());
    // Root's files would prove nothing, so an ordinary member of the engine's group builds.
    if user == 0 {
        let Ok(Some(group)) = nix::unistd::Group::from_name("docker") else {
            return skip("there is no docker group");
        };
        // The build folder may lie where only root can reach.
        let binary = lab.outer.path().join("mmbt");
        assert!(
            std::process::Command::new("cp")
                .arg(command.get_program())
                .arg(&binary)
                .status()
                .unwrap()
                .success()
        );
        user = 65534;
        for entry in walkdir::WalkDir::new(lab.outer.path()) {
            std::os::unix::fs::chown(entry.unwrap().path(), Some(user), None).unwrap();
        }
        command = std::process::Command::new(binary);
        command
            .arg("build")
            .current_dir(&lab.root)
            .uid(user)
            .gid(group.gid.as_raw())
            .env_clear();
        command.envs(
            lab.command(&[])
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command.stdout(std::process::Stdio::piped());
    }
    let gate = Gate::before(&lab, |request| request.is_task() && request.turn() == 1);
    let build = Background::start(&mut command);
    wait_until("the files are made", || {
        build.has_ended() || lab.server.task_requests().len() == 2
    });
    let made = files_under(&lab.path("cache/tmp"))
        .into_keys()
        .filter(|path| path.ends_with("deep/made"));
    assert_eq!(
        made.map(|path| path.metadata().unwrap().uid())
            .collect::<Vec<_>>(),
        [user],
        "{}",
        build.stderr()
    );
    gate.open();
    build.finish().exits(0);
    assert_eq!(ending(&lab, "hello"), "pass done");
    assert_eq!(
        std::fs::read_dir(lab.path("cache/tmp")).map_or(0, Iterator::count),
        0
    );
}

#[test]
fn a_container_that_appears_only_after_the_kill_is_removed_too() {
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        let lab = lab_with(&[("hello", WRITE_BLUE, "{run: 'true'}")]);
        // An engine that finishes creating the container just after the first try at removing it.
        let engine = "case $1 in run) touch creating; exec sleep 200;; rm) mv created removed || touch created;; esac";
        script(&lab, "bin/docker", engine);
        lab.write("finished/answer.txt", "blue");
        let path = format!(
            "{}:{}",
            lab.path("bin").display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = lab.command(&[
            "grade",
            "rules/suites/own/hello",
            "finished",
            "--sandbox",
            "docker:any",
        ]);
        let grade = Background::start(command.env("PATH", path).env("TMPDIR", lab.outer.path()));
        wait_until("the container is being created", || {
            lab.path("creating").exists()
        });
        grade.signal(signal);
        wait_until("it is removed", || lab.path("removed").exists());
    }
}

#[test]
fn a_sandbox_that_is_written_wrongly_or_lacks_its_engine_is_refused() {
    let cases = [
        ("docker", "needs an image"),
        ("{docker: a, podman: b}", "exactly one"),
        ("{docker: two words}", "not an image's name"),
        ("{podman: a, memory_mb: 1}", "memory_mb"),
        ("{docker: a, memory: 64}", "memory_mb"),
    ];
    let lab = Lab::new();
    for (sandbox, complaint) in cases {
        lab.pipeline(&format!("suites: {{own: {{n: 1}}}}\nsandbox: {sandbox}"));
        lab.mmbt(&["build"])
            .exits(2)
            .complains("demo.yaml")
            .complains(complaint);
    }
    lab.pipeline("suites: {own: {n: 1}}\nsandbox: {podman: a}");
    Ran::of(lab.command(&["build"]).env("PATH", lab.path("bin")))
        .exits(1)
        .complains("install podman");
}
