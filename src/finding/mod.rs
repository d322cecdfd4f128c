//! The finding module.
