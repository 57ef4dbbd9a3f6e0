//! A file's time, to the nanosecond, as an extended header holds it.

use cap_std::fs::{Metadata, MetadataExt};
use nix::sys::time::TimeSpec;

pub const KEY: &str = "mtime";

/// The first moment of 2020: the time of all that an archive gives none, and so of a task's
/// `input/`. It is the same for every cell, it is older than anything that a model writes, and a
/// zip file can hold it.
pub const FIXED: TimeSpec = TimeSpec::new(1_577_836_800, 0);

const NANOS: i128 = 1_000_000_000;

pub fn text_of(meta: &Metadata) -> String {
    let nanos = i128::from(meta.mtime()) * NANOS + i128::from(meta.mtime_nsec());
    let sign = if nanos < 0 { "-" } else { "" };
    format!("{sign}{}.{:09}", nanos.abs() / NANOS, nanos.abs() % NANOS)
}

pub fn parse(text: &str) -> Option<TimeSpec> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanos: i128 = format!("{seconds}{fraction:0<9.9}").parse().ok()?;
    Some(TimeSpec::new(
        nanos.div_euclid(NANOS).try_into().ok()?,
        nanos.rem_euclid(NANOS) as _,
    ))
}
