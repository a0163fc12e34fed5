//! The connections of one transaction: a leader, and helpers that have joined its snapshot.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use thalweg_exec::Interrupt;
use thalweg_plan::Result;

use crate::Database;
use crate::driver::{Connection, Link, Snapshot};

/// How often a thread that waits for another looks at its interrupt.
pub const LOOK_PERIOD: Duration = Duration::from_millis(10);

/// Dropping it rolls back whatever was not committed.
pub struct Connections {
    pub database: Arc<Database>,
    pool_size: usize,
    state: Mutex<State>,
    returned: Condvar,
    waiting: AtomicUsize,
}

struct State {
    /// `None` while it is leased.
    leader: Option<Box<dyn Connection>>,
    idle_helpers: Vec<Box<dyn Connection>>,
    helper_count: usize,
    /// `None` once no more helpers can join.
    snapshot: Option<Snapshot>,
    /// Once the leader has written, the helpers would see other rows than it does.
    has_written: bool,
}

/// The use of one connection, until it is dropped.
pub struct Lease {
    owner: Arc<Connections>,
    connection: Option<Box<dyn Connection>>,
    is_leader: bool,
}

impl Connections {
    pub fn begin(database: Arc<Database>, pool_size: usize, interrupt: &Interrupt) -> Result<Self> {
        let (leader, snapshot) = database.connect(interrupt, |new| new.begin(interrupt))?;
        let (leader, idle_helpers) = (Some(leader), Vec::new());
        let state = State { leader, idle_helpers, helper_count: 0, snapshot, has_written: false };
        let (returned, waiting) = Default::default();
        Ok(Connections { database, pool_size, state: Mutex::new(state), returned, waiting })
    }

    /// How many connections can read at once.
    pub fn most_readers(&self) -> usize {
        let state = self.state.lock();
        match state.snapshot {
            _ if state.has_written => 1,
            Some(_) => self.pool_size,
            None => 1 + state.helper_count,
        }
    }

    /// Whether someone waits for a connection, so that a scan must finish without holding back.
    pub fn is_contended(&self) -> bool {
        self.waiting.load(Relaxed) > 0
    }

    pub fn has_written(&self) -> bool {
        self.state.lock().has_written
    }

    pub fn for_reading(self: &Arc<Self>, interrupt: &Interrupt) -> Result<Lease> {
        let leader = self.state.lock().leader.take();
        match leader.map(|leader| self.lease(leader, true)).or_else(|| self.helper(interrupt)) {
            Some(lease) => Ok(lease),
            None => self.leader(interrupt),
        }
    }

    pub fn for_writing(self: &Arc<Self>, interrupt: &Interrupt) -> Result<Lease> {
        let mut state = self.state.lock();
        state.has_written = true;
        // In SQLite, their read locks would keep the leader from committing.
        let helpers = std::mem::take(&mut state.idle_helpers);
        drop(state);
        helpers.into_iter().for_each(|helper| self.database.release(helper, self.pool_size));
        self.leader(interrupt)
    }

    /// A further connection, if one can be had without waiting for another to be returned.
    pub fn helper(self: &Arc<Self>, interrupt: &Interrupt) -> Option<Lease> {
        let mut state = self.state.lock();
        if let Some(idle) = state.idle_helpers.pop() {
            return Some(self.lease(idle, false));
        }
        let has_room = !state.has_written && state.helper_count + 1 < self.pool_size;
        let snapshot = state.snapshot.clone().filter(|_| has_room)?;
        state.helper_count += 1;
        drop(state);
        match self.database.connect(interrupt, |new| new.join(&snapshot, interrupt)) {
            Ok((helper, ())) => Some(self.lease(helper, false)),
            // The leader can do all the work, and will report a fault that it shares.
            Err(_) => {
                let mut state = self.state.lock();
                state.helper_count -= 1;
                state.snapshot.take_if(|_| interrupt.check().is_ok());
                None
            }
        }
    }

    pub fn leader(self: &Arc<Self>, interrupt: &Interrupt) -> Result<Lease> {
        let mut state = self.state.lock();
        loop {
            if let Some(leader) = state.leader.take() {
                return Ok(self.lease(leader, true));
            }
            interrupt.check()?;
            self.waiting.fetch_add(1, Relaxed);
            self.returned.wait_for(&mut state, LOOK_PERIOD);
            self.waiting.fetch_sub(1, Relaxed);
        }
    }

    fn lease(self: &Arc<Self>, connection: Box<dyn Connection>, is_leader: bool) -> Lease {
        Lease { owner: self.clone(), connection: Some(connection), is_leader }
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        for connection in state.idle_helpers.drain(..).chain(state.leader.take()) {
            self.database.release(connection, self.pool_size);
        }
    }
}

impl Lease {
    pub fn link<'a>(&'a mut self, interrupt: &'a Interrupt) -> Link<'a> {
        let dialect = self.owner.database.driver.dialect();
        let connection = self.connection.as_deref_mut().expect("only dropping takes it");
        Link { connection, dialect, interrupt }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        let mut state = self.owner.state.lock();
        if self.is_leader {
            state.leader = Some(connection);
            self.owner.returned.notify_all();
        } else if state.has_written {
            drop(state);
            self.owner.database.release(connection, self.owner.pool_size);
        } else {
            state.idle_helpers.push(connection);
        }
    }
}
