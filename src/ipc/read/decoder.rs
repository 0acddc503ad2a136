//! From the header and body of a message to a batch, wherever they came from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use super::ReadOptions;
use super::arrays::{Batch, Cursor, weightless_len};
use super::dictionaries::Dictionaries;
use super::plan::{Counts, Node, Outline, cover};
use crate::array::{Array, RecordBatch};
use crate::buffer::Buffer;
use crate::codec::Scratch;
use crate::error::{Result, ensure};
use crate::exec;
use crate::io::Input;
use crate::ipc::count_dictionaries;
use crate::ipc::metadata::{BatchHeader, DictionaryHeader};
use crate::limits::Limits;
use crate::schema::{Field, Schema};

/// Columns are read together until they fill this much.
const TASK_BYTES: u64 = 128 << 10;
/// Reading past a gap of this size costs no more than a separate read.
const NEAR_BYTES: u64 = 4 << 10;

/// Where the body of a message lies. It is known to end within the input.
#[derive(Clone)]
pub(super) struct Body {
    pub input: Input,
    pub start: u64,
}

/// A column to decode, and its place among all the arrays of a batch.
struct Column {
    field: Field,
    node: Node,
    arrays: Range<Counts>,
}

/// Neighbouring columns, and the part of the body that holds them.
struct Task {
    columns: Range<usize>,
    span: Range<u64>,
}

pub(super) struct Decoder {
    /// Of the batches that come out.
    schema: Schema,
    /// The chosen columns, once each and in the input's order.
    columns: Vec<Column>,
    /// Which of `columns` each field of `schema` is, unless that is all of them in order.
    arrangement: Option<Vec<usize>>,
    all: Counts,
    /// By id, the values of each dictionary that a chosen column uses.
    dictionary_columns: BTreeMap<i64, Column>,
    dictionaries: Dictionaries,
    threads: usize,
    limits: Limits,
}

impl Decoder {
    pub fn new(schema: Schema, dictionary_ids: Vec<i64>, options: &ReadOptions) -> Result<Self> {
        let chosen = options.chosen_columns(&schema)?;
        let mut sorted = chosen.clone().unwrap_or_else(|| (0..schema.fields().len()).collect());
        sorted.sort_unstable();
        sorted.dedup();
        let (mut ids, mut all) = (dictionary_ids.into_iter(), Counts::default());
        let (mut columns, mut dictionary_columns) = (Vec::with_capacity(sorted.len()), BTreeMap::new());
        for (index, field) in schema.fields().iter().enumerate() {
            let (node, before) = (Node::new(field.data_type(), &mut ids), all);
            all += node.counts();
            if sorted.get(columns.len()) == Some(&index) {
                node.each_dictionary(&mut |id, values| {
                    let arrays = Counts::default()..values.counts();
                    dictionary_columns.insert(id, Column { field: field.clone(), node: values.clone(), arrays });
                });
                columns.push(Column { field: field.clone(), node, arrays: before..all });
            }
        }
        let rank = |index: &usize| sorted.partition_point(|other| other < index);
        Ok(Self {
            arrangement: chosen.as_ref().map(|chosen| chosen.iter().map(rank).collect()),
            schema: chosen.map_or(schema.clone(), |chosen| {
                schema.with_fields(chosen.iter().map(|&i| schema.fields()[i].clone()))
            }),
            columns,
            all,
            dictionary_columns,
            dictionaries: Dictionaries::default(),
            threads: options.threads,
            limits: options.limits,
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// How many dictionaries lie inside the one with this id. Those must be loaded before it.
    pub fn inner_dictionaries(&self, id: i64) -> usize {
        self.dictionary_columns.get(&id).map_or(0, |column| count_dictionaries(&column.node.data_type))
    }

    /// Takes in a dictionary batch, unless no chosen column needs it.
    pub fn load_dictionary(&mut self, dictionary: DictionaryHeader, header: &BatchHeader, body: &Body) -> Result<()> {
        let Some(column) = self.dictionary_columns.get(&dictionary.id) else { return Ok(()) };
        if header.rows / 8 > header.body_len {
            // Distinct values take at least a bit each, and merging dictionaries costs far more than
            // that for each value. So only a small dictionary may have values that take nothing.
            weightless_len(header.rows.saturating_mul(512), &self.limits)?;
        }
        if self.inner_dictionaries(dictionary.id) > 0 {
            self.dictionaries.apply_deltas(|id| id != dictionary.id)?;
        }
        let values = self.arrays(std::slice::from_ref(column), column.arrays.end, header, body);
        self.dictionaries.insert(dictionary, values.map_err(|error| error.context("in the dictionary"))?.remove(0));
        Ok(())
    }

    /// Must come between loading a dictionary and decoding a batch.
    pub fn apply_deltas(&mut self) -> Result<()> {
        self.dictionaries.apply_deltas(|_| true)
    }

    pub fn batch(&self, header: &BatchHeader, body: &Body) -> Result<RecordBatch> {
        let mut arrays = self.arrays(&self.columns, self.all, header, body)?;
        let rows = arrays.first().map_or_else(|| weightless_len(header.rows, &self.limits), |first| Ok(first.len()))?;
        if let Some(arrangement) = &self.arrangement {
            arrays = arrangement.iter().map(|&column| arrays[column].clone()).collect();
        }
        RecordBatch::with_num_rows(self.schema.clone(), arrays, rows)
    }

    fn arrays(&self, columns: &[Column], all: Counts, header: &BatchHeader, body: &Body) -> Result<Vec<Array>> {
        let batch = Batch {
            outline: Outline::new(header, all)?,
            dictionaries: &self.dictionaries,
            limits: &self.limits,
            decompressed_bytes: AtomicUsize::new(0),
        };
        let tasks = plan_tasks(columns, &batch.outline, body.input.is_remote());
        let range_of = |task: &Task| body.start + task.span.start..body.start + task.span.end;
        let fetched = match body.input.is_remote() {
            true => Some(body.input.read_ranges(&tasks.iter().map(range_of).collect::<Vec<_>>())?),
            false => None,
        };
        let decode = |scratch: &mut Scratch, (index, task): (usize, &Task)| {
            let bytes: Buffer = match &fetched {
                Some(fetched) => fetched[index].clone(),
                None => body.input.read(range_of(task))?,
            };
            let decode_column = |column: &Column| {
                let next = batch.outline.position(column.arrays.start);
                let array = Cursor { batch: &batch, next, bytes: &bytes, start: task.span.start, scratch }
                    .array(&column.node)?;
                let (len, rows) = (array.len(), header.rows);
                ensure!(len as u64 == rows, Corrupt, "it has {len} rows, but the batch has {rows}");
                Ok(array)
            };
            decode_each(&columns[task.columns.clone()], decode_column)
        };
        let stored = tasks.iter().map(|task| (task.span.end - task.span.start) as usize).sum::<usize>();
        // Checking bytes is far quicker than reading them, and that than decompressing them.
        let work = match (header.codec, body.input.in_memory()) {
            (Some(_), _) => stored,
            (None, None) => stored / 4,
            (None, Some(_)) => stored / 32,
        };
        let mut workers: Vec<_> = (0..exec::threads_for(self.threads, work)).map(|_| Scratch::default()).collect();
        Ok(exec::map(&mut workers, tasks.iter().enumerate(), decode)?.into_iter().flatten().collect())
    }
}

fn decode_each(columns: &[Column], mut decode: impl FnMut(&Column) -> Result<Array>) -> Result<Vec<Array>> {
    let mut arrays = Vec::with_capacity(columns.len());
    for column in columns {
        arrays.push(decode(column).map_err(|error| error.in_column(column.field.name()))?);
    }
    Ok(arrays)
}

/// Groups the columns so that little is read besides their buffers, in few reads.
fn plan_tasks(columns: &[Column], outline: &Outline<'_>, is_remote: bool) -> Vec<Task> {
    let (full, near) = if is_remote { (u64::MAX, 1 << 20) } else { (TASK_BYTES, NEAR_BYTES) };
    let mut tasks: Vec<Task> = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let span = outline.span(&column.arrays);
        match tasks.last_mut() {
            Some(last)
                if last.span.end - last.span.start < full && span.start.saturating_sub(last.span.end) <= near =>
            {
                (last.columns.end, last.span) = (index + 1, cover(&last.span, &span));
            }
            _ => tasks.push(Task { columns: index..index + 1, span }),
        }
    }
    // Where columns interleave their buffers, separate reads would take the same bytes many times.
    let stored = tasks.iter().fold(0u64, |sum, task| sum.saturating_add(task.span.end - task.span.start));
    if stored > outline.header.body_len {
        return vec![Task { columns: 0..columns.len(), span: 0..outline.header.body_len }];
    }
    tasks
}
