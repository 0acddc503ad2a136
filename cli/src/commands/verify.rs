//! `verify`.

use std::io::{self, Write};

use crate::args::{Reading, Report};
use crate::display::{Json, Progress, counted, printable};
use crate::failure::{Failure, Result, in_flags, say};
use crate::input::{File, files};

pub fn run(args: &Report, reading: &Reading, out: &mut dyn Write) -> Result<()> {
    let mut all_sound = true;
    for mut file in files(&args.files)? {
        let outcome = match verify(&mut file, reading) {
            Ok(rows) => Ok(rows),
            Err(Failure::Data(error) | Failure::Hinted(error, _)) => Err(error.in_file(file.name())),
            Err(other) => return Err(other),
        };
        all_sound &= outcome.is_ok();
        let written = match &outcome {
            _ if args.json => writeln!(out, "{}", report(&file, &outcome)),
            Ok(rows) => writeln!(out, "{}: ok, {}", printable(&file.name()), counted(*rows, "row")),
            Err(error) => {
                say("error", in_flags(error));
                Ok(())
            }
        };
        // The exit status is a verdict on every file, so a closed pipe must not cut the work short.
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
            _ => {}
        }
    }
    if all_sound { Ok(()) } else { Err(Failure::Reported) }
}

/// Gives the number of rows.
fn verify(file: &mut File, reading: &Reading) -> Result<u64> {
    let (mut rows, mut progress) = (0u64, Progress::new());
    for batch in file.open(reading)?.batches()? {
        rows = rows.saturating_add(batch?.num_rows() as u64);
        progress.update(rows, None);
    }
    Ok(rows)
}

fn report(file: &File, outcome: &herringbone::Result<u64>) -> Json {
    let detail = match outcome {
        Ok(rows) => ("rows", (*rows).into()),
        Err(error) => {
            let members = [
                ("message", error.message().into()),
                ("row_group", error.row_group().into()),
                ("column", error.column().into()),
                ("page", error.page().into()),
                ("row", error.row().into()),
                ("line", error.line().into()),
            ];
            ("error", Json::object(members))
        }
    };
    Json::object([("file", file.name().into()), ("ok", outcome.is_ok().into()), detail])
}
