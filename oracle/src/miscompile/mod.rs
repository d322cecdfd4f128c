//! `miscompile`: each state of the IR must refine the one before it.
