//! One server process on this machine: starting it, and knowing when it is ready.

use crate::base::files::Scratch;
use crate::base::keeper::{self, KeeperOptions};
use crate::base::log::Log;
use crate::base::{Error, Result, container};
use crate::drivers::{self, llama_config};
use crate::serve::client::{Client, failure_at};
use crate::serve::environment;
use crate::serve::launch::Launch;
use crate::serve::port::Port;
use crate::serve::replica::Host;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// How long a server may take to leave after SIGTERM.
const GRACE: Duration = Duration::from_secs(10);

/// A server that mmbt starts.
pub struct Managed {
    pub launch: Launch,
    pub api_key: Option<String>,
    /// The variables that it inherits beyond those that every server does.
    pub variables: Vec<String>,
    /// Without one, it prints to stderr.
    pub log: Option<PathBuf>,
    /// The file by which the guardian knows when every server is gone.
    pub presence: Option<PathBuf>,
    pub latest: Option<Server>,
}

/// A server under a keeper. It ends with mmbt, however that ends.
pub struct Server {
    keeper: tokio::process::Child,
    client: Client,
    _port: Port,
    log: Log,
    /// Its own, if its driver asks for one.
    folder: Option<Scratch>,
    /// Stands for the folder of the user's settings.
    _settings: Option<Scratch>,
}

fn own_folder(launch: &Launch) -> Result<Option<Scratch>> {
    let driver = drivers::of(launch.engine);
    if !driver.needs_folder() {
        return Ok(None);
    }
    let folder = Scratch::new_in(&launch.temp_folder)?;
    driver.fill_folder(launch, folder.path())?;
    Ok(Some(folder))
}

fn too_late(patience: Duration) -> Error {
    Error::failed(format!(
        "the server was not ready after {} s (`serve.startup_s` sets this)",
        patience.as_secs()
    ))
}

fn removal_script(container_name: &str) -> String {
    let removal = container::removal(container::installed(), container_name);
    let late_removal = container::late_removal(container::installed(), container_name);
    format!("{removal}; {late_removal}")
}

impl Server {
    fn start(managed: &Managed) -> Result<Self> {
        let launch = &managed.launch;
        let claim = Port::claim()?;
        let port = claim.number;
        let mut client = Client::new(
            &format!("http://127.0.0.1:{port}/v1"),
            managed.api_key.clone(),
        )?;
        client.model.clone_from(&launch.model_name);

        let name = container::new_name();
        let driver = drivers::of(launch.engine);
        let line = driver.command_line(launch, &port.to_string(), &name);
        let cleanup = if launch.is_image {
            Some(removal_script(&name))
        } else {
            None
        };
        let options = KeeperOptions {
            grace: GRACE,
            presence: managed.presence.clone(),
            cleanup,
            ..KeeperOptions::default()
        };
        let mut command = keeper::command(&line[0], &options);
        // A container inherits nothing, and its variables are on the command line.
        if !launch.is_image {
            command
                .env_clear()
                .envs(environment::inherited(&managed.variables))
                .envs(launch.variables());
        }
        let folder = own_folder(launch)?;
        if let Some(folder) = &folder {
            let path = folder.path().to_string_lossy();
            command.envs(driver.variables(launch, &port.to_string(), &path));
        }
        let settings = llama_config::settings_without_it(launch)?;
        if let Some(settings) = &settings {
            command.env(llama_config::CONFIG_HOME, settings.path());
        }

        let (log, writer) = Log::open(managed.log.as_deref())?;
        command
            .args(&line[1..])
            .current_dir(&launch.folder)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        Ok(Self {
            keeper: tokio::process::Command::from(command).spawn()?,
            client,
            _port: claim,
            log,
            folder,
            _settings: settings,
        })
    }

    async fn wait_until_ready(&mut self, launch: &Launch) -> Result<Client> {
        let began = Instant::now();
        let url = self.client.models_url();
        let outcome = loop {
            if let Ok(Some(status)) = self.keeper.try_wait() {
                let what = format!("the server ended before it was ready ({status})");
                break Err(Error::failed(what));
            }
            match self.client.get(&url).await {
                Ok(_) => break self.load_model(launch, began).await,
                Err(fault) if fault.is_unauthorized() => return Err(failure_at(&url, &fault)),
                Err(_) if began.elapsed() > launch.patience => {
                    break Err(too_late(launch.patience));
                }
                Err(_) => {
                    let pause = (began.elapsed() / 10)
                        .clamp(Duration::from_millis(10), Duration::from_millis(500));
                    tokio::time::sleep(pause).await;
                }
            }
        };
        let Err(mut error) = outcome else {
            return Ok(self.client.clone());
        };

        self.stop().await;
        // An error that names its way out needs no log.
        if error.hint.is_none() {
            error.message += &self.log.tail();
        }
        Err(error)
    }

    async fn load_model(&self, launch: &Launch, began: Instant) -> Result<()> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        let driver = drivers::of(launch.engine);
        let loading = driver.load(launch, folder.path(), &self.client, &self.log);
        let time_left = launch.patience.saturating_sub(began.elapsed());
        tokio::time::timeout(time_left, loading)
            .await
            .map_err(|_| too_late(launch.patience))?
    }

    async fn stop(&mut self) {
        keeper::end(&mut self.keeper).await;
        self.log.finish().await;
        self.folder = None;
    }
}

#[async_trait::async_trait]
impl Host for Managed {
    async fn start(&mut self) -> Result<Client> {
        let server = Server::start(self)?;
        self.latest
            .insert(server)
            .wait_until_ready(&self.launch)
            .await
    }

    async fn has_exited(&mut self) -> bool {
        self.latest
            .as_mut()
            .is_some_and(|server| !matches!(server.keeper.try_wait(), Ok(None)))
    }

    fn log_tail(&self) -> String {
        self.latest
            .as_ref()
            .map(|server| server.log.tail())
            .unwrap_or_default()
    }

    async fn stop(&mut self) {
        if let Some(server) = &mut self.latest {
            server.stop().await;
        }
    }
}
