//! Where credentials come from, and where they never go. The lab's stand-in plays the server and the metadata service.

use super::kit::*;
use crate::support::server::{Request, Response};

const PUSH: [&str; 3] = ["push", "--remote", "s3://bucket/prefix"];

/// Returns how many requests the build made.
fn built_lab() -> (Lab, usize) {
    let lab = built();
    let requests = lab.server.requests().len();
    (lab, requests)
}

fn since(lab: &Lab, requests: usize) -> Vec<Request> {
    lab.server.requests().split_off(requests)
}

#[test]
fn without_credentials_the_error_is_clear_and_nobody_is_asked() {
    let (lab, before) = built_lab();
    let push = || without_keys(&lab, lab.server.port, &PUSH);
    Ran::of(&mut push())
        .exits(2)
        .complains("no credentials for s3://bucket")
        .complains("AWS_ACCESS_KEY_ID");
    Ran::of(
        push()
            .env("AWS_ACCESS_KEY_ID", "")
            .env("AWS_SECRET_ACCESS_KEY", " "),
    )
    .exits(2)
    .complains("no credentials");
    Ran::of(push().env("AWS_ACCESS_KEY_ID", KEY_ID))
        .exits(2)
        .complains("AWS_SECRET_ACCESS_KEY is not set");
    Ran::of(
        push()
            .arg("--instance-role")
            .env("AWS_EC2_METADATA_DISABLED", "true"),
    )
    .exits(2)
    .complains("forbids");
    assert!(since(&lab, before).is_empty());
}

#[test]
fn a_variable_that_cannot_be_used_is_named() {
    let (lab, before) = built_lab();
    let wrong = [
        ("AWS_ACCESS_KEY_ID", "two\nlines"),
        ("AWS_SESSION_TOKEN", "caf\u{e9}"),
        ("AWS_REGION", "eu west"),
        ("AWS_ENDPOINT_URL_S3", "127.0.0.1:9"),
    ];
    for (name, value) in wrong {
        Ran::of(with_keys(&lab, lab.server.port, &PUSH).env(name, value))
            .exits(2)
            .complains(name);
    }
    assert!(since(&lab, before).is_empty());
}

#[test]
fn the_metadata_service_is_asked_only_with_the_flag() {
    let (lab, before) = built_lab();
    lab.server.intercept(|request| {
        let role = json!({
            "AccessKeyId": "rolekeyid", "SecretAccessKey": "rolesecret", "Token": "roletoken",
            "Expiration": "2999-01-01T00:00:00Z",
        });
        Some(match request.path.as_str() {
            "/latest/api/token" => Response::bytes(200, "text/plain", "ticket"),
            "/latest/meta-data/iam/security-credentials/" => {
                Response::bytes(200, "text/plain", "bench")
            }
            "/latest/meta-data/iam/security-credentials/bench" => Response::json(200, role),
            _ => Response::bytes(403, "text/plain", ""),
        })
    });
    Ran::of(&mut with_keys(&lab, lab.server.port, &PUSH))
        .exits(1)
        .complains("check the credentials");
    assert!(
        since(&lab, before)
            .iter()
            .all(|request| request.path.starts_with("/bucket/prefix/v1/sha256/"))
    );

    Ran::of(without_keys(&lab, lab.server.port, &PUSH).arg("--instance-role")).exits(1);
    let signed = |request: &Request| {
        request
            .headers
            .get("authorization")
            .is_some_and(|it| it.contains("rolekeyid"))
    };
    assert!(since(&lab, before).iter().any(signed));
    assert_in_no_file(lab.outer.path(), "rolesecret");
}

#[test]
fn a_token_that_a_server_echoes_reaches_no_screen_and_a_redirect_is_not_followed() {
    let (lab, before) = built_lab();
    let push = || {
        Ran::of(
            with_keys(&lab, lab.server.port, &PUSH)
                .arg("--json")
                .env("AWS_SESSION_TOKEN", "my-token"),
        )
    };
    lab.server.intercept(|request| {
        // Only an upload says what it holds.
        let status = if request.headers.contains_key("content-length") {
            400
        } else {
            404
        };
        let token = &request.headers["x-amz-security-token"];
        let body =
            format!("<Error><Code>ExpiredToken</Code><Message>\u{1b}[2J{token}</Message></Error>");
        Some(Response::bytes(status, "application/xml", body))
    });
    let refused = push().exits(1).complains("ExpiredToken");
    for it in ["my-token", "\u{1b}"].iter() {
        assert_lacks(&format!("{}{}", refused.stdout, refused.stderr), it);
    }

    let elsewhere = vec![(
        "Location".to_owned(),
        format!("http://127.0.0.1:{}/elsewhere", lab.server.port),
    )];
    lab.server.intercept(move |_| {
        Some(Response {
            headers: elsewhere.clone(),
            ..Response::bytes(307, "text/plain", "")
        })
    });
    push().exits(1).complains("307");
    assert!(
        since(&lab, before)
            .iter()
            .all(|request| request.path != "/elsewhere")
    );
    assert_in_no_file(lab.outer.path(), "my-token");
}
