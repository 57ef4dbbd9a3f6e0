//! `--format atif`.

use super::kit::*;
use crate::support::server::{Response, chunk};

fn assert_valid_for_harbor(lab: &Lab, file: &str) {
    python(lab, &["-m", "harbor.utils.trajectory_validator", file]).map(|ran| ran.exits(0));
}

#[test]
fn a_trajectory_holds_the_whole_conversation_and_both_verdicts() {
    let lab = flipped();
    export(&lab, "atif", &["--cell", "own/hello/2", "-o", "one.json"]).exits(0);
    let trajectory = lab.json("one.json");
    let steps = &trajectory["steps"];
    assert_eq!(each(steps, "source"), json!(["user", "agent", "agent"]));
    assert_eq!(steps[0]["message"], "write answer.txt blue");
    assert_eq!(
        steps[1]["tool_calls"][0]["arguments"],
        json!({"path": "answer.txt", "content": "navy"})
    );
    assert_eq!(
        steps[1]["observation"]["results"][0]["content"],
        "wrote 4 bytes to answer.txt"
    );
    let prompts: u64 = (1..3)
        .map(|step| steps[step]["metrics"]["prompt_tokens"].as_u64().unwrap())
        .sum();
    assert_eq!(
        trajectory["final_metrics"],
        json!({"total_prompt_tokens": prompts, "total_completion_tokens": 20, "total_steps": 3})
    );
    assert_eq!(
        fields(&trajectory["extra"], &["raw", "corrected", "seal"]),
        json!(["fail", "pass", seal(&lab)])
    );
    let receipt = lab.json(&format!("{}/receipt.json", result_of(&lab, 2)));
    let times = [
        &receipt["began"],
        &steps[0]["timestamp"],
        &steps[2]["timestamp"],
    ];
    assert!(times.map(|time| time.as_str().unwrap()).is_sorted());
    assert_valid_for_harbor(&lab, "one.json");
}

#[test]
fn broken_calls_reasoning_and_uncounted_tokens_are_kept_for_what_they_are() {
    let lab = Lab::new();
    lab.write("rules/suites/own/hello/system.md", "Be brief.");
    lab.server.intercept(|request| {
        let call = |index, name, arguments| json!({"index": index, "function": {"name": name, "arguments": arguments}});
        let calls = [call(0, "bash", "{\"command\": "), call(1, "read_file", "{\"path\": \"absent\"}")];
        let delta = json!({"reasoning_content": "hm", "content": CONTROLS, "tool_calls": calls});
        (request.is_task() && request.turn() == 0).then(|| Response::stream(&[chunk(delta, Some("tool_calls"))]))
    });
    lab.build();
    export(&lab, "atif", &["--cell", "own/hello/1", "-o", "one.json"]).exits(0);
    let trajectory = lab.json("one.json");
    let step = &trajectory["steps"][2];
    assert_eq!(trajectory["steps"][0]["source"], "system");
    assert_eq!(
        fields(step, &["message", "reasoning_content"]),
        json!([CONTROLS, "hm"])
    );
    assert_eq!(
        each(&step["tool_calls"], "arguments"),
        json!([{}, {"path": "absent"}])
    );
    assert_eq!(
        step["tool_calls"][0]["extra"]["unparsed_arguments"],
        "{\"command\": "
    );
    assert_eq!(
        each(&step["observation"]["results"], "source_call_id"),
        each(&step["tool_calls"], "tool_call_id")
    );
    assert_eq!(trajectory["final_metrics"], json!({"total_steps": 4}));
    assert_valid_for_harbor(&lab, "one.json");
}

#[test]
fn many_go_a_line_each_to_stdout_and_a_file_each_to_a_folder() {
    let lab = built();
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/1",
        "--reason",
        "the fan failed",
    ])
    .exits(0);
    lab.build();
    let printed = export(&lab, "atif", &[]).exits(0).stdout;
    let all: Json = printed
        .lines()
        .map(|line| serde_json::from_str::<Json>(line).unwrap())
        .collect();
    assert_eq!(
        each(&each(&all, "extra"), "cell"),
        json!(["own/hello/1", "own/hello/2"])
    );
    assert_eq!(
        format!("benchmarks/{}", all[0]["session_id"].as_str().unwrap()),
        result_of(&lab, 1)
    );
    assert_eq!(
        export(&lab, "atif", &["--json"]).exits(0).json(),
        json!({"trajectories": all})
    );

    export(&lab, "atif", &["-o", "all.jsonl", "--cell", "own"]).exits(0);
    assert_eq!(lab.read("all.jsonl"), printed);
    export(&lab, "atif", &["-o", "out"]).exits(0);
    let files = [
        "demo/own/hello/1/trajectory.json",
        "demo/own/hello/2/trajectory.json",
    ];
    assert_eq!(files_in(&lab.path("out")), files);
    assert_eq!(
        files.map(|file| lab.read(&format!("out/{file}"))).concat(),
        printed
    );

    export(&lab, "atif", &["-o", "all.json"])
        .exits(2)
        .complains("--cell");
    export(&lab, "atif", &["--cell", "own/hell"])
        .exits(2)
        .complains("own/hello/");
}

#[test]
fn an_imported_campaign_has_none() {
    export(&imported(), "atif", &[])
        .exits(2)
        .complains("imported, and has no transcripts");
}
