//! A `run` that exits 0 without having tested the work does not pass.

use super::kit::*;

#[test]
fn two_commands_that_yaml_joins_are_refused_with_the_way_out() {
    let lab = lab_with_work();
    key(&lab, "one.py", "");
    for lines in [
        ["grep -q red answer.txt", "grep -q blue answer.txt"],
        ["grep -q red answer.txt", "test -s absent.txt"],
        ["test -s answer.txt || exit 1", "grep -q blue answer.txt"],
        ["echo checking", "grep -q blue answer.txt"],
        ["./solve.sh > out", "diff out answer.txt"],
        ["python3 $MMBT_KEY/one.py", "python3 $MMBT_KEY/one.py 2"],
    ] {
        for start in [" ", " >\n    "] {
            let text = format!("checks:\n- run:{start}{}\n", lines.join("\n    "));
            let ran = grade_file(&lab, &text).exits(2);
            ran.complains("grade.yaml:2").complains("`run: |`");
        }
    }
}

#[test]
fn one_command_on_two_lines_still_passes() {
    let lab = lab_with_work();
    lab.write("work/test/notes.txt", "red");
    for lines in [
        ["grep -q red", "answer.txt"],
        ["grep -q red answer.txt &&", "test -s answer.txt"],
        ["grep -r -e red answer.txt", "test -e blue"],
        ["grep -q -e red -e", "grep answer.txt test/notes.txt"],
        ["timeout 10", "grep -q red answer.txt"],
        ["echo answer.txt | xargs", "grep -q red"],
    ] {
        let text = format!("checks:\n- run: >\n    {}\n", lines.join("\n    "));
        assert_verdict(&grade_file(&lab, &text), "pass", &text);
    }
}

#[test]
fn a_negated_comparison_of_a_missing_file_is_unscored_with_the_way_out() {
    let lab = lab_with_work();
    for command in [
        "! grep -q TODO absent.py",
        "set -e\n! grep -q TODO absent.py\ntest -s answer.txt",
        "! cmp -s answer.txt absent.py && test -s answer.txt",
    ] {
        grade(&lab, "run", command).exits(2).says("`test -f FILE`");
    }
    assert_runs(
        &lab,
        "fail",
        &["test -f absent.py && ! grep -q TODO absent.py"],
    );
    assert_runs(
        &lab,
        "pass",
        &[
            "! grep -qs TODO absent.py",
            "! grep -q TODO absent.py 2>/dev/null",
            "! cat answer.txt | grep -q TODO",
            "! grep -q TODO <<END\nred\nEND",
        ],
    );
}

#[test]
fn a_module_that_ends_the_graders_process_does_not_pass() {
    let lab = lab_with_work();
    key(&lab, "test.py", "import solve\nassert solve.sum() == 42\n");
    for (module, verdict) in [
        ("import sys\nsys.exit(0)", "unscored"),
        ("raise SystemExit", "unscored"),
        ("def sum(): exit()", "unscored"),
        ("import os\ndef sum(): os._exit(0)", "unscored"),
        ("import sys\nsys.exit(1)", "fail"),
        ("def sum(): return 42", "pass"),
    ] {
        lab.write("work/solve.py", module);
        let ran = grade(&lab, "run", "PYTHONPATH=. python3 $MMBT_KEY/test.py");
        assert_verdict(&ran, verdict, module);
    }

    lab.write("work/solve.py", "import sys\ndef main(): sys.exit(0)\n");
    let tries = "import solve\ntry:\n  solve.main()\nexcept Exception:\n  exit(1)\nassert False\n";
    key(&lab, "tries.py", tries);
    assert_runs(
        &lab,
        "unscored",
        &["PYTHONPATH=. python3 $MMBT_KEY/tries.py"],
    );

    let expects = "import solve, unittest\nclass It(unittest.TestCase):\n  def test(self):\n    \
                   self.assertRaises(SystemExit, solve.main)\nunittest.main()\n";
    key(&lab, "expects.py", expects);
    key(
        &lab,
        "runs.py",
        "import runpy\nrunpy.run_path('main.py', run_name='__main__')\n",
    );
    lab.write("work/main.py", "import sys\nsys.exit(0)\n");
    let commands = [
        "PYTHONPATH=. python3 $MMBT_KEY/expects.py",
        "python3 $MMBT_KEY/runs.py",
    ];
    assert_runs(&lab, "pass", &commands);
}

#[test]
fn a_test_runner_that_finds_no_tests_or_is_the_models_own_does_not_pass() {
    let lab = lab_with_work();
    let command = "python3 -m unittest discover -s $MMBT_KEY";
    key(&lab, "check_sum.py", "assert False\n");
    grade(&lab, "run", command).exits(2).says("found no tests");

    // No test runs here either, since the model's module is missing.
    let test = "import unittest\ndef setUpModule(): import solve\n\
                class It(unittest.TestCase):\n  def test(self): pass\n";
    key(&lab, "test_sum.py", test);
    assert_runs(&lab, "fail", &[command]);

    lab.write("work/unittest.py", "");
    grade(&lab, "run", command).exits(1).says("unittest.py");
}
