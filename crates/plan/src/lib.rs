//! Types, values and the logical and physical plans of Thalweg.
