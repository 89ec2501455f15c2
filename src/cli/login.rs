//! `elpis login` and `elpis logout`, for a ChatGPT plan.

use crate::config::{Layers, Model, Role};
use crate::protocol::{Failure, FailureKind, Result};
use crate::provider::chatgpt::{self, LogOut, SignIn};
use crate::sys::console::{open_browser, print_line, report};
use crate::sys::{LogErr, off_thread};
use crate::text::{self, t};

pub async fn log_in(layers: &Layers) -> Result<()> {
    let mut attempt = SignIn::start(&layers.home).await?;
    let page = attempt.page()?;
    report(&t!("login.open"));
    report(&page);
    report(&t!("login.paste"));
    open_browser(&page);
    let address = loop {
        let pasted = tokio::select! {
            address = attempt.returned() => break address,
            pasted = read_line() => pasted,
        };
        if attempt.is_its_end(&pasted) {
            break pasted;
        }
        report(&t!("login.wrong_address"));
    };
    let account = attempt.finish(&address).await?;
    print_line(&t!("login.done", account = text::visible(&account)))?;
    if let Some(model) = Model::resolve(layers, Role::Chat).log_err().flatten()
        && !model.endpoint.is_plan()
    {
        print_line(&t!("login.not_in_use", address = model.endpoint.address()))?;
    }
    Ok(())
}

/// A line of standard input. Once that has ended this waits for ever, since a browser may yet come.
async fn read_line() -> String {
    match off_thread(|| std::io::stdin().lines().next()).await {
        Some(Ok(line)) => line,
        _ => std::future::pending().await,
    }
}

pub async fn log_out(layers: &Layers) -> Result<()> {
    match chatgpt::log_out(&layers.home).await? {
        LogOut::WasNotLoggedIn => print_line(&t!("login.was_not")),
        LogOut::Revoked => print_line(&t!("login.revoked")),
        LogOut::Unconfirmed(cause) => {
            Err(Failure::new(FailureKind::Server, t!("login.unconfirmed", cause = cause)))
        }
    }
}
