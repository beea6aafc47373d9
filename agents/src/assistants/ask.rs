//! A turn of either assistant, before it has begun.

use futures_util::future::BoxFuture;
use serde_json::Value as Json;
use stepgraph::Result;

/// A turn that begins when it is awaited.
///
/// Its error is [`Usage`](stepgraph::ErrorKind::Usage) if the message or the user is refused, and
/// [`InvalidValue`](stepgraph::ErrorKind::InvalidValue) if the data cannot be read.
#[must_use = "a turn does nothing until it is awaited"]
pub struct Ask<'a, Reply> {
    options: Options<'a>,
    run: Box<dyn FnOnce(Options<'a>) -> BoxFuture<'a, Result<Reply>> + Send + 'a>,
}

pub(crate) struct Options<'a> {
    pub user: Option<&'a str>,
    pub on_event: Box<OnEvent<'a>>,
}

type OnEvent<'a> = dyn FnMut(&str, &Json) + Send + 'a;

impl<'a, Reply> Ask<'a, Reply> {
    pub(crate) fn new<F>(run: impl FnOnce(Options<'a>) -> F + Send + 'a) -> Self
    where
        F: Future<Output = Result<Reply>> + Send + 'a,
    {
        let options = Options {
            user: None,
            on_event: Box::new(|_, _| {}),
        };
        Self {
            options,
            run: Box::new(|options| Box::pin(run(options))),
        }
    }

    /// Says whose long-term memory to use. A thread keeps the first user that it is given, and refuses another.
    pub fn user(mut self, user: impl Into<Option<&'a str>>) -> Self {
        self.options.user = user.into();
        self
    }

    /// Is given the name and data of each event that the nodes emit.
    pub fn on_event(mut self, on_event: impl FnMut(&str, &Json) + Send + 'a) -> Self {
        self.options.on_event = Box::new(on_event);
        self
    }
}

impl<'a, Reply> IntoFuture for Ask<'a, Reply> {
    type Output = Result<Reply>;
    type IntoFuture = BoxFuture<'a, Result<Reply>>;

    fn into_future(self) -> Self::IntoFuture {
        (self.run)(self.options)
    }
}

impl<Reply> std::fmt::Debug for Ask<'_, Reply> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ask").finish_non_exhaustive()
    }
}
