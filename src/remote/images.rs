//! Container images on a remote: the engine's archive as an object, and a record that leads from
//! the id to it.

use super::client::{Remote, is_withheld};
use super::download::Fetched;
use super::image_archive;
use super::tally::{Tally, TransferOutcome};
use crate::base::{Error, Result, blocking, console, container, files};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::{Digest, Folder};
use crate::plan::pins::{Pins, SandboxPin};
use crate::plan::{Plan, record};
use crate::sandbox::environment::engine_beside;
use object_store::ObjectStoreExt;
use object_store::path::Path as Key;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

const MAX_RECORD_BYTES: u64 = 64 << 10;
const PUSH: &str = "mmbt push --images";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    engine: &'static str,
    id: Digest,
}

#[derive(Serialize, Deserialize)]
struct ImageRecord {
    format: Format<1>,
    image: Digest,
    archive: Digest,
    bytes: u64,
}

/// What a remote holds under the name of an image's record.
enum Lookup {
    Found(ImageRecord),
    Absent,
    Withheld,
    Wrong,
}

/// The images that a plan's tasks run in, each with its engine.
fn pinned_by(plan: &Plan) -> Vec<(&'static str, String)> {
    let Some(Pins {
        sandbox: SandboxPin { spec, .. },
        images,
        ..
    }) = &plan.design.pins
    else {
        return Vec::new();
    };
    let engine = engine_beside(spec.kind).name();
    let shared = spec
        .container
        .iter()
        .map(|container| container.image.clone());
    let of_tasks = images.values().map(Digest::to_string);
    shared
        .chain(of_tasks)
        .map(|image| (engine, image))
        .collect()
}

/// Those that are pinned by id. An archive cannot restore a registry's digest, and the registry has
/// those.
pub fn of(folders: &[Folder]) -> Result<Vec<Image>> {
    let mut pinned = BTreeSet::new();
    for folder in folders {
        let latest = record::latest(&folder.ledger())?;
        if let Some(latest) = latest {
            let plan = record::read_plan(folder, latest)?;
            pinned.extend(pinned_by(&plan));
        }
    }
    if pinned.is_empty() {
        console::say("no image is pinned");
    }

    let mut images = Vec::new();
    for (engine, name) in pinned {
        match name.strip_prefix("sha256:").and_then(Digest::from_hex) {
            Some(id) => images.push(Image { engine, id }),
            None => console::say(format_args!("{name} is left to its registry")),
        }
    }
    Ok(images)
}

impl Image {
    pub fn is_here(&self) -> Result<bool> {
        container::has(self.engine, &self.id.to_string())
    }

    /// Writes the image's archive, unless an earlier push has left it.
    fn save(self, archive: &Path) -> Result<ImageRecord> {
        let Self { engine, id } = self;
        if !archive.exists() {
            files::write_with(archive, files::Durability::Synced, |file| {
                container::save(engine, &id.to_string(), file)
            })?;
        }
        if !image_archive::is_only(archive, id)? {
            fs_err::remove_file(archive)?;
            return Err(Error::failed(format!(
                "`{engine} save` gave an archive that `mmbt pull` would refuse"
            )));
        }

        let (file, meta) = files::open_with_metadata(archive)?;
        Ok(ImageRecord {
            format: Format::FIRST,
            image: id,
            archive: Digest::of_reader(file, meta.len())?,
            bytes: meta.len(),
        })
    }

    fn shown(&self) -> String {
        format!("the image {}", self.id)
    }
}

impl Remote {
    fn record_key(&self, image: Image) -> Key {
        self.key(&["images", &format!("{}.json", image.id.hex())])
    }

    async fn record_of(&self, image: Image) -> Result<Lookup> {
        let bytes = match self.store.get(&self.record_key(image)).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(Lookup::Absent),
            Err(error) if is_withheld(&error) => return Ok(Lookup::Withheld),
            Ok(answer) if answer.meta.size > MAX_RECORD_BYTES => return Ok(Lookup::Wrong),
            Ok(answer) => answer.bytes().await,
            Err(error) => Err(error),
        };
        match serde_json::from_slice::<ImageRecord>(&bytes.map_err(|error| self.failure(&error))?) {
            Ok(record) if record.image == image.id => Ok(Lookup::Found(record)),
            Err(error) if error.to_string().contains("newer mmbt") => Err(Error::failed(format!(
                "{}: the record of {}: {error}",
                self.location,
                image.shown()
            ))),
            _ => Ok(Lookup::Wrong),
        }
    }

    /// The archive is left in `cache/transfers/` until it is loaded.
    async fn fetch_image(&self, image: Image) -> Result<Fetched> {
        let fetched = match self.record_of(image).await? {
            Lookup::Found(record) => self.fetch(record.archive, Some(record.bytes)).await?,
            Lookup::Absent => Fetched::Absent,
            Lookup::Withheld => Fetched::Withheld,
            Lookup::Wrong => Fetched::Wrong,
        };
        match fetched {
            Fetched::Whole(mut archive) if !image_archive::is_only(&archive.path, image.id)? => {
                archive.clear()?;
                Ok(Fetched::Wrong)
            }
            fetched => Ok(fetched),
        }
    }

    async fn has_image(&self, image: Image, check: bool) -> Result<bool> {
        if check {
            let Fetched::Whole(mut archive) = self.fetch_image(image).await? else {
                return Ok(false);
            };
            archive.clear()?;
            return Ok(true);
        }
        let Lookup::Found(record) = self.record_of(image).await? else {
            return Ok(false);
        };
        Ok(self.size_of(&self.key_of(record.archive)).await? == Some(record.bytes))
    }

    async fn push_image(&self, image: Image, check: bool) -> Result<TransferOutcome> {
        if self.has_image(image, check).await? {
            return Ok(TransferOutcome::AlreadyThere);
        }
        // It is kept until it is sent, since a second `save` may give other bytes and so start the
        // upload anew.
        let path = self.transfers.path(image.id, "image");
        let archive = path.clone();
        let saved = blocking(move || image.save(&archive));
        let record = match saved.await {
            Ok(record) => record,
            Err(error) => {
                let error = Error::failed(format!(
                    "{} was not pushed: {}",
                    image.shown(),
                    error.with_hint()
                ));
                return Ok(TransferOutcome::Refused(error));
            }
        };
        let outcome = self
            .offer(record.archive, Some(&path), &image.shown(), check)
            .await?;
        if outcome.is_success() {
            let put = self
                .store
                .put(&self.record_key(image), pretty_json(&record)?.into())
                .await;
            put.map_err(|error| self.failure(&error))?;
        }
        fs_err::remove_file(path)?;
        Ok(outcome)
    }

    async fn pull_image(&self, image: Image) -> Result<TransferOutcome> {
        let fetched = self.fetch_image(image).await?;
        let mut archive = match fetched.or_refusal(self, &image.shown(), PUSH) {
            Ok(archive) => archive,
            Err(refusal) => return Ok(refusal),
        };
        blocking(move || {
            container::load(image.engine, &archive.path)?;
            let bytes = archive.length;
            archive.clear()?;
            if image.is_here()? {
                return Ok(TransferOutcome::Copied(bytes));
            }

            let message = format!(
                "{} has loaded {} under another id",
                image.engine,
                image.shown()
            );
            Ok(TransferOutcome::Refused(Error::failed(message).hint(
                "Docker's containerd store and its classic one give different ids; \
                 use the author's",
            )))
        })
        .await
    }

    pub async fn push_images(
        &self,
        images: &[Image],
        check: bool,
        tally: &mut Tally,
    ) -> Result<()> {
        self.for_each_image(
            images,
            async |image| self.push_image(image, check).await,
            tally,
        )
        .await
    }

    pub async fn pull_images(&self, absent: &[Image], tally: &mut Tally) -> Result<()> {
        self.for_each_image(absent, async |image| self.pull_image(image).await, tally)
            .await
    }

    /// One at a time, since each takes its size on the disk.
    async fn for_each_image(
        &self,
        images: &[Image],
        work: impl AsyncFn(Image) -> Result<TransferOutcome>,
        tally: &mut Tally,
    ) -> Result<()> {
        for image in images {
            self.bar.set_message(format!("image {},", image.id.short()));
            let outcome = work(*image).await?;
            if matches!(outcome, TransferOutcome::Copied(_)) {
                tally.images.push(image.id.to_string());
            }
            tally.add(outcome);
        }
        Ok(())
    }
}
