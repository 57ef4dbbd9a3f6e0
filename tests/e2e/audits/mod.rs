//! What tells polished work from correct work: built-in checks, gates, edges between cells, reviews and steps.

mod kit;

mod documents;
mod foundations;
mod gates;
mod items;
mod reviews;
mod steps;
mod strictness;
mod tags;
