//! A thread with a runtime of its own, for work that must go on whatever the program's runtime does.

use std::thread::JoinHandle;

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// Runs one future. Dropping this tells the future to finish, and waits until it has.
pub(super) struct OwnThread {
    closing: CancellationToken,
    /// It is `None` only during `drop`.
    handle: Option<JoinHandle<()>>,
}

impl OwnThread {
    /// Starts `work`, which must end soon after `closing` has fired.
    pub(super) fn spawn(
        name: &str,
        closing: CancellationToken,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Self> {
        let cannot_start = |cause| Error::storage("cannot start a thread", cause);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(cannot_start)?;
        let handle = std::thread::Builder::new()
            .name(name.into())
            .spawn(move || {
                runtime.block_on(work);
                // A look-up of the host's name may still be under way, and must not be waited for.
                runtime.shutdown_background();
            })
            .map_err(cannot_start)?;
        Ok(Self {
            closing,
            handle: Some(handle),
        })
    }
}

impl Drop for OwnThread {
    fn drop(&mut self) {
        self.closing.cancel();
        if let Some(handle) = self.handle.take() {
            // A panic of the thread has been printed already.
            let _ = handle.join();
        }
    }
}
