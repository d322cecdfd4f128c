//! Tests: meaning.
