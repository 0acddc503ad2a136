//! The chosen rows and columns of some files, as one stream of batches.

use std::collections::VecDeque;
use std::path::PathBuf;

use herringbone::filter::Filter;
use herringbone::parquet::Query;
use herringbone::scan::{Dataset, ScanOptions, conform, merge_schemas};
use herringbone::{BatchReader, Format, RecordBatch, Schema, Table, jsonl};

use super::file::{Batches, File, Reader, files, parquet_options};
use super::projection;
use crate::args::{Reading, Selection};
use crate::condition::Condition;
use crate::failure::{Failure, Result};

/// How many files stay open between reading their schemas and reading their rows. The rest are
/// opened again, to stay within the system's limit.
const KEPT_OPEN: usize = 100;

/// What is wanted of the files.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub columns: Option<&'a [String]>,
    pub condition: Option<&'a Condition>,
    pub offset: u64,
    pub limit: Option<u64>,
    /// The schema of JSONL may come from the wanted rows alone, which spares a pass over the rest.
    pub is_glance: bool,
}

impl<'a> Request<'a> {
    pub fn new(selection: &'a Selection, limit: Option<u64>) -> Self {
        let (columns, condition) = (selection.columns.as_deref(), selection.condition.as_ref());
        Self { columns, condition, offset: selection.offset, limit, is_glance: false }
    }

    /// The filter and the names of the columns, checked against `schema`.
    fn bind(&self, schema: &Schema) -> Result<(Option<Filter>, Option<Vec<String>>)> {
        let filter = self.condition.map(|condition| condition.to_filter(schema)).transpose()?;
        if let Some(filter) = &filter {
            filter.apply(&Table::new(schema.clone(), Vec::new())?.to_batch()?).map_err(Failure::usage)?;
        }
        Ok((filter, self.columns.map(|columns| projection::names(columns, Some(schema)))))
    }

    /// Asks for no more of a JSONL file than is needed.
    fn narrow(&self, mut options: jsonl::ReadOptions) -> jsonl::ReadOptions {
        if let (Some(columns), None) = (self.columns, self.condition) {
            options = options.columns(projection::names(columns, None));
        }
        match (self.limit, self.condition) {
            (Some(limit), None) if self.is_glance => options.limit(limit.saturating_add(self.offset).max(1)),
            _ => options,
        }
    }
}

pub struct Rows {
    pub schema: Schema,
    /// How many there will be, if that is known.
    pub total: Option<u64>,
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>>>,
}

impl Rows {
    pub fn open(paths: &[PathBuf], request: Request<'_>, reading: &Reading) -> Result<Self> {
        let mut files = files(paths)?;
        let has_folders = files.iter().any(|file| file.is_found);
        let is_parquet =
            |file: &mut File| file.is_regular() && file.format().is_ok_and(|format| format == Format::Parquet);
        if reading.types.is_empty() && files.iter_mut().all(is_parquet) {
            return Self::of_parquet(paths, has_folders, request, reading);
        }
        if files.iter().any(|file| file.is_found && file.name().contains('=')) {
            return Err(Failure::usage("a partitioned folder can be read only with other Parquet files"));
        }
        Self::of_any(files, request, reading)
    }

    /// Parquet alone can pass over what is not wanted without reading it.
    fn of_parquet(paths: &[PathBuf], has_folders: bool, request: Request<'_>, reading: &Reading) -> Result<Self> {
        let options = ScanOptions::new().parquet(parquet_options(reading)).partitions(has_folders);
        let dataset = Dataset::open_with(paths, &options)?;
        let (filter, columns) = request.bind(dataset.schema())?;
        let total = filter.is_none().then(|| dataset.num_rows()).transpose()?;
        let mut query = Query::new().offset(request.offset);
        query = request.limit.into_iter().fold(query, Query::limit);
        query = filter.into_iter().fold(query, Query::filter);
        if let Some(names) = columns {
            projection::project(dataset.schema(), &names)?;
            query = query.columns(names);
        }
        let scan = dataset.batches(&query)?;
        let total = total.map(|total| total.saturating_sub(request.offset).min(request.limit.unwrap_or(u64::MAX)));
        Ok(Self { schema: scan.schema().clone(), total, batches: Box::new(scan.map(|batch| Ok(batch?))) })
    }

    fn of_any(files: Vec<File>, request: Request<'_>, reading: &Reading) -> Result<Self> {
        let (alone, mut waiting, mut schemas) = (files.len() == 1, VecDeque::new(), Vec::new());
        for mut file in files {
            let reader = file.open(reading, &|options| if alone { request.narrow(options) } else { options })?;
            schemas.push((file.name(), reader.schema().clone()));
            waiting.push_back((file, (waiting.len() < KEPT_OPEN).then_some(reader)));
        }
        let merged = merge_schemas(&schemas.iter().map(|(name, schema)| (name.as_str(), schema)).collect::<Vec<_>>())?;
        let (filter, columns) = request.bind(&merged)?;
        let schema = columns.map_or_else(|| Ok(merged.clone()), |names| projection::project(&merged, &names))?;
        let mut chain = Chain {
            waiting,
            current: None,
            reading: reading.clone(),
            merged,
            filter,
            schema: schema.clone(),
            offset: request.offset,
            limit: request.limit.unwrap_or(u64::MAX),
        };
        Ok(Self { schema, total: None, batches: Box::new(std::iter::from_fn(move || chain.next().transpose())) })
    }
}

/// Files of any format, one after another.
struct Chain {
    waiting: VecDeque<(File, Option<Reader>)>,
    current: Option<(String, Batches)>,
    reading: Reading,
    /// The columns of all the files, which the filter may name.
    merged: Schema,
    filter: Option<Filter>,
    schema: Schema,
    /// This counts down, as does the next.
    offset: u64,
    limit: u64,
}

impl Chain {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        while self.limit > 0 {
            let Some((name, batches)) = &mut self.current else {
                let Some((mut file, reader)) = self.waiting.pop_front() else { break };
                let reader = reader.map_or_else(|| file.open(&self.reading, &|options| options), Ok)?;
                self.current = Some((file.name(), reader.batches()?));
                continue;
            };
            let Some(mut batch) = batches.next().transpose()? else {
                self.current = None;
                continue;
            };
            let conform = |batch: &RecordBatch, schema| conform(batch, schema).map_err(|error| error.in_file(&name));
            if let Some(filter) = &self.filter {
                batch = filter.apply(&conform(&batch, &self.merged)?)?;
            }
            let skipped = self.offset.min(batch.num_rows() as u64);
            let kept = self.limit.min(batch.num_rows() as u64 - skipped);
            (self.offset, self.limit) = (self.offset - skipped, self.limit - kept);
            if kept > 0 {
                return Ok(Some(conform(&batch.slice(skipped as usize..(skipped + kept) as usize)?, &self.schema)?));
            }
        }
        Ok(None)
    }
}
