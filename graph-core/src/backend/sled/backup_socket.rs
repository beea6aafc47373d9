//! Lets another process back up a database that this one has open.
//!
//! While the database is open, its folder has a Unix socket. A thread sleeps on it, and answers each
//! connection with a backup. It reads no request and writes no file, so a client can do nothing but
//! read the database, and only the user who owns the process may connect.

use std::fs::{self, File, Permissions};
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use super::backup_file::Encoder;
use super::read_handle::ReadHandle;
use crate::error::Result;

const SOCKET_FILE: &str = "backup.sock";

/// A client that reads nothing for this long is dropped, so that the next gets its turn.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(60);

/// How long to wait after a failure to accept, as when the process is out of file descriptors.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// The socket of an open database, which owns it.
///
/// Dropping it ends a backup that is under way, and returns once the thread has let go of sled.
pub(super) struct BackupSocket {
    folder: PathBuf,
    /// A second handle to the listening socket, as the type that can shut it down.
    listener: UnixStream,
    shared: Arc<Shared>,
    /// This is `None` only during `drop`.
    thread: Option<JoinHandle<()>>,
}

/// What the thread shares with the handle.
struct Shared {
    /// The thread holds this lock while it sends a backup. It is `None` once the database closes.
    database: Mutex<Option<Arc<ReadHandle>>>,
    client: Mutex<Client>,
}

enum Client {
    Absent,
    Connected(Arc<UnixStream>),
    /// The database is closing, and serves no more clients.
    Refused,
}

impl BackupSocket {
    /// Starts to listen in `folder`, which the caller has locked.
    pub(super) fn listen(folder: &Path, database: Arc<ReadHandle>) -> io::Result<Self> {
        let path = folder.join(SOCKET_FILE);
        // A process that was killed leaves its socket behind. If that stays, binding fails.
        let _ = fs::remove_file(&path);
        let listener = with_short_path(folder, |path| UnixListener::bind(path))?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;

        let second_handle = UnixStream::from(OwnedFd::from(listener.try_clone()?));
        let shared = Arc::new(Shared {
            database: Mutex::new(Some(database)),
            client: Mutex::new(Client::Absent),
        });
        let thread_shared = Arc::clone(&shared);
        let thread = std::thread::Builder::new()
            .name("stepgraph-backup".into())
            .spawn(move || thread_shared.serve(&listener))?;
        Ok(Self {
            folder: folder.into(),
            listener: second_handle,
            shared,
            thread: Some(thread),
        })
    }
}

impl Drop for BackupSocket {
    fn drop(&mut self) {
        let client = std::mem::replace(&mut *self.shared.client.lock(), Client::Refused);
        if let Client::Connected(stream) = client {
            let _ = stream.shutdown(Shutdown::Both);
        }
        *self.shared.database.lock() = None;

        // Shutting the listener down wakes the thread on Linux, and a connection does elsewhere. If
        // neither works, the thread sleeps on, holding nothing.
        let is_awake =
            self.listener.shutdown(Shutdown::Both).is_ok() || connect(&self.folder).is_ok();
        if let Some(thread) = self.thread.take()
            && is_awake
        {
            let _ = thread.join();
        }
        let _ = fs::remove_file(self.folder.join(SOCKET_FILE));
    }
}

impl Shared {
    /// Answers one client after another, until the database closes.
    fn serve(&self, listener: &UnixListener) {
        loop {
            let accepted = listener.accept();
            let mut client = self.client.lock();
            if matches!(*client, Client::Refused) {
                return;
            }
            let Ok((stream, _)) = accepted else {
                drop(client);
                std::thread::sleep(ACCEPT_RETRY_DELAY);
                continue;
            };
            let stream = Arc::new(stream);
            *client = Client::Connected(Arc::clone(&stream));
            drop(client);

            if let Some(database) = &*self.database.lock()
                && let Err(error) = send_backup(database, &stream)
            {
                tracing::warn!(%error, "a backup was not delivered");
            }
            let mut client = self.client.lock();
            if matches!(*client, Client::Refused) {
                return;
            }
            *client = Client::Absent;
        }
    }
}

fn send_backup(database: &ReadHandle, stream: &UnixStream) -> Result<()> {
    // This fails only if the client has gone, which the first write then reports.
    let _ = stream.set_write_timeout(Some(CLIENT_TIMEOUT));
    let mut encoder = Encoder::new(stream)?;
    let outcome = database.copy(|edits| encoder.add(edits));
    encoder.finish(outcome)
}

/// Connects to the process that has the database in `folder` open. The stream yields a backup.
pub(super) fn connect(folder: &Path) -> io::Result<UnixStream> {
    with_short_path(folder, |path| UnixStream::connect(path))
}

/// Calls `action` with a path of the socket. A socket's address has room for about 100 bytes, so a
/// longer path goes through a handle to the folder, which Linux lets a process name.
fn with_short_path<T>(folder: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = folder.join(SOCKET_FILE);
    if SocketAddr::from_pathname(&path).is_ok() || !cfg!(target_os = "linux") {
        return action(&path);
    }
    let handle = File::open(folder)?;
    let short_path = format!("/proc/self/fd/{}/{SOCKET_FILE}", handle.as_raw_fd());
    action(Path::new(&short_path))
}
