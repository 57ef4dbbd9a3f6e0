//! `completion_tag`: an annotated tag at HEAD of the named repository, whose tree is clean.

use super::kit::*;
use crate::support::Lab;
use std::process::Command;

const TAG: &str = "git tag -a v1 -m Done";

/// `work/repo` with one commit, after `script` has run in it.
fn repository(script: &str) -> Lab {
    let lab = Lab::new();
    lab.write("work/repo/src/main.txt", "one\n");
    lab.write("work/repo/.gitignore", "/build/\n*.log\n!kept.log\n");
    lab.write("work/repo/src/.gitignore", "cache\n");
    let mut shell = Command::new("sh");
    shell.args([
        "-ec",
        &format!("git init -q --template=; git add .; git commit -qm One; {script}"),
    ]);
    shell
        .current_dir(lab.path("work/repo"))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "a")
            .env(format!("GIT_{role}_EMAIL"), "a@a.invalid");
    }
    let output = shell.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
    assert!(
        output.status.success(),
        "{script}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    lab
}

#[track_caller]
fn assert_refused(script: &str, why: &str) {
    assert_eq!(
        reasons(&repository(script), "{completion_tag: repo}"),
        [format!("repo: {why}")],
        "{script}"
    );
}

#[track_caller]
fn assert_unclean(after_the_tag: &str, why: &str) {
    assert_refused(
        &format!("{TAG}; {after_the_tag}"),
        &format!("the tree is not clean: {why}"),
    );
}

#[test]
fn an_annotated_tag_at_head_of_a_clean_tree_passes() {
    for script in [
        TAG.to_owned(),
        format!("{TAG}; git gc -q; find .git -type d -empty -delete"),
        format!("git tag light; {TAG}; git checkout -q --detach"),
        format!(
            "{TAG}; mkdir build empty; touch build/out src/a.log src/cache; git init -q build/clone"
        ),
        format!(
            "ln -s src/main.txt link; touch run; chmod +x run; git add .; git commit -qm Two; {TAG}"
        ),
        format!("ln -s /usr/bin/python3 python; git add .; git commit -qm Two; {TAG}"),
    ] {
        assert_eq!(
            reasons(&repository(&script), "{completion_tag: repo}"),
            [""; 0],
            "{script}"
        );
    }
}

#[test]
fn the_repository_may_be_the_workspace_and_later_checks_see_it_whole() {
    let lab = repository(&format!("{TAG}; mv .git .gitignore src .."));
    let checks =
        "{completion_tag: .}, {completion_tag: /workspace}, {run: git describe}, {file: .git/HEAD}";
    assert_eq!(reasons(&lab, checks), [""; 0]);
}

#[test]
fn only_an_annotated_tag_at_head_counts() {
    assert_refused("git branch v1", "it has no annotated tag");
    assert_refused(
        "git tag v1",
        "the tag at HEAD is lightweight, not annotated",
    );
    assert_refused(
        &format!("{TAG}; git commit -qm Two --allow-empty"),
        "no annotated tag points at HEAD",
    );
    assert_refused("rm -rf .git; git init -q", "it has no commit");
    assert_refused("cd ..; rm -rf repo", "it is missing");
}

#[test]
fn a_modified_removed_or_untracked_file_fails() {
    assert_unclean("echo two > src/main.txt", "src/main.txt differs from HEAD");
    assert_unclean(
        "echo two > src/main.txt; git add .",
        "src/main.txt differs from HEAD",
    );
    assert_unclean("rm src/main.txt", "src/main.txt differs from HEAD");
    assert_unclean("touch 'src/my notes'", "src/my notes is untracked");
    assert_unclean("touch a.log kept.log", "kept.log is untracked");
    let accented =
        format!("touch caf\u{e9}; git add .; git commit -qm Two; {TAG}; echo a > caf\u{e9}");
    assert_refused(
        &accented,
        "the tree is not clean: caf\u{e9} differs from HEAD",
    );
}

#[test]
fn another_repositorys_tag_does_not_count() {
    let clone = "git clone -q . inner; git -C inner tag -a v1 -m Done";
    assert_refused(clone, "it has no annotated tag");
    assert_refused(
        &format!("{clone}; rm -rf .git"),
        "it is not itself a git repository",
    );
    assert_unclean("git clone -q . inner", "inner/ is untracked");
    let committed = format!("{clone}; git add .; git commit -qm Two; {TAG}");
    assert_refused(
        &committed,
        "the tree is not clean: inner is a nested repository",
    );
    assert_refused(
        "cd ..; rm -rf repo; ln -s /usr repo",
        "it is a link out of the workspace",
    );
    assert_refused(
        &format!("{TAG}; mv .git/refs ..; ln -s ../../refs .git"),
        "it is not itself a git repository",
    );
    let inside = reasons(&repository(TAG), "{completion_tag: repo/src}");
    assert_eq!(inside, ["repo/src: it is not itself a git repository"]);
}

#[test]
fn nothing_uncommitted_can_hide_a_change() {
    for hide in [
        "git config status.showUntrackedFiles no",
        "echo notes > .git/mine; git config core.excludesFile .git/mine",
        "mkdir -p .git/info; echo notes > .git/info/exclude",
    ] {
        assert_unclean(&format!("{hide}; touch notes"), "notes is untracked");
    }
    for hide in [
        "git update-index --assume-unchanged src/main.txt",
        "git update-index --skip-worktree src/main.txt",
        "mkdir -p .git/info; echo '* filter=same' > .git/info/attributes; git config filter.same.clean 'echo one'",
    ] {
        assert_unclean(
            &format!("{hide}; echo two > src/main.txt"),
            "src/main.txt differs from HEAD",
        );
    }
    assert_unclean(
        "mkdir new; echo '*' > new/.gitignore; touch new/notes",
        "new/.gitignore is untracked",
    );
    assert_unclean(
        "echo notes >> .gitignore; touch notes",
        ".gitignore differs from HEAD",
    );
}

#[test]
fn the_workspaces_hooks_and_configured_commands_do_not_run() {
    // Were one run, its file would make the tree unclean.
    let hook = "mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch /workspace/repo/ran\\n' > .git/hooks/post-index-change; \
                chmod +x .git/hooks/*; git config core.fsmonitor 'touch /workspace/repo/ran; false'";
    assert_eq!(
        reasons(
            &repository(&format!("{TAG}; {hook}")),
            "{completion_tag: repo}"
        ),
        [""; 0]
    );
}
