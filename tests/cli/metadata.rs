//! Tests: metadata.
