//! Reads where a MySQL server is, and logs in.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use mysql_async::{ClientIdentity, Conn, DriverError, IoError, OptsBuilder, SslOpts};
use thalweg_net::tls::{TlsMode, TlsOptions};
use thalweg_net::{
    CONNECT_SECONDS, ConnectionOptions, KEEPALIVE_IDLE, kind_of_state, log_in_within,
};
use thalweg_plan::{Error, ErrorKind, Result, error};

#[derive(Clone)]
pub struct Server {
    /// Or the path of a socket.
    pub host: String,
    pub tls: TlsOptions,
    /// `user@host:port/database`.
    pub description: String,
    login: OptsBuilder,
    connect_timeout: Duration,
}

impl Server {
    /// Reads `host=db user=ann database=shop`, `mysql://ann@db/shop` or `ann@tcp(db:3306)/shop`.
    pub fn parse(location: &str) -> Result<Server> {
        let mut given =
            ConnectionOptions::parse(&as_url(location).unwrap_or_else(|| location.into()))?;
        let connect_timeout =
            given.take_seconds("connect_timeout", CONNECT_SECONDS)?.unwrap_or(Duration::MAX);
        let host = given.take(&["host"], Some("MYSQL_HOST")).unwrap_or_else(|| "localhost".into());
        let port = given.take(&["port"], Some("MYSQL_TCP_PORT")).map_or(Ok(3306), |it| it.parse());
        let port: u16 = port.map_err(|_| error!(InvalidInput, "the port is not a number"))?;
        let socket = given.take(&["socket", "unix_socket"], None);
        let user = given.take(&["user"], Some("MYSQL_USER")).or_else(|| std::env::var("USER").ok());
        let password = given.take(&["password", "passwd"], Some("MYSQL_PWD"));
        let database = given.take(&["database", "db", "dbname"], Some("MYSQL_DATABASE"));
        let mode =
            given.take(&["ssl_mode", "ssl-mode", "sslmode"], None).map(|it| TlsMode::parse(&it));
        let mut file = |names: [&str; 2]| given.take(&names, None).map(PathBuf::from);
        let tls = TlsOptions {
            // A socket does not leave the machine.
            mode: if socket.is_some() {
                TlsMode::Disable
            } else {
                mode.transpose()?.unwrap_or_default()
            },
            roots: file(["ssl_ca", "ssl-ca"]),
            identity: file(["ssl_cert", "ssl-cert"]).zip(file(["ssl_key", "ssl-key"])),
        };
        if let Some((name, _)) = given.rest().next() {
            let known =
                ["host", "port", "socket", "user", "password", "database", "ssl_mode", "ssl_ca"];
            return Err(error!(InvalidInput, "the connection string has an unknown option")
                .suggest(&name, known));
        }
        let [shown_user, shown_database] =
            [&user, &database].map(|it| it.as_deref().unwrap_or_default());
        let server = socket.clone().unwrap_or_else(|| format!("{host}:{port}"));
        let description = format!("{shown_user}@{server}/{shown_database}");
        let login =
            OptsBuilder::default().ip_or_hostname(&host).tcp_port(port).socket(socket.clone());
        let login = login.prefer_socket(false).tcp_keepalive(Some(KEEPALIVE_IDLE));
        let login = login.user(user).pass(password).db_name(database);
        Ok(Server { host: socket.unwrap_or(host), tls, description, login, connect_timeout })
    }

    pub async fn connect(&self) -> Result<Conn> {
        let login = async {
            match Conn::new(self.login.clone().ssl_opts(self.ssl_options())).await {
                Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
                    if self.tls.mode == TlsMode::Prefer =>
                {
                    Conn::new(self.login.clone()).await.map_err(to_error)
                }
                outcome => outcome.map_err(to_error),
            }
        };
        log_in_within(self.connect_timeout, &self.description, login).await
    }

    fn ssl_options(&self) -> Option<SslOpts> {
        let identity = self
            .tls
            .identity
            .clone()
            .map(|(chain, key)| ClientIdentity::new(chain.into(), key.into()));
        let options = SslOpts::default()
            .with_root_certs(self.tls.roots.iter().map(|path| path.clone().into()).collect())
            .with_disable_built_in_roots(self.tls.roots.is_some())
            .with_client_identity(identity)
            .with_danger_accept_invalid_certs(!self.tls.checks_issuer())
            .with_danger_skip_domain_validation(self.tls.mode != TlsMode::VerifyFull);
        (self.tls.mode != TlsMode::Disable).then_some(options)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// The URL for a name in the style of Go's driver, which Flux scripts use.
fn as_url(location: &str) -> Option<String> {
    let (login, rest) = location.rsplit_once("@tcp(")?;
    let (server, rest) = rest.split_once(')')?;
    let (database, options) = rest.split_once('?').unwrap_or((rest, ""));
    let mode = match options.split('&').find_map(|option| option.strip_prefix("tls=")) {
        None | Some("preferred") => "preferred",
        Some("false") => "disabled",
        Some("skip-verify") => "required",
        Some(_) => "verify_identity",
    };
    let login = login.replace('%', "%25").replace('?', "%3F");
    Some(format!("mysql://{login}@{server}{database}?ssl_mode={mode}"))
}

/// The server's own words, under the kind that its SQLSTATE stands for.
pub fn to_error(error: mysql_async::Error) -> Error {
    match error {
        mysql_async::Error::Server(reported) => {
            Error::new(kind_of_state(&reported.state), reported.message)
        }
        mysql_async::Error::Io(IoError::Io(cause)) => Error::new(ErrorKind::Io, cause.to_string()),
        other => Error::new(ErrorKind::Io, other.to_string()),
    }
}
