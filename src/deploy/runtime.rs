//! Finding a server's executable or image, and what makes up its pin.

use super::campaign::LocalCampaign;
use crate::base::{Error, Result, container, files, process};
use crate::engine::tree::Tree;
use crate::plan::paths::locate;
use crate::plan::pins::{Files, RuntimePin, first_difference};
use crate::serve::launch::Engine;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The libraries that llama.cpp is built from. The system's own (libc, CUDA) are no part of it.
const OWN_LIBRARIES: [&str; 3] = ["libllama", "libggml", "libmtmd"];

/// What the engine's executable is called, where it has one.
fn usual_name(site: &LocalCampaign) -> Option<&'static str> {
    match site.serve.engine {
        Engine::LlamaCpp => Some("llama-server"),
        Engine::Vllm if site.serve.image.is_none() => Some("vllm"),
        _ => None,
    }
}

fn executable(site: &LocalCampaign, usual: &str) -> Result<PathBuf> {
    let typed = site.serve.binary.as_deref().unwrap_or(usual);
    let found = match typed.contains('/') {
        true => Some(locate(&site.root, typed)).filter(|path| process::is_executable(path)),
        false => process::find_on_path(typed),
    };
    found.ok_or_else(|| {
        Error::failed(format!(
            "the server `{typed}` was not found, or is not executable"
        ))
        .hint(format!(
            "install {} and put {usual} on PATH, or give its path as `serve.binary`",
            site.serve.engine.name()
        ))
    })
}

pub fn foreseen_program(site: &LocalCampaign) -> Option<String> {
    let found = |usual| {
        executable(site, usual).map_or(
            site.serve.binary.clone().unwrap_or(usual.to_owned()),
            |path| path.display().to_string(),
        )
    };
    usual_name(site).map(found).or(site.serve.image.clone())
}

fn is_own(path: &Path) -> bool {
    let name = files::name_of(path);
    name.contains(".so") && OWN_LIBRARIES.iter().any(|start| name.starts_with(start))
}

fn llama_libraries(executable: &Path) -> Result<BTreeSet<PathBuf>> {
    // A script or a static binary has no libraries, and `ldd` fails on it.
    let listing = Command::new("ldd")
        .arg(executable)
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let linked = listing.lines().filter_map(|line| {
        Some(PathBuf::from(
            line.split_once(" => ")?.1.rsplit_once(" (")?.0,
        ))
    });
    let mut libraries: BTreeSet<_> = linked.filter(|path| is_own(path)).collect();
    // ggml loads its backends at run time, from beside itself or the executable.
    let folders: BTreeSet<_> = libraries
        .iter()
        .map(PathBuf::as_path)
        .chain([executable])
        .filter_map(|path| Some(path.parent()?.to_owned()))
        .collect();
    for folder in folders {
        libraries.extend(
            files::visible_entries(&folder)?
                .into_iter()
                .filter(|path| files::name_of(path).starts_with("libggml-") && is_own(path)),
        );
    }
    Ok(libraries
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect())
}

/// `vllm` is a few lines that name an interpreter. The server is the package that it imports.
fn vllm_package(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script)
        .ok()?
        .take(1000)
        .read_to_end(&mut start)
        .ok()?;
    let line = String::from_utf8_lossy(&start)
        .lines()
        .next()?
        .strip_prefix("#!")?
        .trim()
        .to_owned();
    let words: Vec<_> = line
        .split_whitespace()
        .filter(|_| line.contains("python"))
        .collect();
    let find =
        "import importlib.util as u; print(u.find_spec('vllm').submodule_search_locations[0])";
    let output = Command::new(words.first()?)
        .args(&words[1..])
        .args(["-c", find])
        .current_dir(script.parent()?)
        .output()
        .ok()?;
    Some(PathBuf::from(
        String::from_utf8(output.stdout).ok()?.trim_end(),
    ))
    .filter(|path| path.is_dir())
}

fn files_of(site: &LocalCampaign, usual: &str) -> Result<Files> {
    let (executable, stats) = (
        fs_err::canonicalize(executable(site, usual)?)?,
        &site.folder.store.stats,
    );
    if let Some(package) = (site.serve.engine == Engine::Vllm)
        .then(|| vllm_package(&executable))
        .flatten()
    {
        return Ok([("vllm/".to_owned(), Tree::scan(&package, stats)?.digest())].into());
    }
    let libraries = if site.serve.engine == Engine::LlamaCpp {
        llama_libraries(&executable)?
    } else {
        BTreeSet::new()
    };
    let named = libraries
        .into_par_iter()
        .map(|path| (files::name_of(&path), path))
        .chain([(usual.to_owned(), executable)]);
    named
        .map(|(name, path)| Ok((name, stats.digest(&path)?)))
        .collect()
}

/// All of the pin but what an endpoint tells.
pub fn pin(site: &LocalCampaign) -> Result<RuntimePin> {
    Ok(RuntimePin {
        engine: site.serve.engine,
        command: site
            .serve
            .command
            .as_ref()
            .map(|command| command.trim().to_owned()),
        image: site
            .serve
            .image
            .as_ref()
            .map(|image| container::pin(container::installed(), image))
            .transpose()?,
        files: usual_name(site)
            .map(|usual| files_of(site, usual))
            .transpose()?
            .unwrap_or_default(),
        told: Default::default(),
    })
}

/// The executable or image to start, once it is known to be the pinned one.
pub fn obtain(site: &LocalCampaign, pin: &RuntimePin) -> Result<Option<String>> {
    if let Some(image) = &pin.image {
        return container::obtain(container::installed(), image).map(|()| Some(image.clone()));
    }
    let Some(usual) = usual_name(site) else {
        return Ok(None);
    };
    match first_difference(&pin.files, &files_of(site, usual)?) {
        Some(how) => Err(site.differs_from_pin("runtime", how)),
        None => Ok(Some(executable(site, usual)?.display().to_string())),
    }
}
