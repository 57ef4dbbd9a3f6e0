//! A grader, a gate and a task that builds on another get the workspace as the model left it.

use super::kit::*;
use crate::support::{Lab, Ran};
use std::process::Command;

/// One line for each entry, with all that a program could ask of it.
const DESCRIBE: &str =
    r"find . -mindepth 1 ! -path ./seen -printf '%p %y %m %n %T@ %l\n' 2>/dev/null | sort";

const ODD_THINGS: &str = "mkdir -m 700 .ssh; mkdir -m 1777 drop; mkdir -m 2750 team; mkdir -p locked/in empty; \
     echo blue >a; ln a b; ln a .ssh/c; chmod 640 a; echo x >secret; chmod 000 secret; echo x >tool; chmod 4755 tool; \
     mkfifo -m 620 pipe; ln pipe pipe2; ln -s a link; ln -P link link2; touch -h -d '2001-02-03 04:05:06.123456789' link; \
     ln -s /etc/app.conf outward; ln -s ../sibling/file beside; ln -s /dev/null nothing; ln -s loop loop; \
     touch -d '1969-12-31 23:59:58.25' old; touch -d '2100-01-01' future; touch -d '2002-02-02 02:02:02.5' empty; \
     long=$(printf 'x%.0s' {1..200}); echo x >$long; ln $long z$long; chmod 000 locked; chmod 500 .ssh";

fn own_task(lab: &Lab, name: &str, prompt: &str, program: &str) {
    lab.task(
        &format!("own/{name}"),
        prompt,
        "{run: bash $MMBT_KEY/check.sh}",
    );
    lab.write(
        &format!("rules/suites/own/{name}/key/check.sh"),
        format!("set -ex\n{program}\n"),
    );
}

#[track_caller]
fn assert_passes(lab: &Lab, task: &str) {
    let log =
        std::fs::read_to_string(lab.path(&format!("benchmarks/demo/grades/own/{task}/1.log")));
    assert_eq!(
        ending(lab, task),
        "pass done",
        "{:?}\n{}",
        answers(lab, task),
        log.unwrap_or_default()
    );
}

#[test]
fn an_edit_in_the_same_second_as_a_build_is_built_by_the_grader_every_time() {
    let lab = Lab::empty();
    let prompt = "bash make; touch -d '2030-01-01 00:00:00.1' app; echo right >main.c; touch -d '2030-01-01 00:00:00.2' main.c";
    own_task(&lab, "close", prompt, "make; grep right app");
    own_task(
        &lab,
        "plain",
        "bash make; sleep 0.02\nwrite main.c right",
        "make; grep right app",
    );
    own_task(
        &lab,
        "built",
        "write main.c right\nbash make",
        "make --question; test app -nt $MMBT_INPUT/main.c",
    );
    for task in ["close", "plain", "built"] {
        lab.write(
            &format!("rules/suites/own/{task}/input/Makefile"),
            "app: main.c\n\tcp main.c app\n",
        );
        lab.write(&format!("rules/suites/own/{task}/input/main.c"), "wrong");
    }
    lab.pipeline("suites: {own: {n: 3}}");

    lab.build();
    assert_eq!(lab.cohort()["raw"], 9);
    assert_eq!(lab.cohort()["identical"], 6);
    lab.mmbt(&["reproduce", "benchmarks/demo"]).exits(0);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn times_modes_links_and_fifos_reach_the_grader_the_gate_and_the_next_task() {
    let lab = lab_with(&[]);
    let compare = format!("diff <({DESCRIBE}) seen");
    let prompt =
        format!("bash {ODD_THINGS}\nbash {DESCRIBE} >/tmp/seen; cp /tmp/seen seen; wc -l <seen");
    own_task(
        &lab,
        "odd",
        &prompt,
        &format!("{compare}; test a -ef b; test -p pipe"),
    );
    lab.write(
        "rules/suites/own/odd/task.yaml",
        format!("gate: [{{run: {}}}]", serde_json::json!(compare)),
    );
    lab.task(
        "own/next",
        &format!("bash cd /base && {compare} && echo blue >/workspace/answer.txt"),
        BLUE,
    );
    lab.write(
        "rules/suites/own/next/task.yaml",
        "builds_on: {task: odd, at: /base, needs: [secret]}",
    );

    lab.build();
    assert_passes(&lab, "odd");
    assert_eq!(answers(&lab, "odd"), ["(no output)", "22\n", "done"]);
    assert_passes(&lab, "next");
    assert_eq!(cell(&lab, "odd")["evidence_intact"], true);
    lab.mmbt(&["reproduce", "benchmarks/demo"]).exits(0);
}

#[test]
fn a_link_that_is_cut_leaves_its_folder_as_it_was() {
    let lab = lab_with(&[]);
    let prompt = "bash mkdir d; ln -s /mmbt/key d/key; ln -s /usr up; ln -s up/../mmbt round; ln -s .. top; \
                  ln -s /proc/self/root proc; touch -d @1000 d; chmod 555 d";
    let check = "test \"$(stat -c '%Y %a' d)\" = '1000 555'; test \"$(find . -type l)\" = ./up";
    own_task(&lab, "cut", prompt, check);
    lab.build();
    assert_passes(&lab, "cut");
}

#[test]
fn the_input_has_one_time_for_every_cell_and_every_grader() {
    let lab = lab_with(&[]);
    let times = "find . -printf '%T@\\n' | sort -u";
    own_task(
        &lab,
        "given",
        &format!("bash {times}"),
        &format!("test \"$({times})\" = \"$(cd $MMBT_INPUT; {times})\""),
    );
    lab.write("rules/suites/own/given/input/a", "a");
    lab.write("rules/suites/own/given/input/deep/er/z", "z");
    lab.build();
    assert_eq!(answers(&lab, "given")[0], "1577836800.0000000000\n");
    assert_passes(&lab, "given");
}

#[test]
fn a_sparse_file_stays_sparse_for_the_grader_and_for_tar() {
    let lab = lab_with(&[]);
    let prompt = "bash echo head >a.img; truncate -s 1G a.img; echo tail >>a.img; truncate -s 200G b.img; ln b.img c.img; \
                  truncate -s 15G d.img; echo blue >z.txt";
    let check = "test $(du -sk . | cut -f1) -lt 1000; test $(stat -c %s b.img) = $((200 << 30)); test b.img -ef c.img\n\
                 test $(stat -c %s a.img) = $(((1 << 30) + 5)); test $(head -c 4 a.img)$(tail -c 5 a.img) = headtail\n\
                 grep blue z.txt";
    own_task(&lab, "holes", prompt, check);
    lab.task(
        "own/endless",
        "bash echo blue >answer.txt; truncate -s 1T answer.txt",
        BLUE,
    );
    lab.task(
        "own/small",
        "bash truncate -s 1M answer.txt; echo blue >>answer.txt",
        BLUE,
    );
    lab.build();
    assert_passes(&lab, "holes");
    assert_eq!(
        [ending(&lab, "endless"), ending(&lab, "small")],
        ["fail done", "pass done"]
    );
    assert_eq!(cell(&lab, "holes")["evidence_intact"], true);

    let attempt = cell(&lab, "holes")["attempt"].as_str().unwrap().to_owned();
    let archive = lab.path(&format!("benchmarks/demo/{attempt}/workspace.tar.gz"));
    let unpacked = tempfile::tempdir().unwrap();
    let script = format!("set -e; tar xzf \"$0\"; {check}");
    let mut by_tar = Command::new("bash");
    by_tar
        .args(["-c", &script])
        .arg(archive)
        .current_dir(unpacked.path());
    Ran::of(by_tar.stdout(std::process::Stdio::piped())).exits(0);
}

#[test]
fn grade_and_check_keep_times_and_links_too() {
    let lab = lab_with(&[]);
    own_task(
        &lab,
        "linked",
        "say no",
        "test a -ef b; test $(stat -c %Y a) = 1000",
    );
    lab.write(
        "rules/suites/own/linked/examples/pass/made/_example.yaml",
        "run: touch -d @1000 a; ln a b",
    );
    lab.mmbt(&["check"]).exits(0);
}

#[test]
fn folders_nested_very_deep_crash_nothing_and_leave_nothing() {
    let nest = "python3 -c 'import os\nfor _ in range(19000): os.mkdir(\"d\"); os.chdir(\"d\")\nos.chmod(\"..\", 0)'";
    let lab = lab_with(&[]);
    let in_tmp = "cd /tmp; bash /workspace/nest.sh";
    let prompt = format!("{WRITE_BLUE}\nbash bash nest.sh; {in_tmp}");
    own_task(
        &lab,
        "deep",
        &prompt,
        &format!("grep blue answer.txt; {in_tmp}"),
    );
    lab.write("rules/suites/own/deep/input/nest.sh", nest);
    lab.build();
    assert_eq!(answers(&lab, "deep")[1], "(no output)");
    assert_passes(&lab, "deep");
    assert_eq!(std::fs::read_dir(lab.path("cache/tmp")).unwrap().count(), 0);
}
