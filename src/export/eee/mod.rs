//! Every Eval Ever's aggregate record.

mod record;
mod results;

pub use record::render;
