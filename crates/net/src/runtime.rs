//! The threads that do network I/O, and the way to wait for them.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use thalweg_exec::Interrupt;
use thalweg_plan::{Result, error};
use tokio::runtime::{Builder, Handle, Runtime};

/// An interrupt is only a flag, so a waiting thread must look at it now and then.
const INTERRUPT_PERIOD: Duration = Duration::from_millis(10);

/// The process's runtime, which starts on the first call.
pub fn runtime() -> Result<&'static Handle> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread().thread_name("thalweg-net").enable_all().build()
    });
    match &*RUNTIME {
        Ok(runtime) => Ok(runtime.handle()),
        Err(cause) => Err(error!(Io, "cannot start the network threads: {cause}")),
    }
}

/// Runs `future` on this thread, with the runtime's sockets and timers, until it is done. An
/// interrupt drops it. The future may borrow, and need not be `Send`.
pub fn wait<T>(interrupt: &Interrupt, future: impl Future<Output = Result<T>>) -> Result<T> {
    let _entered = runtime()?.enter();
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    // The caller may be inside a task of its own runtime, whose budget would never be renewed.
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return outcome;
        }
        interrupt.check()?;
        thread::park_timeout(INTERRUPT_PERIOD);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[cfg(test)]
mod tests {
    use thalweg_plan::ErrorKind;

    use super::*;

    #[test]
    fn an_interrupt_ends_a_wait() {
        let interrupt = Interrupt::default();
        let outcome = wait(&interrupt, async {
            tokio::time::sleep(Duration::from_millis(1)).await;
            interrupt.raise();
            std::future::pending::<Result<()>>().await
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
