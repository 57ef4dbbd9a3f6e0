//! What makes a result checkable: the record, corrections, `verify`, `reproduce` and claims.

mod verify;
