//! Encryption at rest, around any back end.
//!
//! A record or store value is stored as `CIPHER_ID`, a random nonce, and the ciphertext with its
//! authentication tag. The tag also covers associated data that says where the value belongs: the
//! thread and number of a record, or the key of an item. A value that is copied to another place
//! therefore fails to decrypt.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use chacha20poly1305::aead::{Aead, Generate, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use futures_util::StreamExt;
use sha2::{Digest, Sha256};

use crate::checkpoint::terms::{self, Term};
use crate::checkpoint::{
    Channels, Checkpointer, Delivery, IndexPage, IndexScan, Phase, Query, Records, Subscription,
    Summary, ThreadChanges, Transport, Write,
};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{AtomicWrite, Cursor, Puts, Store, StoreBackend, Watch};

/// The first byte of every encrypted value, which names the cipher. A value in the clear begins
/// with its format's number, and no format has this one.
const CIPHER_ID: u8 = 0xE1;

const NONCE_SIZE: usize = 24;

/// Wraps a back end, and encrypts records, store values and published messages with
/// XChaCha20-Poly1305 before that back end sees them.
///
/// Thread ids, summaries with their metadata, and store keys stay in the clear. Each value is bound
/// to its thread and number, or to its key, so it cannot be moved unnoticed.
#[derive(Clone)]
pub struct Encrypted<B> {
    inner: B,
    /// One cipher for each key, and never none. The first has the current key, and is the only one
    /// that encrypts. Decryption tries each in turn.
    ciphers: Vec<XChaCha20Poly1305>,
    /// For each key in the same order, the secret under which the terms of details are stored.
    term_keys: Vec<TermKey>,
}

/// Hides a term, which could otherwise be found by hashing guesses of the metadata.
#[derive(Clone)]
struct TermKey([u8; 32]);

impl TermKey {
    fn new(key: &[u8; 32]) -> Self {
        Self(Sha256::digest([b"stepgraph index terms", &key[..]].concat()).into())
    }

    fn hide(&self, term: Term) -> Term {
        terms::hash([&self.0[..], &term.to_be_bytes()].concat())
    }
}

impl<B> Encrypted<B> {
    /// Wraps a checkpointer or store back end. The key must be random, not a password.
    pub fn new(inner: B, key: &[u8; 32]) -> Self {
        Self {
            inner,
            ciphers: vec![XChaCha20Poly1305::new(key.into())],
            term_keys: vec![TermKey::new(key)],
        }
    }

    /// Adds an earlier key, so that what was encrypted with it can still be read. New values are
    /// always encrypted with the key that was given to [`new`](Self::new).
    #[must_use]
    pub fn with_old_key(mut self, key: &[u8; 32]) -> Self {
        self.ciphers.push(XChaCha20Poly1305::new(key.into()));
        self.term_keys.push(TermKey::new(key));
        self
    }

    /// Returns a store that keeps its items, encrypted, in the wrapped back end.
    pub fn store(&self) -> Store
    where
        B: StoreBackend + Clone,
    {
        Store::new(self.clone())
    }

    fn encrypt(&self, associated_data: &[u8], plaintext: &[u8]) -> Result<Vec<u8>> {
        let nonce = XNonce::try_generate()
            .map_err(|cause| Error::storage("no randomness", cause.to_string()))?;
        let payload = Payload {
            msg: plaintext,
            aad: associated_data,
        };
        let ciphertext = self.ciphers[0]
            .encrypt(&nonce, payload)
            .map_err(|_| Error::new(ErrorKind::TooLarge, "too large to encrypt"))?;
        Ok([&[CIPHER_ID], &nonce[..], &ciphertext].concat())
    }

    fn decrypt(&self, associated_data: &[u8], stored: &[u8]) -> Result<Vec<u8>> {
        let Some((nonce, ciphertext)) = split_nonce(stored) else {
            return Err(Error::damaged("is not encrypted, though a key was given"));
        };
        for cipher in &self.ciphers {
            let payload = Payload {
                msg: ciphertext,
                aad: associated_data,
            };
            if let Ok(plaintext) = cipher.decrypt(nonce.into(), payload) {
                return Ok(plaintext);
            }
        }
        Err(Error::damaged(
            "cannot be decrypted: the key is wrong, or it is damaged",
        ))
    }

    fn hide_terms(&self, summary: &Summary) -> Summary {
        let mut summary = summary.clone();
        if !summary.header.terms.is_empty() {
            for term in &mut Arc::make_mut(&mut summary.header).terms {
                *term = self.term_keys[0].hide(*term);
            }
        }
        summary
    }

    fn encrypt_records(&self, thread: &str, records: &Records) -> Result<Records> {
        let mut encrypted = Records::new();
        for (number, plaintext) in records.iter() {
            let associated_data = record_associated_data(thread, number);
            let stored = self.encrypt(&associated_data, plaintext)?;
            encrypted.push(number, &stored);
        }
        Ok(encrypted)
    }

    fn decrypt_records(&self, thread: &str, encrypted: &Records) -> Result<Records> {
        let mut records = Records::new();
        for (number, stored) in encrypted.iter() {
            let associated_data = record_associated_data(thread, number);
            let plaintext = self.decrypt(&associated_data, stored).map_err(|error| {
                error
                    .with_subject(format!("record {number}"))
                    .in_thread(thread)
            })?;
            records.push(number, &plaintext);
        }
        Ok(records)
    }

    fn decrypt_item(&self, key: &[u8], stored: &[u8]) -> Result<Vec<u8>> {
        self.decrypt(key, stored).map_err(|error| {
            let key = String::from_utf8_lossy(key);
            error.with_subject(format!("store item {key:?}"))
        })
    }
}

/// Splits a stored value into its nonce and ciphertext. Returns `None` if it is not encrypted.
fn split_nonce(stored: &[u8]) -> Option<(&[u8; NONCE_SIZE], &[u8])> {
    let after_id = stored.strip_prefix(&[CIPHER_ID])?;
    after_id.split_first_chunk()
}

/// Returns the associated data that binds a record to its thread and number. An item's associated
/// data is its key, which never begins with 0xFF, so a record cannot pass for an item.
fn record_associated_data(thread: &str, number: u64) -> Vec<u8> {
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
        let encrypted = self.encrypt_records(write.thread(), write.records())?;
        let summary = &self.hide_terms(write.summary());
        let write = Write { summary, ..write };
        self.inner.append(write.with_records(&encrypted)).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        let encrypted = self.encrypt_records(write.thread(), write.records())?;
        let summary = &self.hide_terms(write.summary());
        let write = Write { summary, ..write };
        self.inner.rewrite(write.with_records(&encrypted)).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.inner.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let encrypted = self.inner.read(thread, range).await?;
        self.decrypt_records(thread, &encrypted)
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.inner.list(query).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.inner.delete(thread).await
    }

    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        self.inner.list_due(graphs, limit).await
    }

    async fn list_in_phase(
        &self,
        graphs: &[String],
        phase: Phase,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Summary>> {
        self.inner.list_in_phase(graphs, phase, after, limit).await
    }

    fn channels(&self) -> Option<Channels> {
        let encrypted = Encrypted {
            inner: self.inner.channels()?,
            ciphers: self.ciphers.clone(),
            term_keys: Vec::new(),
        };
        Some(Channels::new(Arc::new(encrypted)))
    }

    async fn build_index(&self) -> Result<()> {
        self.inner.build_index().await
    }

    async fn scan_index(&self, scan: &IndexScan) -> Result<Option<IndexPage>> {
        let mut scan = scan.clone();
        for condition in &mut scan.conditions {
            let secret = std::mem::take(&mut condition.secret);
            for key in &self.term_keys {
                condition
                    .secret
                    .extend(secret.iter().map(|term| key.hide(*term)));
            }
            condition.terms.extend(&condition.secret);
        }
        self.inner.scan_index(&scan).await
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        self.inner.subscribe()
    }

    fn is_shared(&self) -> bool {
        self.inner.is_shared()
    }

    fn is_durable(&self) -> bool {
        self.inner.is_durable()
    }

    fn owner(&self) -> u64 {
        self.inner.owner()
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        self.inner.is_alive(owner).await
    }
}

/// A message is bound to its channel, as a record with a number that no record has.
impl Transport for Encrypted<Channels> {
    fn publish(&self, channel: &str, message: &[u8]) -> Result<()> {
        let associated_data = record_associated_data(channel, u64::MAX);
        let encrypted = self.encrypt(&associated_data, message)?;
        self.inner.publish(channel, &encrypted)
    }

    fn subscribe(&self, channel: &str) -> Subscription {
        let associated_data = record_associated_data(channel, u64::MAX);
        let keys = self.clone();
        let decrypt = move |delivery| {
            let Delivery::Message(encrypted) = delivery else {
                return Some(delivery);
            };
            let message = keys.decrypt(&associated_data, &encrypted);
            let warn = |error: &Error| tracing::warn!(%error, "a published message is dropped");
            message.inspect_err(warn).ok().map(Delivery::Message)
        };
        let encrypted = self.inner.subscribe(channel).deliveries;
        let deliveries =
            encrypted.filter_map(move |delivery| std::future::ready(decrypt(delivery)));
        Subscription {
            deliveries: deliveries.boxed(),
        }
    }
}

#[async_trait]
impl<B: StoreBackend> StoreBackend for Encrypted<B> {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let encrypted = self.encrypt(key, &value)?;
        self.inner.put(key, encrypted, expires).await
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        match self.inner.get(key).await? {
            Some(stored) => Ok(Some(self.decrypt_item(key, &stored)?)),
            None => Ok(None),
        }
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
        let mut entries = self.inner.scan(start, end, limit).await?;
        for (key, value) in &mut entries {
            *value = self.decrypt_item(key, value)?;
        }
        Ok(entries)
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        self.inner.sweep(now).await
    }

    async fn sweep_range(&self, start: &[u8], end: &[u8], now: SystemTime) -> Result<u64> {
        self.inner.sweep_range(start, end, now).await
    }

    /// Equal values have different ciphertexts, so each condition is tested here, and the wrapped
    /// back end is asked only whether the ciphertext is still the one that was tested.
    async fn write_if(&self, write: &AtomicWrite) -> Result<bool> {
        let mut encrypted = AtomicWrite::new();
        for (key, value) in write.changes() {
            match value {
                Some(value) => {
                    encrypted.put(key, self.encrypt(key, value.bytes())?, value.expires_at())
                }
                None => encrypted.remove(key),
            }
        }
        // This repeats only if another writer has changed a tested key in the meantime.
        loop {
            for (key, expected) in write.conditions() {
                let stored = self.inner.get(key).await?;
                let value = stored.as_ref().map(|stored| self.decrypt_item(key, stored));
                if value.transpose()?.as_deref() != expected {
                    return Ok(false);
                }
                encrypted.expect(key, stored);
            }
            if self.inner.write_if(&encrypted).await? {
                return Ok(true);
            }
        }
    }

    fn watch(&self, key: &[u8]) -> Option<Watch> {
        self.inner.watch(key)
    }

    async fn puts_since(&self, prefix: &[u8], cursor: Option<&Cursor>) -> Result<Option<Puts>> {
        self.inner.puts_since(prefix, cursor).await
    }
}
