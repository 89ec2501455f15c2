//! `elpis exec`: one turn, with nobody there to ask.

use super::json::JsonPrinter;
use super::printer::Printer;
use super::stdin;
use super::text::TextPrinter;
use crate::protocol::{Command, Event, Outcome, Result};
use crate::session::{Handle, Opening};
use crate::sys::console::{Signals, report};

/// The arguments that only `exec` has.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub prompt: Option<String>,
    pub json: bool,
    /// Read standard input to its end, however long it stays silent.
    pub wait_for_stdin: bool,
    /// The answer is one JSON value.
    pub has_schema: bool,
}

/// Returns the exit status. A failure to open is printed like any other, so `--json` covers it.
pub async fn run(opening: Result<Opening>, options: Options) -> u8 {
    let verbose = opening
        .as_ref()
        .is_ok_and(|opening| opening.layers.switch("ELPIS_VERBOSE") == Ok(Some(true)));
    let mut printer: Box<dyn Printer> = if options.json {
        Box::new(JsonPrinter::new(options.has_schema))
    } else {
        Box::new(TextPrinter::new(verbose, options.has_schema))
    };
    let outcome = match take_turn(opening, options, printer.as_mut()).await {
        Ok(outcome) => outcome,
        Err(failure) => {
            if printer.event(&Event::Error(failure.clone())).is_err() {
                report(&failure.message);
            }
            Outcome::Failed(failure)
        }
    };
    let printed = printer.done(&outcome);
    if printed.is_err() && outcome == Outcome::Finished { 1 } else { outcome.exit_status() }
}

async fn take_turn(
    opening: Result<Opening>,
    options: Options,
    printer: &mut dyn Printer,
) -> Result<Outcome> {
    let opening = opening?;
    let (input, notice) = stdin::gather(options.prompt, options.wait_for_stdin)?;
    if let Some(notice) = notice {
        printer.event(&Event::Notice(notice))?;
    }
    let mut signals = Signals::listen()?;
    let mut session = Handle::open(opening, Some(input));
    let mut result = Ok(Outcome::Interrupted);
    loop {
        let event = tokio::select! {
            event = session.next() => event,
            _ = signals.next() => {
                session.send(Command::Close);
                continue;
            }
        };
        match event {
            Event::Closed(Some(failure)) => return Err(failure),
            Event::Closed(None) => return result,
            Event::Finished(outcome) => {
                if result.is_ok() {
                    result = Ok(outcome);
                }
                session.send(Command::Close);
            }
            event => {
                if let Err(failure) = printer.event(&event) {
                    result = Err(failure);
                    session.send(Command::Close);
                }
            }
        }
    }
}
