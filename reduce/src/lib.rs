//! Shrinks a case under a predicate.
