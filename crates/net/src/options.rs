//! Connection strings: `host=db user=ann` or `postgres://ann@db/shop?sslmode=require`.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use thalweg_plan::{Result, bail, error};

const HIDDEN: &str = "***";

/// The options of a connection string, by their names in lower case. A URL's parts are `user`,
/// `password`, `host`, `port` and `dbname`. No message quotes the string, since a mistyped password
/// can land in any part of it.
#[derive(Clone, Default)]
pub struct ConnectionOptions(BTreeMap<String, String>);

impl ConnectionOptions {
    pub fn parse(text: &str) -> Result<ConnectionOptions> {
        let mut options = ConnectionOptions::default();
        match text.trim().split_once("://") {
            Some((scheme, rest)) if !scheme.contains('=') => options.read_url(rest)?,
            _ => options.read_pairs(text)?,
        }
        // As in `user=ann;password=x`. The server would repeat that user's name in its error.
        let swallows_password = |(name, value): (&String, &String)| {
            !name.starts_with("passw") && value.to_ascii_lowercase().contains("password=")
        };
        if options.0.iter().any(swallows_password) {
            return Err(error!(InvalidInput, "the password is inside another option's value")
                .with_hint("separate options with spaces, or in a URL with &"));
        }
        Ok(options)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.to_lowercase(), value.into());
    }

    /// Removes an option that goes by any of `names`. If it is absent, `variable` of the
    /// environment stands in.
    pub fn take(&mut self, names: &[&str], variable: Option<&str>) -> Option<String> {
        let given = names.iter().filter_map(|name| self.0.remove(*name)).reduce(|first, _| first);
        given.or_else(|| std::env::var(variable?).ok()).filter(|value| !value.is_empty())
    }

    /// Removes an option that is a number of seconds, where 0 means no limit.
    pub fn take_seconds(&mut self, name: &str, default: u32) -> Result<Option<Duration>> {
        let given = self.take(&[name], None).map_or(Ok(default), |text| text.parse());
        let seconds = given.map_err(|_| error!(InvalidInput, "{name} must be whole seconds"))?;
        Ok((seconds > 0).then(|| Duration::from_secs(seconds.into())))
    }

    /// The options that were not taken.
    pub fn rest(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter()
    }

    fn read_pairs(&mut self, text: &str) -> Result<()> {
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let pair = rest.split_once('=').map(|(name, after)| (name.trim_end(), after));
            let Some((name, after)) = pair.filter(|(name, _)| is_name(name)) else {
                let place = text.len() - rest.len() + 1;
                return Err(error!(
                    InvalidInput,
                    "the connection string has no name=value at byte {place}"
                )
                .with_hint("put a value with spaces in single quotes"));
            };
            let Some((value, after)) = read_value(after.trim_start()) else {
                bail!(InvalidInput, "the connection string has a quote that is not closed");
            };
            self.set(name, value);
            rest = after.trim_start();
        }
        Ok(())
    }

    fn read_url(&mut self, text: &str) -> Result<()> {
        let (login, rest) = split_login(text);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();
        if !ports.iter().all(|port| port.is_empty() || port.parse::<u16>().is_ok()) {
            return Err(error!(InvalidInput, "the port in the connection URL is not a number")
                .with_hint("write a password's special characters as %XX"));
        }
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let parts = [("user", user), ("password", password), ("dbname", database)];
        let parts = parts.into_iter().chain([("host", &*hosts), ("port", &*ports)]);
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        for (name, value) in parts.chain(pairs).filter(|(_, value)| !value.is_empty()) {
            let Ok(value) = percent_decode_str(value).decode_utf8() else {
                bail!(InvalidInput, "the connection URL has a %XX escape that is not UTF-8");
            };
            self.set(name, value);
        }
        Ok(())
    }
}

/// `text`, such as a statement, with the password of each connection string in it hidden.
pub fn without_passwords(text: &str) -> String {
    replace_passwords(text, |_| HIDDEN.into())
}

/// The same with a star for each byte, so that positions in the text still hold.
pub fn with_starred_passwords(text: &str) -> String {
    replace_passwords(text, |bytes| "*".repeat(bytes))
}

fn replace_passwords(text: &str, stand_in: impl Fn(usize) -> String) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some((start, end)) = first_password(rest) {
        shown.extend([&rest[..start], &stand_in(end - start)]);
        rest = &rest[end..];
    }
    shown + rest
}

fn first_password(text: &str) -> Option<(usize, usize)> {
    let lower = text.to_ascii_lowercase();
    let in_urls = lower.match_indices("://").find_map(|(at, mark)| {
        let start = at + mark.len();
        let word = text[start..].split(char::is_whitespace).next()?;
        let schemes = ["postgres", "postgresql", "mysql", "mariadb"];
        // A database's URL may have spaces in its password, or what looks like a query.
        let login = if schemes.iter().any(|scheme| lower[..at].ends_with(scheme)) {
            let quoted = text[start..].split(['\'', '"', '\n']).next()?;
            &text[start..][..word.rfind('@').max(quoted.rfind('@'))?]
        } else {
            split_login(word).0
        };
        Some((start + login.find(':')? + 1, start + login.len()))
    });
    let named = ["password", "passwd"].into_iter().flat_map(|name| lower.match_indices(name));
    let in_pairs = named.filter_map(|(at, name)| {
        let value = text[at + name.len()..].trim_start().strip_prefix('=')?.trim_start();
        let start = text.len() - value.len();
        Some((start, start + password_length(value)))
    });
    // As in `SECRET '...'` and `SET s3_secret_access_key = '...'`.
    let keys = ["secret", "key_id", "access_key", "session_token", "password "];
    let in_keys =
        keys.into_iter().flat_map(|name| lower.match_indices(name)).filter_map(|(at, name)| {
            let is_in_string = text[..at].ends_with('\'');
            let rest = text[at + name.len()..].trim_start();
            let rest =
                ["=", "TO", "to"].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest);
            let value = rest.trim_start().strip_prefix('\'').filter(|_| !is_in_string)?;
            let start = text.len() - value.len();
            Some((start, start + value.find('\'').unwrap_or(value.len())))
        });
    // As in Flux's `password: "..."` and `"user:password@tcp(host)/database"`.
    let in_arguments = lower.match_indices("password:").filter_map(|(at, name)| {
        let value = text[at + name.len()..].trim_start().strip_prefix('"')?;
        let start = text.len() - value.len();
        Some((start, start + value.replace("\\\\", "  ").replace("\\\"", "  ").find('"')?))
    });
    let in_logins = lower.match_indices("@tcp(").filter_map(|(end, _)| {
        let login = text[..end].rfind(['"', '\'']).map_or(0, |quote| quote + 1);
        let after_quote = text[login..end].find(':').map(|colon| login + colon);
        // Failing that, the quote may be part of the password.
        let before_quote = || {
            let colon = text[..login].rfind(':')?;
            let password = &text[colon + 1..end];
            let is_one = !password.starts_with('"') && !password.contains(char::is_whitespace);
            is_one.then_some(colon)
        };
        Some((after_quote.or_else(before_quote)? + 1, end))
    });
    in_pairs
        .chain(in_urls)
        .chain(in_keys)
        .chain(in_arguments)
        .chain(in_logins)
        .filter(|(start, end)| start < end)
        .min()
}

/// How far a password reaches in text that may be inside a SQL string, where quotes are doubled.
fn password_length(text: &str) -> usize {
    let quote = ["''", "'", "\"", "\\\""].into_iter().find(|quote| text.starts_with(quote));
    let mut at = quote.map_or(0, str::len);
    while let Some(next) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match quote {
            Some(quote) if rest.starts_with(quote) => return at + quote.len(),
            _ if rest.starts_with("\\''") => 3,
            _ if next == '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            None if rest.starts_with("''") => 2,
            None if next.is_whitespace() || next == '\'' => return at,
            _ => next.len_utf8(),
        };
    }
    at
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// One value and what follows it. `None` if a quote is not closed.
fn read_value(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|c| "'\"".contains(*c));
    let mut chars = text[quote.map_or(0, char::len_utf8)..].chars();
    let mut value = String::new();
    loop {
        match chars.next() {
            Some('\\') => value.extend(chars.next()),
            Some(c) if quote.map_or(!c.is_whitespace(), |quote| c != quote) => value.push(c),
            None if quote.is_some() => return None,
            _ => return Some((value, chars.as_str())),
        }
    }
}

/// Splits at the last `@` before the query, since people leave `@` and `/` in passwords unescaped.
fn split_login(text: &str) -> (&str, &str) {
    let first_value = text.find('?').and_then(|query| Some(query + text[query..].find('=')?));
    match text[..first_value.unwrap_or(text.len())].rfind('@') {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => ("", text),
    }
}

fn split_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => (address, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> String {
        let options = ConnectionOptions::parse(text).unwrap().rest();
        options.map(|(name, value)| format!("{name}={value};")).collect()
    }

    #[test]
    fn pairs_and_urls_give_the_same_options() {
        let expected = "dbname=shop;host=::1;password=a b@';port=99;sslmode=require;user=ann;";
        let pairs = r"Host = ::1 port=99 user=ann password='a b@\'' dbname=shop sslmode=require";
        assert_eq!(parsed(pairs), expected);
        assert_eq!(parsed("postgres://ann:a%20b@'@[::1]:99/shop?sslmode=require"), expected);
    }

    #[test]
    fn errors_quote_nothing() {
        for text in [
            "password=open sesame",
            "password='sesame",
            "mysql://ann:sesame/x",
            "user=ann;Password=sesame",
        ] {
            let error = ConnectionOptions::parse(text).err().unwrap();
            assert!(!error.to_string().contains("sesame"), "{error}");
        }
    }

    #[test]
    fn passwords_are_hidden() {
        for (text, shown) in [
            ("ATTACH 'user=a PASSWORD = sesame' AS d", "ATTACH 'user=a PASSWORD = ***' AS d"),
            ("ATTACH 'password=''open sesame'' db=x'", "ATTACH 'password=*** db=x'"),
            ("FROM f('mysql://ann:se@same@db/x')", "FROM f('mysql://ann:***@db/x')"),
            (
                "CREATE SECRET (KEY_ID 'a', SECRET 'b/c')",
                "CREATE SECRET (KEY_ID '***', SECRET '***')",
            ),
            ("SET s3_secret_access_key = 'a'", "SET s3_secret_access_key = '***'"),
            (r#"'password="open sesame" db=x'"#, "'password=*** db=x'"),
            (r#""password=\"open sesame\" db=x""#, r#""password=*** db=x""#),
            ("'postgres://ann:open sesame@db/x'", "'postgres://ann:***@db/x'"),
            ("'postgres://ann:se?sa=me@db/x'", "'postgres://ann:***@db/x'"),
            ("'mysql://ann:s@e ?sa=me@db/x?a=b'", "'mysql://ann:***@db/x?a=b'"),
            ("'ann:se''same@tcp(db)/x'", "'ann:***@tcp(db)/x'"),
            (r#"f(dsn:"ann@tcp(db)/x")"#, r#"f(dsn:"ann@tcp(db)/x")"#),
            ("(TYPE mysql, PASSWORD 'sesame')", "(TYPE mysql, PASSWORD '***')"),
            ("SELECT 'secret', 'x'", "SELECT 'secret', 'x'"),
            (
                r#"from(password: "a\"b", dsn: "u:pw@tcp(db)/x")"#,
                r#"from(password: "***", dsn: "u:***@tcp(db)/x")"#,
            ),
            ("FROM 'https://db:80/x.csv'", "FROM 'https://db:80/x.csv'"),
        ] {
            assert_eq!(without_passwords(text), shown);
        }
    }
}
