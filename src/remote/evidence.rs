//! Pushes and pulls all the evidence that some folders' ledgers name.

use super::settings::Settings;
use super::{OBJECTS_AT_ONCE, Remote, Tally, TransferOutcome, transfers};
use crate::base::files::{self, Durability};
use crate::base::text::{count, shell_word};
use crate::base::{Error, Result, blocking};
use crate::engine::intact::is_evidence;
use crate::engine::{Digest, Folder};
use futures_util::{StreamExt, stream};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone)]
struct Place {
    path: PathBuf,
    shown: String,
    is_filled: bool,
}

#[derive(Default)]
struct Object {
    size: Option<u64>,
    /// Never empty.
    places: Vec<Place>,
}

pub struct Inventory(BTreeMap<Digest, Object>);

/// A stranger's ledger could name any path, and a stranger's folder could hold a link on the way to it.
fn place_of(folder: &Folder, file: &str) -> Result<Place> {
    let (path, shown) = (folder.locate(file)?, folder.shown(file));
    if !is_evidence(file)
        || file
            .split('/')
            .any(|part| part.eq_ignore_ascii_case(".git"))
    {
        return Err(Error::failed(format!(
            "the ledger names {shown} as evidence, which it cannot be"
        )));
    }
    match path
        .ancestors()
        .take_while(|step| *step != folder.path)
        .find(|step| step.is_symlink())
    {
        Some(link) => Err(Error::failed(format!(
            "{} is a link, which no published folder holds",
            link.display()
        ))
        .hint("delete it, and pull")),
        None => Ok(Place {
            is_filled: path.exists(),
            path,
            shown,
        }),
    }
}

impl Inventory {
    /// An attempt that is still running has named no files yet.
    pub fn of(folders: &[Folder]) -> Result<Self> {
        let mut objects = BTreeMap::<_, Object>::new();
        for folder in folders {
            let sizes = folder.kept_out()?.sizes;
            for (file, digest) in folder
                .ledger()
                .attempts()
                .iter()
                .flat_map(|attempt| attempt.files())
            {
                let object = objects.entry(digest).or_default();
                object.size = object.size.or(sizes.get(&digest).copied());
                object.places.push(place_of(folder, &file)?);
            }
        }
        Ok(Self(objects))
    }

    /// Leaves only what this machine lacks, and returns how many objects it has.
    pub fn keep_absent(&mut self) -> usize {
        let all = self.0.len();
        self.0.retain(|_, object| {
            object.places.retain(|place| !place.is_filled);
            !object.places.is_empty()
        });
        all - self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Gives a checked file each of its names. Whatever is renamed into a published folder is whole and on the disk.
fn name(checked: &Path, places: &[Place]) -> Result<()> {
    let spare =
        checked.with_file_name(format!("{}{}", files::TEMP_PREFIX, files::name_of(checked)));
    for (index, Place { path, .. }) in places.iter().enumerate() {
        let (folder, source) = (
            path.parent().unwrap_or(path),
            if index + 1 < places.len() {
                &spare
            } else {
                checked
            },
        );
        files::create_folders_synced(folder)?;
        if source == spare {
            fs_err::copy(checked, &spare)?;
            fs_err::File::open(&spare)?.sync_all()?;
        }
        match fs_err::rename(source, path) {
            Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
                let copy = |file: &mut std::fs::File| {
                    Ok(std::io::copy(&mut fs_err::File::open(source)?, file)?)
                };
                files::write_with(path, Durability::Synced, copy)?;
                fs_err::remove_file(source)?;
            }
            renamed => renamed
                .map_err(Error::from)
                .and_then(|()| files::sync_folder(folder))?,
        }
    }
    Ok(())
}

impl Remote {
    pub async fn push(&self, inventory: &Inventory, check: bool, tally: &mut Tally) -> Result<()> {
        let push = async |digest, Object { places, .. }: &Object| {
            let filled = places.iter().find(|place| place.is_filled);
            let shown = &filled.unwrap_or(&places[0]).shown;
            self.offer(
                digest,
                filled.map(|place| place.path.as_path()),
                shown,
                check,
            )
            .await
        };
        self.for_each(inventory, "pushing", push, tally).await
    }

    pub async fn pull(&self, absent: &Inventory, tally: &mut Tally) -> Result<()> {
        let pull = async |digest, Object { size, places }: &Object| {
            let fetched = self.fetch(digest, *size).await?;
            let (checked, places) = match fetched.or_refusal(self, &places[0].shown, "mmbt push") {
                Ok(checked) => (checked, places.clone()),
                Err(refusal) => return Ok(TransferOutcome::Refused(refusal)),
            };
            blocking(move || {
                name(&checked.path, &places).map(|()| TransferOutcome::Copied(checked.length))
            })
            .await
        };
        self.for_each(absent, "pulling", pull, tally).await
    }

    async fn for_each(
        &self,
        Inventory(objects): &Inventory,
        verb: &str,
        work: impl AsyncFn(Digest, &Object) -> Result<TransferOutcome>,
        tally: &mut Tally,
    ) -> Result<()> {
        let each = stream::iter(objects)
            .map(async |(digest, object)| (*digest, work(*digest, object).await));
        let (mut fates, mut seen, mut ending) =
            (each.buffer_unordered(OBJECTS_AT_ONCE), Vec::new(), Ok(()));
        while ending.is_ok() {
            self.bar
                .set_message(format!("{verb} {}/{} objects,", seen.len(), objects.len()));
            let Some((digest, fate)) = fates.next().await else {
                break;
            };
            ending = fate.map(|fate| {
                seen.push((digest, !matches!(fate, TransferOutcome::Refused(_))));
                tally.add(fate);
            });
        }
        ending.and(self.transfers.note(&self.location, &seen))
    }
}

/// A warning for each folder with evidence that git does not hold, and that no push or pull has seen on a remote.
pub fn at_risk<'a>(
    folders: impl Iterator<Item = &'a Folder>,
    settings: &Settings,
    cache: &Path,
) -> Result<Vec<String>> {
    // A copy elsewhere is of no use to a reader who pulls from the project's remote.
    let remotes: Vec<_> = settings
        .url
        .iter()
        .flat_map(|url| [url].into_iter().chain(&settings.public_url))
        .collect();
    let (seen, mut warnings) = (
        std::cell::LazyCell::new(|| transfers::seen_on(cache, &remotes)),
        Vec::new(),
    );
    for folder in folders {
        let kept = folder.kept_out()?;
        let files = kept
            .files(folder)
            .into_iter()
            .filter(|(path, digest)| !seen.contains(digest) && !folder.lacks(path));
        let sizes: Vec<_> = files
            .filter_map(|(_, digest)| kept.sizes.get(&digest).copied())
            .collect();
        warnings.extend((!sizes.is_empty()).then(|| {
            format!(
                "{} has {} ({}) that git ignores, not known to be pushed; this disk may hold the only copy: mmbt push {}",
                folder.shown(""),
                count(sizes.len(), "evidence file"),
                indicatif::HumanBytes(sizes.iter().copied().fold(0, u64::saturating_add)),
                shell_word(&folder.name)
            )
        }));
    }
    Ok(warnings)
}
