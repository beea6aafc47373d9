//! What the real-estate and medical assistants share, and the rest of the crate does not use.
//!
//! [`ask`] is the future that both return for a turn, [`turn`] checks a turn's input, and [`text`]
//! reads Hangul and the tables that are compiled in.

pub(crate) mod ask;
pub(crate) mod text;
pub(crate) mod turn;
