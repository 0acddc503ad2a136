//! One input of any format.

use std::io;
use std::path::{Path, PathBuf};

use herringbone::codec::AllCodecs;
use herringbone::ipc::{self, IpcReader};
use herringbone::jsonl::{self, JsonlReader};
use herringbone::parquet::{self, ParquetReader, Query};
use herringbone::{BatchReader, ErrorKind, Format, Input, RecordBatch, Schema, scan};

use crate::args::Reading;
use crate::display::{counted, printable};
use crate::failure::{Failure, Result, in_flags, say};

/// More warnings than this about one file would only bury the first.
const SHOWN_WARNINGS: usize = 20;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The files that `paths` name. A folder or a pattern stands for the Parquet files that it finds.
pub fn files(paths: &[PathBuf]) -> Result<Vec<File>> {
    if paths.iter().filter(|path| is_standard_stream(path)).count() > 1 {
        return Err(Failure::usage("standard input can be read only once"));
    }
    let mut files = Vec::new();
    for path in paths {
        let found = if is_standard_stream(path) { vec![path.clone()] } else { scan::expand(path)? };
        files.extend(found.into_iter().map(|found| File { is_found: found != *path, path: found, spooled: None }));
    }
    Ok(files)
}

/// A file that can be opened more than once, and holds no descriptor in between.
pub struct File {
    path: PathBuf,
    /// It was found in a folder or by a pattern, and not named itself.
    pub is_found: bool,
    /// What a pipe gave.
    spooled: Option<Input>,
}

/// Asks for less of a JSONL file, whose schema costs a pass over it.
pub type Narrow<'a> = &'a dyn Fn(jsonl::ReadOptions) -> jsonl::ReadOptions;

impl File {
    pub fn name(&self) -> String {
        if is_standard_stream(&self.path) { "standard input".to_owned() } else { self.path.display().to_string() }
    }

    pub fn is_regular(&self) -> bool {
        !is_standard_stream(&self.path) && self.path.is_file()
    }

    pub fn input(&mut self) -> herringbone::Result<Input> {
        let input = match &self.spooled {
            Some(input) => input.clone(),
            None if is_standard_stream(&self.path) => Input::from_reader(io::stdin())?.named(self.name()),
            None => Input::open(&self.path)?,
        };
        self.spooled = (!self.is_regular()).then(|| input.clone());
        Ok(input)
    }

    pub fn format(&mut self) -> herringbone::Result<Format> {
        Format::detect(&self.input()?)
    }

    /// Reads the schema.
    pub fn open(&mut self, reading: &Reading, narrow: Narrow<'_>) -> Result<Reader> {
        let input = self.input()?;
        Ok(match Format::detect(&input)? {
            Format::Jsonl => {
                let options = jsonl_options(reading);
                let reader = match JsonlReader::open_with(&input, &narrow(options.clone())) {
                    // A column that was named is no top-level key, or is not among the first rows.
                    Err(error) if error.kind() == ErrorKind::InvalidInput => JsonlReader::open_with(&input, &options),
                    result => result,
                };
                Reader::Jsonl(Box::new(Jsonl { reader: reader.map_err(explain_jsonl)?, name: self.name() }))
            }
            format if !reading.types.is_empty() => {
                return Err(Failure::usage(format!("--type is for JSONL, but {} is {format}", self.name())));
            }
            Format::Parquet => {
                Reader::Parquet(ParquetReader::open_with(input, &parquet_options(reading))?.with_codecs())
            }
            _ => {
                let options = ipc::ReadOptions::new().threads(reading.threads).limits(reading.limits());
                Reader::Arrow(Box::new(IpcReader::open_with(input, &options)?))
            }
        })
    }
}

pub fn parquet_options(reading: &Reading) -> parquet::ReadOptions {
    let options = parquet::ReadOptions::new().threads(reading.threads).limits(reading.limits());
    let options = options.verify_checksums(!reading.ignore_checksums).text_as_binary(reading.text_as_binary);
    reading.int96_unit.into_iter().fold(options, |options, unit| options.int96_unit(unit.into()))
}

fn jsonl_options(reading: &Reading) -> jsonl::ReadOptions {
    let options = jsonl::ReadOptions::new().threads(reading.threads).limits(reading.limits());
    let options = options.skip_bad_lines(reading.skip_bad_lines).strict(reading.strict);
    let options = reading.max_object_keys.into_iter().fold(options, jsonl::ReadOptions::max_object_keys);
    let options = options.native_nested(!reading.nested_as_text);
    reading.types.iter().fold(options, |options, (column, data_type)| options.column_type(column, data_type.clone()))
}

fn explain_jsonl(error: herringbone::Error) -> Failure {
    match (error.kind(), error.line()) {
        (ErrorKind::InvalidInput, _) => Failure::usage(error),
        // Whatever is in no other format is taken for JSONL.
        (ErrorKind::Corrupt, Some(1)) if error.message().starts_with("at column 1: expected a JSON object") => {
            Failure::Hinted(error, "the file does not start as Parquet, Arrow IPC or JSONL does")
        }
        (ErrorKind::Corrupt, Some(_)) => Failure::Hinted(error, "--skip-bad-lines passes over such lines"),
        _ => error.into(),
    }
}

/// A file whose schema has been read.
pub enum Reader {
    Parquet(ParquetReader<AllCodecs>),
    Arrow(Box<IpcReader>),
    Jsonl(Box<Jsonl>),
}

pub type Batches = Box<dyn Iterator<Item = herringbone::Result<RecordBatch>>>;

impl Reader {
    pub fn schema(&self) -> &Schema {
        match self {
            Self::Parquet(reader) => reader.schema(),
            Self::Arrow(reader) => reader.schema(),
            Self::Jsonl(jsonl) => jsonl.reader.schema(),
        }
    }

    /// All the rows.
    pub fn batches(self) -> Result<Batches> {
        Ok(match self {
            Self::Parquet(reader) => Box::new(reader.batches(&Query::new())?),
            Self::Arrow(reader) => reader,
            Self::Jsonl(mut jsonl) => Box::new(std::iter::from_fn(move || Jsonl::next(&mut jsonl))),
        })
    }
}

/// A JSONL reader that gives its warnings once it is done with, however that comes about.
pub struct Jsonl {
    reader: JsonlReader,
    name: String,
}

impl Jsonl {
    fn next(&mut self) -> Option<herringbone::Result<RecordBatch>> {
        self.reader.next()
    }
}

impl Drop for Jsonl {
    fn drop(&mut self) {
        let (warnings, name) = (self.reader.warnings(), printable(&self.name));
        warnings.iter().take(SHOWN_WARNINGS).for_each(|warning| say("warning", in_flags(warning)));
        if let more @ 1.. = warnings.len().saturating_sub(SHOWN_WARNINGS) {
            say("warning", format_args!("{name}: {}", counted(more as u64, "more warning")));
        }
        if let skipped @ 1.. = self.reader.skipped_lines() {
            say("warning", format_args!("{name}: skipped {}", counted(skipped, "bad line")));
        }
    }
}
