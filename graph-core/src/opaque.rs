//! `Debug` for public types that hold users' closures and values, which need not have it.

/// Implements `Debug` as the type's name alone. The generic parameters go in the square brackets.
macro_rules! debug_by_name {
    ($name:ident $(<$($argument:tt),*>)? $(, [$($parameter:tt)*])?) => {
        impl$(<$($parameter)*>)? std::fmt::Debug for $name$(<$($argument),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
