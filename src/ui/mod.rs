//! The session's side of its line to the front end, whichever front end that is.
//!
//! `Ui` sends events and asks questions. A `Dialog` is a question whose choices stand for values of
//! the asker's own type, and `Chosen` is what the user did with it.

mod dialog;
mod line;
mod masking;
mod printing;

pub use dialog::{Chosen, Dialog};
pub use line::Ui;
pub use printing::printed_rows;
