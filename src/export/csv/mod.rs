//! Tables for spreadsheets and data frames. An unknown figure is an empty field.

mod campaign;
mod comparison;
mod table;

pub use campaign::of_campaign;
pub use comparison::of_comparison;
