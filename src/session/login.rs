//! "Continue with ChatGPT" in the setup screen.

use std::path::Path;

use crate::protocol::{Detail, Question, Result};
use crate::provider::chatgpt::SignIn;
use crate::sys::console::open_browser;
use crate::text::t;
use crate::ui::Ui;

/// Waits for the browser, or for its last address to be pasted. False if the user backed out.
pub async fn sign_in(home: &Path, ui: &Ui) -> Result<bool> {
    let mut attempt = SignIn::start(home).await?;
    let page = attempt.page()?;
    open_browser(&page);
    let first = Question::expected(t!("login.continue"))
        .detail(Detail::Text(t!("login.open")))
        .detail(Detail::Text(page))
        .detail(Detail::Text(t!("login.copy")))
        .detail(Detail::Text(t!("login.paste")));
    let mut question = first.clone();
    let address = loop {
        let pasted = tokio::select! {
            address = attempt.returned() => break address,
            pasted = ui.secret_input(question, t!("setup.address")) => pasted,
        };
        let Some(pasted) = pasted else { return Ok(false) };
        if attempt.is_its_end(&pasted) {
            break pasted;
        }
        question = first.clone().detail(Detail::Warning(t!("login.wrong_address")));
    };
    let Some(account) = ui.until_interrupted(attempt.finish(&address)).await else {
        return Ok(false);
    };
    ui.notify("setup", t!("login.done", account = account?));
    Ok(true)
}
