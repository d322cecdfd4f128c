//! The result of a command.
