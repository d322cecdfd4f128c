//! `metadata-moved` and `metadata-dropped`: properties must follow their loop.
