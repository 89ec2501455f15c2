//! `elpis doctor`: each setting with its source, and whether things work.

use crate::config::{Layers, Model, Settings};
use crate::protocol::{Result, Word};
use crate::provider::{Client, Embedder};
use crate::runtime::Rules;
use crate::store::Store;
use crate::sys::console::print_line;
use crate::text::{self, t};
use crate::tools::Confiner;

/// It lists every variable.
const MANUAL: &str = include_str!("../../docs/settings.md");

/// Returns the exit status. A weaker sandbox is reported, but is no failure.
pub async fn run(layers: &Layers) -> Result<u8> {
    print_line(&format!("elpis {}\n\n{}", env!("CARGO_PKG_VERSION"), t!("doctor.settings")))?;
    let secrets = crate::config::Secrets::find(layers);
    for (name, value, source) in layers.listing() {
        let password =
            reqwest::Url::parse(&value).ok().and_then(|url| url.password().map(str::to_owned));
        let value = if name.ends_with("_API_KEY") {
            "••••".to_owned()
        } else {
            password.map_or(value.clone(), |password| value.replace(&password, "••••"))
        };
        print_line(&format!("  {name}={}  ({source})", text::one_line(&secrets.hide(&value), 80)))?;
        if !MANUAL.contains(&format!("`{name}`")) && name.starts_with("ELPIS_") {
            print_line(&format!("  ! {}", t!("doctor.unknown", name = name)))?;
        }
    }
    if let Some(project) = &layers.untrusted {
        print_line(&format!("  ! {}", t!("trust.env_unused", path = project.path.display())))?;
    }
    let settings = Settings::resolve(layers)?;
    print_line(&format!("\n{}", t!("doctor.checks")))?;
    let store = Store::open(&settings);
    let mut checks = vec![
        store.as_ref().map_err(Clone::clone).and_then(|store| {
            store.check().map(|()| t!("doctor.store", path = store.path().display()))
        }),
        Rules::new(&settings).read(&settings).map(|rules| t!("doctor.rules", count = rules.len())),
    ];
    if settings.runtime.unwrap_or_default() == crate::protocol::Runtime::Native {
        checks.extend(settings.required_chat().err().map(Err));
    }
    for model in settings.chat.iter().chain(&settings.tool) {
        checks.push(check_model(model, &settings).await);
    }
    if let Some(model) = &settings.search.embedding {
        checks.push(check_embedding(model).await);
    }
    for check in &checks {
        print_line(&secrets.hide(
            &check.as_ref().map_or_else(
                |failure| format!("  ✗ {failure}"),
                |message| format!("  ✓ {message}"),
            ),
        ))?;
    }
    let mut warnings: Vec<String> =
        store.iter().flat_map(Store::take_notices).map(|notice| notice.message).collect();
    let shortcomings = Confiner::new(&settings, store.as_ref().map_or(&settings.home, Store::path))
        .shortcomings()
        .await;
    if shortcomings.is_empty() {
        print_line(&format!("  ✓ {}", t!("doctor.sandbox")))?;
    }
    warnings.extend(shortcomings);
    warnings.iter().try_for_each(|warning| print_line(&format!("  ! {warning}")))?;
    Ok(u8::from(checks.iter().any(Result::is_err)))
}

async fn check_embedding(model: &Model) -> Result<String> {
    let asked =
        Embedder::new(model).embed(&["elpis".to_owned()], std::time::Duration::from_secs(60)).await;
    asked.map_err(|fault| fault.explain(model))?;
    Ok(t!("doctor.embedding", model = model.name, address = model.endpoint.address()))
}

async fn check_model(model: &Model, settings: &Settings) -> Result<String> {
    let client = Client::discover(model.clone(), &settings.home).await?;
    client.probe().await?;
    let (name, wire) = (client.model().name.clone(), model.endpoint.wire.word());
    Ok(t!(
        "doctor.model",
        model = name,
        address = model.endpoint.address(),
        wire = wire,
        window = text::count(client.window())
    ))
}
