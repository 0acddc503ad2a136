//! Single values: to and from arrays, and as text.

pub(crate) mod parse;
pub(crate) mod print;
