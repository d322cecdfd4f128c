//! Tests: divergence.
