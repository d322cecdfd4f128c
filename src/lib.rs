//! Finds bugs in LLVM's loop transforms.
