//! The reader: a pass to find the schema, then a pass to decode, each on many threads.

use std::collections::{HashSet, VecDeque};
use std::fmt;

use super::ReadOptions;
use super::blocks::{Block, Blocks};
use super::column::{Column, Rules};
use super::infer::{Inferred, Survey};
use super::object::Object;
use super::records::{self, REPORTED_LINES, Tally};
use crate::array::{BatchReader, RecordBatch};
use crate::error::{Error, ErrorKind, Result};
use crate::exec;
use crate::io::{Input, IntoInput};
use crate::schema::{Field, Schema};

/// The most warnings that are kept, so that their memory does not grow with the input.
const MOST_WARNINGS: usize = 1_000;

/// Reads JSON Lines as batches.
///
/// It also takes pretty-printed objects, one array of objects, UTF-16, `NaN` and `Infinity`, and
/// gzip or Zstandard compression, all told from the content.
///
/// ```
/// use herringbone::jsonl::JsonlReader;
/// use herringbone::BatchReader;
///
/// let text = r#"{"size": 7, "code": 404}
///               {"size": 3.5, "code": "gone"}"#;
/// let reader = JsonlReader::open(text.as_bytes())?;
/// assert_eq!(reader.warnings()[0].column(), Some("code"));
///
/// let table = reader.into_table()?;
/// assert_eq!(table.column("size")?.values::<f64>(), Some(&[7.0, 3.5][..]));
/// assert_eq!(table.column("code")?.str_at(1), Some("\"gone\""));
/// # Ok::<(), herringbone::Error>(())
/// ```
pub struct JsonlReader {
    input: Input,
    options: ReadOptions,
    schema: Schema,
    /// `None` once they have all been decoded, or one has failed.
    blocks: Option<Blocks>,
    decoders: Vec<Decoder>,
    records_are_maps: bool,
    ready: VecDeque<Result<RecordBatch>>,
    report: Report,
}

impl JsonlReader {
    /// Opens `input` with the default options.
    pub fn open(input: impl IntoInput) -> Result<Self> {
        Self::open_with(input, &ReadOptions::new())
    }

    /// Opens `input` for streaming. Unless `options` has a schema, this goes through the whole input
    /// once to find it. Memory does not grow with the input.
    pub fn open_with(input: impl IntoInput, options: &ReadOptions) -> Result<Self> {
        let input = input.into_input()?;
        Self::streaming(&input, options).map_err(|error| input.blame(error))
    }

    /// Reads all of `input` into memory at once. The result is that of [`open_with`](Self::open_with),
    /// but the text is parsed only once if the schema of its first records holds for the rest.
    pub fn load(input: impl IntoInput, options: &ReadOptions) -> Result<Self> {
        let input = input.into_input()?;
        Self::loaded(&input, options).map_err(|error| input.blame(error))
    }

    /// What was not an error but should be known: fields kept as JSON text, keys outside a given
    /// schema, and the first few skipped lines. The last two are added as reading goes on.
    pub fn warnings(&self) -> &[Error] {
        &self.report.warnings
    }

    /// How many bad lines have been skipped so far.
    pub fn skipped_lines(&self) -> u64 {
        self.report.skipped_lines
    }

    fn streaming(input: &Input, options: &ReadOptions) -> Result<Self> {
        let inferred = match &options.schema {
            Some(schema) => {
                Inferred { schema: schema.clone(), warnings: Vec::new(), records_are_maps: false, is_stable: true }
            }
            None => survey(input, options, usize::MAX)?.infer(options)?,
        };
        Self::new(input, options, inferred)
    }

    fn loaded(input: &Input, options: &ReadOptions) -> Result<Self> {
        if options.schema.is_none() && options.limit.is_none() {
            let guess = survey(input, options, 1)?.infer(options).ok().filter(|guess| guess.is_stable);
            if let Some(mut reader) = guess.and_then(|guess| Self::new(input, options, guess).ok()) {
                match reader.decode(usize::MAX) {
                    Err(error) if error.kind() == ErrorKind::TypeMismatch => {}
                    result => return result.map(|()| reader),
                }
            }
        }
        let mut reader = Self::streaming(input, options)?;
        while reader.blocks.is_some() {
            reader.decode(usize::MAX)?;
        }
        Ok(reader)
    }

    fn new(input: &Input, options: &ReadOptions, inferred: Inferred) -> Result<Self> {
        let Inferred { mut schema, mut warnings, records_are_maps, .. } = inferred;
        if let Some(names) = &options.columns {
            let fields = names.iter().map(|name| Ok(schema.fields()[schema.index_of(name)?].clone()));
            schema = schema.with_fields(fields.collect::<Result<Vec<_>>>()?);
        }
        schema.check(&options.limits)?;
        warnings.truncate(MOST_WARNINGS);
        let warnings = warnings.into_iter().map(|warning| input.blame(warning)).collect();
        Ok(Self {
            input: input.clone(),
            options: options.clone(),
            blocks: Some(Blocks::open(input, &options.limits, count_fields(schema.fields()))?),
            decoders: vec![Decoder::new(&schema, records_are_maps, options)?],
            schema,
            records_are_maps,
            ready: VecDeque::new(),
            report: Report { warnings, ..Report::default() },
        })
    }

    /// Decodes up to `count` more blocks.
    fn decode(&mut self, count: usize) -> Result<()> {
        let Self { input, options, schema, decoders, ready, report, .. } = self;
        let Some(mut blocks) = self.blocks.take() else { return Ok(()) };
        while decoders.len() < threads(input, options).min(count) {
            decoders.push(Decoder::new(schema, self.records_are_maps, options)?);
        }
        let (count, most_rows) = options.limit.map_or((count, u64::MAX), |limit| (1, limit - report.rows));
        let work = |decoder: &mut Decoder, block: Result<Block>| decoder.decode(&block?, schema, options, most_rows);
        exec::pipeline(decoders, usize::MAX, blocks.by_ref().take(count), work, |(batch, tally, warnings)| {
            report.add(tally, warnings, input);
            ready.extend((batch.num_rows() > 0).then_some(Ok(batch)));
            Ok(())
        })?;
        match blocks.is_done() || options.limit == Some(report.rows) {
            true => decoders.clear(),
            false => self.blocks = Some(blocks),
        }
        Ok(())
    }
}

impl Iterator for JsonlReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && self.blocks.is_some() {
            // Two blocks a thread even out their times, where the memory is no burden.
            let threads = threads(&self.input, &self.options);
            if let Err(error) = self.decode(if (2..=8).contains(&threads) { threads * 2 } else { threads }) {
                self.ready.push_back(Err(self.input.blame(error)));
            }
        }
        self.ready.pop_front()
    }
}

impl BatchReader for JsonlReader {
    fn schema(&self) -> &Schema {
        &self.schema
    }
}

impl fmt::Debug for JsonlReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JsonlReader").field("input", &self.input).field("schema", &self.schema).finish_non_exhaustive()
    }
}

fn threads(input: &Input, options: &ReadOptions) -> usize {
    // With a limit, how far to go in a block depends on the one before.
    let bytes = if options.limit.is_some() { 0 } else { input.size() };
    exec::threads_for(options.threads, bytes.try_into().unwrap_or(usize::MAX))
}

fn count_fields(fields: &[Field]) -> usize {
    fields.iter().map(|field| 1 + count_fields(field.data_type().children())).sum()
}

/// Surveys the first `count` blocks.
fn survey(input: &Input, options: &ReadOptions, count: usize) -> Result<Survey> {
    let (mut blocks, mut survey) = (Blocks::open(input, &options.limits, 0)?.take(count), Survey::default());
    if let Some(limit) = options.limit {
        while let Some(block) = (survey.rows < limit).then(|| blocks.next()).flatten() {
            exec::check_interrupt()?;
            survey.merge(Survey::of(&block?, options, limit - survey.rows)?, options)?;
        }
    } else {
        let threads = threads(input, options);
        let work = |(): &mut (), block: Result<Block>| Survey::of(&block?, options, u64::MAX);
        exec::pipeline(&mut vec![(); threads], threads * 2, blocks, work, |next| survey.merge(next, options))?;
    }
    Ok(survey)
}

/// What has been read so far, besides the batches.
#[derive(Default)]
struct Report {
    rows: u64,
    skipped_lines: u64,
    reported_lines: usize,
    /// Each thread finds an unknown key for itself.
    reported_keys: HashSet<String>,
    warnings: Vec<Error>,
}

impl Report {
    fn add(&mut self, mut tally: Tally, mut unknown_keys: Vec<Error>, input: &Input) {
        (self.rows, self.skipped_lines) = (self.rows + tally.rows, self.skipped_lines + tally.skipped_lines);
        tally.skipped.truncate(REPORTED_LINES - self.reported_lines);
        self.reported_lines += tally.skipped.len();
        let room = MOST_WARNINGS.saturating_sub(self.warnings.len());
        unknown_keys.sort_by_key(Error::line);
        let is_news = |warning: &Error| self.reported_keys.insert(warning.column().unwrap_or_default().to_owned());
        let warnings = unknown_keys.into_iter().filter(is_news).take(room).chain(tally.skipped);
        self.warnings.extend(warnings.map(|warning| input.blame(warning)));
    }
}

/// The columns that one thread fills, block after block.
struct Decoder {
    root: Root,
    rules: Rules,
}

enum Root {
    Columns(Object),
    Map(Column),
}

impl Decoder {
    fn new(schema: &Schema, records_are_maps: bool, options: &ReadOptions) -> Result<Self> {
        let (limits, strict) = (options.limits, options.strict);
        let root = match schema.fields() {
            [map] if records_are_maps => Root::Map(Column::new(map, limits.max_depth)?),
            fields => {
                let mut object = Object::new(fields, limits.max_depth.saturating_sub(1))?;
                object.is_projection = options.columns.is_some();
                Root::Columns(object)
            }
        };
        Ok(Self { root, rules: Rules { inferred: options.schema.is_none(), strict, limits, padding: 0 } })
    }

    /// Gives the batch, how its lines went, and warnings about keys that the schema lacks.
    fn decode(
        &mut self,
        block: &Block,
        schema: &Schema,
        options: &ReadOptions,
        most_rows: u64,
    ) -> Result<(RecordBatch, Tally, Vec<Error>)> {
        let (Self { root, rules }, mut rows, mut warnings) = (self, 0, Vec::new());
        rules.padding = 0;
        let tally = records::for_each(block, options, most_rows, &mut |context| {
            match root {
                Root::Columns(object) => object.read(rows, context, rules).inspect_err(|_| object.truncate(rows))?,
                Root::Map(map) => map.read(rows, context, rules).inspect_err(|_| map.truncate(rows))?,
            }
            rows += 1;
            Ok(())
        })?;
        let columns = match root {
            Root::Columns(object) => {
                object.take_warnings(&mut Vec::new(), &mut warnings);
                object.finish(rows, rules)?
            }
            Root::Map(map) => vec![map.finish(rows, rules)?],
        };
        Ok((RecordBatch::with_num_rows(schema.clone(), columns, rows)?, tally, warnings))
    }
}
