//! What a message holds besides text.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;
use stepgraph::state::Blob;

/// Something in a message that is not text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Part {
    /// A picture.
    Image(Media),
    /// A PDF or any other file.
    File(Media),
    /// What the model thought before it answered.
    Reasoning(Reasoning),
}

impl Part {
    /// A picture of this media type, such as `image/png`.
    pub fn image(mime: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::Image(Media::from_bytes(mime, bytes))
    }

    /// A picture that the provider fetches.
    pub fn image_url(url: impl Into<String>) -> Self {
        Self::Image(Media::from_url(url))
    }

    /// A file of this media type, such as `application/pdf`.
    pub fn file(
        name: impl Into<String>,
        mime: impl Into<String>,
        bytes: impl Into<Arc<[u8]>>,
    ) -> Self {
        Self::File(Media::from_bytes(mime, bytes).with_name(name))
    }

    /// The picture or file, if it is one.
    pub fn media(&self) -> Option<&Media> {
        match self {
            Self::Image(media) | Self::File(media) => Some(media),
            Self::Reasoning(_) => None,
        }
    }
}

/// The content of a picture or a file: either its bytes, which clones share, or a URL.
#[derive(Clone, PartialEq)]
pub struct Media {
    pub(super) source: Source,
    pub(super) mime: Option<String>,
    pub(super) name: Option<String>,
    pub(super) detail: Option<String>,
    pub(super) spelling: Spelling,
}

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    Bytes(Blob),
    Url(String),
}

/// The keys of a content block. A client shows an attachment only in the form in which it sent it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// `base64` and `mime_type`, as in LangChain for Python.
    Python,
    /// `data` and `mimeType`, as in LangChain for JavaScript.
    JavaScript,
    /// `source_type`, `data` and `mime_type`, as in both before version 1.
    SourceType,
}

impl Media {
    /// Bytes of this media type.
    pub fn from_bytes(mime: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::new(Source::Bytes(Blob::new(bytes))).with_mime(mime)
    }

    /// Content that the provider fetches.
    pub fn from_url(url: impl Into<String>) -> Self {
        Self::new(Source::Url(url.into()))
    }

    pub(super) fn new(source: Source) -> Self {
        Self {
            source,
            mime: None,
            name: None,
            detail: None,
            spelling: Spelling::Python,
        }
    }

    /// Sets the media type.
    #[must_use]
    pub fn with_mime(mut self, mime: impl Into<String>) -> Self {
        self.mime = Some(mime.into());
        self
    }

    /// Sets the file's name.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The bytes, unless it is a URL.
    pub fn bytes(&self) -> Option<&[u8]> {
        match &self.source {
            Source::Bytes(bytes) => Some(bytes),
            Source::Url(_) => None,
        }
    }

    /// The bytes in base64, unless it is a URL.
    pub fn to_base64(&self) -> Option<String> {
        self.bytes().map(|bytes| BASE64_STANDARD.encode(bytes))
    }

    /// The URL, unless it is bytes.
    pub fn url(&self) -> Option<&str> {
        match &self.source {
            Source::Bytes(_) => None,
            Source::Url(url) => Some(url),
        }
    }

    /// The media type. Bytes always have one.
    pub fn mime(&self) -> Option<&str> {
        self.mime.as_deref()
    }

    /// The file's name.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The resolution at which OpenAI should look at a picture, if the client named one.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut media = f.debug_struct("Media");
        media.field("name", &self.name).field("mime", &self.mime);
        match &self.source {
            Source::Bytes(bytes) => media.field("length", &bytes.len()),
            Source::Url(url) => media.field("url", url),
        };
        media.finish()
    }
}

/// One block of a model's reasoning, with all that its provider wants back in later requests.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reasoning {
    /// The reasoning or its summary, as far as the provider shows it.
    pub text: String,
    /// The provider's id for the block.
    pub id: Option<String>,
    /// The provider's proof that the text is unchanged.
    pub signature: Option<String>,
    /// Reasoning that is redacted or encrypted, which only the provider can read.
    pub encrypted: Option<String>,
    /// The provider that made it. No other can check the signature or read what is encrypted.
    pub provider: Option<String>,
    /// The model that made it.
    pub model: Option<String>,
    /// Other data that the provider wants back unchanged.
    pub extra_content: Option<Json>,
    /// How many bytes of the message's text came before the block.
    pub text_before: usize,
    /// How many of the message's tool calls came before the block.
    pub calls_before: usize,
}

impl Reasoning {
    /// A block with this text, at the start of its message.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}
