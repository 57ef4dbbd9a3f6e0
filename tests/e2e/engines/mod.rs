//! The servers that people run, by their recorded replies or by stand-ins.

mod doctor;
mod pins;
mod requests;
mod started;
