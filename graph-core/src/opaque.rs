//! `Debug` for public types that cannot derive it, because they hold users' closures or values.

/// Implements `Debug` so that it prints only the type's name, as in `Schema { .. }`.
///
/// For a generic type, the parameters of the `impl` follow in square brackets:
/// `debug_by_name!(Schema<S>, [S: State])`.
macro_rules! debug_by_name {
    ($name:ident $(<$($argument:tt),*>)? $(, [$($parameter:tt)*])?) => {
        impl$(<$($parameter)*>)? std::fmt::Debug for $name$(<$($argument),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
