//! Adds entries to a tar file, whatever bytes their names hold.

use std::io::{self, Read, Write};
use std::path::Path;
use tar::{EntryType, Header};

pub fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

/// The entry by which GNU tar gives the next one a name or a target that its header has no room
/// for.
pub fn append_long(
    tar: &mut tar::Builder<impl Write>,
    kind: EntryType,
    text: &[u8],
) -> io::Result<()> {
    const NAME: &[u8] = b"././@LongLink";
    let mut long = header(kind, 0o644, text.len() as u64 + 1);
    long.as_old_mut().name[..NAME.len()].copy_from_slice(NAME);
    long.set_cksum();
    tar.append(&long, text.chain(&[0][..]))
}

/// The tar crate refuses a long name that does not start as UTF-8, and a model can make one.
pub fn append(
    tar: &mut tar::Builder<impl Write>,
    mut header: Header,
    path: &Path,
    bytes: impl Read,
) -> io::Result<()> {
    let name = path.as_os_str().as_encoded_bytes();
    let room = &mut header.as_old_mut().name;
    if name.len() <= room.len() || path.to_str().is_some() {
        return tar.append_data(&mut header, path, bytes);
    }
    append_long(tar, EntryType::GNULongName, name)?;
    room.copy_from_slice(&name[..100]);
    header.set_cksum();
    tar.append(&header, bytes)
}

/// The tar crate would tidy a target such as `a//b`, and so change the tree's digest.
pub(super) fn append_link(
    tar: &mut tar::Builder<impl Write>,
    mut link: Header,
    path: &Path,
    target: &Path,
) -> io::Result<()> {
    let target = target.as_os_str().as_encoded_bytes();
    if link.set_link_name_literal(target).is_err() {
        append_long(tar, EntryType::GNULongLink, target)?;
    }
    append(tar, link, path, io::empty())
}
