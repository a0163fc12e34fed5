//! Loops that are compiled for several instruction sets, one of which is picked at run time.
//!
//! Kernels pass small closures, which are inlined into each version and vectorized there.

mod compress;
mod loops;

pub use compress::{compress, positions, prefetch, shuffle};
pub use loops::*;

#[doc(hidden)]
pub use multiversion::multiversion;

/// Compiles each of the given free functions for AVX-512, AVX2 and the baseline.
///
/// Only code that is inlined into the function gains, so write plain loops in it.
#[macro_export]
macro_rules! vectorized {
    ($($function:item)*) => {$(
        #[$crate::simd::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx512vbmi+avx512vbmi2+avx512vpopcntdq+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt",
        ))]
        $function
    )*};
}
