//! Tests: schedules.
