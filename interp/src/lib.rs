//! An interpreter for LLVM IR with poison, undefined behaviour and fuel.
