//! Where a store is and how to sign in to it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AwsCredential};
use object_store::{ClientOptions, RetryConfig, StaticCredentialProvider};
use thalweg_plan::{Result, bail, error};

/// Empty text means that a part was not given.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Account {
    pub key_id: String,
    pub secret: String,
    pub session_token: String,
    pub region: String,
    /// A host, perhaps with a port, a scheme and a path.
    pub endpoint: String,
    /// `path` or `vhost`.
    pub url_style: String,
    /// `true` or `false`.
    pub use_ssl: String,
    /// Whether the user has asked for the credentials of the machine.
    pub asks_instance: bool,
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Account").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

impl Account {
    /// The parts, by their names in `CREATE SECRET`.
    pub const PARTS: [&str; 7] =
        ["key_id", "secret", "session_token", "region", "endpoint", "url_style", "use_ssl"];

    pub fn is_hidden(part: &str) -> bool {
        matches!(part, "key_id" | "secret" | "session_token")
    }

    pub fn part(&mut self, name: &str) -> &mut String {
        match name {
            "key_id" => &mut self.key_id,
            "secret" => &mut self.secret,
            "session_token" => &mut self.session_token,
            "region" => &mut self.region,
            "endpoint" => &mut self.endpoint,
            "url_style" => &mut self.url_style,
            _ => &mut self.use_ssl,
        }
    }

    pub fn set(&mut self, part: &str, value: &str) -> Result<()> {
        let lower = value.to_ascii_lowercase();
        let is_in_header = |letter: char| letter.is_ascii_graphic();
        *self.part(part) = match (part, lower.as_str()) {
            (_, "") | ("url_style", "path" | "vhost") | ("use_ssl", "true" | "false") => lower,
            ("use_ssl", "0" | "1") => (value == "1").to_string(),
            ("url_style", _) => {
                bail!(InvalidInput, "url_style is 'path' or 'vhost', not '{value}'")
            }
            ("use_ssl", _) => bail!(InvalidInput, "use_ssl is true or false, not '{value}'"),
            ("endpoint", _) if value.contains(['@', '?', '#']) => {
                bail!(InvalidInput, "an endpoint is a host, perhaps with a scheme and a port")
            }
            ("region", _)
                if !value.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)) =>
            {
                bail!(InvalidInput, "'{value}' is not the name of a region")
            }
            _ if part != "secret" && !value.chars().all(is_in_header) => {
                bail!(InvalidInput, "{part} may hold only ASCII, and no spaces")
            }
            _ => value.to_owned(),
        };
        Ok(())
    }

    /// From the variables that AWS's own tools read.
    pub fn of_environment() -> Result<Account> {
        let variables: [(&str, &[&str]); 5] = [
            ("key_id", &["AWS_ACCESS_KEY_ID"]),
            ("secret", &["AWS_SECRET_ACCESS_KEY"]),
            ("session_token", &["AWS_SESSION_TOKEN"]),
            ("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]),
            ("endpoint", &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]),
        ];
        let mut account = Account::default();
        for (part, names) in variables {
            let found = names.iter().find_map(|name| Some((name, std::env::var(name).ok()?)));
            if let Some((name, value)) = found {
                account.set(part, &value).map_err(|error| error.within(name))?;
            }
        }
        Ok(account)
    }

    /// From a section of a file such as `~/.aws/credentials`.
    pub fn of_profile(text: &str, profile: &str) -> Result<Account> {
        let header = format!("[{profile}]");
        let lines = text.lines().map(str::trim).skip_while(|line| *line != header).skip(1);
        let pairs =
            lines.take_while(|line| !line.starts_with('[')).filter_map(|it| it.split_once('='));
        let mut account = Account::default();
        for (name, value) in pairs {
            let part = match name.trim() {
                "aws_access_key_id" => "key_id",
                "aws_secret_access_key" => "secret",
                "aws_session_token" => "session_token",
                "region" => "region",
                _ => continue,
            };
            account.set(part, value.trim())?;
        }
        Ok(account)
    }

    /// Fills in what was not given. The keys and their token come from one account or the other.
    pub fn or(mut self, mut other: Account) -> Account {
        let has_keys = !(self.key_id.is_empty() && self.secret.is_empty()) || self.asks_instance;
        for part in Account::PARTS {
            if self.part(part).is_empty() && !(has_keys && Account::is_hidden(part)) {
                *self.part(part) = std::mem::take(other.part(part));
            }
        }
        self
    }

    /// Where the requests for a bucket go.
    pub fn bucket_url(&self, bucket: &str) -> String {
        let amazon = format!("s3.{}.amazonaws.com", self.region());
        let endpoint = if self.endpoint.is_empty() { &amazon } else { &self.endpoint };
        let scheme = if self.use_ssl == "false" { "http" } else { "https" };
        let (scheme, host) = endpoint.split_once("://").unwrap_or((scheme, endpoint));
        let host = host.trim_end_matches('/');
        // A certificate covers no bucket with a dot in its name.
        let is_virtual = match self.url_style.as_str() {
            "" => host.ends_with(".amazonaws.com") && !bucket.contains('.'),
            style => style == "vhost",
        };
        match is_virtual {
            true => format!("{scheme}://{bucket}.{host}"),
            false => format!("{scheme}://{host}/{bucket}"),
        }
    }

    fn region(&self) -> &str {
        if self.region.is_empty() { "us-east-1" } else { &self.region }
    }

    /// Makes a client, and sends nothing.
    pub fn client(&self, bucket: &str) -> Result<AmazonS3> {
        if self.key_id.is_empty() != self.secret.is_empty() {
            bail!(InvalidInput, "S3 needs both a key's id and its secret, or neither");
        }
        let url = self.bucket_url(bucket);
        url::Url::parse(&url)
            .map_err(|cause| error!(InvalidInput, "the endpoint {url}: {cause}"))?;
        let options = ClientOptions::new()
            .with_allow_http(url.starts_with("http://"))
            .with_timeout(Duration::from_secs(120));
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options)
            .with_retry(RetryConfig { max_retries: 4, ..RetryConfig::default() })
            .with_bucket_name(bucket)
            .with_region(self.region())
            // In this style the library takes the endpoint for the bucket's whole URL.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(url);
        // Given no credentials at all, the library would ask the instance's metadata service.
        if !(self.asks_instance && self.key_id.is_empty()) {
            let credential = AwsCredential {
                key_id: self.key_id.clone(),
                secret_key: self.secret.clone(),
                token: Some(self.session_token.clone()).filter(|token| !token.is_empty()),
            };
            builder = builder
                .with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
                .with_skip_signature(self.key_id.is_empty());
        }
        builder.build().map_err(|cause| error!(Io, "{cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(parts: &[(&str, &str)]) -> Account {
        let mut account = Account::default();
        parts.iter().for_each(|(part, value)| account.set(part, value).unwrap());
        account
    }

    #[test]
    fn the_style_of_a_url_follows_its_endpoint() {
        let url = |parts, bucket| account(parts).bucket_url(bucket);
        assert_eq!(url(&[("region", "eu-west-1")], "b"), "https://b.s3.eu-west-1.amazonaws.com");
        assert_eq!(url(&[], "a.b"), "https://s3.us-east-1.amazonaws.com/a.b");
        assert_eq!(url(&[("endpoint", "h:9"), ("use_ssl", "FALSE")], "b"), "http://h:9/b");
        assert_eq!(url(&[("endpoint", "http://h/"), ("url_style", "vhost")], "b"), "http://b.h");
    }

    #[test]
    fn keys_of_two_accounts_are_never_mixed() {
        let text =
            "[other]\nregion = x\n[work]\naws_access_key_id = k\naws_session_token=t\nregion=r";
        let profile = Account::of_profile(text, "work").unwrap();
        let merged = account(&[("key_id", "own"), ("secret", "s")]).or(profile);
        assert_eq!((&*merged.key_id, &*merged.session_token, &*merged.region), ("own", "", "r"));
    }
}
