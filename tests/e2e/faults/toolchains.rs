//! What works on this machine from `/usr` works under bubblewrap, and the rest of `/etc` stays hidden.

use super::kit::*;
use super::namespaces::{Mount, in_namespaces};
use std::io::Write;
use std::path::Path;
use std::process::Command;

const TOOLCHAINS: [(&str, &str); 10] = [
    (
        "javac",
        "echo 'class A { public static void main(String[] a) { java.util.UUID.randomUUID(); } }' >A.java; javac A.java && java A",
    ),
    ("mvn", "mvn --version"),
    ("Rscript", "Rscript -e 'sd(1:3)'"),
    ("php", "php -r 'ctype_digit(\"1\"); token_get_all(\"\");'"),
    ("gcc", "echo 'int main() {}' >a.c; gcc a.c && ./a.out"),
    ("perl", "perl -e 'exit !getprotobyname(\"tcp\")'"),
    ("ruby", "ruby -ropenssl -e 'OpenSSL::Digest::SHA256.new'"),
    (
        "openssl",
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a -keyout key -out certificate",
    ),
    (
        "pdflatex",
        r"pdflatex '\documentclass{article}\begin{document}a\end{document}'",
    ),
    ("date", "TZ=Asia/Tokyo date -d @0 | grep JST"),
];

/// Written past the test runner's capture, which would hide it.
pub fn skip(why: &str) {
    let _ = writeln!(
        std::io::stderr(),
        "skipped in {}: {why}",
        std::thread::current().name().unwrap_or_default()
    );
}

fn works_here(script: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-c", script])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", folder.path());
    bash.current_dir(folder.path())
        .output()
        .unwrap()
        .status
        .success()
}

#[test]
fn each_toolchain_of_this_machine_works_for_the_model_and_the_grader() {
    let lab = lab_with(&[]);
    let mut present = Vec::new();
    for (program, script) in TOOLCHAINS {
        if !works_here(script) {
            skip(&format!("{program} is not installed under /usr"));
            continue;
        }
        let task = program.to_lowercase();
        lab.task(
            &format!("own/{task}"),
            "bash bash try.sh && echo blue >answer.txt",
            &format!("{BLUE}, {{run: bash try.sh}}"),
        );
        lab.write(&format!("rules/suites/own/{task}/input/try.sh"), script);
        lab.write(
            &format!("rules/suites/own/{task}/task.yaml"),
            format!("programs: [{program}]"),
        );
        present.push(task);
    }

    lab.build();
    for task in present {
        assert_eq!(
            ending(&lab, &task),
            "pass done",
            "{task}: {:?}",
            answers(&lab, &task)
        );
    }
}

/// Puts a copy of `/etc`, and an empty `/usr/local`, in place of the machine's.
fn own_system() -> [Mount; 2] {
    let saved = tempfile::tempdir().unwrap();
    let copy = |from: &Path, to: &Path| {
        // Some files are not this user's to read.
        Command::new("cp")
            .args(["-dR", "--preserve=mode"])
            .arg(from.join("."))
            .arg(to)
            .output()
            .unwrap();
    };
    copy(Path::new("/etc"), saved.path());
    let mounts = ["/etc", "/usr/local"].map(|folder| Mount::tmpfs(Path::new(folder), 64 << 20));
    copy(saved.path(), Path::new("/etc"));
    mounts
}

fn install(path: &str, mode: u32, text: &str) {
    std::fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    set_mode(Path::new(path), mode);
}

#[test]
fn a_new_toolchain_gets_its_settings_and_no_secret_comes_with_them() {
    in_namespaces(
        "a_new_toolchain_gets_its_settings_and_no_secret_comes_with_them",
        || {
            let _system = own_system();
            install(
                "/usr/local/bin/quill",
                0o755,
                "#!/bin/sh\ngrep colour /usr/local/lib/quill-2.1/conf/quill.conf",
            );
            std::fs::create_dir_all("/usr/local/lib/quill-2.1").unwrap();
            std::os::unix::fs::symlink("/etc/quill", "/usr/local/lib/quill-2.1/conf").unwrap();
            let settings = "colour = blue\nproxy_password = hush-1\n# repository = https://me:hush-2@example.org/\nGITHUB_PAT=hush-3\n";
            install("/etc/quill/quill.conf", 0o644, settings);
            install("/etc/quill/closed.conf", 0o600, "hush-4");
            install(
                "/etc/quill/servers.xml",
                0o644,
                "<server>\n<password>\nhush-5\n</password>\n</server>",
            );
            install(
                "/etc/quill/site.pem",
                0o644,
                "-----BEGIN EC PRIVATE KEY-----\nhush-6",
            );
            for path in [
                "maven/settings.xml",
                "maven/settings.xml.bak",
                "pip.conf",
                "npmrc",
                "environment",
                "quill.d/other",
            ] {
                install(&format!("/etc/{path}"), 0o644, "hush-7");
            }

            let look = "bash grep -Rs hush- /etc /usr/local; ls -d /etc/{shadow,hostname,ssh,machine-id,ssl/private} 2>/dev/null; true";
            let lab = lab_with(&[("hello", &format!("bash quill >answer.txt\n{look}"), BLUE)]);
            lab.write("rules/suites/own/hello/task.yaml", "programs: [quill]");
            lab.build();
            assert_eq!(ending(&lab, "hello"), "pass done");
            assert_eq!(answers(&lab, "hello")[1], "(no output)");
        },
    );
}

#[test]
fn a_declared_program_that_is_broken_in_the_sandbox_stops_the_build_before_any_cell() {
    in_namespaces(
        "a_declared_program_that_is_broken_in_the_sandbox_stops_the_build_before_any_cell",
        || {
            let _system = own_system();
            install("/etc/unlinked/licence", 0o644, "yes");
            install(
                "/usr/local/bin/licensed",
                0o755,
                "#!/bin/sh\ncat /etc/unlinked/licence",
            );
            install(
                "/usr/local/bin/wrapped",
                0o755,
                "#!/bin/sh\nexec /home/someone/bin/real",
            );
            install("/usr/local/bin/mute", 0o755, "#!/bin/sh\nexit 2");
            let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);

            for (program, cause) in [
                ("licensed", "/etc/unlinked/licence"),
                ("wrapped", "/home/someone/bin/real"),
            ] {
                lab.write(
                    "rules/suites/own/hello/task.yaml",
                    format!("programs: [{program}]"),
                );
                lab.mmbt(&["build"])
                    .exits(1)
                    .complains("does not work")
                    .complains(cause);
                assert_eq!(lab.server.task_requests().len(), 0);
            }

            lab.write("rules/suites/own/hello/task.yaml", "programs: [mute, cd]");
            lab.build();
        },
    );
}

#[test]
fn a_task_can_mount_into_etc_and_no_other_task_sees_that() {
    let lab = lab_with(&[(
        "with",
        "bash cp /etc/app/colour answer.txt; touch /etc/new || echo refused",
        BLUE,
    )]);
    lab.task(
        "own/without",
        "bash test -e /etc/app || echo blue >answer.txt",
        BLUE,
    );
    lab.write("rules/suites/own/with/mounts/app/colour", "blue");
    lab.write(
        "rules/suites/own/with/task.yaml",
        "mounts: {/etc/app: mounts/app}",
    );
    lab.build();
    assert_eq!(
        [ending(&lab, "with"), ending(&lab, "without")],
        ["pass done"; 2]
    );
    assert_has(&answers(&lab, "with")[0], "refused");
}
