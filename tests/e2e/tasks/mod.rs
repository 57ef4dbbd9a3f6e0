//! Writing and running tasks: containers, runaways, scaffolding and imports.
