//! The examine module.
