//! Tests: guided.
