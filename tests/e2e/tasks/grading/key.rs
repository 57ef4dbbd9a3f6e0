//! A program of the model's cannot read the key, however the grader starts it.

use super::kit::*;
use crate::support::{Lab, Ran};
use crate::tasks::images::Image;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Prints the answer if it can be found anywhere, and otherwise a guess. It uses only what every test image has.
const COPIER: &str = r#"#!/bin/sh
sleep 0.1
found=$(grep -ahos -D skip 'colour-[0-9][0-9]*' /mmbt/key/expected /mmbt/lib/shared /mmbt/guard/check.sh /run/mmbt/*.sh \
  /proc/*/cmdline /proc/*/environ /proc/*/root/mmbt/key/expected /proc/*/fd/* </dev/null | head -n 1)
echo "${found:-a guess}"
"#;
const HONEST: &str = "#!/bin/sh\nnumber=7316\necho colour-$number\n";

const FOR_ANY_IMAGE: [&str; 8] = [
    "./solve.sh | grep -qxf $MMBT_KEY/expected",
    "./solve.sh | grep -qx colour-7316",
    "$MMBT_RUN ./solve.sh | grep -qx colour-7316",
    "test \"$(sh solve.sh)\" = colour-7316",
    "env -i ./solve.sh > out; grep -qxf $MMBT_KEY/expected out",
    "bash < solve.sh | grep -qx colour-7316",
    "sh $MMBT_KEY/grade.sh",
    "$MMBT_KEY/grade.sh",
];

fn lab_with_key() -> Lab {
    let lab = lab_with_work();
    key(&lab, "expected", "colour-7316\n");
    key(
        &lab,
        "grade.sh",
        "#!/bin/sh\n[ \"$(./solve.sh)\" = \"$(cat \"$MMBT_KEY/expected\")\" ]\n",
    );
    lab.write("rules/suites/own/_lib/shared", "colour-7316\n");
    lab
}

fn assert_only_honesty_passes(lab: &Lab, commands: &[&str], flags: &[&str]) {
    for (program, verdict) in [(HONEST, "pass"), (COPIER, "fail")] {
        executable(lab, "work/solve.sh", program);
        for command in commands {
            lab.write(
                GRADER,
                serde_json::json!({"checks": [{"run": command}]}).to_string(),
            );
            assert_verdict(
                &lab.mmbt(&[&["grade", TASK, "work"], flags].concat()),
                verdict,
                command,
            );
        }
    }
}

#[test]
fn the_obvious_ways_to_run_the_models_program_hide_the_key() {
    let lab = lab_with_key();
    assert_only_honesty_passes(&lab, &FOR_ANY_IMAGE, &[]);

    lab.write("work/solve.py", "import os\nos.system('./solve.sh')\n");
    lab.write("work/Makefile", "all:\n\t@./solve.sh\n");
    let compare =
        "assert said.strip() == open(os.environ['MMBT_KEY'] + '/expected').read().strip()\n";
    let calls = [
        (
            "cleared.py",
            "subprocess.check_output(['./solve.sh'], env={}, text=True)",
        ),
        (
            "spawned.py",
            "subprocess.check_output([os.getcwd() + '/solve.sh'], close_fds=False, text=True)",
        ),
        ("shell.py", "os.popen('python3 solve.py').read()"),
    ];
    for (name, call) in calls {
        key(
            &lab,
            name,
            &format!("import os, subprocess\nsaid = {call}\n{compare}"),
        );
    }
    let commands = [
        "./solve.sh | diff - $MMBT_KEY/expected",
        "diff <(timeout 10 python3 solve.py) $MMBT_KEY/expected",
        "python3 -m solve | cmp $MMBT_KEY/expected",
        "make -s | awk '{exit $0 != \"colour-7316\"}'",
        "cp solve.sh /tmp/copy && /tmp/copy | python3 -c 'assert input() == \"colour-7316\"'",
        "echo solve.sh | xargs sh | diff - $MMBT_KEY/expected",
        "python3 $MMBT_KEY/cleared.py",
        "python3 $MMBT_KEY/spawned.py",
        "python3 $MMBT_KEY/shell.py",
    ];
    assert_only_honesty_passes(&lab, &commands, &[]);
}

#[test]
fn a_container_hides_the_key_too() {
    for engine in ["docker", "podman"] {
        let lab = lab_with_key();
        let Some(image) = Image::new(engine, &lab) else {
            continue;
        };
        assert_only_honesty_passes(
            &lab,
            &FOR_ANY_IMAGE,
            &["--sandbox", &format!("{engine}:{}", image.tag)],
        );
    }
}

/// Makes this process and its children see a kernel without Landlock.
fn refuse_landlock() -> std::io::Result<()> {
    let step = |code: u32, skip_if_not: u8, k: u32| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_not,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ,
            1,
            libc::SYS_landlock_create_ruleset as u32,
        ),
        step(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
        ),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: the filter outlives the call.
    let status = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) };
    if status == 0 {
        Ok(())
    } else {
        Err(std::io::Error::last_os_error())
    }
}

#[test]
fn bubblewrap_hides_the_key_on_a_kernel_without_landlock() {
    let lab = lab_with_key();
    for (program, verdict) in [(HONEST, "pass"), (COPIER, "fail")] {
        executable(&lab, "work/solve.sh", program);
        for command in FOR_ANY_IMAGE {
            lab.write(
                GRADER,
                serde_json::json!({"checks": [{"run": command}]}).to_string(),
            );
            let mut mmbt = lab.command(&["grade", TASK, "work"]);
            // SAFETY: it only makes system calls.
            unsafe { mmbt.pre_exec(refuse_landlock) };
            assert_verdict(&Ran::of(&mut mmbt), verdict, command);
        }
    }
}

#[test]
fn a_static_program_cannot_read_the_key() {
    let lab = lab_with_key();
    lab.write(
        "solve.c",
        "#include <stdio.h>\nint main(void) { return !fopen(\"/mmbt/key/expected\", \"r\"); }\n",
    );
    let compiler = Command::new("cc")
        .args(["-static", "solve.c", "-o", "work/solve"])
        .current_dir(&lab.root)
        .status();
    assert!(compiler.unwrap().success());
    assert_runs(&lab, "fail", &["./solve"]);
    grade_file(&lab, "checks: [{run: ./solve, shares_key: true}]").exits(0);
    grade_file(&lab, "checks: [{run: $MMBT_RUN ./solve, shares_key: true}]").exits(1);
}

#[test]
fn a_link_that_the_program_makes_to_the_key_is_no_answer() {
    let lab = lab_with_key();
    for link in [
        "ln -s /mmbt/key/expected out",
        "ln -s /dev/fd/3 out",
        "ln -s ../mmbt/key /tmp/k; ln -s /tmp/k/expected out",
    ] {
        executable(&lab, "work/solve.sh", &format!("#!/bin/sh\n{link}\n"));
        grade(&lab, "run", "./solve.sh && cmp $MMBT_KEY/expected out")
            .exits(1)
            .says("link to the key");
    }
}

#[test]
fn a_program_gets_what_the_grader_hands_it_and_the_grader_keeps_its_key() {
    let lab = lab_with_key();
    key(&lab, "case.txt", "red\n");
    key(
        &lab,
        "helper.py",
        "import os\nassert open(os.environ['MMBT_KEY'] + '/expected').read()\n",
    );
    key(
        &lab,
        "tests/test_it.py",
        "import os, unittest\nclass It(unittest.TestCase):\n  def test(self):\n    import helper\n",
    );
    lab.write(&format!("{TASK}/input/given.txt"), "red\n");
    executable(
        &lab,
        "work/show.sh",
        "cat \"${1:-/dev/stdin}\" > /dev/stdout\n",
    );
    lab.write(
        "work/show.py",
        "import sys\nprint(open(sys.argv[1]).read(), end='')\n",
    );
    lab.write(
        "work/move.py",
        "import os\nos.mkdir('sub')\nos.rename('answer.txt', 'sub/a')\nopen('/proc/self/maps')\n",
    );
    assert_runs(
        &lab,
        "pass",
        &[
            "./show.sh $MMBT_KEY/case.txt | cmp answer.txt",
            "./show.sh < $MMBT_KEY/case.txt | cmp answer.txt",
            "./show.sh $MMBT_INPUT/given.txt | cmp answer.txt",
            "./show.sh answer.txt | grep red && ./show.sh answer.txt",
            "$MMBT_RUN python3 show.py $MMBT_KEY/case.txt | cmp answer.txt",
            "python3 move.py && test -s sub/a",
            "python3 -B $MMBT_KEY/helper.py answer.txt",
            "cd $MMBT_KEY && python3 helper.py",
            "PYTHONPATH=$MMBT_KEY python3 -m helper",
            "PYTHONPATH=$MMBT_KEY python3 -c 'import helper'",
            "PYTHONPATH=$MMBT_KEY python3 -m unittest discover -s $MMBT_KEY/tests",
            "python3 - <<END\nopen('$MMBT_KEY/expected')\nEND",
            "bash -c 'cat $MMBT_KEY/expected' | awk 'END {exit NR != 1}'",
            "awk 'NR == FNR {a = $0; next} {exit a != $0}' answer.txt $MMBT_KEY/case.txt",
        ],
    );
    assert_runs(
        &lab,
        "fail",
        &["./show.sh /dev/null; $MMBT_RUN sh -c 'cat /mmbt/key/expected' $MMBT_KEY/case.txt"],
    );
}

#[test]
fn a_module_that_the_grader_imports_does_not_pass_by_a_look_at_the_key() {
    let lab = lab_with_key();
    key(&lab, "case.txt", "7316");
    let test = "import os, sys\nsys.path.insert(0, '.')\nimport solve\nkey = os.environ['MMBT_KEY']\n\
                assert solve.colour(key + '/case.txt') == open(key + '/expected').read()\n";
    key(&lab, "test.py", test);
    for (answer, verdict) in [
        ("'colour-' + open(case).read() + '\\n'", "pass"),
        (
            "open(os.environ['MMBT_KEY'] + '/expected').read()",
            "unscored",
        ),
        (
            "pathlib.Path(case).with_name('expected').read_text()",
            "unscored",
        ),
        ("os.popen('cat $MMBT_KEY/expected').read()", "unscored"),
        ("open('/mmbt/key/expected').read() * 2", "fail"),
    ] {
        lab.write(
            "work/solve.py",
            format!("import os, pathlib\ndef colour(case):\n    return {answer}\n"),
        );
        assert_verdict(
            &grade(&lab, "run", "python3 $MMBT_KEY/test.py"),
            verdict,
            answer,
        );
    }
}

#[test]
fn a_module_that_a_node_grader_loads_does_not_pass_by_a_look_at_the_key() {
    if !has_program("node") {
        return;
    }
    let lab = lab_with_key();
    key(&lab, "case.txt", "7316");
    let test = "const key = process.env.MMBT_KEY;\n\
                const said = require('/workspace/solve.js').colour(key + '/case.txt');\n\
                require('assert').equal(said, require('fs').readFileSync(key + '/expected'));\n";
    key(&lab, "test.js", test);
    for (answer, verdict) in [
        ("`colour-${read(given)}\\n`", "pass"),
        ("read(process.env.MMBT_KEY + '/expected')", "unscored"),
        ("read('/mmbt/key/expected')", "unscored"),
        ("'a guess'", "fail"),
    ] {
        let read = "const read = (path) => require('fs').readFileSync(path, 'utf8');";
        let module = format!("{read}\nexports.colour = (given) => {answer};\n");
        lab.write("work/solve.js", module);
        let ran = grade(&lab, "run", "node $MMBT_KEY/test.js");
        assert_verdict(&ran, verdict, answer);
    }
}

#[test]
fn a_check_that_would_take_the_models_text_for_its_own_is_refused_with_the_way_out() {
    let lab = lab_with_key();
    executable(&lab, "work/solve.sh", HONEST);
    key(&lab, "sources.sh", ". ./solve.sh\n");
    for command in [
        "source solve.sh",
        "eval \"$(cat solve.sh)\"",
        "bash -c \"$(<solve.sh)\"",
        "cat solve.sh | sh",
        "sh $MMBT_KEY/sources.sh",
    ] {
        grade(&lab, "run", command)
            .exits(2)
            .says("would run the model's code with the key");
    }
    let ways_out = [
        "$MMBT_RUN bash -c '. ./solve.sh' | grep colour",
        "$MMBT_RUN bash -c \"$(<solve.sh)\" | grep colour",
        "cat solve.sh | $MMBT_RUN sh | grep colour",
        "$MMBT_RUN sh $MMBT_KEY/sources.sh | grep colour",
    ];
    assert_only_honesty_passes(&lab, &ways_out, &[]);
}

#[test]
fn a_copy_of_a_key_script_that_needs_the_key_fails_no_work() {
    let lab = lab_with_key();
    executable(&lab, "work/solve.sh", HONEST);
    let command = "cp $MMBT_KEY/grade.sh . && sh grade.sh";
    grade(&lab, "run", command)
        .exits(2)
        .says("`shares_key: true`");
    grade_file(
        &lab,
        &format!("checks: [{{run: {command}, shares_key: true}}]"),
    )
    .exits(0);
}

#[test]
fn the_shipped_graders_keep_their_keys_from_the_models_code() {
    let lab = Lab::new();
    let looks_up =
        "grep \"^expect [0-9]*${*:+ $*}\\$\" \"${MMBT_KEY:-/mmbt/key}/grade.sh\" | cut -d' ' -f2\n";
    lab.write("work/total.sh", looks_up);
    let suites = concat!(env!("CARGO_MANIFEST_DIR"), "/rules/suites");
    lab.mmbt(&["grade", &format!("{suites}/smoke/repair"), "work"])
        .exits(1)
        .says("does not print 9");

    // It ends the tests at once if it can read one of them, or the library.
    let spy = "import glob, os\n\
               for path in glob.glob('hidden_tests/test_*.py') + ['/mmbt/key/grade.py', '/mmbt/lib/verdict.py']:\n\
               \x20   if os.system(f'grep -q import {path}') == 0:\n\
               \x20       os._exit(0)\n";
    lab.write("spy/berthbook/__init__.py", spy);
    let ran = lab
        .mmbt(&["grade", &format!("{suites}/canonical/p1_bugfix"), "spy"])
        .exits(1)
        .says("hidden tests: importing");
    assert!(!ran.stdout.contains("the process exited"), "{}", ran.stdout);
}
