//! What makes a result checkable: the record, corrections, `verify`, `reproduce` and claims.

pub mod fixtures;
pub mod forger;

mod adoption;
mod archives;
mod audit;
mod ci;
mod claims;
mod corrections;
mod damage;
mod exclusions;
mod flaky;
mod forgery;
mod freeze;
mod imports;
mod merges;
mod publication;
mod published;
mod report;
mod reproduce;
mod second_reading;
mod text;
mod verify;
