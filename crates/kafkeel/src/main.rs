//! The `kafkeel` command. Each subcommand resolves its source, observes, calls the core and
//! renders. No rule or threshold lives here.

mod args;
mod commands;
mod exit;
mod failure;
mod files;
mod history;
mod logs;
mod meters;
mod monitor;
mod mutex;
mod ops;
mod render;
mod report;
mod serve;
mod source;
mod stdin;
mod tui;
mod web;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;

/// Keeps an Apache Kafka cluster on an even keel.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Log each connection and look to standard error; twice, each request too
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 900)]
    verbose: u8,
}

const AFTER_HELP: &str = "\
Examples:
  kafkeel health -b localhost:9092
  kafka-topics.sh --bootstrap-server localhost:9092 --describe | kafkeel health
  kafkeel watch -b localhost:9092
  kafkeel can-stop 2 -b localhost:9092
  kafkeel sandbox up

Checks exit with 0 if all is well, 1 for a warning, 2 if critical and 3 if they could not tell.
Bad usage or input always exits with 3.";

fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => {
            logs::start(cli.verbose);
            cli.command.run().unwrap_or_else(|error| failure::of_command(&error))
        }
        Err(usage) => failure::of_usage(&usage),
    };
    ExitCode::from(exit as u8)
}

#[cfg(test)]
mod help_tests;
