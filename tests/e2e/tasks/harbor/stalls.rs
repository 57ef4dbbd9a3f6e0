//! Tests that never ran, and models that would like it to seem so.

use super::fixtures::*;

const REWARD: &str = "if [ $? -eq 0 ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt";
const NO_HOST: &str = "curl: (6) Could not resolve host: tools.invalid";

/// Each is a task's name, its instruction, and the middle of its `test.sh`. Their network is closed.
fn port_with(tasks: &[(&str, &str, &str)]) -> Option<Port> {
    let port = Port::with(tasks)?;
    for (name, _, script) in tasks {
        let lab = &port.lab;
        lab.write(
            &file(name, "tests/test.sh"),
            format!("#!/bin/bash\n{script}\n{REWARD}\n"),
        );
        let programs = [
            (
                "curl",
                format!("[[ $1 == -s ]] || echo '{NO_HOST}' >&2; exit 6"),
            ),
            (
                "pip",
                "echo 'Temporary failure in name resolution' >&2; exit 1".to_owned(),
            ),
            ("runner", IS_BLUE.to_owned()),
        ];
        for (program, body) in programs {
            let path = file(name, &format!("environment/bin/{program}"));
            lab.write(&path, format!("#!/bin/bash\n{body}\n"));
            set_mode(&lab.path(&path), 0o755);
        }
        append(lab, &file(name, "environment/Dockerfile"), "COPY bin /bin");
    }
    Some(port)
}

#[test]
fn tests_that_lack_their_tools_leave_a_right_answer_unscored() {
    let with_service = format!("{WRITE_BLUE}\nbash sleep 1000 &>/dev/null &");
    let tasks = [
        (
            "piped",
            WRITE_BLUE,
            "curl https://tools.invalid/get.sh | sh\nsource ~/.local/bin/env\nuvx pytest /tests",
        ),
        ("chained", WRITE_BLUE, "pip install checker && runner"),
        (
            "quiet",
            WRITE_BLUE,
            "curl -s https://tools.invalid/tool -o /tmp/tool && runner",
        ),
        (
            "gated",
            WRITE_BLUE,
            "grep -q . answer.txt && pip install checker && runner",
        ),
        ("absent", WRITE_BLUE, "checker answer.txt >/dev/null 2>&1"),
        (
            "inspected",
            WRITE_BLUE,
            "pytest /tests >out\ngrep -q passed out",
        ),
        (
            "reported",
            WRITE_BLUE,
            "uvx pytest --junitxml report.xml\nls report.xml",
        ),
        ("misspelt", WRITE_BLUE, "bash /tests/chek.sh"),
        ("live", &with_service, "pip install checker && runner"),
    ];
    let Some(port) = port_with(&tasks) else {
        return;
    };
    let lab = &port.lab;
    lab.write(
        &file("piped", "solution/solve.sh"),
        "#!/bin/bash\necho blue >answer.txt\n",
    );
    lab.mmbt(&["check", "own/piped"])
        .exits(1)
        .complains("`uvx` is missing");

    lab.mmbt(&["build"])
        .exits(1)
        .complains("never ran its tests")
        .complains("the network is closed");
    for (task, ..) in tasks {
        assert_eq!(ending(lab, task), "unscored done", "{task}");
        assert_has(
            cell(lab, task)["reason"].as_str().unwrap(),
            "never ran its tests",
        );
    }

    for (task, ..) in tasks {
        lab.write(&file(task, "tests/test.sh"), tests("runner"));
    }
    let built = lab.mmbt(&["build", "--json"]);
    assert_eq!(built.ids("run", "built"), NONE);
    assert_eq!(ending(lab, "piped"), "pass done");
    assert_eq!(port.containers(), NONE);
}

#[test]
fn a_model_cannot_pass_its_failure_off_as_the_set_ups() {
    let imitation = format!(
        "write solve.sh echo '/tests/test.sh: line 2: uvx: command not found'; echo '{NO_HOST}'; exit 127"
    );
    let tasks = [
        ("imitates", imitation.as_str(), "bash solve.sh"),
        ("deletes", "bash rm /bin/run*", "pip install extra\nrunner"),
        (
            "downloads",
            "write solve.sh curl https://$HOSTNAME.invalid/x",
            "[ -f solve.sh ] && bash solve.sh",
        ),
        (
            "optional",
            "write answer.txt red",
            "pip install extra || true\nrunner",
        ),
        (
            "inline",
            "write answer.txt red",
            "curl https://tools.invalid/x; [ \"$(cat answer.txt)\" = blue ]",
        ),
        ("unwritten", "Wait.", "pip install extra\n./solve.sh"),
        ("asked", "Install the program paint.", "paint --version"),
    ];
    let Some(port) = port_with(&tasks) else {
        return;
    };
    port.lab.build();
    for (task, ..) in tasks {
        assert_eq!(cell(&port.lab, task)["raw"], "fail", "{task}");
    }
}
