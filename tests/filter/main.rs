//! Filters: what they mean, and that reading with one equals reading all and then filtering.

mod meaning;
