//! Tests: known_bugs.
