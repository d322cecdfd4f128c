//! LLVM IR as plain data.
