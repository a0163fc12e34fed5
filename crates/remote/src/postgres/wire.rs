//! A client whose socket is served by the thread that waits for it.
//!
//! A task of its own would hand each few kilobytes of a result from one thread to another.

use std::future::poll_fn;
use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use thalweg_net::postgres::Server;
use thalweg_plan::Result;
use tokio_postgres::Client;

pub struct Wire {
    client: Client,
    /// Reads and writes the socket. `None` once that is closed, which fails whatever the client does.
    pump: Option<BoxFuture<'static, ()>>,
}

impl Wire {
    pub async fn connect(server: &Server) -> Result<Wire> {
        let (client, pump) = server.connect_unserved().await?;
        Ok(Wire { client, pump: Some(pump.boxed()) })
    }

    pub async fn serve<T>(&mut self, work: impl AsyncFnOnce(&Client) -> T) -> T {
        let (mut work, pump) = (pin!(work(&self.client)), &mut self.pump);
        poll_fn(|context| {
            let outcome = work.as_mut().poll(context);
            if outcome.is_pending() {
                pump.take_if(|pump| pump.as_mut().poll(context).is_ready());
            }
            outcome
        })
        .await
    }

    pub fn close(&mut self) {
        self.pump = None;
    }
}

impl Drop for Wire {
    /// Once the client is gone, the pump says goodbye to the server and ends.
    fn drop(&mut self) {
        if let Some((pump, runtime)) = self.pump.take().zip(thalweg_net::runtime().ok()) {
            runtime.spawn(pump);
        }
    }
}
