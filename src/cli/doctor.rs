//! `elpis doctor`: each setting with its source, and whether things work.

use std::sync::Arc;

use std::time::Duration;

use reqwest::Url;

use crate::agent::Rules;
use crate::config::{self, FoundKind, Layers, Model, Secrets, Settings};
use crate::protocol::{Result, Runtime, Word};
use crate::provider::{Client, Embedder, Probed, catalogue_date};
use crate::services::Confiner;
use crate::session::inventory;
use crate::store::Store;
use crate::sys::console::print_line;
use crate::sys::programs::check_shell;
use crate::text::{self, t};

const MASK: &str = "••••";
const LONGEST_VALUE: usize = 80;
const EMBEDDING_LIMIT: Duration = Duration::from_secs(60);

/// What was found, or else the failure.
type Check = Result<Finding>;

/// With the sentences that say so.
enum Finding {
    Works(String),
    /// It is marked as a warning, and leaves the exit status alone.
    Doubtful(String),
}

/// Returns the exit status. A weaker sandbox is reported, but is no failure.
pub async fn run(layers: &Layers) -> Result<u8> {
    let secrets = Secrets::find(layers);
    print_line(&format!("elpis {}\n\n{}", env!("CARGO_PKG_VERSION"), t!("doctor.settings")))?;
    print_settings(layers, &secrets)?;

    let settings = Settings::resolve(layers)?;
    print_files(&settings)?;
    print_line(&format!("\n{}", t!("doctor.checks")))?;
    let store = Store::open(&settings);
    let mut checks = vec![check_store(&store), check_rules(&settings)];
    checks.extend(check_models(&settings).await);
    for check in &checks {
        let line = match check {
            Ok(Finding::Works(sentence)) => format!("  ✓ {sentence}"),
            Ok(Finding::Doubtful(sentence)) => format!("  ! {sentence}"),
            Err(failure) => format!("  ✗ {failure}"),
        };
        print_line(&secrets.hide(&line))?;
    }
    print_warnings(&settings, store.as_ref().ok()).await?;
    Ok(if checks.iter().all(Result::is_ok) { 0 } else { 1 })
}

fn print_settings(layers: &Layers, secrets: &Secrets) -> Result<()> {
    for (name, value, source) in layers.listing() {
        let shown = text::one_line(&secrets.hide(&mask(&name, &value)), LONGEST_VALUE);
        print_line(&format!("  {name}={shown}  ({source})"))?;
        if config::is_unknown_variable(&name) {
            print_warning(&t!("doctor.unknown", name = name))?;
        }
    }
    if let Some(ignored) = &layers.ignored {
        print_warning(&ignored.to_string())?;
    }
    if let Some(project) = &layers.untrusted {
        print_warning(&t!("trust.env_unused", path = project.path.display()))?;
    }
    Ok(())
}

/// Each file that was looked into, with what it gave and what it did not.
fn print_files(settings: &Settings) -> Result<()> {
    let all = inventory::survey(settings);
    let unread = inventory::users_unread(settings);
    if !all.is_empty() || !unread.is_empty() {
        print_line(&format!("\n{}", t!("doctor.files")))?;
    }
    for (kind, name) in FoundKind::ALL {
        for found in all.iter().filter(|found| found.kind == kind) {
            let gave = t!(&format!("found.{name}"), count = found.count);
            print_line(&format!("  {}  ({gave})", found.path.display()))?;
            if !found.ignored.is_empty() {
                print_warning(&t!(
                    "doctor.ignored",
                    fields = found.ignored.join(&text::separator())
                ))?;
            }
            for problem in &found.problems {
                print_warning(&settings.secrets.hide(problem))?;
            }
        }
    }
    if !unread.is_empty() {
        let paths = text::listed(unread.iter().map(|found| found.path.to_string_lossy()));
        print_warning(&t!("doctor.users_unread", paths = paths))?;
    }
    Ok(())
}

/// Hides a key however short it is, and the password in an address.
fn mask(name: &str, value: &str) -> String {
    if config::is_secret_variable(name) {
        return MASK.to_owned();
    }
    if let Ok(url) = Url::parse(value)
        && let Some(password) = url.password()
    {
        // The password is given with escapes that the value may lack, and that the address has.
        return url.as_str().replacen(&format!(":{password}@"), &format!(":{MASK}@"), 1);
    }
    value.to_owned()
}

/// What the store has to say, and what the sandbox cannot promise on this system.
async fn print_warnings(settings: &Settings, store: Option<&Store>) -> Result<()> {
    let shortcomings = Confiner::new(Arc::new(settings.clone())).shortcomings().await;
    if shortcomings.is_empty() {
        print_line(&format!("  ✓ {}", t!("doctor.sandbox")))?;
    }
    if let Some(store) = store {
        for notice in store.take_notices() {
            print_warning(&notice.message)?;
        }
    }
    if let Err(error) = check_shell() {
        print_warning(&error.to_string())?;
    }
    for shortcoming in &shortcomings {
        print_warning(shortcoming)?;
    }
    Ok(())
}

fn print_warning(warning: &str) -> Result<()> {
    print_line(&format!("  ! {warning}"))
}

fn check_store(opened: &Result<Store>) -> Check {
    let store = opened.as_ref().map_err(Clone::clone)?;
    store.check()?;
    Ok(Finding::Works(t!("doctor.store", path = store.path().display())))
}

fn check_rules(settings: &Settings) -> Check {
    let rules = Rules::load(settings)?.all();
    Ok(Finding::Works(t!("doctor.rules", count = rules.len())))
}

/// Sends each model one short request. An external agent needs no chat model.
async fn check_models(settings: &Settings) -> Vec<Check> {
    let mut checks = Vec::new();
    if settings.runtime.unwrap_or_default() == Runtime::Native
        && let Err(failure) = settings.required_chat()
    {
        checks.push(Err(failure));
    }
    for model in settings.chat.iter().chain(&settings.tool) {
        checks.push(check_model(model, settings).await);
    }
    if let Some(model) = &settings.search.embedding {
        checks.push(check_embedding(model).await);
    }
    checks
}

async fn check_model(model: &Model, settings: &Settings) -> Check {
    let client = Client::discover(model.clone(), &settings.home).await?;
    let probed = client.probe().await?;
    let answers = t!(
        "doctor.model",
        model = client.model().name,
        address = model.endpoint.address(),
        wire = model.endpoint.wire.word(),
        window = text::count(client.window())
    );
    let price = match client.price(0) {
        Some(price) => {
            let said = t!(
                "doctor.price",
                input = price.input,
                cached = price.cached,
                output = price.output
            );
            if model.price.is_some() {
                said
            } else {
                said + &t!("doctor.price_date", date = catalogue_date())
            }
        }
        None => t!("doctor.no_price", prefix = model.prefix),
    };
    let report = |tools: String| format!("{answers}\n    {tools}\n    {price}");
    Ok(match probed {
        Probed::CalledTool => Finding::Works(report(t!("probe.called"))),
        Probed::OnlyAnswered => Finding::Doubtful(report(t!("probe.not_called"))),
    })
}

async fn check_embedding(model: &Model) -> Check {
    let texts = ["elpis".to_owned()];
    let vectors = Embedder::new(model).embed(&texts, EMBEDDING_LIMIT).await;
    vectors.map_err(|error| error.explain(model))?;
    Ok(Finding::Works(t!(
        "doctor.embedding",
        model = model.name,
        address = model.endpoint.address()
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_passwords_are_masked() {
        assert_eq!(mask("CHAT_API_KEY", "k"), MASK);
        assert_eq!(mask("CHAT_BASE_URL", "http://me:pw@host/v1"), "http://me:••••@host/v1");
        assert_eq!(mask("CHAT_BASE_URL", "http://host/v1"), "http://host/v1");
    }
}
