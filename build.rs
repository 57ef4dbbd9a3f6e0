//! Embeds the shipped suites, the files of a new project, the key's guard and where the source came
//! from.

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn list(root: &Path, folder: &Path, table: &mut String) -> io::Result<()> {
    let mut paths = fs::read_dir(root.join(folder))?
        .map(|entry| Ok(folder.join(entry?.file_name())))
        .collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths.iter().filter(|path| !path.ends_with("__pycache__")) {
        let full = root.join(path);
        if full.is_dir() {
            list(root, path, table)?;
        } else {
            let executable = full.metadata()?.permissions().mode() & 0o100 != 0;
            // Not `full`: this table outlives a move of the checkout.
            let source = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?})");
            let _ = writeln!(table, "({path:?}, {executable}, include_bytes!({source})),");
        }
    }
    Ok(())
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    if output.status.success() && !text.is_empty() {
        Some(text)
    } else {
        None
    }
}

/// A file in the repository's own folder, such as `HEAD`.
fn git_file(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(git(folder, &["rev-parse", "--git-path", name])?))
}

/// Where a repository was fetched from. Cargo's own copies have no remote, and say it only in
/// `FETCH_HEAD`.
fn fetched_from(folder: &Path) -> Option<String> {
    if let Some(url) = git(folder, &["config", "remote.origin.url"]) {
        return Some(url);
    }
    let fetched = fs::read_to_string(git_file(folder, "FETCH_HEAD")?).ok()?;
    let url = fetched.lines().next()?.split_whitespace().last()?;
    Some(url.to_owned())
}

/// The first repository on another machine, on the way back through local clones.
fn origin(root: &Path) -> Option<String> {
    let mut folder = root.to_owned();
    for _ in 0..8 {
        let url = fetched_from(&folder)?;
        let local = folder.join(url.trim_start_matches("file://"));
        if !local.is_dir() {
            return without_login(&url);
        }
        folder = local;
    }
    None
}

/// A URL that needs no account. A login may hold a token, which must not reach the binary.
fn without_login(url: &str) -> Option<String> {
    let (scheme, host, path) = match url.split_once("://") {
        Some((scheme, rest)) => rest
            .split_once('/')
            .map(|(host, path)| (scheme, host, path))?,
        None => url
            .split_once(':')
            .map(|(host, path)| ("ssh", host, path))?,
    };
    let host = host.rsplit('@').next()?;
    match scheme {
        "https" | "http" | "git" => Some(format!("{scheme}://{host}/{path}")),
        "ssh" => Some(format!(
            "https://{}/{}",
            host.split(':').next()?,
            path.trim_start_matches('/')
        )),
        _ => None,
    }
}

/// Tells `mmbt init --ci` the repository and the commit that this copy is built from.
fn name_the_source(root: &Path) {
    // A copy that was unpacked inside some other repository has neither.
    let commit = if root.join(".git").exists() {
        git(root, &["rev-parse", "HEAD"])
    } else {
        None
    };
    let mut repository = None;
    if commit.is_some() {
        repository = origin(root);
        for file in ["HEAD", "logs/HEAD", "config"]
            .iter()
            .filter_map(|name| git_file(root, name))
        {
            if file.exists() {
                println!("cargo::rerun-if-changed={}", file.display());
            }
        }
    }
    println!(
        "cargo::rustc-env=MMBT_SOURCE_COMMIT={}",
        commit.unwrap_or_default()
    );
    println!(
        "cargo::rustc-env=MMBT_SOURCE_REPOSITORY={}",
        repository.unwrap_or_default()
    );
}

/// The library that keeps the key from the model's programs. It names no C library, so that it
/// loads in any image.
fn compile_guard(output: &Path) -> io::Result<()> {
    const FOLDER: &str = "src/checks/guard";
    println!("cargo::rerun-if-changed={FOLDER}");

    let mut compiler = cc::Build::new()
        .opt_level(2)
        .debug(false)
        .get_compiler()
        .to_command();
    compiler.args([
        "-shared",
        "-fPIC",
        "-nostdlib",
        "-s",
        "-fvisibility=hidden",
        "-Wl,-Bsymbolic",
    ]);
    // Each of these would call what only some C libraries have.
    compiler.args([
        "-fno-stack-protector",
        "-U_FORTIFY_SOURCE",
        "-fno-sanitize=all",
    ]);
    compiler.args(["confine.c", "exec.c", "judge.c"].map(|name| Path::new(FOLDER).join(name)));
    if !compiler.arg("-o").arg(output).status()?.success() {
        return Err(io::Error::other(format!("{FOLDER} does not compile")));
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let output = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    name_the_source(&root);
    compile_guard(&output.join("guard.so"))?;

    let mut table = String::new();
    for shipped in ["rules/suites", "templates"] {
        println!("cargo::rerun-if-changed={shipped}");
        list(&root, Path::new(shipped), &mut table)?;
    }
    fs::write(output.join("shipped.rs"), format!("&[{table}]"))
}
