//! What editors and systems leave among a task's files.

use super::kit::*;
use crate::support::Lab;

const TASK: &str = "rules/suites/own/hello";
const LITTER: [&str; 11] = [
    ".a.txt.swp",
    "a.txt~",
    "#a.txt#",
    "._a.txt",
    "Thumbs.db",
    "desktop.ini",
    "~$a.docx",
    ".~lock.a.csv#",
    "a.txt:Zone.Identifier",
    "__MACOSX/a.txt",
    "deep/.b.txt.swo",
];
const LIST: &str =
    "bash find . /own /host -not -type d | sort; cat /host/clean/c.txt; wc -c </host/large";

fn folders() -> [String; 5] {
    ["input", "key", "mounts/own", "../_lib", "../../../../data"]
        .map(|name| format!("{TASK}/{name}"))
}

fn lab() -> Lab {
    let lab = lab_with(&[("hello", LIST, "{run: test -f $MMBT_KEY/a.txt}")]);
    lab.write(
        &format!("{TASK}/task.yaml"),
        "mounts: {/own: mounts/own, /host: ../../../../data}\n",
    );
    for folder in folders() {
        lab.write(&format!("{folder}/a.txt"), "a");
        lab.write(&format!("{folder}/deep/b.txt"), "b");
    }
    lab.write("data/clean/c.txt", "c\n");
    lab.write("data/large", vec![b'x'; 2 << 20]);
    lab
}

fn strew(lab: &Lab) {
    for folder in folders() {
        for name in LITTER {
            lab.write(&format!("{folder}/{name}"), "litter");
        }
        std::os::unix::fs::symlink("me@host.1", lab.path(&format!("{folder}/.#a.txt"))).unwrap();
    }
}

#[test]
fn litter_changes_no_plan_and_no_model_sees_it() {
    let lab = lab();
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    let seen = answers(&lab, "hello");
    assert_has(&seen[0], "/host/deep/b.txt");

    strew(&lab);
    assert_eq!(
        lab.build()
            .complains("passing over 12 files")
            .with_status("built"),
        NONE
    );

    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/1",
        "--reason",
        "to look again",
    ])
    .exits(0);
    assert_eq!(measured(&lab).len(), 1);
    assert_eq!(answers(&lab, "hello"), seen);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_file_that_the_task_names_is_no_litter() {
    let lab = lab_with(&[("hello", "bash cat .notes.swp", BLUE)]);
    lab.write(&format!("{TASK}/input/.notes.swp"), "first");
    lab.build();
    assert_has(&answers(&lab, "hello")[0], "first");

    lab.write(&format!("{TASK}/input/.notes.swp"), "second");
    assert_eq!(measured(&lab).len(), 1);
}

#[test]
fn a_campaign_that_was_frozen_and_measured_with_litter_keeps_its_cells() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    for folder in ["input", "key", "mounts/own"] {
        lab.write(&format!("{TASK}/{folder}/a.txt~"), "litter");
    }
    lab.write(&format!("{TASK}/input/a.txt"), "a");
    lab.write(&format!("{TASK}/mounts/own/a.txt"), "a");
    // Naming it gives the plan that an mmbt gave which knew no litter.
    lab.write(
        &format!("{TASK}/task.yaml"),
        "mounts: {/own: mounts/own} # a.txt~\n",
    );
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();

    lab.edit(&format!("{TASK}/task.yaml"), "# a.txt~", "");
    assert_eq!(measured(&lab), NONE);
    std::fs::remove_file(lab.path(&format!("{TASK}/input/a.txt~"))).unwrap();
    lab.write(&format!("{TASK}/mounts/own/a.txt~"), "other litter");
    assert_eq!(measured(&lab), NONE);
    lab.mmbt(&["verify", "--strict"]).exits(0);

    lab.write(&format!("{TASK}/input/a.txt"), "edited");
    lab.mmbt(&["build"]).exits(1).complains("drifted");
}
