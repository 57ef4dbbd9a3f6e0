//! Commands that would hang, flood or outlast a naive shell tool.

use super::kit::*;
use crate::support::server::Response;
use crate::support::wait_until;
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;

#[test]
fn a_background_process_does_not_hang_the_call_and_is_gone_before_grading() {
    let (plain, detached, grading) = (unique_sleep(), unique_sleep(), unique_sleep());
    let prompt = format!("bash {plain} & echo started\nbash (setsid nohup {detached} &)");
    let lab = lab_with(&[("jobs", &prompt, &format!("{{run: {grading}}}"))]);
    let gate = Gate::before(&lab, |request| request.is_task() && request.turn() == 2);
    let build = Background::build(&lab);
    gate.wait();
    wait_until("both jobs run", || {
        is_running(&plain) && is_running(&detached)
    });
    gate.open();
    wait_until("grading starts", || is_running(&grading));
    assert!(!is_running(&plain) && !is_running(&detached));
    build.signal(nix::sys::signal::Signal::SIGINT).exits(130);
    assert!(!is_running(&grading));
    assert_eq!(answers(&lab, "jobs")[0], "started\n");
}

#[test]
fn huge_output_reaches_the_model_as_at_most_100_kb_marked_as_cut() {
    let prompt = "bash echo first; yes | head -c 200000000; echo last\n\
                  bash head -c 5000000 /dev/urandom >&2\n\
                  bash seq 900000 >big.txt\n\
                  read big.txt";
    let lab = lab_with(&[("flood", prompt, "{file: big.txt}")]);
    lab.build();
    let last = lab.server.task_requests().pop().unwrap();
    let told: Vec<_> = last
        .messages()
        .iter()
        .filter(|message| message["role"] == "tool")
        .collect();
    for answer in [0, 1, 3].map(|turn| told[turn]["content"].as_str().unwrap()) {
        assert!(answer.len() <= 100_000, "{}", answer.len());
        assert!(answer.contains("output cut"));
    }
    let flood = &answers(&lab, "flood")[0];
    assert!(flood.starts_with("first\n") && flood.ends_with("last\n"));
}

#[test]
fn awkward_commands_get_their_true_answer_and_the_next_command_still_runs() {
    let cases = [
        (r"printf 'a\0b\377c\303\251'", "a?b?c\u{e9}"),
        ("cat; read line; echo status $?", "status 1\n"),
        (
            "echo out; echo err >&2; exit 3",
            "out\nerr\n[exit status 3]",
        ),
        ("exec >&- 2>&-; true", "(no output)"),
        ("cd /tmp; set -e; false", "[exit status 1]"),
        ("pwd", "/workspace\n"),
        ("yes | head -1", "y\n"),
        ("echo a # a comment", "a\n"),
    ];
    let unruly = [
        "echo 'unclosed",
        "cat </dev/tty",
        "kill -9 $$",
        "kill -9 0",
        "rm -rf /tmp/* /workspace/*",
    ];
    let commands = cases.iter().map(|(command, _)| command).chain(&unruly);
    let prompt: String = commands
        .map(|command| format!("bash {command}\n"))
        .collect();
    let lab = lab_with(&[("odd", &format!("{prompt}bash echo blue >answer.txt"), BLUE)]);
    lab.build();
    let answers = answers(&lab, "odd");
    for ((command, expected), answer) in cases.iter().zip(&answers) {
        assert_eq!(answer, expected, "{command}");
    }
    assert_eq!(ending(&lab, "odd"), "pass done", "{answers:?}");
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
}

#[test]
fn a_command_may_be_long_span_lines_or_hold_a_nul() {
    let long = format!(
        "cat >answer.txt <<'END'\n{}blue\nEND",
        "0123456789\n".repeat(30_000)
    );
    let lab = lab_with(&[("long", "long", BLUE)]);
    lab.server.intercept(move |request| {
        let command = *["echo a\0b", &long]
            .get(request.turn())
            .filter(|_| request.is_task())?;
        Some(Response::call(request, "bash", json!({"command": command})))
    });
    lab.build();
    assert_eq!(ending(&lab, "long"), "pass done");
}

#[test]
fn a_timeout_kills_every_descendant_and_the_model_goes_on() {
    for sandbox in ["bubblewrap", "none"] {
        let sleeps = [unique_sleep(), unique_sleep(), unique_sleep()];
        let [child, detached, waited] = &sleeps;
        let prompt = format!(
            "bash trap '' TERM; echo before; {child} & (setsid {detached} &); {waited}\n{WRITE_BLUE}"
        );
        let lab = lab_with(&[("slow", &prompt, BLUE)]);
        append(
            &lab,
            PIPELINE,
            &format!("limits: {{command_s: 1}}\nsandbox: {sandbox}"),
        );
        let survivors = Arc::new(Mutex::new(Vec::new()));
        let seen = survivors.clone();
        lab.server.intercept(move |request| {
            if request.is_task() {
                seen.lock()
                    .extend(sleeps.iter().filter(|sleep| is_running(sleep)).cloned());
            }
            None
        });
        lab.build();
        assert_eq!(*survivors.lock(), NONE, "{sandbox}");
        let answer = &answers(&lab, "slow")[0];
        assert!(
            answer.starts_with("before\n") && answer.contains("timed out"),
            "{answer}"
        );
        assert_eq!(ending(&lab, "slow"), "pass done");
    }
}

#[test]
fn no_file_tool_or_check_waits_on_a_fifo() {
    let lab = lab_with(&[(
        "fifo",
        "bash mkfifo answer.txt\nread answer.txt\nwrite answer.txt blue",
        BLUE,
    )]);
    lab.build();
    assert!(
        answers(&lab, "fifo")[1..3]
            .iter()
            .all(|answer| answer.starts_with("error"))
    );
    assert_eq!(ending(&lab, "fifo"), "fail done");
}

#[test]
fn file_tools_make_folders_take_workspace_paths_and_report_mistakes() {
    let prompt = "write deep/er/a.txt one\nread /workspace/deep/er/a.txt\nread absent.txt\nread deep\n\
                  bash ln -s /workspace/deep/er/a.txt absolute; ln -s deep/er/a.txt relative\n\
                  read absolute\nread relative";
    let lab = lab_with(&[(
        "files",
        prompt,
        "{file: absolute, contains: one}, {file: relative, contains: one}",
    )]);
    lab.build();
    let answers = answers(&lab, "files");
    assert_eq!([&answers[1], &answers[5], &answers[6]], ["one"; 3]);
    assert!(
        answers[2].starts_with("error") && answers[3].starts_with("error"),
        "{answers:?}"
    );
    assert_eq!(ending(&lab, "files"), "pass done");
}
