//! A check whose own program needs the key, and loses it, fails no right work.

use super::kit::*;
use crate::support::Lab;

const C_TEST: &str = r#"#include <stdio.h>
#include <stdlib.h>
int answer(void);
int main(void) {
    char path[99];
    int expected = 0;
    sprintf(path, "%s/expected", getenv("MMBT_KEY"));
    FILE *file = fopen(path, "r");
    return !file || fscanf(file, "%d", &expected) != 1 || answer() != expected;
}
"#;
const JAVA_TEST: &str = r#"import java.nio.file.*;
public class Test {
    public static void main(String[] words) throws Exception {
        String expected = Files.readString(Path.of(System.getenv("MMBT_KEY"), "expected"));
        System.exit(expected.equals(Files.readString(Path.of("sum.txt"))) ? 0 : 1);
    }
}
"#;
const NODE_TEST: &str = r#"const read = (path) => require("fs").readFileSync(path, "utf8");
require("assert").equal(read("sum.txt"), read(process.env.MMBT_KEY + "/expected"));
"#;
const PYTHON_TEST: &str = r#"import os, subprocess
said = subprocess.check_output(["/workspace/add.sh", "case"], cwd=os.environ["MMBT_KEY"])
assert said == b"42\n"
"#;

fn lab_with_key() -> Lab {
    let lab = lab_with_work();
    key(&lab, "case", "40\n");
    key(&lab, "expected", "42\n");
    lab
}

/// The work adds `amount` where it should add 2.
fn write_work(lab: &Lab, amount: u32) {
    let sum = 40 + amount;
    lab.write("work/sum.txt", format!("{sum}\n"));
    lab.write(
        "work/sum.c",
        format!("int answer(void) {{ return {sum}; }}"),
    );
    let script = format!("#!/bin/sh\necho $(($(cat \"${{1:-$(cat)}}\") + {amount}))\n");
    executable(lab, "work/add.sh", &script);
}

#[track_caller]
fn assert_needs_key(lab: &Lab, command: &str) {
    write_work(lab, 2);
    let ran = grade(lab, "run", command);
    assert_verdict(&ran, "unscored", command);
    ran.says("`shares_key: true`");

    write_work(lab, 3);
    assert_runs(lab, "fail", &[command]);
}

#[test]
fn a_test_that_is_compiled_or_copied_out_of_the_key_is_unscored_with_the_way_out() {
    let lab = lab_with_key();
    key(&lab, "test.c", C_TEST);
    assert_needs_key(&lab, "cc $MMBT_KEY/test.c sum.c -o /tmp/test && /tmp/test");

    let recipe = "test:\n\tcat sum.txt | diff - $(MMBT_KEY)/expected\n";
    key(&lab, "Makefile", recipe);
    assert_needs_key(&lab, "cp $MMBT_KEY/Makefile . && make test");
    assert_needs_key(&lab, "cat < $MMBT_KEY/Makefile > Makefile && make test");

    if has_program("node") {
        key(&lab, "sum.test.js", NODE_TEST);
        assert_needs_key(&lab, "cp $MMBT_KEY/*.js . && node --test");
    }
    if has_program("javac") {
        key(&lab, "Test.java", JAVA_TEST);
        let command = "javac -d /tmp/out $MMBT_KEY/Test.java && java -cp /tmp/out Test";
        assert_needs_key(&lab, command);
    }
}

#[test]
fn input_that_reaches_a_program_other_than_as_an_argument_is_unscored_with_the_way_out() {
    let lab = lab_with_key();
    key(&lab, "test.py", PYTHON_TEST);
    let sends = "import subprocess\n\
                 ran = subprocess.run('./add.sh', input=b'/mmbt/key/case', capture_output=True)\n\
                 assert ran.stdout == b'42\\n'\n";
    key(&lab, "sends.py", sends);
    key(&lab, "list", "/mmbt/key/case\n");
    executable(&lab, "work/each.sh", "#!/bin/sh\n./add.sh < \"$1\"\n");
    for command in [
        "ln -s $MMBT_KEY/case case && ./add.sh case | grep -q 42",
        "echo $MMBT_KEY/case | ./add.sh | grep -q 42",
        "for path in $MMBT_KEY/c*; do ./add.sh <<< $path | grep -q 42; done",
        "python3 $MMBT_KEY/test.py",
        "python3 $MMBT_KEY/sends.py",
        "./each.sh $MMBT_KEY/list | grep -q 42",
    ] {
        assert_needs_key(&lab, command);
    }
}

#[test]
fn a_usual_check_that_fails_runs_once() {
    let lab = lab_with_key();
    let test = "import os, subprocess\n\
                assert subprocess.getoutput('./solve.sh') in os.environ['MMBT_KEY']\n";
    key(&lab, "test.py", test);
    key(&lab, "plain.c", "int main(void) { return 1; }");
    lab.write(
        GRADER,
        "checks:\n\
         - run: ./solve.sh $MMBT_KEY/case | diff - $MMBT_KEY/expected\n\
         - run: python3 $MMBT_KEY/test.py\n\
         - run: cc $MMBT_KEY/plain.c -o /tmp/test && /tmp/test\n\
         - run: echo $MMBT_KEY/case | $MMBT_RUN ./solve.sh\n",
    );
    lab.build();
    let log = lab.read("benchmarks/demo/grades/own/hello/1.log");
    assert!(log.contains("without the key"), "{log}");
    assert!(!log.contains("once more"), "{log}");
}
