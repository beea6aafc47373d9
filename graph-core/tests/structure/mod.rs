//! Rules of the architecture that the compiler does not know, checked on the parsed source.

mod order;
mod purity;
mod source;
