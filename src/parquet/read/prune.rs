//! Ruling rows out by what the metadata says, before any is decoded.

use super::file::File;
use crate::error::Result;
use crate::filter::{Predicate, Selection};
use crate::parquet::metadata::RowGroupMetadata;

/// The part of `rows`, which are rows of `group`, that may match `predicate`.
pub(super) fn prune(
    _file: &File,
    _group: RowGroupMetadata<'_>,
    _predicate: &Predicate,
    rows: Selection,
) -> Result<Selection> {
    Ok(rows)
}
