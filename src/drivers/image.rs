//! The start of a command line that runs a server's image, with all the files that it needs.

use super::driver::words;
use crate::base::container;
use crate::serve::launch::Launch;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// As many links as the kernel follows in one path.
const MAX_LINKS: usize = 40;

/// The program alone, or a container whose entry point is `executable`.
pub fn program(launch: &Launch, executable: &str, container_name: &str) -> Vec<String> {
    if !launch.is_image {
        return words([&launch.program]);
    }

    let engine = container::installed();
    let mut line = words([engine, "run", "--rm", "--pull=never"]);
    line.extend(words(["--name", container_name]));
    // Tensor parallelism needs the host's shared memory.
    line.extend(words(["--network=host", "--ipc=host"]));
    line.push(format!("--entrypoint={executable}"));
    line.push(container::WITHOUT_LABELS.to_owned());
    line.extend(container::ulimits(engine));

    if engine == "podman" {
        for uuid in &launch.gpu_uuids {
            line.push(format!("--device=nvidia.com/gpu={uuid}"));
        }
    } else if !launch.gpu_uuids.is_empty() {
        line.push(format!("--gpus=\"device={}\"", launch.gpu_uuids.join(",")));
    }
    for (name, value) in &launch.environment {
        line.push(format!("--env={name}={value}"));
    }

    for (inside, source) in mounts(launch) {
        line.push(container::bind(&source, &inside.to_string_lossy(), false));
    }
    line.push(format!("--workdir={}", launch.folder.display()));
    line.push(launch.program.clone());
    line
}

/// The host's files and folders, by their paths inside. The paths are those of the host, so that
/// the arguments need no rewriting.
fn mounts(launch: &Launch) -> BTreeMap<PathBuf, PathBuf> {
    // A hub snapshot's files are links into the repository's folder above it.
    let weights = Path::new(&launch.model_path);
    let is_repository =
        |folder: &&Path| folder.join("snapshots").is_dir() && folder.join("blobs").is_dir();
    let weights = weights.ancestors().find(is_repository).unwrap_or(weights);

    let mut mounts = BTreeMap::new();
    for path in launch.files.iter().map(PathBuf::as_path).chain([weights]) {
        mounts.insert(without_dots(path), path.to_owned());
    }

    let named: Vec<_> = mounts.keys().cloned().collect();
    for file in launch.model_files.keys() {
        if let Some(inside) = unmounted_end(file, &named)
            && let Ok(source) = file.canonicalize()
        {
            mounts.insert(inside, source);
        }
    }
    mounts
}

/// Where the links of `file` lead in a container that has only `mounted`, if nothing is there.
fn unmounted_end(file: &Path, mounted: &[PathBuf]) -> Option<PathBuf> {
    let mut path = without_dots(file);
    for _ in 0..MAX_LINKS {
        let Some(mount) = mounted.iter().rfind(|mount| path.starts_with(mount)) else {
            return Some(path);
        };

        // The container engine resolves a mount's own path on the host.
        let below_mount = path.ancestors().take_while(|step| step != mount);
        let link = below_mount.filter(|step| step.is_symlink()).last()?;
        let target = link.parent()?.join(link.read_link().ok()?);
        path = without_dots(&target.join(path.strip_prefix(link).ok()?));
    }
    None
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn a_link_is_followed_until_it_leaves_what_is_mounted() -> std::io::Result<()> {
        let root = tempfile::tempdir()?;
        let at = |path: &str| root.path().join(path);
        std::fs::create_dir_all(at("repository/snapshot"))?;
        std::fs::write(at("repository/plain"), "")?;
        for (link, target) in [
            ("repository/shared", "../store/blob"),
            ("repository/snapshot/near", "../plain"),
            ("repository/snapshot/far", "../shared"),
            ("repository/snapshot/folder", "../../elsewhere"),
            ("repository/snapshot/ring", "ring"),
        ] {
            symlink(target, at(link))?;
        }

        for (file, end) in [
            ("repository/plain", None),
            ("repository/snapshot/near", None),
            ("repository/snapshot/far", Some("store/blob")),
            ("repository/snapshot/folder/a", Some("elsewhere/a")),
            ("repository/snapshot/ring", None),
            ("second-shard", Some("second-shard")),
        ] {
            let found = unmounted_end(&at(file), &[at("repository")]);
            assert_eq!(found, end.map(at), "{file}");
        }
        Ok(())
    }
}
