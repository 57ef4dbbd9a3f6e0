//! `remote.yaml`: which evidence git is spared, and the warning until it is pushed.

use super::kit::*;

const AT_RISK: &str = "not known to be pushed";

fn ignored(lab: &Lab) -> Vec<String> {
    git(lab, &["init"]).exits(0);
    let listed = git(
        lab,
        &[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "benchmarks",
        ],
    )
    .exits(0);
    listed
        .stdout
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

#[test]
fn git_passes_over_large_evidence_alone_and_its_digest_stays_published() {
    let lab = bulky(200_000, 2);
    lab.build();
    let (card, requests) = (
        lab.read("benchmarks/demo/scorecard.json"),
        lab.server.requests_for_work().len(),
    );
    assert_eq!(ignored(&lab), [""; 0]);

    lab.write(SETTINGS, "max_in_git: 100 kB\n");
    assert_eq!(lab.build().with_status("built"), ["demo:seal"]);
    let large = [workspace(&lab, 1), workspace(&lab, 2)];
    assert_eq!(ignored(&lab), large);
    let clone = clone_of(&lab);
    assert_has(
        &clone.read("benchmarks/demo/SHA256SUMS"),
        &digest_of(&lab, &large[0])["sha256:".len()..],
    );
    assert!(lab.build().with_status("built").is_empty());
    lab.mmbt(&["verify", "--strict"]).exits(0);

    remove(&lab, "benchmarks/demo/.gitignore");
    lab.build();
    assert_eq!(ignored(&lab), large);
    lab.write(SETTINGS, "max_in_git: 1 MB\n");
    lab.build();
    assert_eq!(ignored(&lab), [""; 0]);
    lab.write(SETTINGS, "max_in_git: 100 kB\n");
    lab.build();
    assert_eq!(ignored(&lab), large);
    remove(&lab, SETTINGS);
    lab.build();
    assert_eq!(ignored(&lab), [""; 0]);
    lab.mmbt(&["verify", "--strict"]).exits(0);
    assert_eq!(
        (
            lab.read("benchmarks/demo/scorecard.json"),
            lab.server.requests_for_work().len()
        ),
        (card, requests)
    );
}

#[test]
fn a_build_that_ends_without_a_seal_keeps_large_evidence_out_too() {
    let lab = bulky(200_000, 1);
    lab.write(SETTINGS, "max_in_git: 100 kB\n");
    lab.mmbt(&["build", "demo:run"]).exits(0).complains(AT_RISK);
    assert!(matches!(&ignored(&lab)[..], [only] if only.ends_with("/workspace.tar.gz")));
}

#[test]
fn every_build_warns_until_the_projects_own_remote_has_the_evidence() {
    let lab = author();
    let build = || lab.mmbt(&["build"]).exits(0);
    build()
        .complains("2 evidence files")
        .complains(AT_RISK)
        .complains("mmbt push demo");
    lab.mmbt(&["push", "--remote", "../another"]).exits(0);
    build().complains(AT_RISK);
    lab.mmbt(&["push"]).exits(0);
    assert_lacks(&build().stderr, "warning");
    lab.edit(PIPELINE, "n: 2", "n: 3");
    build().complains("1 evidence file (");
}

#[test]
fn the_file_is_read_as_people_save_it_and_a_fault_is_placed() {
    let lab = bulky(200_000, 1);
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let right = [
        "\u{feff}url: store\r\nmax_in_git: 0.1mb\r\n".into(),
        utf16("\u{feff}max_in_git: '100 KiB'\r\n"),
        b"url:\nmax_in_git: 100K # large\n".to_vec(),
    ];
    for text in right {
        lab.write(SETTINGS, text);
        lab.build();
        assert_eq!(ignored(&lab), [workspace(&lab, 1)]);
    }
    let wrong = [
        ("max_in_git: 5", "with its unit"),
        ("max_in_git: 5,5 MB", "with its unit"),
        ("max_in_git: -1 MB", "with its unit"),
        ("max_in_gti: 5 MB", "did you mean `max_in_git`"),
        ("url: https://127.0.0.1:9/a", "`public_url`"),
        ("public_url: s3://bucket", "https://"),
        (
            "public_url: https://127.0.0.1:9/a?signature=hunter22",
            "no user, password or query",
        ),
    ];
    for (line, complaint) in wrong {
        lab.write(SETTINGS, format!("# mine\n{line}\n"));
        for verb in ["build", "check", "pull"] {
            let refused = lab
                .mmbt(&[verb])
                .complains("remote.yaml:2")
                .complains(complaint);
            assert_ne!(refused.status, Some(0));
            assert_lacks(&refused.stderr, "hunter22");
        }
    }
    std::fs::rename(lab.path(SETTINGS), lab.path("remote.yml")).unwrap();
    lab.mmbt(&["build"])
        .exits(2)
        .complains("name it remote.yaml");
}
