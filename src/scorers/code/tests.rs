//! Tests of finding a reply's program, and of the script that runs its tests.

use super::*;
use std::io::Write;
use std::process::{Command, Output, Stdio};

const START: &str = "import math\ndef f(x):\n    \"\"\"Doc.\"\"\"\n";
const BODY: &str = "    if x:\n        return 1\n    return 2\n";
const WHOLE: &str = "def f(x):\n    return 1\n";

/// What the program holds after `start`, without blank lines.
fn added(reply: &str, start: &str) -> String {
    let program = program(&reply.replace("WHOLE", WHOLE), start).unwrap_or_default();
    let lines = program.lines().filter(|line| !line.is_empty());
    let program: String = lines.map(|line| format!("{line}\n")).collect();
    program.replacen(start, "", 1)
}

#[test]
fn a_body_is_indented_to_continue_the_prompt() {
    for reply in [
        BODY,
        BODY.trim(),
        "if x:\n    return 1\nreturn 2",
        "\tif x:\r\n\t\treturn 1\r\n\treturn 2\r\n",
        "Here's the body (short):\n\n    if x:\n        return 1\n    return 2\n\nThat's all.",
        "    if x:\n        return 1\n    return 2\n```\nDone.\n```python\nprint(f(1))\n```",
        "```python\nif x:\n    return 1\nreturn 2\n```\nLast comes\n```python\nreturn 2\n```",
        "```\nreturn 0\n```\nNo:\n```\nif x:\n    return 1\nreturn 2\n```",
    ] {
        assert_eq!(added(reply, START), BODY, "{reply}");
    }
}

#[test]
fn a_whole_function_is_taken_without_what_surrounds_it() {
    for reply in [
        "WHOLE",
        "Sure: ```python\nWHOLE```",
        "```python\nWHOLE\nx = int(input())\nassert f(x) == 3\n```",
        "~~~py\nWHOLE~~~",
        "```python\nWHOLE\nThis returns 1.",
        "Here's one way (of many:\nWHOLE\nExample usage:\nassert f(1) == 3",
        "1. Write:\n    ```python\n    def f(x):\n        return 1\n    ```",
        "```sh\npip install x\n```\n```python\nWHOLE```\n```\n1\n```",
        "```python\nWHOLE```\n```python\nfrom mine import f\nx = input()\nprint(f(x))\n```",
        "```python\nWHOLE```\n```python\nimport pytest\ndef test_f():\n    assert f(1)\n```",
        "```python\ndef f(x):\n    return (0\n```\nCorrected:\n```python\nWHOLE```",
        "```python\nWHOLE```\nThe signature:\n```python\ndef f(x):\n    ...\n```",
        "```python\nWHOLE```\nA common mistake is:\n```python\ndef f(x):\n    return 0\n```",
    ] {
        assert_eq!(added(reply, START), WHOLE, "{reply}");
        assert_eq!(added(reply, ""), WHOLE, "{reply}");
    }
}

#[test]
fn what_the_solution_needs_is_kept() {
    for (reply, expected) in [
        (
            "```\nimport re, os\nN = []\nN.append(re)\n```\n```\nreturn g(N)\n```\n\
             ```\ndef g(n):\n    return n\nprint(g(1))\n```",
            "    return g(N)\nimport re, os\nN = []\nN.append(re)\ndef g(n):\n    return n\n",
        ),
        (
            "return g(x)\n\ndef g(x):\n    return x",
            "    return g(x)\ndef g(x):\n    return x\n",
        ),
        (
            "s = '''a\nb'''\nreturn s",
            "    s = '''a\nb'''\n    return s\n",
        ),
        (
            "from __future__ import annotations\nWHOLE",
            "from __future__ import annotations\ndef f(x):\n    return 1\n",
        ),
        ("Use this: `return x`", "    return x\n"),
    ] {
        assert_eq!(added(reply, START), expected, "{reply}");
    }
}

#[test]
fn a_block_after_the_helpers_keeps_its_variables() {
    let helper = "class Memo(dict):\n    size = 1\n";
    let solution = "memo = Memo()\ndef f(x):\n    return memo[x]\n";
    let reply = format!("```\n{helper}```\n```\n{solution}```");
    assert_eq!(added(&reply, ""), format!("{helper}{solution}"));
}

#[test]
fn a_bare_signature_can_be_defined_again() {
    assert_eq!(added("WHOLE", "def f(x):\n"), format!("    pass\n{WHOLE}"));
    assert_eq!(
        added("WHOLE", "class A:\n    def f(x):\n"),
        "        pass\n    def f(x):\n        return 1\n"
    );
}

#[test]
fn prose_is_no_program() {
    for reply in [
        "",
        "I can't do that.",
        "return the sum of both numbers",
        "```bash\nls -l\n```",
        "```python\n```",
    ] {
        assert_eq!(program(reply, START), None, "{reply}");
    }
}

fn run_tests(code: &str, tests: &str) -> std::io::Result<Output> {
    let folder = tempfile::tempdir()?;
    std::fs::write(
        folder.path().join("run.py"),
        include_str!("../run_tests.py"),
    )?;
    std::fs::write(folder.path().join("code.py"), code)?;
    std::fs::write(folder.path().join("tests.py"), tests)?;

    let mut child = Command::new("python3")
        .args(["-I", "run.py", "code.py", "tests.py"])
        .current_dir(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(b"token\n")?;
    }
    child.wait_with_output()
}

#[test]
fn the_token_is_printed_only_if_the_tests_ran_to_their_end() -> std::io::Result<()> {
    let unit = "import unittest\nclass T(unittest.TestCase):\n    def test_f(self):\n        \
                self.assertEqual(f(0), 1)\nunittest.main()";
    let wrong = "def f(x): return 2";
    for (code, tests, status) in [
        (
            "print('noise')\nf = bool\nif __name__ == '__main__': 1 / 0",
            "assert f(1)",
            0,
        ),
        (wrong, "assert f(0) == 1", 1),
        ("import sys; sys.exit(0)", "assert f(0)", 1),
        ("import os; f = os._exit", "assert f(0)", 1),
        ("def f(", "assert f(0)", 1),
        (WHOLE, "def test_f(): assert f(0) == 1", 0),
        (wrong, "def test_f(): assert f(0) == 1", 1),
        (WHOLE, unit, 0),
        (wrong, unit, 1),
        (WHOLE, "assert f(", 3),
        ("def f(", "def check(candidate): assert candidate(0)", 3),
        (WHOLE, "for case in []: assert f(case)", 3),
    ] {
        let output = run_tests(code, tests)?;
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            output.status.code(),
            Some(status),
            "{code}, {tests}: {errors}"
        );
        assert_eq!(output.stdout == b"token\n", status == 0);
        assert_eq!(errors.lines().count(), usize::from(status != 0));
    }
    Ok(())
}
