//! Cases and traces.
