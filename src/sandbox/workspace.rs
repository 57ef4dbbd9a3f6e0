//! A workspace's files, reached from the host. No path and no link leads out of it.

use super::WORKSPACE;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

pub struct Workspace {
    /// Every open is resolved beneath this handle, so a link that changes meanwhile leads nowhere.
    root: Dir,
    path: PathBuf,
}

impl Workspace {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { root: Dir::open_ambient_dir(path, cap_std::ambient_authority())?, path: path.to_owned() })
    }

    /// The path from the workspace's top, unless it is an absolute path to somewhere else.
    pub fn relative<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let inside = path.strip_prefix(WORKSPACE).or_else(|_| path.strip_prefix(&self.path));
        inside.ok().or(path.is_relative().then_some(path))
    }

    /// Follows links as the model would see them, where the workspace is `/workspace`.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let outside = || io::Error::other("it leads out of the workspace");
        let mut path = self.relative(path).ok_or_else(outside)?.to_owned();
        'again: for _ in 0..MAX_LINKS {
            let mut resolved = PathBuf::new();
            let mut parts = path.components();
            while let Some(part) = parts.next() {
                match part {
                    Component::Normal(name) => resolved.push(name),
                    Component::ParentDir if !resolved.pop() => return Err(outside()),
                    _ => continue,
                }
                if let Ok(target) = self.root.read_link_contents(&resolved) {
                    resolved.pop();
                    let target = resolved.join(target);
                    path = self.relative(&target).ok_or_else(outside)?.join(parts.as_path());
                    continue 'again;
                }
            }
            return Ok(Path::new(".").join(resolved));
        }
        Err(io::Error::other("it is a loop of links"))
    }

    /// Removes the links that lead out, so that no program follows one to a key. Those to the system's
    /// programs stay, since a virtual environment is made of them.
    pub fn cut_links_out(&self) -> io::Result<()> {
        let is_program = |path: PathBuf| path.starts_with("/usr") && crate::base::process::is_executable(&path);
        let entries = walkdir::WalkDir::new(&self.path)
            .into_iter()
            .filter(|entry| entry.as_ref().map_or(true, |entry| entry.path_is_symlink()));
        let links = entries.map(|entry| Ok(entry?.into_path())).collect::<io::Result<Vec<_>>>()?;
        let outward: Vec<_> = links
            .into_iter()
            .filter(|link| self.resolve(link).is_err() && !link.canonicalize().is_ok_and(is_program))
            .collect();
        outward.iter().try_for_each(std::fs::remove_file)
    }

    fn open_regular(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let file = self.root.open_with(path, options.custom_flags(libc::O_NONBLOCK))?.into_std();
        match file.metadata()? {
            meta if meta.is_file() => Ok(file),
            meta if meta.is_dir() => Err(io::Error::other("it is a folder")),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<File> {
        self.open_regular(&self.resolve(path)?, OpenOptions::new().read(true))
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.create(path)?.write_all(bytes)
    }

    pub fn create(&self, path: &Path) -> io::Result<File> {
        let path = self.resolve(path)?;
        if let Some(parent) = path.parent().filter(|parent| parent.components().count() > 1) {
            self.root.create_dir_all(parent)?;
        }
        self.open_regular(&path, OpenOptions::new().write(true).create(true).truncate(true))
    }
}
