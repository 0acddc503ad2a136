//! The `herringbone` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    herringbone_cli::run(std::env::args_os()).into()
}
