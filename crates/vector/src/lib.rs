//! Thalweg's column vectors and their primitive kernels.
