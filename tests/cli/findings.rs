//! Tests: findings.
