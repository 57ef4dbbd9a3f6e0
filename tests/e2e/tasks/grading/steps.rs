//! A `run` of several lines, or with a pipe.

use super::kit::*;
use crate::support::Lab;

/// `prog` prints `expected` and exits 3, and so does a test.
fn lab_with_programs() -> Lab {
    let lab = lab_with_work();
    executable(&lab, "work/prog", "#!/bin/sh\necho expected\nexit 3\n");
    executable(
        &lab,
        "work/run_tests.sh",
        "#!/bin/sh\necho expected\nexit 3\n",
    );
    lab
}

#[test]
fn a_test_that_fails_anywhere_fails_the_check() {
    let lab = lab_with_programs();
    assert_runs(
        &lab,
        "fail",
        &[
            "grep -q blue answer.txt\ntest -s answer.txt\n",
            "grep -q blue answer.txt; test -s answer.txt",
            "grep blue answer.txt | tee log",
            "grep blue answer.txt 2>&1 | sort | tail -n 5",
            "grep blue answer.txt | tee log && test -s answer.txt",
            "grep blue answer.txt | tee log || exit 1",
            "grep blue answer.txt | tee log\ntest -s answer.txt",
            "grep blue answer.txt | head -1\necho finished",
            "if grep blue answer.txt | tee log; then true; else false; fi",
            "! grep -q red answer.txt\ntest -s answer.txt",
            "set -e\n! grep -q red answer.txt\ntest -s answer.txt",
            "test -f answer.txt && grep -q blue answer.txt\ntest -s answer.txt",
            "grep -q blue answer.txt && test -f answer.txt\ntest -s answer.txt",
            "grep -q blue answer.txt || grep -q navy answer.txt\ntest -s answer.txt",
            "[[ $(cat answer.txt) == blue ]] # a comment\n[ -s answer.txt ]",
            "(( 1 == 2 ))\ntest -s answer.txt",
            "for colour in blue red; do grep -q $colour answer.txt; done",
            "printf 'blue\\nred\\n' | while read -r colour; do\n  grep -q $colour answer.txt\ndone",
            "if [ -s answer.txt ]; then\n  grep -q blue answer.txt\n  test -s answer.txt\nfi",
            "case a in a|b) grep -q blue answer.txt; true;; *) false;; esac",
            "(grep -q blue answer.txt; test -s answer.txt) | tee log",
            "diff - answer.txt <<'END'\nblue; it's\nEND\ntest -s answer.txt",
            "./run_tests.sh | tee log",
            "./run_tests.sh > log\ncat log",
            "./run_tests.sh | tee log\ntest -s log",
            "./run_tests.sh\ntest -s answer.txt",
            "has() { grep -q $1 answer.txt; }\nhas blue\ntime (has red)",
            "./prog | tee log",
            "./prog\necho finished",
            "cat absent.txt | tee log",
        ],
    );
    let ran = grade(&lab, "run", "grep -q blue answer.txt\ntest -s answer.txt");
    ran.says("`grep -q blue answer.txt` exited with status 1");
}

#[test]
fn a_check_that_expects_a_failure_or_judges_the_output_still_passes() {
    assert_runs(
        &lab_with_programs(),
        "pass",
        &[
            "grep -q red answer.txt\ntest -s answer.txt\n",
            "grep red answer.txt | tee log",
            "yes | grep -q y",
            "seq 1000000 | grep 1 | head -1",
            "./prog | grep expected",
            "./prog | grep expected | tee log",
            "./prog > out\ngrep -q expected out",
            "./prog | tee out\ngrep -q expected out",
            "./prog | sort > out && grep -q expected out",
            "./prog; test $? = 3",
            "./prog\nstatus=$?\ntest $status = 3",
            "./prog | cat\ntest ${PIPESTATUS[0]} = 3",
            "./prog || true\ntest -s answer.txt",
            "! ./prog\n! grep -q blue answer.txt",
            "count=$(grep -c blue answer.txt)\ntest $count = 0",
            "grep blue answer.txt | wc -l | grep -qx 0",
            "test \"$(grep blue answer.txt | wc -l)\" = 0",
            "grep blue answer.txt > found\ntest ! -s found",
            "grep -q blue answer.txt && exit 1\ntest -s answer.txt",
            "grep -q blue answer.txt && { echo no; exit 1; }\ntest -s answer.txt",
            "[ -f old.txt ] && cat old.txt\ntest -s answer.txt",
            "if grep -q blue answer.txt; then exit 1; fi\ntest -s answer.txt",
            "for try in blue red; do grep -q $try answer.txt && break; done\ntest $try = red",
            "sleep 100 &\nkill $!\nwait $!\nrm absent\ntest -s answer.txt",
            "set +e\ngrep -q blue answer.txt\ntest -s answer.txt",
            "set -euo pipefail\n[ -f old.txt ] && cat old.txt\ngrep red answer.txt | tee log\ntest -s log",
            "has() { grep -q \"$1\" answer.txt; }\nnames=(red ed)\nfor name in \"${names[@]}\"; do has \"$name\"; done",
            "n=0\n((n++))\ntest $((n + (1))) = 2 \\\n  && echo 'a | b; c' | grep -q \"; c\"",
            "cat <<END | grep -q red\n$(cat answer.txt)\nfalse\nEND\ntest `echo a` = a",
        ],
    );
}

#[test]
fn a_failed_step_of_unclear_meaning_is_unscored_with_the_way_out() {
    let lab = lab_with_programs();
    for command in [
        "./prog\ntest -s answer.txt",
        "./prog | tee log && test -s answer.txt",
        "grep -n TODO answer.txt | head -3\ngrep -q red answer.txt",
        "grep blue answer.txt | head -1\ntest -s answer.txt",
    ] {
        let ran = grade(&lab, "run", command);
        assert_verdict(&ran, "unscored", command);
        ran.says("`|| true`");
    }
    assert_runs(
        &lab,
        "fail",
        &[
            "./prog || exit 1\ntest -s answer.txt",
            "./prog\ngrep -q blue answer.txt",
        ],
    );
}

#[test]
fn a_step_of_unclear_meaning_in_a_gate_costs_no_attempt() {
    let lab = Lab::new();
    lab.write(
        &format!("{TASK}/task.yaml"),
        "gate: [{run: ./absent.sh; test -s answer.txt}]",
    );
    lab.build();
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [2, 0]
    );
}
