//! Runaways end, and honest work does not.

use super::kit::*;
use crate::support::server::{Piece, Response, chunk};
use crate::support::{Lab, Ran, wait_until};
use serde_json::json;
use std::process::{Command, Stdio};
use std::time::Duration;

/// A line for each number from 1, with `#` as the number, and then the right answer.
fn numbered(count: usize, line: &str) -> String {
    (1..=count)
        .map(|number| line.replace('#', &number.to_string()) + "\n")
        .collect::<String>()
        + WRITE_BLUE
}

fn outcome(lab: &Lab, task: &str) -> String {
    format!(
        "{} after {} calls",
        ending(lab, task),
        answers(lab, task).len()
    )
}

#[test]
fn the_thirtieth_near_identical_call_ends_the_cell_as_a_loop() {
    let lab = lab_with(&[
        ("same", &numbered(40, "bash ls"), BLUE),
        (
            "counting",
            &numbered(40, "bash echo attempt #; date +%s%N"),
            BLUE,
        ),
        ("absent", &numbered(40, "read notes/#.txt"), BLUE),
        ("elsewhere", &numbered(40, "read /tmp/#.txt"), BLUE),
        (
            "rewriting",
            &format!("bash echo red >note\n{}", numbered(40, "write note red")),
            BLUE,
        ),
        ("nearly", &numbered(29, "bash echo attempt #"), BLUE),
    ]);
    lab.build();
    assert_eq!(
        ["same", "counting", "absent", "elsewhere"].map(|task| outcome(&lab, task)),
        ["fail loop after 30 calls"; 4]
    );
    assert_eq!(outcome(&lab, "rewriting"), "fail loop after 31 calls");
    assert_eq!(outcome(&lab, "nearly"), "pass done after 31 calls");
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
}

#[test]
fn eighty_similar_calls_that_each_write_a_file_are_no_loop() {
    let (shell, tool) = (
        numbered(80, "bash echo row >row#.txt"),
        numbered(80, "write rows/#.txt row"),
    );
    let lab = lab_with(&[("shell", &shell, BLUE), ("tool", &tool, BLUE)]);
    lab.build();
    assert_eq!(
        ["shell", "tool"].map(|task| outcome(&lab, task)),
        ["pass done after 82 calls"; 2]
    );
}

#[test]
fn reading_forty_numbered_files_that_differ_is_no_loop() {
    let (shell, tool) = (numbered(40, "bash cat #.txt"), numbered(40, "read #.txt"));
    let lab = lab_with(&[
        ("shell", &shell, BLUE),
        ("tool", &tool, BLUE),
        ("figures", &tool, BLUE),
    ]);
    for number in 1..=40 {
        let words = format!("It is s{} slow.", "o".repeat(number));
        for (task, content) in [
            ("shell", &words),
            ("tool", &words),
            ("figures", &format!("total: {}", number * 7)),
        ] {
            lab.write(
                &format!("rules/suites/own/{task}/input/{number}.txt"),
                content,
            );
        }
    }
    lab.build();
    assert_eq!(
        ["shell", "tool", "figures"].map(|task| outcome(&lab, task)),
        ["pass done after 42 calls"; 3]
    );
}

#[test]
fn turns_without_change_end_a_cell_at_their_limit_and_a_change_starts_the_count_again() {
    let browse = "bash ls\nbash pwd\nread absent\n";
    let (idle, busy) = (
        browse.repeat(2) + WRITE_BLUE,
        format!("{browse}write note a\n{browse}{WRITE_BLUE}"),
    );
    let lab = lab_with(&[("idle", &idle, BLUE), ("busy", &busy, BLUE)]);
    append(&lab, PIPELINE, "limits: {idle_turns: 4}");
    lab.build();
    assert_eq!(
        [outcome(&lab, "idle"), outcome(&lab, "busy")],
        ["fail loop after 4 calls", "pass done after 9 calls"]
    );
    assert_eq!(
        entries(&lab, "idle", "end")[0]["detail"],
        "limits.idle_turns is 4"
    );
    lab.edit(PIPELINE, "idle_turns: 4", "idle_turns: 7");
    assert_eq!(measured(&lab), ["idle/1"]);
    assert_eq!(ending(&lab, "idle"), "pass done");
}

#[test]
fn a_small_fall_in_the_count_of_a_short_prompt_is_not_dropped_history() {
    let steps = format!("bash ls\nbash pwd\n{WRITE_BLUE}");
    // A page has more bytes than the smallest context has tokens, and still far fewer tokens.
    let page = format!("{}\n{steps}", "Consider everything. ".repeat(70));
    let lab = lab_with(&[("line", &steps, BLUE), ("page", &page, BLUE)]);
    lab.server.intercept(|request| {
        request.is_task().then(|| {
            let Piece::Bytes(usual) = Response::usual(request).pieces.remove(0) else {
                unreachable!()
            };
            let counted = format!(
                "\"prompt_tokens\":{}",
                request.body["messages"].to_string().len() / 2
            );
            let told = format!("\"prompt_tokens\":{}", [400, 430, 424, 460][request.turn()]);
            let events = String::from_utf8(usual).unwrap();
            assert_has(&events, &counted);
            Response::bytes(200, "text/event-stream", events.replace(&counted, &told))
        })
    });
    lab.build();
    assert_eq!(
        [ending(&lab, "line"), ending(&lab, "page")],
        ["pass done"; 2]
    );
}

fn peak_kb_of_build(lab: &Lab) -> usize {
    // A child of this process would count this process's memory as its own.
    const PEAK: &str = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], stdout=2, check=True); \
                        print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)";
    let (build, mut watched) = (lab.command(&[]), Command::new("python3"));
    watched
        .args(["-c", PEAK, env!("CARGO_BIN_EXE_mmbt"), "build"])
        .current_dir(&lab.root)
        .env_clear();
    watched.envs(
        build
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let ran = Ran::of(watched.stdout(Stdio::piped()).stderr(Stdio::piped())).exits(0);
    ran.stdout.trim().parse().unwrap()
}

#[test]
fn one_response_of_815_279_tokens_is_a_result_kept_whole_in_bounded_memory() {
    const TOKENS: usize = 815_279;
    // Beyond a usual build's, which is mostly the pages of an unoptimised binary.
    const MOST_KB: usize = 16 << 10;
    let lab = lab_with(&[("endless", &format!("{WRITE_BLUE}\nsay on and on"), BLUE)]);
    let token = |number: usize| format!("{} ", number % 1000);
    lab.server.intercept(move |request| {
        (request.is_task() && request.turn() == 1).then(|| {
            let id = "x".repeat(48);
            let event =
                |text| format!("data: {{\"id\":\"{id}\",\"choices\":[{{\"delta\":{{\"content\":\"{text}\"}}}}]}}\n\n");
            let events: String = (0..TOKENS).map(token).map(event).collect();
            assert!(events.len() > 64 << 20, "a client that kept the stream must break the bound");
            let usage = json!({"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": TOKENS}});
            let mut response = Response::stream(&[chunk(json!({}), Some("length")), usage]);
            response.pieces.insert(0, Piece::Bytes(events.into_bytes()));
            response
        })
    });
    let usual_kb = peak_kb_of_build(&lab_with(&[("short", WRITE_BLUE, BLUE)]));
    let peak_kb = peak_kb_of_build(&lab);
    assert!(
        peak_kb < usual_kb + MOST_KB,
        "{peak_kb} KB, and {usual_kb} KB as a rule"
    );

    assert_eq!(ending(&lab, "endless"), "pass token_limit");
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
    let reply = entries(&lab, "endless", "assistant").pop().unwrap();
    assert_eq!(reply["completion_tokens"], TOKENS);
    assert!(reply["content"] == (0..TOKENS).map(token).collect::<String>());
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_long_reply_reaches_the_disk_while_it_is_still_coming() {
    let lab = lab_with(&[("endless", "say on and on", BLUE)]);
    let text = "on and on ".repeat(5000);
    let event =
        Piece::Bytes(format!("data: {}\n\n", chunk(json!({"content": text}), None)).into_bytes());
    lab.server.intercept(move |request| {
        let pieces = vec![event.clone(), Piece::Pause(Duration::from_secs(200))];
        request.is_task().then(|| Response {
            pieces,
            ..Response::stream(&[])
        })
    });
    let _build = Background::build(&lab);
    wait_until("the text is on disk", || {
        let mut files = walkdir::WalkDir::new(&lab.root).into_iter().flatten();
        files.any(|file| std::fs::read(file.path()).is_ok_and(|bytes| bytes == text.as_bytes()))
    });
}
