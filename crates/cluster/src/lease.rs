//! Ends a task when its query is over.
//!
//! The request that brings a task stays open for as long as the coordinator wants it. The library
//! then only forgets the task, and one that has no row to send yet would run on unheeded.

use std::convert::Infallible;

use futures_util::FutureExt;
use futures_util::future::Shared;
use http_body_util::BodyExt;
use tokio::sync::oneshot;
use tokio::task::futures::TaskLocalFuture;
use tonic::body::Body;

/// Resolves once the body of a request has ended or broken off.
#[derive(Clone)]
pub struct Lease(pub Shared<oneshot::Receiver<Infallible>>);

tokio::task_local! {
    static LEASE: Lease;
}

impl Lease {
    /// That of the request which is being answered.
    pub fn current() -> Lease {
        LEASE.get()
    }

    /// Has `answer` answer a request, with its lease as the current one.
    pub fn grant<F: Future>(
        request: http::Request<Body>,
        answer: impl FnOnce(http::Request<Body>) -> F,
    ) -> TaskLocalFuture<Lease, F> {
        let (held, ended) = oneshot::channel();
        let holding = move |frame| {
            let _until_the_body_is_dropped = &held;
            frame
        };
        let request = request.map(|body| Body::new(body.map_frame(holding)));
        LEASE.scope(Lease(ended.shared()), answer(request))
    }
}
