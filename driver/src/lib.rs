//! Finds an LLVM and runs cases on it in worker processes.
