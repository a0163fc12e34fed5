//! `/api/v2/query`: a Flux script in, and annotated CSV out.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::Value as Json;
use thalweg::plan::error;
use thalweg::{AnnotatedCsv, Connection, CsvDialect, FluxContent};
use tokio::sync::mpsc;

use super::prelude::Script;
use super::refusal::Refusal;
use super::{Service, body};

/// An error within this much of the result still gets a status of its own.
const PIECE_BYTES: usize = 64 << 10;

#[derive(Default, Deserialize)]
struct Request {
    query: String,
    #[serde(rename = "type")]
    language: Option<String>,
    dialect: Option<Dialect>,
    #[serde(default, rename = "extern")]
    external: Json,
    #[serde(default)]
    params: Json,
    now: Option<String>,
}

#[derive(Default, Deserialize)]
struct Dialect {
    header: Option<bool>,
    delimiter: Option<String>,
    annotations: Option<Vec<String>>,
}

pub async fn answer(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let shared = service.shared.clone();
    let bytes = body::read(&headers, body, shared.most_request_bytes).await?;
    let has = |name, word| {
        headers.get(name).and_then(|it| it.to_str().ok()).is_some_and(|it: &str| it.contains(word))
    };
    let (is_bare, compresses) =
        (has(header::CONTENT_TYPE, "vnd.flux"), has(header::ACCEPT_ENCODING, "gzip"));

    let mut connection = shared.connect();
    let interrupter = connection.interrupter();
    let (sender, mut pieces) = mpsc::channel(2);
    let gzip = compresses.then(|| GzEncoder::new(Vec::new(), Compression::fast()));
    let mut reply = Reply { sender: sender.clone(), gzip, text: Vec::new(), has_begun: false };
    let mut work = tokio::task::spawn_blocking(move || match parse(bytes, is_bare) {
        Ok((script, dialect)) => reply.run(&mut connection, &script, dialect),
        Err(refusal) => _ = reply.sender.blocking_send(Err(refusal)),
    });
    // A query stops when no one waits for it any more. It may not have started yet, hence the loop.
    tokio::spawn(async move {
        tokio::select! {
            _ = &mut work => return,
            () = sender.closed() => {}
            () = shared.stopped() => {}
        }
        while !work.is_finished() {
            interrupter.interrupt();
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    });

    let (first, is_last) = pieces.recv().await.ok_or_else(Refusal::abandoned)??;
    let body = if is_last {
        Body::from(first)
    } else {
        // If the work ends with no last piece, the connection breaks, so the client sees the loss.
        let rest = stream::unfold(Some(pieces), async |pieces| {
            let mut pieces = pieces?;
            Some(match pieces.recv().await {
                Some(Ok((piece, is_last))) => (Ok(piece), (!is_last).then_some(pieces)),
                _ => (Err("the result is incomplete"), None),
            })
        });
        Body::from_stream(stream::iter([Ok(first)]).chain(rest))
    };
    let encoding = compresses.then_some([(header::CONTENT_ENCODING, "gzip")]);
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], encoding, body).into_response())
}

fn parse(bytes: Vec<u8>, is_bare: bool) -> Result<(Script, CsvDialect), Refusal> {
    let request = match is_bare {
        true => String::from_utf8(bytes)
            .map(|query| Request { query, ..Request::default() })
            .map_err(|cause| format!("the script has an {cause}")),
        false => serde_json::from_slice(&bytes).map_err(|cause| {
            format!("the body is not a query in JSON, nor marked application/vnd.flux: {cause}")
        }),
    };
    let Request { query, language, dialect, external, params, now } =
        request.map_err(Refusal::invalid)?;
    if let Some(language) = language.filter(|it| !matches!(&**it, "flux" | "")) {
        return Err(Refusal::invalid(format!("the language is flux, not {language}")));
    }
    // Go's client writes this for no time.
    let now = now.filter(|now| !now.starts_with("0001-01-01"));
    Ok((
        Script::new(&query, &external, &params, now.as_deref())?,
        dialect.unwrap_or_default().checked()?,
    ))
}

impl Dialect {
    fn checked(self) -> Result<CsvDialect, Refusal> {
        let annotations = self.annotations.unwrap_or_default();
        let known = ["datatype", "group", "default"];
        if let Some(unknown) = annotations.iter().find(|it| !known.contains(&it.as_str())) {
            return Err(Refusal::invalid(format!("there is no annotation \"{unknown}\"")));
        }
        let delimiter = match *self.delimiter.unwrap_or_default().as_bytes() {
            [] => b',',
            [byte] if !b"\"\r\n".contains(&byte) => byte,
            _ => {
                return Err(Refusal::invalid(
                    "the delimiter must be one ASCII character, and no quote or line end",
                ));
            }
        };
        let [datatype, group, default] = known.map(|name| annotations.iter().any(|it| it == name));
        Ok(CsvDialect { datatype, group, default, header: self.header.unwrap_or(true), delimiter })
    }
}

/// The way from the thread that runs a script to the task that sends its result.
struct Reply {
    /// Takes each piece with whether it is the last, or else one refusal.
    sender: mpsc::Sender<Result<(Vec<u8>, bool), Refusal>>,
    gzip: Option<GzEncoder<Vec<u8>>>,
    text: Vec<u8>,
    has_begun: bool,
}

impl Reply {
    fn run(&mut self, connection: &mut Connection, script: &Script, dialect: CsvDialect) {
        let mut csv = AnnotatedCsv::new(dialect);
        let outcome = self.write_results(connection, script, &mut csv);
        match outcome.map_err(|error| Refusal::from(script.placed(error))) {
            Ok(()) => csv.finish(&mut self.text),
            Err(refusal) if self.has_begun => csv.write_error(&mut self.text, &refusal.message),
            Err(refusal) => return drop(self.sender.blocking_send(Err(refusal))),
        }
        let _ = self.send(true);
    }

    fn write_results(
        &mut self,
        connection: &mut Connection,
        script: &Script,
        csv: &mut AnnotatedCsv,
    ) -> thalweg::Result<()> {
        for result in connection.flux(&script.text)? {
            let FluxContent::Tables(tables) = result.content else { continue };
            for batch in tables {
                csv.write(&mut self.text, &result.name, &batch?)?;
                if self.text.len() >= PIECE_BYTES {
                    self.send(false)?;
                }
            }
        }
        Ok(())
    }

    fn send(&mut self, is_last: bool) -> thalweg::Result<()> {
        let mut piece = std::mem::take(&mut self.text);
        if let Some(gzip) = &mut self.gzip {
            let written = gzip
                .write_all(&piece)
                .and_then(|()| if is_last { gzip.try_finish() } else { Ok(()) });
            written.map_err(|cause| error!(Internal, "cannot compress the result: {cause}"))?;
            piece = std::mem::take(gzip.get_mut());
        }
        self.has_begun = true;
        self.sender
            .blocking_send(Ok((piece, is_last)))
            .map_err(|_| error!(Interrupted, "the client has left"))
    }
}
