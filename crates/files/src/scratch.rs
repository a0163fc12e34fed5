//! Byte buffers that each thread uses again, so that they stay mapped and need no clearing.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use thalweg_exec::Reservation;
use thalweg_plan::Result;

/// An idle buffer is outside the memory budget, so only a few small ones are kept.
const MOST_KEPT: usize = 4;
const LARGEST_KEPT: usize = 2 << 20;

thread_local! {
    static IDLE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Bytes of no particular content.
#[derive(Debug)]
pub(crate) struct Scratch {
    /// Never shrinks, so that growing again writes nothing.
    bytes: Vec<u8>,
    len: usize,
    /// The greatest length so far, which is what the budget was charged.
    charged: usize,
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch { bytes: IDLE.with_borrow_mut(Vec::pop).unwrap_or_default(), len: 0, charged: 0 }
    }

    /// Keeps the first bytes as they are.
    pub fn resize(&mut self, len: usize, memory: &mut Reservation) -> Result<()> {
        memory.grow(len.saturating_sub(self.charged))?;
        self.charged = self.charged.max(len);
        if len > self.bytes.len() {
            let mut larger = vec![0; len];
            larger[..self.len].copy_from_slice(self);
            self.bytes = larger;
        }
        self.len = len;
        Ok(())
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        // A thread that is ending has no pool, and needs none.
        let _ = IDLE.try_with(|idle| {
            let mut idle = idle.borrow_mut();
            if bytes.len() <= LARGEST_KEPT && idle.len() < MOST_KEPT {
                idle.push(bytes);
            }
        });
    }
}
