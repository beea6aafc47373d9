//! A server's process: starting it, watching it, and ending it with all that it started.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;

use super::secrets::Secrets;

/// How long a process gets to end by itself, once its input or output has closed.
const GRACE: Duration = Duration::from_secs(3);
/// Far more is kept than shown, so that secrets are hidden before the text is cut.
const STDERR_KEPT_BYTES: usize = 64 * 1024;
const STDERR_SHOWN_BYTES: usize = 2000;

/// Starts one command any number of times. rmcp's own transport uses its command up, and a copy of
/// a command would lose settings such as its user.
pub(super) struct Launcher {
    command: CommandWrap,
    shows_stderr: bool,
}

impl Launcher {
    pub(super) fn new(mut command: Command) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped());
        command.stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        // With `npx` or a script, the server is a child of the process that is started.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        Self {
            command,
            shows_stderr: false,
        }
    }

    /// Also copies the server's standard error to this process's.
    pub(super) fn showing_stderr(mut self) -> Self {
        self.shows_stderr = true;
        self
    }

    pub(super) fn start(&mut self) -> io::Result<(Child, ChildStdout, ChildStdin)> {
        let mut process = self.command.spawn().map_err(|error| {
            let program = self.command.command().as_std().get_program().display();
            io::Error::new(error.kind(), format!("cannot start `{program}`: {error}"))
        })?;
        let stdout = process.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stdin = process.stdin().take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = process.stderr().take().ok_or(io::ErrorKind::BrokenPipe)?;

        let (status_sender, status) = watch::channel(None);
        let tail = Tail::default();
        let reading = tail.clone().fill(stderr, self.shows_stderr);
        let group = Group {
            process,
            has_ended: false,
        };
        tokio::spawn(group.watch(reading, status_sender));
        Ok((Child { status, tail }, stdout, stdin))
    }
}

/// A started server. Dropping this ends it, if closing its input does not.
pub(super) struct Child {
    /// Its sender is dropped when the process has ended and all of its standard error is read.
    status: watch::Receiver<Option<ExitStatus>>,
    tail: Tail,
}

impl Child {
    pub(super) fn has_exited(&self) -> bool {
        self.status.borrow().is_some()
    }

    /// Waits a moment for a process whose output has closed, so that `report` can say how it ended.
    pub(super) async fn settle(&self) {
        let mut status = self.status.clone();
        let ended = async { while status.changed().await.is_ok() {} };
        tokio::time::timeout(GRACE, ended).await.ok();
    }

    /// How the process ended and what it last wrote, as sentences to add to an error.
    pub(super) fn report(&self, secrets: &Secrets) -> String {
        let mut report = String::new();
        if let Some(status) = *self.status.borrow() {
            report += &format!(". Its process ended ({status})");
        }
        let stderr = secrets.hide(self.tail.text().trim());
        let start = stderr.ceil_char_boundary(stderr.len().saturating_sub(STDERR_SHOWN_BYTES));
        if !stderr.is_empty() {
            report += &format!(". Its standard error ends:\n{}", &stderr[start..]);
        }
        report
    }
}

/// The end of what a process has written to its standard error.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Tail {
    async fn fill(self, mut stderr: ChildStderr, shows_stderr: bool) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
            if shows_stderr {
                io::stderr().write_all(&buffer[..length]).ok();
            }
            let mut kept = self.0.lock();
            kept.extend(&buffer[..length]);
            let excess = kept.len().saturating_sub(STDERR_KEPT_BYTES);
            kept.drain(..excess);
        }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(self.0.lock().make_contiguous()).into_owned()
    }
}

/// A process and those that it started. They are killed when this is dropped, as it also is when
/// the async runtime shuts down.
struct Group {
    process: Box<dyn ChildWrapper>,
    has_ended: bool,
}

impl Group {
    /// Runs until the processes end, or have outlived their `Child` by the grace period.
    async fn watch(
        mut self,
        reading: impl Future<Output = ()>,
        status: watch::Sender<Option<ExitStatus>>,
    ) {
        let exiting = async { status.send_replace(self.process.wait().await.ok()) };
        let outlived = async {
            status.closed().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            _ = async { tokio::join!(exiting, reading) } => self.has_ended = true,
            () = outlived => {}
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.has_ended {
            self.process.start_kill().ok();
        }
    }
}
