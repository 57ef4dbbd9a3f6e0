//! Pushes and pulls all the evidence that some folders' ledgers name.

use super::client::Remote;
use super::settings::Settings;
use super::tally::{Tally, TransferOutcome};
use super::transfers;
use crate::base::files::{self, Durability};
use crate::base::text::{count, shell_word};
use crate::base::{Error, Result, blocking};
use crate::engine::intact::is_evidence;
use crate::engine::{Digest, Folder};
use futures_util::{StreamExt, stream};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const OBJECTS_AT_ONCE: usize = 16;
/// A remote that withholds this many objects before it gives one is taken to withhold all. They
/// come in the order of their digests, so they are a fair sample.
const MAX_WITHHELD_AT_START: usize = 256;

/// One path at which a folder's ledger names an object.
#[derive(Clone)]
struct EvidenceFile {
    path: PathBuf,
    shown: String,
    is_filled: bool,
}

#[derive(Default)]
struct Object {
    size: Option<u64>,
    /// Never empty.
    copies: Vec<EvidenceFile>,
}

pub struct Inventory(BTreeMap<Digest, Object>);

/// A stranger's ledger could name any path, and a stranger's folder could hold a link on the way to
/// it.
fn evidence_file(folder: &Folder, file: &str) -> Result<EvidenceFile> {
    let path = folder.locate(file)?;
    let shown = folder.shown(file);
    if !is_evidence(file)
        || file
            .split('/')
            .any(|part| part.eq_ignore_ascii_case(".git"))
    {
        return Err(Error::failed(format!(
            "the ledger names {shown} as evidence, which it cannot be"
        )));
    }

    let mut steps = path.ancestors().take_while(|step| *step != folder.path);
    if let Some(link) = steps.find(|step| step.is_symlink()) {
        return Err(Error::failed(format!(
            "{} is a link, which no published folder holds",
            link.display()
        ))
        .hint("delete it, and pull"));
    }
    Ok(EvidenceFile {
        is_filled: path.exists(),
        path,
        shown,
    })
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
                object.copies.push(evidence_file(folder, &file)?);
            }
        }
        Ok(Self(objects))
    }

    /// Leaves only what this machine lacks, and returns how many objects it has.
    pub fn keep_absent(&mut self) -> usize {
        let all = self.0.len();
        self.0.retain(|_, object| {
            object.copies.retain(|copy| !copy.is_filled);
            !object.copies.is_empty()
        });
        all - self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Gives a checked file each of its names. Whatever is renamed into a published folder is whole and
/// on the disk.
fn put_in_place(checked: &Path, copies: &[EvidenceFile]) -> Result<()> {
    let spare =
        checked.with_file_name(format!("{}{}", files::TEMP_PREFIX, files::name_of(checked)));
    for (index, EvidenceFile { path, .. }) in copies.iter().enumerate() {
        let folder = path.parent().unwrap_or(path);
        let is_last = index + 1 == copies.len();
        let source = if is_last { checked } else { &spare };
        files::create_folders_synced(folder)?;
        if source == spare {
            fs_err::copy(checked, &spare)?;
            fs_err::File::open(&spare)?.sync_all()?;
        }
        match fs_err::rename(source, path) {
            Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
                files::write_with(path, Durability::Synced, |file| {
                    Ok(std::io::copy(&mut fs_err::File::open(source)?, file)?)
                })?;
                fs_err::remove_file(source)?;
            }
            Err(error) => return Err(error.into()),
            Ok(()) => files::sync_folder(folder)?,
        }
    }
    Ok(())
}

impl Remote {
    pub async fn push(&self, inventory: &Inventory, check: bool, tally: &mut Tally) -> Result<()> {
        let push = async |digest, Object { copies, .. }: &Object| {
            let filled = copies.iter().find(|copy| copy.is_filled);
            let shown = &filled.unwrap_or(&copies[0]).shown;
            self.offer(digest, filled.map(|copy| copy.path.as_path()), shown, check)
                .await
        };
        self.for_each_object(inventory, "pushing", push, tally)
            .await
    }

    pub async fn pull(&self, absent: &Inventory, tally: &mut Tally) -> Result<()> {
        let pull = async |digest, Object { size, copies }: &Object| {
            let fetched = self.fetch(digest, *size).await?;
            let (checked, copies) = match fetched.or_refusal(self, &copies[0].shown, "mmbt push") {
                Ok(checked) => (checked, copies.clone()),
                Err(refusal) => return Ok(refusal),
            };
            blocking(move || {
                put_in_place(&checked.path, &copies)?;
                Ok(TransferOutcome::Copied(checked.length))
            })
            .await
        };
        self.for_each_object(absent, "pulling", pull, tally).await
    }

    fn withholds_all(&self) -> Error {
        Error::failed(format!(
            "{} answered 403 for each of the first {MAX_WITHHELD_AT_START} objects",
            self.location
        ))
        .hint("check the credentials and the remote's path, and that the evidence was pushed")
    }

    async fn for_each_object(
        &self,
        Inventory(objects): &Inventory,
        verb: &str,
        work: impl AsyncFn(Digest, &Object) -> Result<TransferOutcome>,
        tally: &mut Tally,
    ) -> Result<()> {
        let each = stream::iter(objects)
            .map(async |(digest, object)| (*digest, work(*digest, object).await));
        let mut outcomes = each.buffer_unordered(OBJECTS_AT_ONCE);
        let mut seen = Vec::new();
        let mut are_all_withheld = true;
        let ending = loop {
            self.bar
                .set_message(format!("{verb} {}/{} objects,", seen.len(), objects.len()));
            match outcomes.next().await {
                Some((digest, Ok(outcome))) => {
                    are_all_withheld &= matches!(outcome, TransferOutcome::Withheld(_));
                    seen.push((digest, outcome.is_success()));
                    tally.add(outcome);
                    if are_all_withheld && seen.len() == MAX_WITHHELD_AT_START {
                        break Err(self.withholds_all());
                    }
                }
                Some((_, Err(error))) => break Err(error),
                None => break Ok(()),
            }
        };

        // What was seen is noted even after a failure.
        let noted = self.transfers.note(&self.location, &seen);
        ending.and(noted)
    }
}

/// A warning for each folder with evidence that git does not hold, and that no push or pull has
/// seen on a remote.
pub fn at_risk<'a>(
    folders: impl Iterator<Item = &'a Folder>,
    settings: &Settings,
    cache: &Path,
) -> Result<Vec<String>> {
    // A copy elsewhere is of no use to a reader who pulls from the project's remote.
    let mut remotes = Vec::new();
    if let Some(url) = &settings.url {
        remotes.push(url);
        if let Some(public_url) = &settings.public_url {
            remotes.push(public_url);
        }
    }
    let seen = std::cell::LazyCell::new(|| transfers::seen_on(cache, &remotes));

    let mut warnings = Vec::new();
    for folder in folders {
        let kept = folder.kept_out()?;
        let files = kept
            .files(folder)
            .into_iter()
            .filter(|(path, digest)| !seen.contains(digest) && !folder.lacks(path));
        let sizes: Vec<_> = files
            .filter_map(|(_, digest)| kept.sizes.get(&digest).copied())
            .collect();
        if sizes.is_empty() {
            continue;
        }
        warnings.push(format!(
            "{} has {} ({}) that git ignores, not known to be pushed; \
             this disk may hold the only copy: mmbt push {}",
            folder.shown(""),
            count(sizes.len(), "evidence file"),
            indicatif::HumanBytes(sizes.iter().copied().fold(0, u64::saturating_add)),
            shell_word(&folder.name)
        ));
    }
    Ok(warnings)
}
