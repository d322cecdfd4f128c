//! Tests: generator.
