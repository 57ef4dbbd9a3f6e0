//! A real S3 server, SeaweedFS, on loopback alone and with its telemetry off. Its one bucket is public to read.

use super::kit::*;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

pub const BUCKET: &str = "s3://bench/team one";
const PORTS: [&str; 9] = [
    "s3.port",
    "s3.port.https",
    "filer.port",
    "s3.port.grpc",
    "filer.port.grpc",
    "master.port",
    "master.port.grpc",
    "volume.port",
    "volume.port.grpc",
];

pub struct Seaweed {
    pub port: u16,
    home: tempfile::TempDir,
    process: Option<Child>,
}

/// Below the ports that the kernel hands out, so that no other test's connection takes one meanwhile.
fn free_ports() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let next = || {
        20_000
            + (std::process::id() as u16 % 100 * 10 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 1000
                * 10
    };
    let is_free = |first: &u16| {
        (*first..first + 10).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok())
    };
    std::iter::repeat_with(next)
        .take(1000)
        .find(is_free)
        .unwrap()
}

/// The answer to a request without a signature.
fn ask(port: u16, request: &str, body: &[u8]) -> String {
    let mut answer = Vec::new();
    let _ = TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
        write!(
            stream,
            "{request} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )?;
        stream.write_all(body)?;
        stream.read_to_end(&mut answer)
    });
    String::from_utf8_lossy(&answer).into_owned()
}

impl Seaweed {
    /// Nothing, and a word on why, where it is not installed. Under `scripts/test` it must be.
    pub fn start() -> Option<Self> {
        if Command::new("weed").arg("version").output().is_err() {
            assert!(
                std::env::var_os("MMBT_TEST_REAL").is_none(),
                "weed is not on PATH"
            );
            crate::tasks::images::skip(
                "SeaweedFS's `weed` is not on PATH; scripts/test installs it",
            );
            return None;
        }
        let mut server = Self {
            port: free_ports(),
            home: tempfile::tempdir().unwrap(),
            process: None,
        };
        let author = json!({"accessKey": KEY_ID, "secretKey": SECRET_KEY});
        let identities = json!({"identities": [
            {"name": "author", "credentials": [author], "actions": ["Read", "Write", "List"]},
            {"name": "anonymous", "actions": ["Read"]},
        ]});
        std::fs::write(server.home.path().join("s3.json"), identities.to_string()).unwrap();
        let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=seaweed \
            -keyout key.pem -out cert.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
        let made = Command::new("openssl")
            .args(certificate.split_whitespace())
            .current_dir(&server.home)
            .output();
        assert!(made.unwrap().status.success());
        server.revive();
        Some(server)
    }

    /// With the data that it had.
    pub fn revive(&mut self) {
        let (home, mut weed) = (self.home.path(), Command::new("weed"));
        let flags = "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none \
            -master.volumeSizeLimitMB=1024 -volume.max=100 -volume.minFreeSpace=0 -filer.localSocket=filer.sock \
            -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -s3.cert.file=cert.pem -s3.key.file=key.pem";
        weed.args(flags.split_whitespace()).args(
            PORTS
                .iter()
                .zip(self.port..)
                .map(|(it, port)| format!("-{it}={port}")),
        );
        weed.current_dir(home)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        weed.env("HOME", home).env("TMPDIR", home);
        weed.stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(home.join("log")).unwrap());
        // SAFETY: `prctl` is safe between fork and exec. It ends the server even if the test is killed.
        unsafe { weed.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL)?)) };
        let mut process = weed.spawn().unwrap();
        wait_until("SeaweedFS stores and serves a file", || {
            assert!(
                process.try_wait().unwrap().is_none(),
                "{}",
                std::fs::read_to_string(home.join("log")).unwrap()
            );
            ask(self.port + 2, "POST /buckets/bench/", b"");
            ask(self.port + 2, "PUT /buckets/bench/ready", b"it is ready");
            ask(self.port, "GET /bench/ready", b"").ends_with("it is ready")
        });
        self.process = Some(process);
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
        // No flag moves these.
        for (part, port) in PORTS
            .iter()
            .zip(self.port..)
            .filter_map(|(it, port)| Some((it.strip_suffix(".port.grpc")?, port)))
        {
            let _ = std::fs::remove_file(format!("/tmp/seaweedfs-{part}-grpc-{port}.sock"));
        }
    }

    pub fn public_url(&self) -> String {
        format!("https://127.0.0.1:{}/bench/team one/", self.port + 1)
    }

    pub fn certificate(&self) -> PathBuf {
        self.home.path().join("cert.pem")
    }

    pub fn has(&self, key: &str) -> bool {
        ask(self.port, &format!("HEAD /bench/team%20one/{key}"), b"").contains(" 200 ")
    }

    /// Behind the back of the S3 interface.
    pub fn overwrite(&self, key: &str, bytes: &[u8]) {
        assert_has(
            &ask(
                self.port + 2,
                &format!("PUT /buckets/bench/team%20one/{key}"),
                bytes,
            ),
            " 201 ",
        );
    }

    /// As a bucket's rules do after some days.
    pub fn drop_unfinished_uploads(&self) {
        assert_has(
            &ask(
                self.port + 2,
                "DELETE /buckets/bench/.uploads?recursive=true",
                b"",
            ),
            " 204 ",
        );
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        self.kill();
    }
}
