//! Pure functions from traces to violations.
