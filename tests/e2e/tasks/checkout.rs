//! A small checkout in the upstream's layout. Its prompts, inputs and graders are all made up here.

use crate::support::Lab;
use std::path::Path;
use std::process::Command;

/// Family, prompt and stem.
pub const LAYOUT: [(&str, &str, &str); 12] = [
    ("p1_bugfix", "task_code_adoption.md", "phase1"),
    ("p1_testwrite", "task_test_writing.md", "phase1"),
    ("p1_refactor", "task_refactoring.md", "phase1"),
    ("p2_extract", "task_extraction.md", "phase2_extraction"),
    ("p2_ci", "task_ci_failure.md", "phase2_ci_failure"),
    (
        "p2_hallucination",
        "task_hallucination.md",
        "phase2_hallucination",
    ),
    ("p2_triage", "task_triage.md", "phase2_triage"),
    ("p3_doc", "task_doc_synthesis.md", "phase3_doc_synthesis"),
    (
        "p3_business",
        "task_business_memo.md",
        "phase3_business_memo",
    ),
    (
        "p3_market",
        "task_market_research.md",
        "phase3_market_research",
    ),
    (
        "p3_writing",
        "task_writing_editing.md",
        "phase3_writing_editing",
    ),
    ("p3_pm", "task_project_mgmt.md", "phase3_project_mgmt"),
];

/// A repository's `.git` with one commit. Its refs are packed and, as in a clone, no folder is empty.
pub fn write_history(folder: &Path, subject: &str) {
    let script = "git init -q --template= . && git -c user.name=a -c user.email=a@a.invalid commit -q --allow-empty -m \"$0\" \
                  && git pack-refs --all && find .git -type d -empty -delete && mv .git \"$1\"";
    std::fs::create_dir_all(folder.parent().unwrap()).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let mut command = Command::new("sh");
    command
        .args(["-c", script, subject])
        .arg(folder)
        .current_dir(&scratch)
        .env_clear();
    assert!(
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .status()
            .unwrap()
            .success()
    );
}

pub fn put(lab: &Lab, path: &str, content: &str) {
    lab.write(&format!("checkout/tooling/{path}"), content);
}

/// It fails on other arguments than its convention's, and passes a workspace whose answer is `wanted`.
pub fn grader(arguments: &str, wanted: &str) -> String {
    format!(
        "import json, sys\nfrom pathlib import Path\n\
         {arguments}, flag, out = sys.argv[1:]\n\
         assert flag == '--out'\n\
         answer = Path(workspace, 'answer.txt')\n\
         Path(workspace, 'scribble').write_text('graders modify the workspace')\n\
         verdict = 'MISSING_OUTPUT' if not answer.exists() else 'PASS' if answer.read_text() == {wanted} else 'FAIL'\n\
         print(json.dumps({{'verdict': 'FAIL', 'note': 'what is printed does not count'}}))\n\
         Path(out).write_text(json.dumps({{'task': 'made up', 'verdict': verdict}}))\n"
    )
}

pub fn keyed_grader() -> String {
    grader("workspace, key", "json.loads(Path(key).read_text())")
}

/// A project with all twelve families in `checkout/`. Each prompt gives the answer that only its own grader takes.
pub fn lab_with_checkout() -> Lab {
    let lab = Lab::empty();
    lab.pipeline("suites: {upstream: {n: 1}}");
    for (family, prompt, stem) in LAYOUT {
        put(
            &lab,
            &format!("tasks/{prompt}"),
            &format!("bash cat /input/repo/name\nwrite answer.txt {family}\n"),
        );
        let (input, key, grader) = match family {
            "p1_bugfix" | "p1_testwrite" | "p1_refactor" => {
                let wanted = "(word == 'refactor' or __import__('code_task_grader')) and Path(starter, 'prefix').read_text() + word";
                let grader = grader("word, workspace, starter", &format!("({wanted})"));
                (Some("code-task-starter"), None, grader)
            }
            "p2_ci" => (Some(stem), None, grader("workspace", "'p2_ci'")),
            "p3_market" => {
                let grader = keyed_grader().replace("'PASS'", "'STRUCTURAL_PASS'");
                (
                    None,
                    Some(format!("graders/ground_truth/{stem}_rubric.json")),
                    grader,
                )
            }
            "p3_writing" => (
                Some(stem),
                Some(format!("inputs/{stem}/audience_briefs.json")),
                keyed_grader(),
            ),
            _ => (
                Some(stem),
                Some(format!("graders/ground_truth/{stem}.json")),
                keyed_grader(),
            ),
        };
        for input in input.iter() {
            put(&lab, &format!("inputs/{input}/name"), input);
        }
        for key in key.iter() {
            put(&lab, key, &format!("\"{family}\""));
        }
        put(&lab, &format!("graders/{stem}_grade.py"), &grader);
    }
    put(&lab, "inputs/code-task-starter/prefix", "p1_");
    put(&lab, "graders/code_task_grader.py", "");
    lab
}
