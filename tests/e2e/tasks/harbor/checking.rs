//! `check` and `grade`.

use super::fixtures::*;

#[test]
fn check_expects_the_solution_to_pass_and_the_untouched_container_to_fail() {
    let Some(port) = Port::with(&[("hello", "Write blue.", IS_BLUE)]) else {
        return;
    };
    let (lab, solution) = (&port.lab, file("hello", "solution/solve.sh"));
    // As saved on Windows.
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    lab.write(&solution, saved("#!/bin/bash\necho $SHADE >answer.txt\n"));
    lab.write(&file("hello", "tests/test.sh"), saved(&tests(IS_BLUE)));
    append(
        lab,
        &file("hello", "task.toml"),
        "[solution.env]\nSHADE = \"blue\"",
    );
    read_by_harbor(lab, &[file("hello", "")]);
    lab.mmbt(&["check"])
        .exits(0)
        .says("own/hello: untouched input fails; 1 pass");

    lab.write(&solution, "#!/bin/bash\necho no paint; exit 3\n");
    let wrong = lab
        .mmbt(&["check", "own/hello"])
        .exits(1)
        .complains("solution/solve.sh: it should pass");
    wrong.complains("exited with status 3: no paint");
    assert_eq!(port.containers(), NONE);
}

#[test]
fn grade_lays_a_folder_over_the_working_folder_of_a_named_image() {
    let Some(port) = Port::with(&[(
        "hello",
        "Write blue.",
        "grep given /app/note && grep blue /app/answer.txt",
    )]) else {
        return;
    };
    let lab = &port.lab;
    std::fs::remove_file(lab.path(&file("hello", "environment/Dockerfile"))).unwrap();
    lab.write(&file("hello", "environment/note"), "given");
    append(
        lab,
        &file("hello", "task.toml"),
        &format!("docker_image = \"{}\"\nworkdir = \"/app\"", port.base.tag),
    );
    read_by_harbor(lab, &[file("hello", "")]);
    for (answer, status) in [("blue", 0), ("red", 1)] {
        lab.write("mine/answer.txt", answer);
        lab.mmbt(&["grade", &file("hello", ""), "mine"])
            .exits(status);
    }
}
