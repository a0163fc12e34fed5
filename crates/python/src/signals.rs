//! Lets Ctrl-C stop a statement.
//!
//! Python's handler only sets a flag, which no one reads while the engine runs. So for that time
//! a handler of ours stands before it. That costs three system calls, where handing each statement
//! to another thread would double the time of a small one.

#![allow(unsafe_code, reason = "a signal handler cannot be installed without it")]

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};

use pyo3::prelude::*;
use thalweg::Interrupter;

static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Of the statement that the main thread is running, if any.
static TARGET: AtomicPtr<Interrupter> = AtomicPtr::new(null_mut());
/// How many calls of [`on_signal`] may be reading the target.
static READERS: AtomicUsize = AtomicUsize::new(0);
static PYTHONS_HANDLER: AtomicUsize = AtomicUsize::new(0);

pub fn note_main_thread(py: Python) -> PyResult<()> {
    let ident = py.import("threading")?.call_method0("main_thread")?.getattr("ident")?;
    MAIN_THREAD.store(ident.extract()?, SeqCst);
    Ok(())
}

/// Does `work` without the GIL. Ctrl-C interrupts it, and raises `KeyboardInterrupt`.
pub fn interruptibly<T: Send>(
    py: Python,
    interrupter: &Interrupter,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    let handler = Handler::install(interrupter);
    let outcome = py.detach(work);
    drop(handler);
    py.check_signals().map(|()| outcome)
}

struct Handler<'a> {
    previous: libc::sigaction,
    _target: &'a Interrupter,
}

impl Handler<'_> {
    /// As in Python, Ctrl-C concerns only the main thread.
    fn install(target: &Interrupter) -> Option<Handler<'_>> {
        // SAFETY: zeroes are a valid `sigaction`, and the pointers given to the system are valid.
        // The handler does only what a signal handler may.
        unsafe {
            let mut previous: libc::sigaction = std::mem::zeroed();
            if libc::pthread_self() as usize != MAIN_THREAD.load(SeqCst)
                || !TARGET.load(SeqCst).is_null()
                || libc::sigaction(libc::SIGINT, null_mut(), &mut previous) != 0
                || [libc::SIG_DFL, libc::SIG_IGN].contains(&previous.sa_sigaction)
                || previous.sa_flags & libc::SA_SIGINFO != 0
            {
                return None;
            }
            PYTHONS_HANDLER.store(previous.sa_sigaction, SeqCst);
            TARGET.store(std::ptr::from_ref(target).cast_mut(), SeqCst);
            let own = libc::sigaction { sa_sigaction: on_signal as *const () as usize, ..previous };
            libc::sigaction(libc::SIGINT, &own, null_mut());
            Some(Handler { previous, _target: target })
        }
    }
}

impl Drop for Handler<'_> {
    fn drop(&mut self) {
        // SAFETY: this puts back what the system gave.
        unsafe { libc::sigaction(libc::SIGINT, &self.previous, null_mut()) };
        TARGET.store(null_mut(), SeqCst);
        while READERS.load(SeqCst) != 0 {
            std::hint::spin_loop();
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    READERS.fetch_add(1, SeqCst);
    // SAFETY: the target is borrowed until it is null and has no readers.
    if let Some(target) = unsafe { TARGET.load(SeqCst).as_ref() } {
        target.interrupt();
    }
    READERS.fetch_sub(1, SeqCst);
    // SAFETY: `install` stored the address of a handler that takes just the signal's number.
    let next: extern "C" fn(c_int) = unsafe { std::mem::transmute(PYTHONS_HANDLER.load(SeqCst)) };
    next(signal);
}
