//! `divergence`: the same lanes must meet at each convergent call.
