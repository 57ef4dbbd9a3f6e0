//! A workspace's files, reached from the host. No path and no link leads out of it.

use super::layout::WORKSPACE;
use crate::base::Result;
use crate::base::files::careful_walk::{Listed, Next, Purpose, Step, walk, walk_selected};
use crate::engine::archive::MAX_BYTES;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Through these folders a link could reach a key, or something that a grader made from one.
const GRADERS_FOLDERS: [&str; 5] = ["mmbt", "proc", "dev", "run", "tmp"];
const HARMLESS_DEVICES: [&str; 2] = ["/dev/null", "/dev/zero"];

/// Where a path leads, as the model would see it.
enum Destination {
    /// From the workspace's top.
    Inside(PathBuf),
    Outside(PathBuf),
    Loop,
}

/// Keeps all of a folder open to its owner, and puts the modes back when it is dropped.
pub struct Unlocked(Vec<(PathBuf, Permissions)>);

impl Unlocked {
    /// For a copy that nothing else is using. With it, mmbt reads the same files as root and as any
    /// other user.
    pub fn all_in(root: &Path) -> Result<Self> {
        let mut unlocked = Self(Vec::new());
        let top = Metadata::from_just_metadata(fs_err::metadata(root)?);
        unlocked.add(root.to_owned(), &top)?;
        walk(root, Purpose::Read, |step| {
            if let Step::Found(entry) = step {
                unlocked.add(root.join(entry.path), entry.meta)?;
            }
            Ok(Next::Continue)
        })?;
        Ok(unlocked)
    }

    fn add(&mut self, path: PathBuf, meta: &Metadata) -> io::Result<()> {
        let needed_bits = if meta.is_dir() { 0o700 } else { 0o400 };
        let mode = meta.mode();
        if mode & needed_bits != needed_bits {
            fs_err::set_permissions(&path, Permissions::from_mode(mode | needed_bits))?;
            self.0.push((path, Permissions::from_mode(mode)));
        }
        Ok(())
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        while let Some((path, permissions)) = self.0.pop() {
            let _ = std::fs::set_permissions(path, permissions);
        }
    }
}

fn folders_and_links(_: &Dir, mut listing: Vec<Listed>) -> Vec<Listed> {
    listing.retain(|entry| entry.kind.is_dir() || entry.kind.is_symlink());
    listing
}

fn holds_a_link(root: &Path) -> Result<bool> {
    let mut has_link = false;
    walk_selected(root, Purpose::Read, folders_and_links, |step| {
        has_link |= matches!(step, Step::Found(entry) if entry.meta.is_symlink());
        Ok(if has_link { Next::Skip } else { Next::Continue })
    })?;
    Ok(has_link)
}

fn could_reach_a_key(outside: &Path) -> bool {
    if HARMLESS_DEVICES
        .iter()
        .any(|device| outside == Path::new(device))
    {
        return false;
    }

    let mut parts = outside
        .components()
        .skip_while(|part| !matches!(part, Component::Normal(_)));
    let Some(first) = parts.next() else {
        return true;
    };
    GRADERS_FOLDERS
        .iter()
        .any(|name| first.as_os_str() == *name)
        || parts.any(|part| part == Component::ParentDir)
}

pub struct Workspace {
    /// Every open is resolved beneath this handle, so a link that changes meanwhile leads nowhere.
    root: Dir,
    path: PathBuf,
}

impl Workspace {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            root: Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
            path: path.to_owned(),
        })
    }

    /// The path from the workspace's top, unless it is an absolute path to somewhere else.
    pub fn relative<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let inside = path
            .strip_prefix(WORKSPACE)
            .or_else(|_| path.strip_prefix(&self.path));
        match inside {
            Ok(inside) => Some(inside),
            Err(_) if path.is_relative() => Some(path),
            Err(_) => None,
        }
    }

    /// Follows links as the model would see them, where the workspace is `/workspace`.
    fn follow(&self, path: &Path) -> Destination {
        let mut path = path.to_owned();
        'again: for _ in 0..=MAX_LINKS {
            let Some(inside) = self.relative(&path) else {
                return Destination::Outside(path);
            };
            let mut resolved = PathBuf::new();
            let mut parts = inside.components();
            while let Some(part) = parts.next() {
                match part {
                    Component::Normal(name) => resolved.push(name),
                    Component::ParentDir if !resolved.pop() => {
                        return Destination::Outside(Path::new("/").join(parts.as_path()));
                    }
                    _ => continue,
                }
                if let Ok(target) = self.root.read_link_contents(&resolved) {
                    resolved.pop();
                    path = resolved.join(target).join(parts.as_path());
                    continue 'again;
                }
            }
            return Destination::Inside(resolved);
        }
        Destination::Loop
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.follow(path) {
            Destination::Inside(path) => Ok(Path::new(".").join(path)),
            Destination::Outside(_) => Err(io::Error::other("it leads out of the workspace")),
            Destination::Loop => Err(io::Error::other("it is a loop of links")),
        }
    }

    /// Removes the links that a grader's program could follow to a key. Nothing else changes, not
    /// even a time.
    pub fn cut_links_out(&self) -> Result<()> {
        if !holds_a_link(&self.path)? {
            return Ok(());
        }
        let _unlocked = Unlocked::all_in(&self.path)?;

        let mut unsafe_links = Vec::new();
        for entry in walkdir::WalkDir::new(&self.path) {
            let entry = entry?;
            if entry.path_is_symlink()
                && let Destination::Outside(target) = self.follow(entry.path())
                && could_reach_a_key(&target)
            {
                unsafe_links.push(entry.into_path());
            }
        }

        for link in unsafe_links {
            let folder = File::open(link.parent().unwrap_or(&self.path))?;
            let time = folder.metadata()?.modified()?;
            fs_err::remove_file(link)?;
            folder.set_modified(time)?;
        }
        Ok(())
    }

    fn open_regular(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let file = self
            .root
            .open_with(path, options.custom_flags(libc::O_NONBLOCK))?
            .into_std();
        match file.metadata()? {
            meta if meta.is_file() => Ok(file),
            meta if meta.is_dir() => Err(io::Error::other("it is a folder")),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// Refuses a file that would take hours to read, as one that is all holes can.
    pub fn read(&self, path: &Path) -> io::Result<File> {
        let file = self.read_start(path)?;
        if file.metadata()?.len() > MAX_BYTES {
            return Err(io::Error::other(format!(
                "it is over the limit of {} GiB",
                MAX_BYTES >> 30
            )));
        }
        Ok(file)
    }

    /// For a reader that stops early, and so can take a file of any length.
    pub fn read_start(&self, path: &Path) -> io::Result<File> {
        self.open_regular(&self.resolve(path)?, OpenOptions::new().read(true))
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.create(path)?.write_all(bytes)
    }

    pub fn create(&self, path: &Path) -> io::Result<File> {
        let path = self.resolve(path)?;
        if let Some(parent) = path.parent()
            && parent.components().count() > 1
        {
            self.root.create_dir_all(parent)?;
        }
        self.open_regular(
            &path,
            OpenOptions::new().write(true).create(true).truncate(true),
        )
    }
}
