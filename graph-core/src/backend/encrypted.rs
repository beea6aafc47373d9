//! Encryption at rest, around any back end.

use std::ops::Range;
use std::time::SystemTime;

use async_trait::async_trait;
use chacha20poly1305::aead::{Aead, Generate, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};

use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Store, StoreBackend};

/// Begins every encrypted value, and names the cipher. No record format has this number.
const MARK: u8 = 0xE1;
const NONCE: usize = 24;

/// Encrypts records and store values with XChaCha20-Poly1305 before `inner` sees them.
///
/// Thread ids, summaries with their metadata, and store keys stay clear. Each value is bound to its
/// thread and number, or to its key, so it cannot be moved unnoticed.
#[derive(Clone)]
pub struct Encrypted<B> {
    inner: B,
    /// The first encrypts; all are tried to decrypt.
    keys: Vec<XChaCha20Poly1305>,
}

impl<B> Encrypted<B> {
    /// Wraps a checkpointer or store back end. The key must be random, not a password.
    pub fn new(inner: B, key: &[u8; 32]) -> Self {
        Self {
            inner,
            keys: Vec::new(),
        }
        .with_old_key(key)
    }

    /// Also reads what was written under an earlier key.
    #[must_use]
    pub fn with_old_key(mut self, key: &[u8; 32]) -> Self {
        self.keys.push(XChaCha20Poly1305::new(key.into()));
        self
    }

    /// The encrypted store of the same database.
    pub fn store(&self) -> Store
    where
        B: StoreBackend + Clone,
    {
        Store::new(self.clone())
    }

    fn encrypt(&self, aad: &[u8], msg: &[u8]) -> Result<Vec<u8>> {
        let nonce = XNonce::try_generate()
            .map_err(|cause| Error::storage("no randomness", cause.to_string()))?;
        let sealed = self.keys[0].encrypt(&nonce, Payload { msg, aad });
        let sealed = sealed.map_err(|_| Error::new(ErrorKind::TooLarge, "too large to encrypt"))?;
        Ok([&[MARK], &nonce[..], &sealed].concat())
    }

    fn decrypt(&self, aad: &[u8], stored: &[u8]) -> Result<Vec<u8>> {
        let Some((nonce, msg)) = stored
            .strip_prefix(&[MARK])
            .and_then(<[u8]>::split_first_chunk::<NONCE>)
        else {
            return Err(Error::damaged("is not encrypted, though a key was given"));
        };
        let opened = self
            .keys
            .iter()
            .find_map(|key| key.decrypt(nonce.into(), Payload { msg, aad }).ok());
        opened.ok_or_else(|| {
            Error::damaged("cannot be decrypted: the key is wrong, or it is damaged")
        })
    }

    fn encrypt_all(&self, write: Write<'_>) -> Result<Records> {
        let encrypt =
            |(number, bytes)| Ok((number, self.encrypt(&place(write.thread(), number), bytes)?));
        write.records().iter().map(encrypt).collect()
    }

    fn decrypt_item(&self, key: &[u8], stored: &[u8]) -> Result<Vec<u8>> {
        let about = |error: Error| {
            error.about(format_args!(
                "store item {:?}",
                String::from_utf8_lossy(key)
            ))
        };
        self.decrypt(key, stored).map_err(about)
    }
}

/// No store key begins with 0xFF, so a record cannot pass for an item.
fn place(thread: &str, number: u64) -> Vec<u8> {
    [&[0xFF], &number.to_be_bytes()[..], thread.as_bytes()].concat()
}

impl<B: std::fmt::Debug> std::fmt::Debug for Encrypted<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Encrypted")
            .field(&self.inner)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl<B: Checkpointer> Checkpointer for Encrypted<B> {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.inner
            .append(write.with_records(&self.encrypt_all(write)?))
            .await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.inner
            .rewrite(write.with_records(&self.encrypt_all(write)?))
            .await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.inner.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let decrypt = |(number, bytes)| match self.decrypt(&place(thread, number), bytes) {
            Ok(clear) => Ok((number, clear)),
            Err(error) => Err(error
                .about(format_args!("record {number}"))
                .in_thread(thread)),
        };
        self.inner
            .read(thread, range)
            .await?
            .iter()
            .map(decrypt)
            .collect()
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.inner.list(query).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.inner.delete(thread).await
    }

    fn owner(&self) -> u64 {
        self.inner.owner()
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        self.inner.is_alive(owner).await
    }
}

#[async_trait]
impl<B: StoreBackend> StoreBackend for Encrypted<B> {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        self.inner
            .put(key, self.encrypt(key, &value)?, expires)
            .await
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.inner
            .get(key)
            .await?
            .map(|stored| self.decrypt_item(key, &stored))
            .transpose()
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        self.inner.remove(key).await
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let found = self.inner.scan(start, end, limit).await?;
        found
            .into_iter()
            .map(|(key, stored)| self.decrypt_item(&key, &stored).map(|clear| (key, clear)))
            .collect()
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        self.inner.sweep(now).await
    }
}
