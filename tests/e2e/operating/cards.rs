//! Two GPUs that are folders of small files, which mmbt reads through the library built from `nvml.c`.

use crate::support::{Lab, Ran};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

static LIBRARY_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("nvml");
    std::fs::create_dir_all(&folder).unwrap();
    // Renamed into place, since another run of the tests may have the old one loaded.
    let draft = folder.join(std::process::id().to_string());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/operating/nvml.c");
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", source, "-o"])
            .arg(&draft)
            .status()
            .unwrap()
            .success()
    );
    std::fs::rename(draft, folder.join("libnvidia-ml.so.1")).unwrap();
    folder
});

const READINGS: [(&str, &str); 8] = [
    ("power", "200000"),
    ("limit", "450000"),
    ("utilisation", "90"),
    ("memory", "1234"),
    ("heat", "61"),
    ("sm_clock", "1800"),
    ("memory_clock", "9000"),
    ("processes", ""),
];

#[derive(Clone)]
pub struct Cards(PathBuf);

impl Cards {
    pub fn beside(lab: &Lab) -> Self {
        for card in 0..2 {
            for (field, value) in READINGS.iter() {
                lab.write(&format!("../cards/{card}/{field}"), value);
            }
        }
        Self(lab.outer.path().join("cards"))
    }

    pub fn path(&self, card: u32, field: &str) -> PathBuf {
        self.0.join(format!("{card}/{field}"))
    }

    pub fn set(&self, card: u32, field: &str, value: impl ToString) {
        let draft = self.0.join(fastrand::u64(..).to_string());
        std::fs::write(&draft, value.to_string()).unwrap();
        std::fs::rename(draft, self.path(card, field)).unwrap();
    }

    pub fn drop_support(&self, card: u32, field: &str) {
        std::fs::remove_file(self.path(card, field)).unwrap();
    }

    pub fn limits_w(&self) -> [u32; 2] {
        [0, 1].map(|card| {
            std::fs::read_to_string(self.path(card, "limit"))
                .unwrap()
                .parse::<u32>()
                .unwrap()
                / 1000
        })
    }

    pub fn command(&self, lab: &Lab, arguments: &[&str]) -> Command {
        let mut command = lab.command(arguments);
        command
            .env("LD_LIBRARY_PATH", &*LIBRARY_FOLDER)
            .env("STAND_IN_CARDS", &self.0);
        command
    }

    pub fn build(&self, lab: &Lab) -> Ran {
        Ran::of(&mut self.command(lab, &["build", "--json"]))
    }
}
