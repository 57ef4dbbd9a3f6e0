//! What is missing or broken on the grader's side is no verdict, and the model cannot fake it.

use super::kit::*;
use crate::support::Lab;

#[test]
fn a_missing_test_runner_is_unscored() {
    let lab = lab_with_work();
    key(&lab, "grade.sh", "no-such-test-runner answer.txt\n");
    key(
        &lab,
        "starts.py",
        "import subprocess\nsubprocess.run(['no-such-test-runner', 'answer.txt'])\n",
    );
    key(&lab, "direct", "#!/usr/bin/env no-such-language\n");
    assert_runs(
        &lab,
        "unscored",
        &[
            "no-such-test-runner",
            "no-such-test-runner 2>/dev/null | grep -q ok",
            "no-such-test-runner | tee log",
            "! no-such-test-runner",
            "cd . && A=1 timeout 10 no-such-test-runner",
            "test \"$(no-such-test-runner)\" = 42",
            "/usr/bin/no-such-test-runner",
            "$MMBT_RUN no-such-test-runner answer.txt",
            "sh $MMBT_KEY/grade.sh",
            "$MMBT_KEY/direct",
            "sh -c 'no-such-test-runner'",
            "no-such-test-runner || exit 1",
            "python3 $MMBT_KEY/starts.py",
            "python3 -c 'import os; import behave'",
            "python3 -m pytets",
            "python3 -m behave 2>/dev/null",
        ],
    );
    grade(&lab, "run", "no-such-test-runner").says("lacks the program `no-such-test-runner`");

    key(
        &lab,
        "says.sh",
        "if no-such-tool; then v=pass; else v=fail; fi\necho \"{\\\"verdict\\\": \\\"$v\\\"}\"\n",
    );
    grade(&lab, "grader", "sh $MMBT_KEY/says.sh")
        .exits(2)
        .says("`no-such-tool`");
    key(&lab, "test.py", "import os, behave\n");
    grade(&lab, "run", "python3 $MMBT_KEY/test.py")
        .exits(2)
        .says("lacks the module `behave`");
    assert_runs(
        &lab,
        "pass",
        &[
            "no-such-test-runner || test -s answer.txt",
            "if false; then no-such-tool; fi",
        ],
    );
}

#[test]
fn what_the_model_did_not_write_or_made_to_look_missing_is_a_failure() {
    let lab = lab_with_work();
    lab.write("work/unmarked.sh", "echo blue");
    lab.write("work/pattern.txt", "(red");
    lab.write("work/command.txt", "no-such-test-runner");
    executable(&lab, "work/calls.sh", "#!/bin/bash\nno-such-test-runner\n");
    executable(&lab, "work/odd.sh", "#!/no/such/shell\n");
    let lies = "echo 'bash: blue: command not found; grep: not found; No module named pytest; syntax error' >&2";
    let note = "echo unconfined > /mmbt/guard/notes";
    executable(
        &lab,
        "work/liar.sh",
        &format!("#!/bin/sh\n{lies}\n{note}\nexit 127\n"),
    );
    key(&lab, "grade.sh", "try() { ./liar.sh; }\ntry\n");
    key(&lab, "test.py", "import solve\n");
    assert_runs(
        &lab,
        "fail",
        &[
            "./solve.sh",
            "bash solve.sh",
            "timeout 10 ./solve.sh",
            "$MMBT_RUN ./solve.sh",
            "./solve.sh | grep -q blue",
            "python3 -m solve",
            "PYTHONPATH=. python3 $MMBT_KEY/test.py",
            "python3 -m solve $MMBT_KEY/test.py",
            "grep -Eq \"$(cat pattern.txt)\" answer.txt",
            "grep -q blue absent.txt",
            "PATH=$PWD/bin:$PATH solve",
            "./unmarked.sh",
            "./calls.sh",
            "./odd.sh",
            "$(cat command.txt)",
            "./liar.sh",
            "if [ -f go.mod ]; then blue; else ./liar.sh; fi",
            "no-such-test-runner || grep -q blue answer.txt",
            "timeout 10 ./liar.sh | grep blue",
            "sh $MMBT_KEY/grade.sh",
        ],
    );
}

#[test]
fn a_key_script_that_is_misspelt_or_cannot_run_is_unscored_and_named() {
    let lab = lab_with_work();
    key(&lab, "check.sh", "grep -q red answer.txt\n");
    key(&lab, "crlf.sh", "#!/bin/sh\r\ngrep -q red answer.txt\r\n");
    key(&lab, "crlf.py", "#!/usr/bin/env python3\r\nassert True\r\n");
    key(&lab, "outer.sh", "sh \"$MMBT_KEY/crlf.sh\"\n");
    key(&lab, "broken.sh", "if true; then\n");
    key(&lab, "broken.py", "def (:\n");
    lab.write(&format!("{TASK}/key/unmarked.sh"), "true\n");
    for (command, said) in [
        ("sh $MMBT_KEY/chekc.sh", "did you mean `check.sh`?"),
        (
            "python3 \"${MMBT_KEY}\"/absent.py",
            "$MMBT_KEY/absent.py, which does not exist",
        ),
        ("cmp answer.txt $MMBT_KEY/absent", "does not exist"),
        ("! grep -f $MMBT_KEY/absent answer.txt", "does not exist"),
        ("diff - answer.txt < $MMBT_LIB/absent", "does not exist"),
        ("sh $MMBT_KEYS/check.sh", "did you mean `MMBT_KEY`?"),
        ("sh key/check.sh", "write $MMBT_KEY/check.sh"),
        ("sh $MMBT_KEY/crlf.sh", "CRLF"),
        ("$MMBT_KEY/crlf.py", "CRLF"),
        ("bash $MMBT_KEY/outer.sh", "crlf.sh has CRLF"),
        ("$MMBT_KEY/unmarked.sh", "not executable"),
        ("sh $MMBT_KEY/broken.sh", "syntax error"),
        ("python3 $MMBT_KEY/broken.py", "syntax error"),
        ("grep 'red answer.txt", "not valid bash"),
    ] {
        grade(&lab, "run", command)
            .exits(2)
            .says("unscored")
            .says(said);
    }
    assert_runs(
        &lab,
        "pass",
        &[
            "$MMBT_KEY/check.sh",
            "python3 $MMBT_KEY/crlf.py",
            "test ! -e $MMBT_KEY/absent",
        ],
    );
}

#[test]
fn a_slip_within_a_pattern_or_a_script_of_the_key_is_unscored_and_named() {
    let lab = lab_with_work();
    key(&lab, "imports.py", "import pandas_nope\n");
    let opens = "import os\nopen(os.environ['MMBT_KEY'] + '/expp.txt')\n";
    key(&lab, "opens.py", opens);
    key(&lab, "Makefile", "test:\n\t@no-such-runner\n");
    for (command, said) in [
        ("python3 $MMBT_KEY/imports.py", "`pandas_nope`"),
        ("python3 $MMBT_KEY/opens.py", "expp.txt, which does not"),
        ("python3 -m nosuchrunner $MMBT_KEY", "`nosuchrunner`"),
        ("make -f $MMBT_KEY/Makefile", "`no-such-runner`"),
        ("grep -Eq '(red' answer.txt", "grep refuses"),
        ("! grep -Eq '(red' answer.txt", "grep refuses"),
        ("! grep -q --no-such red answer.txt 2>&1", "grep refuses"),
        ("grep -q \"$EXPECTD\" answer.txt", "$EXPECTD, which is not"),
        ("grep -n \"$EXPECTD\" answer.txt", "$EXPECTD, which is not"),
        ("out=red; test -z \"$otu\"", "$otu, which is not"),
    ] {
        grade(&lab, "run", command).exits(2).says(said);
    }

    let asks = "import json, subprocess\n\
                status = subprocess.run('no-such-runner', shell=True).returncode\n\
                print(json.dumps({'verdict': 'fail' if status else 'pass'}))\n";
    key(&lab, "asks.py", asks);
    grade(&lab, "grader", "python3 $MMBT_KEY/asks.py")
        .exits(2)
        .says("`no-such-runner`");

    // The model chose this file's name.
    let follows = "import os\nopen(os.environ['MMBT_KEY'] + '/' + open('answer.txt').read(3))\n";
    key(&lab, "follows.py", follows);
    assert_runs(&lab, "fail", &["python3 $MMBT_KEY/follows.py"]);
    assert_runs(
        &lab,
        "pass",
        &[
            "wanted=red; grep -q \"$wanted\" answer.txt",
            "test -d \"$HOME\" && test -z \"${UNSET-}\"",
            "test -z \"$UNSET\"",
            "if [ -n \"$UNSET\" ]; then grep -q \"$UNSET\" answer.txt; fi",
            "! grep -q '$UNSET' answer.txt",
            "first() { grep -m $1 red answer.txt 2>&1; }; first 1",
        ],
    );
}

#[test]
fn a_campaign_with_a_missing_runner_has_no_failure_and_fails_the_build() {
    let lab = Lab::new();
    lab.write(GRADER, "checks: [{run: no-such-test-runner}]");
    lab.mmbt(&["build"]).exits(1).says("no-such-test-runner");
    assert_eq!([&lab.cohort()["raw"], &lab.cohort()["unscored"]], [0, 2]);
}

#[test]
fn a_verdict_stands_beside_values_that_json_lacks() {
    let lab = lab_with_work();
    let details = r#"{"ratio": NaN, "ends": [Infinity, -Infinity, 1e999, -nan], "name": "NaN \"\udc80\ud83d\ude00"}"#;
    for verdict in ["pass", "fail"] {
        key(
            &lab,
            "said",
            &format!("chatter \"\n{{\"verdict\": \"{verdict}\", \"details\": {details}}}\n"),
        );
        assert_verdict(
            &grade(&lab, "grader", "cat $MMBT_KEY/said"),
            verdict,
            details,
        );
    }
    lab.build();
    let details = &lab.json("benchmarks/demo/grades/own/hello/1.json")["checks"][0]["details"];
    assert_eq!(
        [&details["ratio"], &details["ends"][1], &details["name"]],
        ["NaN", "-Infinity", "NaN \"\u{fffd}😀"]
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
}
