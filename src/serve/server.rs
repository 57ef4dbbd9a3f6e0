//! One server process: starting it, knowing when it is ready, and keeping its log.

use super::client::Client;
use super::launch::{Engine, Launch};
use crate::base::keeper::{self, Duties};
use crate::base::text::last_lines;
use crate::base::{Error, Result, container, secrets};
use parking_lot::Mutex;
use std::io::{BufRead, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a server may take to leave after SIGTERM.
const GRACE: Duration = Duration::from_secs(10);
const TAIL_LINES: usize = 20;

/// A log stops growing here, so that a chatty server cannot fill the disk or the repository.
const MAX_LOG_BYTES: usize = 32 << 20;

/// A server that mmbt starts.
pub struct Managed {
    pub launch: Launch,
    pub api_key: Option<String>,
    pub log: PathBuf,
    /// The file by which the guardian knows when every server is gone.
    pub presence: Option<PathBuf>,
}

/// A server under a keeper. It ends with mmbt, however that ends.
pub struct Server {
    keeper: tokio::process::Child,
    pub client: Client,
    _port: UnixDatagram,
    tail: Arc<Mutex<Vec<String>>>,
    logger: Option<std::thread::JoinHandle<()>>,
}

/// A server binds its port only later, so the kernel could offer the same one to another replica or
/// another build. The abstract socket is a claim that all of them see, and that ends with this process.
fn claim_port() -> Result<(u16, UnixDatagram)> {
    loop {
        let port = std::net::TcpListener::bind(("127.0.0.1", 0))?.local_addr()?.port();
        match UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("mmbt-port-{port}"))?) {
            Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {}
            claim => return Ok((port, claim?)),
        }
    }
}

impl Server {
    pub fn start(Managed { launch, api_key, log, presence }: &Managed) -> Result<Self> {
        let (port, _port) = claim_port()?;
        let mut client = Client::new(&format!("http://127.0.0.1:{port}/v1"), api_key.clone())?;
        client.model.clone_from(&launch.model_name);
        let name = container::new_name();
        let line = launch.command_line(&port.to_string(), &name);
        let cleanup = launch.is_image.then(|| {
            [container::removal, container::late_removal].map(|remove| remove(container::installed(), &name)).join("; ")
        });
        let mut command = keeper::command(&line[0], &Duties { grace: GRACE, presence: presence.clone(), cleanup });
        if launch.engine == Engine::LlamaCpp {
            // These are flags by another name, and no key would hold them.
            let names = std::env::vars_os().map(|(name, _)| name);
            for name in names.filter(|name| name.as_encoded_bytes().starts_with(b"LLAMA_ARG_")) {
                command.env_remove(name);
            }
        }
        command.envs(launch.variables().into_iter().filter(|_| !launch.is_image));
        let (reader, writer) = std::io::pipe()?;
        command
            .args(&line[1..])
            .current_dir(&launch.folder)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let log = fs_err::OpenOptions::new().create(true).append(true).open(log)?;
        let keeper = tokio::process::Command::from(command).spawn()?;
        let tail = Arc::new(Mutex::new(Vec::new()));
        let kept = tail.clone();
        Ok(Self { keeper, client, _port, tail, logger: Some(std::thread::spawn(move || copy_log(reader, log, &kept))) })
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.keeper.try_wait(), Ok(None))
    }

    pub async fn wait_until_ready(&mut self, patience: Duration) -> Result<()> {
        let began = Instant::now();
        let what = loop {
            if let Ok(Some(status)) = self.keeper.try_wait() {
                break format!("the server ended before it was ready ({status})");
            }
            match self.client.models().await {
                Ok(_) => return Ok(()),
                Err(error) if error.hint.is_some() => return Err(error),
                Err(_) if began.elapsed() > patience => {
                    break format!(
                        "the server was not ready after {} s (`serve.startup_s` sets this)",
                        patience.as_secs()
                    );
                }
                Err(_) => {
                    tokio::time::sleep(
                        (began.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(500)),
                    )
                    .await
                }
            }
        };
        self.stop().await;
        Err(Error::failed(format!("{what}{}", self.log_tail())))
    }

    /// To follow a message.
    pub fn log_tail(&self) -> String {
        match last_lines(&self.tail.lock().concat(), TAIL_LINES) {
            tail if tail.is_empty() => "; its log is empty".to_owned(),
            tail => format!("; the end of its log:\n{tail}"),
        }
    }

    /// Returns once the server's whole tree is gone and its log is complete.
    pub async fn stop(&mut self) {
        keeper::end(&mut self.keeper).await;
        if let Some(logger) = self.logger.take() {
            let _ = tokio::time::timeout(GRACE, tokio::task::spawn_blocking(|| logger.join())).await;
        }
    }
}

fn copy_log(output: std::io::PipeReader, mut log: fs_err::File, tail: &Mutex<Vec<String>>) {
    let (mut output, mut line, mut written) = (std::io::BufReader::new(output), Vec::new(), 0);
    while (&mut output).take(1 << 20).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let text = secrets::redact(&String::from_utf8_lossy(&line)).into_owned();
        if written <= MAX_LOG_BYTES {
            let _ = log.write_all(text.as_bytes());
        }
        written += text.len();
        let mut tail = tail.lock();
        let excess = (tail.len() + 1).saturating_sub(TAIL_LINES);
        tail.drain(..excess);
        tail.push(text);
        line.clear();
    }
    if written > MAX_LOG_BYTES {
        let _ = write!(log, "[mmbt cut this log; its last lines follow]\n{}", tail.lock().concat());
    }
}
