//! A real Slurm cluster for one test: a controller and two nodes, on a network that nothing else sees.
//!
//! Each node has its own processes, so all of them can be frozen or killed at once. Its NIS domain name
//! is its own name, which tells a sandbox where it runs.

use crate::support::{Lab, Ran, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

const PROGRAMS: [&str; 6] = ["munged", "slurmctld", "slurmd", "srun", "unshare", "ip"];
pub const NODES: [&str; 2] = ["n1", "n2"];

const CONFIGURATION: &str = include_str!("slurm.conf");

pub struct Slurm {
    folder: tempfile::TempDir,
    /// The nodes come last.
    daemons: Vec<Child>,
}

fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .any(|folder| folder.join(program).exists())
}

/// The namespaces are those of one thread, and of all that it starts.
pub fn on_slurm(test: impl FnOnce(&Lab, &Slurm) + Send) {
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    // Written past the test runner's capture, which would hide it.
    let skip = |why: &str| drop(writeln!(std::io::stderr(), "skipped {name}: {why}"));
    let inside = || {
        if let Some(program) = PROGRAMS.into_iter().find(|program| !is_installed(program)) {
            return skip(&format!("{program} is not on PATH"));
        }
        // SAFETY: it takes no pointer.
        if unsafe { libc::unshare(libc::CLONE_NEWUTS | libc::CLONE_NEWNET) } != 0 {
            return skip("a Slurm cluster needs root, to make its namespaces");
        }
        nix::unistd::sethostname("localhost").unwrap();
        // With only 127.0.0.1, the resolver takes a machine to have no IPv4.
        let network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo";
        assert!(
            Command::new("sh")
                .args(["-c", network])
                .status()
                .unwrap()
                .success()
        );
        let lab = Lab::new();
        test(&lab, &Slurm::start());
    };
    std::thread::scope(|scope| scope.spawn(inside).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

impl Slurm {
    fn start() -> Self {
        let mut slurm = Self {
            folder: tempfile::tempdir().unwrap(),
            daemons: Vec::new(),
        };
        let here = slurm.folder.path().to_str().unwrap().to_owned();
        std::fs::write(
            slurm.path("slurm.conf"),
            CONFIGURATION.replace("HERE", &here),
        )
        .unwrap();
        std::fs::write(slurm.path("gres.conf"), include_str!("gres.conf")).unwrap();
        std::fs::write(
            slurm.path("munge.key"),
            std::array::from_fn::<_, 64, _>(|_| fastrand::u8(..)),
        )
        .unwrap();
        for name in ["state", "tmp", "n1", "n2"].iter() {
            std::fs::create_dir(slurm.path(name)).unwrap();
        }
        slurm.daemon(&format!(
            "munged -F -f --socket={here}/munge.socket --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed"
        ));
        wait_until("munge listens", || slurm.path("munge.socket").exists());
        slurm.daemon("slurmctld -D");
        wait_until("the controller answers", || {
            slurm.run("scontrol ping").contains("UP")
        });
        for node in NODES {
            slurm.daemon(&format!(
                "echo {node} > /proc/sys/kernel/domainname; slurmd -D -N {node}"
            ));
        }
        wait_until("both nodes are idle", || {
            slurm.run("sinfo -h -p work -o %D:%T") == "2:idle"
        });
        slurm
    }

    fn daemon(&mut self, command: &str) {
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.path("log"))
            .unwrap();
        let mut unshare = Command::new("unshare");
        unshare.args([
            "--uts",
            "--pid",
            "--mount-proc",
            "--kill-child",
            "sh",
            "-c",
            &format!("{command} & wait"),
        ]);
        self.reach(&mut unshare)
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        self.daemons.push(
            unshare
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn reach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("SLURM_CONF", self.path("slurm.conf"))
            .env("TMPDIR", self.path("tmp"))
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        self.reach(&mut command).current_dir(self.folder.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> String {
        Ran::of(&mut self.command(line)).stdout.trim().to_owned()
    }

    pub fn mmbt(&self, lab: &Lab, arguments: &[&str]) -> Ran {
        Ran::of(self.reach(&mut lab.command(arguments)))
    }

    /// The states of mmbt's jobs, in the order of their submission.
    pub fn states(&self) -> Vec<String> {
        let jobs = self.run("squeue -h -t all -S i -o '%j %T'");
        jobs.lines()
            .filter_map(|job| Some(job.strip_prefix("mmbt-")?.split_once(' ')?.1.to_owned()))
            .collect()
    }

    pub fn wait_until_empty(&self) {
        wait_until("no job is left", || self.run("squeue -h").is_empty());
    }

    /// Every process on a node, with its command line.
    pub fn processes(&self, node: &str) -> Vec<(Pid, String)> {
        let holder = &self.daemons[2 + NODES.iter().position(|name| *name == node).unwrap()];
        let namespace =
            std::fs::read_link(format!("/proc/{}/ns/pid_for_children", holder.id())).ok();
        let on_node = |entry: std::fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
            let line = String::from_utf8_lossy(&std::fs::read(entry.path().join("cmdline")).ok()?)
                .replace('\0', " ");
            (Some(std::fs::read_link(entry.path().join("ns/pid")).ok()?) == namespace)
                .then_some((pid, line))
        };
        std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(on_node)
            .collect()
    }

    pub fn signal_all(&self, node: &str, signal: Signal) {
        for (pid, _) in self.processes(node) {
            _ = kill(pid, signal);
        }
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}",
                std::fs::read_to_string(self.path("log")).unwrap_or_default()
            );
        }
        for daemon in &mut self.daemons {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}
