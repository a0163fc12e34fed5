//! Errors as InfluxDB reports them.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use thalweg::{Error, ErrorKind};

#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Refusal {
        Refusal { status, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Refusal {
        Refusal::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn abandoned() -> Refusal {
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the request was not carried out")
    }
}

/// An agent drops a write that gets a 4xx and retries one that gets a 5xx, so whatever may pass
/// must be among the latter.
impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        let status = match error.kind() {
            ErrorKind::Catalog if error.message().contains("bucket") => StatusCode::NOT_FOUND,
            ErrorKind::Permission => StatusCode::FORBIDDEN,
            ErrorKind::Io | ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            ErrorKind::Transaction | ErrorKind::OutOfMemory | ErrorKind::Interrupted => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => StatusCode::BAD_REQUEST,
        };
        let hint = error.hint().map_or(String::new(), |hint| format!(" ({hint})"));
        Refusal::new(status, format!("{}{hint}", error.message()))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let code = match self.status {
            StatusCode::UNAUTHORIZED => "unauthorized",
            StatusCode::FORBIDDEN => "forbidden",
            StatusCode::NOT_FOUND => "not found",
            StatusCode::PAYLOAD_TOO_LARGE => "request too large",
            StatusCode::UNSUPPORTED_MEDIA_TYPE => "unsupported media type",
            StatusCode::INTERNAL_SERVER_ERROR => "internal error",
            StatusCode::SERVICE_UNAVAILABLE => "unavailable",
            _ => "invalid",
        };
        let body = Json(json!({ "code": code, "message": self.message }));
        (self.status, [("x-platform-error-code", code)], body).into_response()
    }
}
