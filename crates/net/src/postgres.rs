//! Opens connections to a Postgres server.

use std::error::Error as _;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use thalweg_plan::{Error, Result, error};
use tokio_postgres::config::SslMode;
use tokio_postgres::{CancelToken, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::tls::{TlsMode, TlsOptions};
use crate::{
    CONNECT_SECONDS, ConnectionOptions, KEEPALIVE_IDLE, kind_of_state, log_in_within, runtime,
};

/// The options that `tokio_postgres` reads as libpq does.
const PASSED_ON: &[&str] = &[
    "application_name",
    "channel_binding",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "load_balance_hosts",
    "options",
    "sslnegotiation",
    "target_session_attrs",
    "tcp_user_timeout",
];

/// A server, a database and a login. It prints as `user@host:port/database`.
#[derive(Clone)]
pub struct Server {
    config: Config,
    tls: TlsOptions,
    hosts: String,
    description: String,
}

impl Server {
    /// Reads a libpq connection string or URL. `PGHOST`, `PGPASSWORD` and the like fill its gaps.
    pub fn parse(text: &str) -> Result<Server> {
        let mut options = ConnectionOptions::parse(text)?;
        let connect_timeout = options.take_seconds("connect_timeout", CONNECT_SECONDS)?;
        let mut take = |name, variable| options.take(&[name], Some(variable));
        let hosts = take("host", "PGHOST").unwrap_or_else(|| "localhost".into());
        let ports = take("port", "PGPORT").unwrap_or_else(|| "5432".into());
        let user = take("user", "PGUSER").or_else(|| std::env::var("USER").ok());
        let user = user.unwrap_or_else(|| "postgres".into());
        let database = take("dbname", "PGDATABASE").unwrap_or_else(|| user.clone());
        let password = take("password", "PGPASSWORD");
        let mode = take("sslmode", "PGSSLMODE").map(|name| TlsMode::parse(&name)).transpose()?;
        let roots = take("sslrootcert", "PGSSLROOTCERT");
        let system_roots = roots.as_deref() == Some("system");
        let identity = take("sslcert", "PGSSLCERT").zip(take("sslkey", "PGSSLKEY"));
        let tls = TlsOptions {
            mode: mode.unwrap_or(if system_roots { TlsMode::VerifyFull } else { TlsMode::Prefer }),
            roots: roots.filter(|_| !system_roots).map(PathBuf::from),
            identity: identity.map(|(chain, key)| (chain.into(), key.into())),
        };

        let mut pairs = format!(
            "application_name=thalweg keepalives_idle={} host={} port={}",
            KEEPALIVE_IDLE.as_secs(),
            quoted(&hosts),
            quoted(&ports)
        );
        for (name, value) in options.rest() {
            if !PASSED_ON.contains(&name.as_str()) {
                let known = PASSED_ON.iter().chain(&["host", "user", "password", "dbname"]);
                return Err(error!(InvalidInput, "the connection string has an unknown option")
                    .suggest(&name, known.chain(&["port", "sslmode", "connect_timeout"])));
            }
            pairs += &format!(" {name}={}", quoted(&value));
        }
        let mut config: Config = pairs.parse().map_err(to_error)?;
        config.user(&user).dbname(&database).ssl_mode(match tls.mode {
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if let Some(password) = password {
            config.password(password);
        }
        if let Some(limit) = connect_timeout {
            config.connect_timeout(limit);
        }
        Ok(Server { config, tls, description: format!("{user}@{hosts}:{ports}/{database}"), hosts })
    }

    /// Host names, addresses or the folders of sockets, for the access policy to judge.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.hosts.split(',')
    }

    pub fn tls(&self) -> &TlsOptions {
        &self.tls
    }

    /// Logs in. A task on the runtime serves the connection until the client is dropped.
    pub async fn connect(&self) -> Result<Client> {
        let (client, service) = self.connect_unserved().await?;
        runtime()?.spawn(service);
        Ok(client)
    }

    /// Logs in. The client works only while the future that comes with it is polled.
    pub async fn connect_unserved(
        &self,
    ) -> Result<(Client, impl Future<Output = ()> + Send + use<>)> {
        let login = self.config.connect(MakeRustlsConnect::new(self.tls.client_config()?));
        let each_host = self.config.get_connect_timeout().copied().unwrap_or(Duration::MAX);
        let limit = each_host.saturating_mul(self.hosts().count() as u32);
        let login = async { login.await.map_err(to_error) };
        let (client, connection) = log_in_within(limit, &self.description, login).await?;
        // The client's own calls report a connection that fails.
        Ok((client, async { drop(connection.await) }))
    }

    /// Asks the server to stop what the connection of `token` is running.
    pub async fn cancel(&self, token: &CancelToken) -> Result<()> {
        let tls = MakeRustlsConnect::new(self.tls.client_config()?);
        token.cancel_query(tls).await.map_err(to_error)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The server's own words, under the kind that its SQLSTATE class stands for.
pub fn to_error(error: tokio_postgres::Error) -> Error {
    let Some(reported) = error.as_db_error() else {
        return match error.source() {
            Some(cause) => error!(Io, "{error}: {cause}"),
            None if error.is_closed() => error!(Io, "the connection was lost"),
            None => error!(Io, "{error}"),
        };
    };
    let error = Error::new(kind_of_state(reported.code().code()), reported.message());
    match reported.detail() {
        Some(detail) => error.with_hint(detail),
        None => error,
    }
}

fn quoted(value: &str) -> String {
    format!("'{}'", value.replace('\\', r"\\").replace('\'', r"\'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_prints_without_its_password() {
        let server = Server::parse("postgresql://ann:sesame@a:1,b:2/shop?sslmode=verify-full");
        assert_eq!(format!("{:?}", server.unwrap()), "ann@a,b:1,2/shop");
    }
}
