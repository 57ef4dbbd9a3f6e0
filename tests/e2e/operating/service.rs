//! A stand-in for production: shell scripts beside the project that write down what is done to them.

use super::kit::script;
use crate::support::{Lab, wait_until};
use std::path::PathBuf;

pub struct Service {
    folder: PathBuf,
    journal: PathBuf,
}

/// Each verb waits while `hold-VERB` exists, and fails while `fail-VERB` does.
const CONTROL: &str = r#"cd "$(dirname "$0")"
case $1 in stop | start) echo $1 >> events;; esac
if [ $1 = start ]; then
    for pid in $(grep -so '"pid": [0-9]*' ../starts | cut -d' ' -f2); do
        [ -e /proc/$pid ] && echo "a server is left" >> events
    done
fi
verb=$1
[ $1 = check ] && [ -e was-started ] && rm was-started && verb=recheck
while [ -e hold-$verb ]; do : > at-$verb; sleep 0.02; done
[ -e fail-$1 ] && echo "$1 went wrong" && exit 3
case $1 in
    stop) rm -f up;;
    start) touch up was-started;;
    check) test -e up;;
    fallback) test ! -e up;;
esac"#;

impl Service {
    pub fn beside(lab: &Lab) -> Self {
        script(lab, "../service/control", CONTROL);
        lab.write("../service/up", "");
        let outer = lab.outer.path();
        Self {
            folder: outer.join("service"),
            journal: outer.join("home/.local/state/mmbt/lease/journal.json"),
        }
    }

    /// `demo` on a managed server, with one replicate. `keys` are more of production's, each after a comma.
    pub fn with_lab(keys: &str) -> (Lab, Self) {
        let lab = Lab::new();
        let service = Self::beside(&lab);
        lab.managed_pipeline(
            "",
            &format!("suites: {{own: {{n: 1}}}}\n{}", service.yaml(keys)),
        );
        (lab, service)
    }

    pub fn command(&self, verb: &str) -> String {
        format!("{} {verb}", self.path("control").display())
    }

    pub fn yaml(&self, keys: &str) -> String {
        let [stop, start, check, fallback] =
            ["stop", "start", "check", "fallback"].map(|verb| self.command(verb));
        let checks = format!("checks: [{{run: {check}}}], fallback_checks: [{{run: {fallback}}}]");
        format!("production: {{stop: {stop}, start: {start}, {checks}, ready_s: 1{keys}}}")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn set(&self, switch: &str) {
        std::fs::write(self.path(switch), "").unwrap();
    }

    pub fn clear(&self, switch: &str) {
        std::fs::remove_file(self.path(switch)).unwrap();
    }

    pub fn wait_at(&self, verb: &str) {
        wait_until(&format!("production is at {verb}"), || {
            self.path(&format!("at-{verb}")).exists()
        });
    }

    /// Since the last call.
    pub fn take_events(&self) -> Vec<String> {
        let events = std::fs::read_to_string(self.path("events")).unwrap_or_default();
        self.set("events");
        events.lines().map(str::to_owned).collect()
    }

    pub fn is_leased(&self) -> bool {
        self.journal.exists()
    }

    pub fn wait_until_given_back(&self) {
        wait_until("the lease is closed", || !self.is_leased());
    }

    #[track_caller]
    pub fn assert_came_back_once(&self) {
        assert_eq!(self.take_events(), ["stop", "start"]);
        assert!(self.path("up").exists() && !self.is_leased());
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!(self.take_events(), super::kit::NONE);
        assert!(!self.is_leased());
    }
}

/// The running build's process, and its guardian's.
pub fn build_and_guardian(lab: &Lab) -> (u64, u64) {
    let build = lab.json("cache/build.json")["process"]["pid"]
        .as_u64()
        .unwrap();
    let guardian = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .find_map(|entry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            let (pid, rest) = stat.split_once(" (guardian) ")?;
            (rest.split(' ').nth(1)? == build.to_string()).then(|| pid.parse().unwrap())
        });
    (build, guardian.unwrap())
}
