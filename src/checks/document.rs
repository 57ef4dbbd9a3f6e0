//! `workbook`, `deck` and `pdf`.
//!
//! A model's file can be made to exhaust any reader, so it is read in a process of its own, under
//! limits on memory and processor time.

use super::file::{self, Opened};
use super::{Check, Defect, Finding};
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, console, process};
use crate::engine::Digest;
use crate::sandbox::workspace::Workspace;
use calamine::Reader as _;
use nix::sys::resource::{Resource, setrlimit};
use quick_xml::events::{BytesStart, Event};
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

/// The first argument that makes this binary a reader of the document on its stdin.
pub const VERB: &str = "__count";

const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const MAX_PROCESSOR_S: u64 = 120;

const NEEDS_PASSWORD: &str = "it needs a password";

/// The error says why the file is not what it should be.
type Parsed<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Package<'a> = zip::ZipArchive<Cursor<&'a [u8]>>;

/// Reads every part once, which checks its checksum and its true size.
fn intact_package(bytes: &[u8]) -> Parsed<Package<'_>> {
    // Office wraps a package that has a password in its older container.
    if bytes.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) {
        let stream_name: Vec<u8> = "EncryptedPackage"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let is_encrypted = memchr::memmem::find(bytes, &stream_name).is_some();
        if is_encrypted {
            return Err(NEEDS_PASSWORD.into());
        }
        return Err("it is in the format of Office 2003".into());
    }

    let mut package = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut left = MAX_UNPACKED_BYTES;
    for index in 0..package.len() {
        let length = std::io::copy(
            &mut package.by_index(index)?.take(left + 1),
            &mut std::io::sink(),
        )?;
        left = left.checked_sub(length).ok_or(format!(
            "it unpacks to more than {} MiB",
            MAX_UNPACKED_BYTES >> 20
        ))?;
    }
    Ok(package)
}

fn formulas(bytes: &[u8]) -> Parsed<u64> {
    intact_package(bytes)?;
    let mut workbook = calamine::Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let names: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();

    let mut count = 0;
    for name in &names {
        let mut cells = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = cells.next_formula()? {
            // `=42` is a typed-in number.
            count += u64::from(
                !cell.get_value().is_empty() && cell.get_value().trim().parse::<f64>().is_err(),
            );
        }
    }
    if names.is_empty() {
        Err("it has no worksheet".into())
    } else {
        Ok(count)
    }
}

/// What `pick` finds in the elements of one XML part.
fn elements<T>(
    package: &mut Package,
    part: &str,
    pick: impl Fn(&BytesStart) -> Option<T>,
) -> Parsed<Vec<T>> {
    let xml = package
        .by_name(part)
        .map_err(|_| format!("it has no {part}"))?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(xml));
    let mut picked = Vec::new();
    let mut buffer = Vec::new();
    let mut open = 0u64;

    loop {
        let event = reader.read_event_into(&mut buffer)?;
        if let Event::Start(element) | Event::Empty(element) = &event
            && let Some(found) = pick(element)
        {
            picked.push(found);
        }
        match event {
            Event::Start(_) => open += 1,
            Event::End(_) => open = open.saturating_sub(1),
            Event::Eof if open == 0 => return Ok(picked),
            Event::Eof => return Err(format!("{part} is cut short").into()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, is_meant: fn(&str) -> bool) -> Option<String> {
    let found = element
        .attributes()
        .flatten()
        .find(|attribute| is_meant(attribute.key.0))?;
    Some(found.value.into_owned())
}

fn is_named(element: &BytesStart, name: &str) -> bool {
    element.local_name().as_ref() == name
}

/// Those that the presentation lists. A slide's part can linger in the package after its removal.
fn slides(bytes: &[u8]) -> Parsed<u64> {
    let mut package = intact_package(bytes)?;
    let listed = elements(&mut package, "ppt/presentation.xml", |element| {
        if !is_named(element, "sldId") {
            return None;
        }
        attribute(element, |key| key.ends_with(":id"))
    })?;
    let targets = elements(&mut package, "ppt/_rels/presentation.xml.rels", |element| {
        attribute(element, |key| key == "Id").zip(attribute(element, |key| key == "Target"))
    })?;

    let mut parts = std::collections::BTreeSet::new();
    for (number, id) in (1..).zip(&listed) {
        let (_, target) = targets
            .iter()
            .find(|(known, _)| known == id)
            .ok_or(format!("slide {number} is listed and absent"))?;
        let part = target
            .strip_prefix('/')
            .map_or(format!("ppt/{target}"), str::to_owned);
        let slides = elements(&mut package, &part, |element| {
            if is_named(element, "sld") {
                Some(())
            } else {
                None
            }
        })?;
        if slides.is_empty() {
            return Err(format!("{part} is no slide").into());
        }
        parts.insert(part);
    }
    Ok(parts.len() as u64)
}

fn pages(bytes: &[u8]) -> Parsed<u64> {
    let document = match lopdf::Document::load_mem(bytes) {
        Err(lopdf::Error::InvalidPassword) => return Err(NEEDS_PASSWORD.into()),
        loaded => loaded?,
    };
    // One that opens without a password has been decrypted by now.
    if document.trailer.has(b"Encrypt") && !document.was_encrypted() {
        return Err(NEEDS_PASSWORD.into());
    }
    Ok(document.get_pages().len() as u64)
}

/// The reader's `main`. It prints the count and exits 0, or prints why there is none and exits 1.
pub fn main(kind: &str) -> u8 {
    for (resource, most) in [
        (Resource::RLIMIT_DATA, MAX_MEMORY_BYTES),
        (Resource::RLIMIT_CPU, MAX_PROCESSOR_S),
        (Resource::RLIMIT_CORE, 0),
    ] {
        let _ = setrlimit(resource, most, most);
    }

    match count_in_stdin(kind) {
        Ok(count) => {
            console::result(count);
            0
        }
        Err(why) => {
            console::result(why);
            1
        }
    }
}

fn count_in_stdin(kind: &str) -> Parsed<u64> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)?;
    match kind {
        "workbook" => formulas(&bytes),
        "deck" => slides(&bytes),
        _ => pages(&bytes),
    }
}

/// What the reader made of a file.
enum Counted {
    Count(u64),
    /// Why the file is no such document.
    Unreadable(String),
}

fn count_in(kind: &str, file: std::fs::File) -> Result<Counted> {
    use std::os::unix::process::ExitStatusExt;
    let output = process::this_program()
        .args([VERB, kind])
        .stdin(file)
        .output()?;
    let said = shorten(&one_line(&String::from_utf8_lossy(&output.stdout)), 200);
    match (output.status.code(), output.status.signal()) {
        (Some(0), _) => said.parse().map(Counted::Count).map_err(Error::failed),
        (Some(1), _) => Ok(Counted::Unreadable(said)),
        (None, Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP)) => Err(Error::interrupted()),
        _ => Ok(Counted::Unreadable(format!(
            "its reader gave up, within {} MiB and {MAX_PROCESSOR_S} s",
            MAX_MEMORY_BYTES >> 20
        ))),
    }
}

pub fn examine(check: &Check, workspace: &Path) -> Result<(Finding, Option<Digest>)> {
    let (kind, unit, least, most) = match (&check.workbook, &check.deck) {
        (Some(_), _) => ("workbook", "formula", check.min_formulas.unwrap_or(0), None),
        (_, Some(_)) => (
            "deck",
            "slide",
            check.min_slides.unwrap_or(1),
            check.max_slides,
        ),
        _ => ("pdf", "page", check.min_pages.unwrap_or(1), check.max_pages),
    };
    let name = check.named_file().map_or("", String::as_str);
    let opened = file::open(&Workspace::open(workspace)?, name)?;
    let mut file = match opened {
        Opened::File(file) => file,
        Opened::Fault(fault) => {
            let defect = Defect::new(name, format!("it {fault}"));
            return Ok((Finding::of_defects(check, vec![defect]), None));
        }
    };

    let size = file.metadata()?.len();
    let digest = Digest::of_reader(&file, size)?;
    file.rewind()?;
    let counted = if size > MAX_FILE_BYTES {
        Counted::Unreadable(format!(
            "it is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))
    } else {
        count_in(kind, file)?
    };

    let has = |count| crate::base::text::count(count as usize, unit);
    let fault = match (counted, most) {
        (Counted::Unreadable(why), _) => format!("it is not a readable {kind}: {why}"),
        (Counted::Count(count), _) if count < least => {
            format!("it has {}, under the least of {least}", has(count))
        }
        (Counted::Count(count), Some(most)) if count > most => {
            format!("it has {}, over the limit of {most}", has(count))
        }
        (Counted::Count(_), _) => {
            return Ok((Finding::of_defects(check, Vec::new()), Some(digest)));
        }
    };
    let defect = Defect::new(name, fault);
    Ok((Finding::of_defects(check, vec![defect]), Some(digest)))
}
