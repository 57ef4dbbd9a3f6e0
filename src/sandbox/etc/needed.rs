//! What the programs in `/usr` need outside it.
//!
//! A distribution moves a program's settings to `/etc`, and the files that it generates to
//! `/var/lib`, and leaves links in their place. So what is needed is what those links lead to.

use super::secrets;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::DirEntry;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

/// Where programs keep a folder each.
const HOMES: [&str; 9] = [
    "/usr/lib",
    "/usr/lib64",
    "/usr/lib/jvm",
    "/usr/libexec",
    "/usr/share",
    "/usr/local",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/share",
];

/// Their links lead to the machine's own set-up, which no program in a sandbox needs.
const SERVICES: [&str; 6] = [
    "systemd",
    "udev",
    "environment",
    "sysctl",
    "modules",
    "dbus",
];

/// Large, and without such links.
const DATA_ONLY: [&str; 5] = ["locale", "man", "mime", "terminfo", "x"];

/// What no link leads to, since a program or a library has the path built in. A `*` ends a name.
const BUILT_IN: &str = "ld.so.cache ld.so.conf ld.so.conf.d ld-musl* os-release protocols \
    services mime.types magic magic.mime locale.alias X11/rgb.txt papersize terminfo \
    crypto-policies gnutls ssl/openssl.cnf ssl/cert.pem pki/tls/openssl.cnf pki/tls/cert.pem \
    pki/java python3* matplotlibrc php.ini php.d php*/php.ini php*/conf.d php/*/cli texmf \
    ImageMagick* ghostscript xml sgml mono dotnet julia nim racket ocamlfind.conf fpc* ldc2.conf";

const DATA: &str = "/var/lib";

/// How far below a program's folder, or below the last link that was found, to look. All of `/usr`
/// takes seconds.
const LEVELS: u32 = 2;

static LINK_TARGETS: LazyLock<BTreeSet<PathBuf>> = LazyLock::new(|| {
    let mut stems = HashSet::new();
    for entry in entries_of(Path::new("/etc")).chain(entries_of(Path::new(DATA))) {
        stems.insert(stem_of(&entry.file_name()));
    }
    stems.retain(|stem| {
        !stem.is_empty()
            && !SERVICES
                .iter()
                .chain(&DATA_ONLY)
                .any(|skipped| skipped == stem)
    });

    let mut targets = BTreeSet::new();
    for entry in HOMES.iter().flat_map(|home| entries_of(Path::new(home))) {
        if stems.contains(&stem_of(&entry.file_name()))
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
        {
            find_links(&entry.path(), LEVELS, &mut targets);
        }
    }
    targets
});

pub fn entries_of(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

/// `java` for `java-17-openjdk`.
fn stem_of(name: &OsStr) -> String {
    name.to_string_lossy()
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect::<String>()
        .to_lowercase()
}

fn find_links(folder: &Path, levels: u32, targets: &mut BTreeSet<PathBuf>) {
    let mut levels_below = levels - 1;
    let mut folders = Vec::new();
    for entry in entries_of(folder) {
        let Ok(kind) = entry.file_type() else {
            continue;
        };
        if kind.is_dir() {
            folders.push(entry.path());
        } else if kind.is_symlink()
            && let Ok(target) = std::fs::read_link(entry.path())
        {
            let target = without_dots(&folder.join(target));
            let is_inside = |top: &str| target.starts_with(top) && target != Path::new(top);
            if (is_inside("/etc") && !target.starts_with("/etc/alternatives")) || is_inside(DATA) {
                targets.insert(target);
                levels_below = LEVELS;
            }
        }
    }

    if levels_below > 0 {
        for below in folders {
            find_links(&below, levels_below, targets);
        }
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

fn matches_of(pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::from("/etc")];
    for part in pattern.split('/') {
        let Some(start) = part.strip_suffix('*') else {
            paths = paths.iter().map(|path| path.join(part)).collect();
            continue;
        };
        let entries = paths.iter().flat_map(|path| entries_of(path));
        paths = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
            .map(|entry| entry.path())
            .collect();
    }
    paths
}

/// Files and folders of `/etc`. They may be missing, or secret.
pub fn settings() -> Vec<PathBuf> {
    let linked = LINK_TARGETS
        .iter()
        .filter(|target| target.starts_with("/etc"))
        .cloned();
    BUILT_IN
        .split_whitespace()
        .flat_map(matches_of)
        .chain(linked)
        .collect()
}

/// Folders of `/var/lib`, such as that of TeX's formats, in which all is public.
pub fn data_folders() -> &'static BTreeSet<PathBuf> {
    static FOLDERS: LazyLock<BTreeSet<PathBuf>> = LazyLock::new(|| {
        let names = LINK_TARGETS
            .iter()
            .filter_map(|target| target.strip_prefix(DATA).ok()?.iter().next());
        let mut folders: BTreeSet<_> = names.map(|name| Path::new(DATA).join(name)).collect();
        folders.retain(|folder| secrets::is_all_public(folder));
        folders
    });
    &FOLDERS
}
