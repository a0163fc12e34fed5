//! The sessions that are open, for cancelling their statements and for ending them.

use std::collections::HashMap;
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use thalweg::Interrupter;

use thalweg_net::random_bytes;

#[derive(Default)]
pub struct Clients(Mutex<HashMap<i32, Arc<Client>>>);

pub struct Client {
    /// What Postgres calls the process id.
    pub id: i32,
    pub key: [u8; 4],
    /// A request to cancel that comes between two statements must not harm a suspended one.
    pub is_busy: AtomicBool,
    interrupter: Interrupter,
    socket: TcpStream,
}

/// A place among the clients, which is given up when this is dropped.
pub struct Seat<'a> {
    pub client: Arc<Client>,
    clients: &'a Clients,
}

impl Clients {
    /// `None` if there are `most` already.
    pub fn admit(
        &self,
        socket: TcpStream,
        interrupter: Interrupter,
        most: usize,
    ) -> Option<Seat<'_>> {
        let mut all = self.0.lock();
        let mut ids = std::iter::repeat_with(|| i32::from_be_bytes(random_bytes()) & i32::MAX);
        let id = ids.find(|id| !all.contains_key(id)).filter(|_| all.len() < most)?;
        let (key, is_busy) = (random_bytes(), AtomicBool::new(false));
        let client = Arc::new(Client { id, key, is_busy, interrupter, socket });
        all.insert(id, client.clone());
        Some(Seat { client, clients: self })
    }

    pub fn cancel(&self, id: i32, key: &[u8]) {
        if let Some(client) = self.0.lock().get(&id)
            && bool::from(client.key[..].ct_eq(key))
            && client.is_busy.load(SeqCst)
        {
            client.interrupter.interrupt();
        }
    }

    /// Stops each session's statement and its reading. Says whether any session is left.
    pub fn dismiss_all(&self) -> bool {
        let all = self.0.lock();
        for client in all.values() {
            client.interrupter.interrupt();
            let _ = client.socket.shutdown(Shutdown::Read);
        }
        !all.is_empty()
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.clients.0.lock().remove(&self.client.id);
    }
}
