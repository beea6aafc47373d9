//! The assistant's public face.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;
use stepgraph::{
    Checkpointer, Clock, Engine, Error, ErrorKind, Event, Graph, MemoryCheckpointer, Outcome,
    Result, Run, State, Store, SystemClock, Topic,
};

use super::Reply;
use super::answer::{late_note, question};
use super::data::{Data, DealsApi};
use super::graph::{self, Conversation, MAX_MESSAGE};
use super::query::month_at;
use super::source::Sources;
use super::understand;
use crate::assistants::ask::{Ask, Options};
use crate::assistants::turn::bad_data;
use crate::memory::Remembering;
use crate::model::{Chat, Embedder, Message};
use crate::reuse::{Choice, Confirm, Metrics, Policy, Reuse};

/// The part of the store that holds the evidence which threads share.
const SHARED: [&str; 2] = ["estate", "shared"];

/// The graph of the threads that fetch ahead.
const FETCH_AHEAD: &str = "estate-ahead";

/// How to set an [`Assistant`] up. Change the fields of the default.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The folder with `market/`, `legal/` and `loans/`. Without one, a made-up sample is used.
    pub data: Option<PathBuf>,
    /// The encoding of CSV files that have no byte order mark; CP949 by default.
    pub encoding: Option<String>,
    /// Fetches deals from the ministry's API, in place of those in `market/`. The sample is then not used.
    pub deals_api: Option<DealsApi>,
    /// When to reuse and when to ask.
    pub policy: Policy,
    /// Whether a neighbouring district's results may be offered, which always takes a question.
    pub offer_neighbours: bool,
    /// Whether the evidence for public needs serves every thread and user, through `store` or else in
    /// memory. The default is `true`.
    pub share_evidence: bool,
    /// Whether turns leave work for [`Assistant::fetch_ahead`]. It needs `share_evidence`.
    pub fetch_ahead: bool,
    /// A model for unclear messages, inexact matches and a summary.
    pub model: Option<Chat>,
    /// Keeps users' memory, the places' index and the statutes' vectors from one process to the next.
    pub store: Option<Store>,
    /// The clock; the machine's by default.
    pub clock: Option<Arc<dyn Clock>>,
    /// A wait added to each search. For our benchmark, and no part of the public API.
    #[doc(hidden)]
    pub source_latency: Duration,
    embedder: Option<(String, Arc<dyn Embedder>)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            data: None,
            encoding: None,
            deals_api: None,
            policy: Policy::default(),
            offer_neighbours: false,
            share_evidence: true,
            fetch_ahead: false,
            model: None,
            store: None,
            clock: None,
            source_latency: Duration::ZERO,
            embedder: None,
        }
    }
}

impl Settings {
    /// Adds an embedder to statute search and the judging of inexact matches, under a name that changes when its vectors do.
    pub fn embed_with(&mut self, name: impl Into<String>, embedder: impl Embedder) {
        self.embedder = Some((name.into(), Arc::new(embedder)));
    }
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Settings")
            .field("data", &self.data)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}

/// Answers questions on Korean real estate, in threads that last.
pub struct Assistant {
    graph: Graph<Conversation>,
    clock: Arc<dyn Clock>,
    sources: Arc<Sources>,
    answer_timeout: Duration,
    engine: Option<Engine>,
}

impl Assistant {
    /// An assistant that keeps its threads in `checkpointer`.
    pub fn new(settings: Settings, checkpointer: impl Checkpointer) -> Result<Self> {
        let Settings {
            data,
            encoding,
            deals_api,
            policy,
            offer_neighbours,
            share_evidence,
            fetch_ahead,
            model,
            embedder,
            store,
            clock,
            source_latency,
        } = settings;
        let memory = store
            .clone()
            .unwrap_or_else(|| MemoryCheckpointer::new().store());
        let sources = Sources::new(
            Data::open(data, encoding.as_deref(), deals_api).map_err(bad_data)?,
            store,
        );
        let sources = Arc::new(Sources {
            strict_regions: !offer_neighbours,
            embedder,
            latency: source_latency,
            ..sources
        });
        // Answering a model call from the cache is reuse too.
        let model = model.map(|model| model.cache(if policy.enabled { 256 } else { 0 }));
        let answer_timeout = policy.answer_timeout;
        let checkpointer = Arc::new(checkpointer);
        let clock = clock.unwrap_or_else(|| Arc::new(SystemClock::default()));
        let mut reuse = reuse_for(&sources, policy, model.clone(), share_evidence)?;
        let mut engine =
            fetch_ahead.then(|| Engine::new(checkpointer.clone()).clock(clock.clone()));
        if let Some(engine) = &mut engine {
            if !share_evidence {
                let message = "fetching ahead needs evidence to be shared between threads";
                return Err(Error::new(ErrorKind::Usage, message));
            }
            reuse = reuse.fetch_ahead(FETCH_AHEAD, engine)?;
        }
        let graph = graph::build(sources.clone(), reuse, model)?.with_checkpointer(checkpointer);
        let graph = graph.with_store(memory).with_clock(clock.clone());
        Ok(Self {
            graph,
            clock,
            sources,
            answer_timeout,
            engine,
        })
    }

    /// Makes the searches that are due for refreshing and fetching ahead, and returns when none is left.
    /// It does nothing unless [`Settings::fetch_ahead`] is set.
    pub async fn fetch_ahead(&self) -> Result<()> {
        if let Some(engine) = &self.engine {
            engine.run_until_idle().await?;
        }
        Ok(())
    }

    /// Makes those searches whenever they come due, for as long as the future is polled. Spawn it in a
    /// program that stays up. It ends at once unless [`Settings::fetch_ahead`] is set.
    pub fn keep_fetching_ahead(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let engine = self.engine.clone();
        async move {
            match engine {
                Some(engine) => engine.run().await,
                None => Ok(()),
            }
        }
    }

    /// Runs one turn. It drops a question that is pending, and a turn that a crash cut off.
    ///
    /// With a [`user`](Ask::user), a new thread begins with the places that they last asked about.
    /// If none of the files that the turn needs can be read, that is an error and the thread is unchanged.
    pub fn ask<'a>(&'a self, thread: &'a str, message: &'a str) -> Ask<'a, Reply> {
        Ask::new(move |options| self.turn(thread, message, options))
    }

    async fn turn(
        &self,
        thread: &str,
        message: &str,
        Options { user, on_event }: Options<'_>,
    ) -> Result<Reply> {
        let (thread, messages) = (self.graph.thread(thread), [Message::user(message)]);
        crate::assistants::turn::checked(&messages, MAX_MESSAGE)?;
        let status = thread.status().await?;
        let user = crate::assistants::turn::user(status.state().user(), user)?;
        // The planner compiles its vocabulary on first use, which can overlap the reading of the files.
        let (places, _) = tokio::join!(
            self.sources.gazetteer(),
            tokio::task::spawn_blocking(understand::warm_up)
        );
        let gazetteer = places.unwrap_or_default();
        let setting = understand::Setting {
            gazetteer: &gazetteer,
            earlier: &status.state().focus,
            this_month: month_at(self.clock.now()),
        };
        let planned = understand::plan(message, setting, None);
        drop(status);
        let mut failures = Vec::new();
        for need in &planned.needs {
            failures.extend(self.sources.check(need).await.err());
        }
        if planned.understanding.asks_place {
            // The place may be one that only the unreadable files know.
            self.sources.gazetteer().await.map_err(bad_data)?;
        } else if !failures.is_empty() && failures.len() == planned.needs.len() {
            return Err(bad_data(failures.remove(0)));
        }
        self.finish(
            thread
                .start(Conversation::update().messages(messages).user(user))
                .discard_pending(),
            on_event,
        )
        .await
    }

    /// Finishes a turn that asked whether to reuse. After the deadline, it searches anew and says so.
    pub fn answer<'a>(&'a self, thread: &'a str, choice: Choice) -> Ask<'a, Reply> {
        Ask::new(move |options| self.resume(thread, choice, options))
    }

    async fn resume(&self, thread: &str, choice: Choice, options: Options<'_>) -> Result<Reply> {
        let Options {
            user,
            on_event: mut progress,
        } = options;
        let thread = self.graph.thread(thread);
        let status = thread.status().await?;
        crate::assistants::turn::user(status.state().user(), user)?;
        let none = |_| {
            Error::new(
                ErrorKind::NotAsked,
                format!("thread `{}` has no question to answer", thread.id()),
            )
        };
        let (answer, language) = (
            status.question::<Confirm>().map_err(none)?.answer(choice),
            status.state().understanding.language,
        );
        match self.finish(thread.resume(answer), &mut progress).await {
            Err(error) if error.kind() == ErrorKind::Expired => {
                let reply = self.finish(thread.proceed(), progress).await?;
                Ok(Reply {
                    text: format!("{}\n\n{}", late_note(language), reply.text),
                    ..reply
                })
            }
            result => result,
        }
    }

    /// The reuse metrics of one thread.
    pub async fn metrics(&self, thread: &str) -> Result<Metrics> {
        Ok(*self
            .graph
            .thread(thread)
            .status()
            .await?
            .state()
            .plan
            .metrics())
    }

    /// The graph, to serve it. Its input is `messages`, and optionally `user`.
    /// A turn fails if it names another user than its thread has had.
    pub fn graph(&self) -> Graph<impl State + use<>> {
        self.graph.clone()
    }

    async fn finish(
        &self,
        run: Run<Conversation>,
        mut progress: impl FnMut(&str, &Json),
    ) -> Result<Reply> {
        let mut events = run.stream(&[Topic::Custom]);
        while let Some(event) = events.next().await {
            match event? {
                Event::Custom { name, data, .. } => progress(&name, &data),
                Event::End(Outcome::Done(status)) => return Ok(status.state().reply.clone()),
                Event::End(Outcome::Interrupted(status)) => {
                    let state = status.state();
                    return Ok(question(
                        &state.turn(),
                        &state.plan,
                        self.answer_timeout,
                        self.sources.data.is_sample(),
                    ));
                }
                _ => {}
            }
        }
        Err(Error::new(ErrorKind::Busy, "the turn was stopped"))
    }
}

fn reuse_for(
    sources: &Arc<Sources>,
    policy: Policy,
    model: Option<Chat>,
    share_evidence: bool,
) -> Result<Reuse<Sources>> {
    let mut reuse = Reuse::<Sources>::new(sources.clone()).policy(policy);
    if let Some(model) = model {
        reuse = reuse.judge(model);
    }
    if let Some((_, embedder)) = &sources.embedder {
        reuse = reuse.judge_by_embeddings(embedder.clone());
    }
    if share_evidence {
        reuse = reuse.share(sources.store.within(&SHARED)?);
    }
    Ok(reuse)
}

impl std::fmt::Debug for Assistant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assistant").finish_non_exhaustive()
    }
}
