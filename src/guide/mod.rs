//! The guide module.
