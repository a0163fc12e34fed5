//! A request's body, within the limits of size and time.

use std::io::Read;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use flate2::read::MultiGzDecoder;
use futures_util::StreamExt;

use super::refusal::Refusal;

/// How long a client may pause in the middle of a body.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn read(headers: &HeaderMap, body: Body, most_bytes: usize) -> Result<Vec<u8>, Refusal> {
    let encoding =
        headers.get(header::CONTENT_ENCODING).map(|it| it.as_bytes().to_ascii_lowercase());
    let is_compressed = match encoding.as_deref() {
        None | Some(b"" | b"identity") => false,
        Some(b"gzip" | b"x-gzip") => true,
        _ => {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "a body is plain or gzip",
            ));
        }
    };
    let too_large = move || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("a body may have {most_bytes} bytes at most"),
        )
    };

    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    let stalled = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body has stopped coming");
    while let Some(piece) = tokio::time::timeout(PATIENCE, pieces.next()).await.map_err(stalled)? {
        let piece =
            piece.map_err(|cause| Refusal::invalid(format!("cannot read the body: {cause}")))?;
        if bytes.len() + piece.len() > most_bytes {
            return Err(too_large());
        }
        bytes.extend_from_slice(&piece);
    }
    if !is_compressed {
        return Ok(bytes);
    }
    let decompress = move || {
        let mut plain = Vec::new();
        match MultiGzDecoder::new(&bytes[..])
            .take((most_bytes as u64).saturating_add(1))
            .read_to_end(&mut plain)
        {
            Ok(length) if length > most_bytes => Err(too_large()),
            Ok(_) => Ok(plain),
            Err(cause) => Err(Refusal::invalid(format!("the body is not valid gzip: {cause}"))),
        }
    };
    tokio::task::spawn_blocking(decompress).await.map_err(|_| Refusal::abandoned())?
}
