//! The sandbox's image goes to a remote on request, and comes back under the same id.

use super::kit::*;
use crate::tasks::harbor::fixtures::{IS_BLUE, Port};
use crate::tasks::images::Image;

fn round_trip(engine: &'static str) {
    let lab = Lab::new();
    let Some(image) = Image::new(engine, &lab) else {
        return;
    };
    image.confine(&lab, "");
    lab.write(SETTINGS, "url: ../the store\n");
    lab.build();
    let id = format!("sha256:{}", image.id.trim_start_matches("sha256:"));
    let record = format!("../the store/v1/images/{}.json", &id["sha256:".len()..]);
    lab.mmbt(&["push"]).exits(0);
    assert!(!lab.path(&record).exists());
    assert_eq!(
        lab.mmbt(&["push", "--images", "--json"]).exits(0).json()["images"],
        json!([id])
    );
    lab.mmbt(&["push", "--images", "--check"])
        .exits(0)
        .says("pushed 0 objects");
    let right = lab.read(&record);

    // Each is in order by its digest: one is another image, and one would take a tag.
    let other = Image::new(engine, &lab).unwrap();
    let archives = [&other.id, &image.tag].map(|name| {
        image.ask(&["save", "--output", lab.path("saved.tar").to_str().unwrap(), name], &[]).unwrap();
        let (key, bytes) = (key_of(&lab, "saved.tar"), std::fs::read(lab.path("saved.tar")).unwrap());
        lab.write(&format!("../the store/{key}"), &bytes);
        remove(&lab, "saved.tar");
        json!({"format": 1, "image": id, "archive": format!("sha256:{}", sha256(&bytes)), "bytes": bytes.len()})
    });
    image.wait_until_unused();
    image.ask(&["rmi", &image.id], &[]).unwrap();
    lab.mmbt(&["reproduce", "demo"])
        .exits(1)
        .complains("mmbt pull --images");
    for wrong in archives {
        lab.write(&record, wrong.to_string());
        lab.mmbt(&["pull", "--images"])
            .exits(1)
            .complains(&format!("wrong object for the image {id}"));
        assert!(image.ask(&["image", "inspect", &image.id], &[]).is_err());
    }
    lab.write(&record, right.replace("\"format\": 1", "\"format\": 2"));
    lab.mmbt(&["pull", "--images"])
        .exits(1)
        .complains("a newer mmbt");

    lab.write(&record, right);
    lab.mmbt(&["pull", "--images"])
        .exits(0)
        .says(&format!("pulled the image {id}"));
    lab.mmbt(&["reproduce", "demo"]).exits(0);
    lab.mmbt(&["pull", "--images"])
        .exits(0)
        .says("nothing is missing");
    assert_eq!(
        files_in(&lab.path("cache/transfers")),
        [".gitignore", "seen"]
    );
}

#[test]
fn docker_gets_its_image_back_and_no_other() {
    round_trip("docker");
}

#[test]
fn podman_gets_its_image_back_and_no_other() {
    round_trip("podman");
}

#[test]
fn a_harbor_tasks_own_image_comes_back_and_grades() {
    let Some(port) = Port::with(&[("sky", "write answer.txt blue", IS_BLUE)]) else {
        return;
    };
    let (lab, remote) = (&port.lab, "--remote=../the store");
    lab.build();
    let id = port.image_of("sky");
    assert_eq!(
        lab.mmbt(&["push", "--images", "--json", remote])
            .exits(0)
            .json()["images"],
        json!([id])
    );
    port.base.wait_until_unused();
    port.remove_built_images();
    lab.mmbt(&["pull", "--images", remote])
        .exits(0)
        .says(&format!("pulled the image {id}"));
    lab.mmbt(&["reproduce", "demo", "--trust"])
        .exits(0)
        .says("no difference in the environment");
}
