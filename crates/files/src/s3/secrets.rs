//! `CREATE SECRET` and the `s3_*` settings, and the clients that they lead to.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use object_store::aws::AmazonS3;
use parking_lot::Mutex;
use thalweg_plan::{Constant, Result, bail, error};

use super::SCHEMES;
use super::account::Account;
use crate::access::expand_home;
use crate::options::{Options, texts};

const REDACTED: &str = "redacted";

/// How one database reaches object stores. It is all kept in memory.
///
/// A URL takes the secret with the longest scope that it starts with. What that leaves open comes
/// from the settings, and then from the `AWS_*` variables. With no keys, requests go unsigned.
#[derive(Debug, Default)]
pub struct Secrets(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    secrets: BTreeMap<String, Secret>,
    settings: Account,
    /// By account and bucket.
    clients: HashMap<(Account, String), Arc<AmazonS3>>,
}

#[derive(Debug)]
struct Secret {
    is_chain: bool,
    scope: Vec<String>,
    account: Account,
}

/// What may be shown of a secret.
#[derive(Debug)]
pub struct SecretSummary {
    pub name: String,
    pub provider: &'static str,
    pub scope: Vec<String>,
    /// As `name=value;name=value`, with the keys left out.
    pub parts: String,
}

impl Secrets {
    /// The name of a secret that is given none.
    pub const DEFAULT_NAME: &str = "__default_s3";

    pub fn contains(&self, name: &str) -> bool {
        self.0.lock().secrets.contains_key(&name.to_lowercase())
    }

    /// Adds or replaces a secret, from the options of `CREATE SECRET`.
    pub fn put(&self, name: &str, options: &[(String, Constant)]) -> Result<()> {
        let secret = Secret::parse(Options::new(options))?;
        self.change(|state| state.secrets.insert(name.to_lowercase(), secret));
        Ok(())
    }

    /// Returns whether there was one.
    pub fn remove(&self, name: &str) -> bool {
        self.change(|state| state.secrets.remove(&name.to_lowercase())).is_some()
    }

    pub fn list(&self) -> Vec<SecretSummary> {
        let summary = |(name, secret): (&String, &Secret)| {
            let shown = Account::PARTS.map(|part| (part, shown(&secret.account, part)));
            let given = shown.iter().filter(|(_, value)| !value.is_empty());
            SecretSummary {
                name: name.clone(),
                provider: if secret.is_chain { "credential_chain" } else { "config" },
                scope: secret.scope.clone(),
                parts: given
                    .map(|(part, value)| format!("{part}={value}"))
                    .collect::<Vec<_>>()
                    .join(";"),
            }
        };
        self.0.lock().secrets.iter().map(summary).collect()
    }

    /// The setting for a part that is named as in `CREATE SECRET`. Keys read as `redacted`.
    pub fn setting(&self, part: &str) -> String {
        shown(&self.0.lock().settings, part)
    }

    /// Empty text clears the setting.
    pub fn set(&self, part: &str, value: &str) -> Result<()> {
        self.change(|state| state.settings.set(part, value))
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock();
        state.clients.clear();
        change(&mut state)
    }

    /// The client for a URL in `bucket`. `allow` sees the endpoint first, if it is not Amazon's.
    pub(super) fn client(
        &self,
        url: &str,
        bucket: &str,
        allow: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Arc<AmazonS3>> {
        let mut state = self.0.lock();
        let fits = state.secrets.values().filter_map(|secret| {
            let scopes = secret.scope.iter().filter(|scope| url.starts_with(scope.as_str()));
            Some((scopes.map(String::len).max()?, secret))
        });
        let own = fits.rev().max_by_key(|(len, _)| *len).map(|(_, it)| it.account.clone());
        let account = own.unwrap_or_default().or(state.settings.clone());
        let account = account.or(Account::of_environment()?);
        if !account.endpoint.is_empty() {
            allow(&account.bucket_url(bucket))?;
        }
        let key = (account, bucket.to_owned());
        if let Some(known) = state.clients.get(&key) {
            return Ok(known.clone());
        }
        let client = Arc::new(key.0.client(bucket)?);
        state.clients.insert(key, client.clone());
        Ok(client)
    }
}

fn shown(account: &Account, part: &str) -> String {
    let value = account.clone().part(part).clone();
    if Account::is_hidden(part) && !value.is_empty() { REDACTED.into() } else { value }
}

impl Secret {
    fn parse(mut options: Options) -> Result<Secret> {
        if options.choice(&["type"], &[("s3", ())])?.is_none() {
            bail!(Binder, "a secret needs TYPE s3");
        }
        let providers = [("config", false), ("credential_chain", true)];
        let is_chain = options.choice(&["provider"], &providers)?.unwrap_or(false);
        let scope = options.parsed(&["scope"], "the start of a URL, or a list", texts)?;
        let mut account = Account::default();
        for part in Account::PARTS {
            if let Some(given) = options.get(&[part]) {
                account.set(part, &given.value.display(&given.ty).to_string())?;
            }
        }
        if is_chain {
            let chain = options.text(&["chain"])?.unwrap_or("env;config");
            account = follow_chain(account, chain, options.text(&["profile"])?)?;
        }
        options.finish("a secret")?;
        let scope = scope.unwrap_or_else(|| SCHEMES.map(String::from).into());
        Ok(Secret { is_chain, scope, account })
    }
}

/// Takes keys from the first of the places in `chain` that has any.
fn follow_chain(mut account: Account, chain: &str, profile: Option<&str>) -> Result<Account> {
    let variable = |name| std::env::var(name).ok();
    for place in chain.split(';').map(str::trim) {
        match place {
            "env" => account = account.or(Account::of_environment()?),
            "config" => {
                let path = variable("AWS_SHARED_CREDENTIALS_FILE");
                let path = path.unwrap_or_else(|| expand_home("~/.aws/credentials"));
                let profile = profile.map(String::from).or_else(|| variable("AWS_PROFILE"));
                let text = std::fs::read_to_string(path).unwrap_or_default();
                account = account
                    .or(Account::of_profile(&text, profile.as_deref().unwrap_or("default"))?);
            }
            "instance" => account.asks_instance |= account.key_id.is_empty(),
            _ => bail!(NotImplemented, "CHAIN takes env, config and instance, not '{place}'"),
        }
    }
    if account.key_id.is_empty() && !account.asks_instance {
        return Err(error!(InvalidInput, "the chain '{chain}' found no keys")
            .with_hint("for the role of an EC2 instance, add CHAIN 'instance'"));
    }
    Ok(account)
}
