//! Front ends that only ever append: `elpis exec`, with or without `--json`, and `--plain`.

mod json;
pub mod plain;
mod printer;
pub mod restore;
mod stdin;

use json::JsonPrinter;
use printer::TextPrinter;

use crate::protocol::{Command, Event, Failure, Outcome, Result};
use crate::session::{Handle, Opening};
use crate::sys::console::Endings;

trait Printer {
    fn event(&mut self, event: &Event) -> Result<()>;
    fn done(&mut self, outcome: &Outcome) -> Result<()>;
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub prompt: Option<String>,
    pub json: bool,
    pub wait_for_stdin: bool,
}

/// One turn. Returns the exit status.
pub async fn run(opening: Result<Opening>, options: Options) -> u8 {
    let verbose = opening
        .as_ref()
        .is_ok_and(|opening| opening.layers.switch("ELPIS_VERBOSE") == Ok(Some(true)));
    let mut printer: Box<dyn Printer> = if options.json {
        Box::<JsonPrinter>::default()
    } else {
        Box::new(TextPrinter::new(verbose, false))
    };
    let outcome = turn(opening, options, printer.as_mut()).await.unwrap_or_else(|failure| {
        if printer.event(&Event::Error(failure.clone())).is_err() {
            crate::sys::console::report(&failure.message);
        }
        Outcome::Failed(failure)
    });
    let printed = printer.done(&outcome);
    if printed.is_err() && outcome == Outcome::Finished { 1 } else { outcome.exit_status() }
}

async fn turn(
    opening: Result<Opening>,
    options: Options,
    printer: &mut dyn Printer,
) -> Result<Outcome> {
    let opening = opening?;
    let (input, skipped) = stdin::gather(options.prompt, options.wait_for_stdin)?;
    skipped.map_or(Ok(()), |notice| printer.event(&Event::Notice(notice)))?;
    let mut endings = Endings::listen()?;
    let mut session = Handle::open(opening, Some(input));
    let (mut outcome, mut unprintable): (_, Option<Failure>) = (Outcome::Interrupted, None);
    loop {
        let event = tokio::select! {
            event = session.next() => event,
            _ = endings.next() => {
                session.send(Command::Close);
                continue;
            }
        };
        match event {
            Event::Closed(failure) => return failure.or(unprintable).map_or(Ok(outcome), Err),
            Event::Finished(ended) => outcome = ended,
            event => match printer.event(&event) {
                Ok(()) => continue,
                Err(failure) => unprintable = Some(failure),
            },
        }
        session.send(Command::Close);
    }
}
