//! Encoding the rows of a row group on several threads, and committing its chunks in order.

use super::chunk::{Chunk, Emit};
use super::encoder::{ChunkEncoder, ChunkEnd, PageRows};
use super::footer::Footer;
use super::page::{DataPage, Leaf, Worker};
use super::strategy::Strategy;
use crate::array::{Array, RecordBatch};
use crate::error::Result;
use crate::exec;

/// The pages of a leaf are shared out among threads this many at a time.
const PAGES_PER_TASK: usize = 4;

/// The open row group.
pub(super) struct RowGroupWriter {
    leaves: Vec<Leaf>,
    encoders: Vec<ChunkEncoder>,
    chunks: Vec<Chunk>,
    workers: Vec<Worker>,
    /// The size of the pages that wait for the row group to end.
    pub buffered_bytes: u64,
}

/// Some rows to encode.
pub(super) struct Round<'a> {
    pub batches: &'a [RecordBatch],
    pub threads: usize,
    /// About how many rows the row group will have.
    pub expected_rows: usize,
    /// These are its last rows.
    pub closes: bool,
}

enum Work<'a> {
    /// Pages that depend on those before them, and then perhaps the end of the chunk.
    InTurn(&'a mut ChunkEncoder),
    /// Pages that any thread can encode at any time.
    Apart(Strategy),
}

struct Task<'a> {
    leaf: usize,
    pages: &'a [PageRows<'a>],
    work: Work<'a>,
}

impl RowGroupWriter {
    pub fn new(leaves: Vec<Leaf>) -> Self {
        let (encoders, chunks) = leaves.iter().map(|_| Default::default()).unzip();
        Self { leaves, encoders, chunks, workers: Vec::new(), buffered_bytes: 0 }
    }

    /// Encodes the rows of `round`. If it closes the row group, each chunk goes out as soon as it is done.
    pub fn encode(&mut self, round: &Round<'_>, footer: &mut Footer, emit: Emit<'_>) -> Result<()> {
        let Self { leaves, encoders, chunks, workers, buffered_bytes } = self;
        workers.resize_with(workers.len().max(round.threads), Worker::default);
        let workers = &mut workers[..round.threads];
        let first_leaves: Vec<_> =
            leaves.chunk_by(|a, b| a.plan.steps[0].index == b.plan.steps[0].index).map(|leaves| &leaves[0]).collect();
        let columns = exec::map(workers, first_leaves.into_iter(), |_, leaf| Ok(pieces(round.batches, leaf)))?;

        // Whether a leaf's pages can be shared out depends on its strategy, so that is chosen first.
        let pages = exec::map(workers, leaves.iter().zip(encoders.iter_mut()), |worker, (leaf, encoder)| {
            let pages = leaf.pages(&columns[leaf.plan.steps[0].index]);
            if pages.len() > PAGES_PER_TASK {
                encoder
                    .prepare(leaf, &pages[0], round.expected_rows, worker)
                    .map_err(|error| error.in_column(&leaf.plan.column))?;
            }
            Ok(pages)
        })?;
        let mut tasks = Vec::with_capacity(leaves.len());
        for (leaf, (encoder, pages)) in encoders.iter_mut().zip(&pages).enumerate() {
            let mut in_turn = &pages[..];
            if let Some(strategy) = encoder.direct_strategy() {
                tasks.extend(std::mem::take(&mut in_turn).chunks(PAGES_PER_TASK).map(|pages| Task {
                    leaf,
                    pages,
                    work: Work::Apart(strategy),
                }));
            }
            tasks.push(Task { leaf, pages: in_turn, work: Work::InTurn(encoder) });
        }

        let perform = |worker: &mut Worker, task: Task<'_>| {
            let (number, leaf) = (task.leaf, &leaves[task.leaf]);
            task.perform(leaf, round, worker)
                .map(|done| (number, done))
                .map_err(|error| error.in_column(&leaf.plan.column))
        };
        exec::pipeline(workers, usize::MAX, tasks.into_iter(), perform, |(leaf, (pages, end))| {
            let added: u64 = pages.iter().map(|page| page.bytes.size as u64).sum();
            *buffered_bytes = if round.closes { 0 } else { *buffered_bytes + added };
            pages.into_iter().for_each(|page| chunks[leaf].add(page));
            if let Some(end) = end {
                footer.add_chunk(std::mem::take(&mut chunks[leaf]).write(&leaves[leaf], end, emit)?);
            }
            Ok(())
        })
    }
}

impl Task<'_> {
    fn perform(self, leaf: &Leaf, round: &Round<'_>, worker: &mut Worker) -> Result<(Vec<DataPage>, Option<ChunkEnd>)> {
        let pages = self.pages.iter();
        Ok(match self.work {
            Work::Apart(strategy) => {
                (pages.map(|page| leaf.direct_page(page, &strategy, worker)).collect::<Result<_>>()?, None)
            }
            Work::InTurn(encoder) => {
                let pages =
                    pages.map(|page| encoder.encode(leaf, page, round.expected_rows, worker)).collect::<Result<_>>()?;
                (pages, round.closes.then(|| encoder.end(leaf, worker)).transpose()?)
            }
        })
    }
}

/// The top-level column of `leaf` in each of `batches`, with small ones joined so that they share pages.
fn pieces(batches: &[RecordBatch], leaf: &Leaf) -> Vec<Array> {
    let arrays: Vec<_> = batches.iter().map(|batch| batch.columns()[leaf.plan.steps[0].index].clone()).collect();
    if arrays.len() < 2 {
        return arrays;
    }
    let is_small = |array: &Array| {
        array.len() < leaf.settings.page_rows / 2 && array.plain_size(0..array.len()) < leaf.settings.page_bytes / 2
    };
    // Joining fails if the keys of a dictionary run out. The pages are only smaller for that.
    let join = |run: &[Array]| Array::concat(run).map_or_else(|_| run.to_vec(), |joined| vec![joined]);
    arrays.chunk_by(|a, b| is_small(a) && is_small(b)).flat_map(join).collect()
}
