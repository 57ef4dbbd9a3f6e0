//! `workbook`, `deck` and `pdf`.
//!
//! A model's file can be made to exhaust any reader, so it is read in a process of its own, under
//! limits on memory and processor time.

use super::{Check, Defect, Finding};
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, process};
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

/// A count, or why the file is not what it should be.
type Counted = std::result::Result<u64, Box<dyn std::error::Error>>;
type Package<'a> = zip::ZipArchive<Cursor<&'a [u8]>>;

/// Reads every part once, which checks its checksum and its true size.
fn intact_package(bytes: &[u8]) -> std::result::Result<Package<'_>, Box<dyn std::error::Error>> {
    // Office wraps a package that has a password in its older container.
    if bytes.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) {
        let stream_name: Vec<u8> = "EncryptedPackage"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let is_encrypted = memchr::memmem::find(bytes, &stream_name).is_some();
        return Err(if is_encrypted {
            NEEDS_PASSWORD
        } else {
            "it is in the format of Office 2003"
        }
        .into());
    }

    let (mut package, mut left) = (
        zip::ZipArchive::new(Cursor::new(bytes))?,
        MAX_UNPACKED_BYTES,
    );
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

fn formulas(bytes: &[u8]) -> Counted {
    intact_package(bytes)?;
    let (mut workbook, mut count) = (calamine::Xlsx::new(Cursor::new(bytes))?, 0);
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let names: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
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
) -> std::result::Result<Vec<T>, Box<dyn std::error::Error>> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(
        package
            .by_name(part)
            .map_err(|_| format!("it has no {part}"))?,
    ));
    let (mut picked, mut buffer, mut open) = (Vec::new(), Vec::new(), 0u64);
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) => {
                open += 1;
                picked.extend(pick(&element));
            }
            Event::Empty(element) => picked.extend(pick(&element)),
            Event::End(_) => open = open.saturating_sub(1),
            Event::Eof if open == 0 => return Ok(picked),
            Event::Eof => return Err(format!("{part} is cut short").into()),
            _ => {}
        }
        buffer.clear();
    }
}

/// Those that the presentation lists. A slide's part can linger in the package after its removal.
fn slides(bytes: &[u8]) -> Counted {
    let attribute = |element: &BytesStart, is_meant: fn(&str) -> bool| {
        Some(
            element
                .attributes()
                .flatten()
                .find(|it| is_meant(it.key.0))?
                .value
                .into_owned(),
        )
    };
    let is = |element: &BytesStart, name: &str| element.local_name().as_ref() == name;
    let mut package = intact_package(bytes)?;
    let listed = elements(&mut package, "ppt/presentation.xml", |it| {
        attribute(it, |key| key.ends_with(":id")).filter(|_| is(it, "sldId"))
    })?;
    let targets = elements(&mut package, "ppt/_rels/presentation.xml.rels", |it| {
        attribute(it, |key| key == "Id").zip(attribute(it, |key| key == "Target"))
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
        if elements(&mut package, &part, |it| is(it, "sld").then_some(()))?.is_empty() {
            return Err(format!("{part} is no slide").into());
        }
        parts.insert(part);
    }
    Ok(parts.len() as u64)
}

fn pages(bytes: &[u8]) -> Counted {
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
    let mut bytes = Vec::new();
    let counted = std::io::stdin()
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)
        .map_err(Into::into)
        .and_then(|_| match kind {
            "workbook" => formulas(&bytes),
            "deck" => slides(&bytes),
            _ => pages(&bytes),
        });
    crate::base::console::result(
        counted
            .as_ref()
            .map_or_else(|why| why.to_string(), u64::to_string),
    );
    counted.is_err().into()
}

/// The inner error says why the file is no such document.
fn count_in(kind: &str, file: std::fs::File) -> Result<Result<u64, String>> {
    use std::os::unix::process::ExitStatusExt;
    let output = process::this_program()
        .args([VERB, kind])
        .stdin(file)
        .output()?;
    let said = shorten(&one_line(&String::from_utf8_lossy(&output.stdout)), 200);
    match (output.status.code(), output.status.signal()) {
        (Some(0), _) => said.parse().map(Ok).map_err(Error::failed),
        (Some(1), _) => Ok(Err(said)),
        (None, Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP)) => Err(Error::interrupted()),
        _ => Ok(Err(format!(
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
    let mut file = match super::file::open(&Workspace::open(workspace)?, name)? {
        Ok(file) => file,
        Err(fault) => {
            return Ok((
                Finding::of_defects(check, vec![Defect::new(name, format!("it {fault}"))]),
                None,
            ));
        }
    };
    let size = file.metadata()?.len();
    let digest = Digest::of_reader(&file, size)?;
    file.rewind()?;
    let counted = if size > MAX_FILE_BYTES {
        Err(format!(
            "it is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))
    } else {
        count_in(kind, file)?
    };
    let has = |count| crate::base::text::count(count as usize, unit);
    let fault = match counted {
        Err(why) => Some(format!("it is not a readable {kind}: {why}")),
        Ok(count) if count < least => {
            Some(format!("it has {}, under the least of {least}", has(count)))
        }
        Ok(count) => most
            .filter(|most| count > *most)
            .map(|most| format!("it has {}, over the limit of {most}", has(count))),
    };
    Ok((
        Finding::of_defects(
            check,
            Vec::from_iter(fault.map(|fault| Defect::new(name, fault))),
        ),
        Some(digest),
    ))
}
