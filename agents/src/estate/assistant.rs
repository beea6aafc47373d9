//! The assistant's public face: a turn is checked, run on the graph, and returned as a reply.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;
use stepgraph::{
    Checkpointer, Clock, Engine, Error, ErrorKind, Event, Graph, MemoryCheckpointer, Outcome,
    Result, Run, State, SystemClock, Topic,
};

use super::answer::{late_note, question};
use super::data::Data;
use super::domain::month_at;
use super::graph::{self, Conversation, MAX_MESSAGE};
use super::search::Sources;
use super::understand::{self, Focus};
use super::{Reply, Settings};
use crate::assistants::ask::{Ask, Options};
use crate::assistants::turn::{self, bad_data};
use crate::memory::Remembering;
use crate::model::{Chat, Message};
use crate::reuse::{Choice, Confirm, Metrics, Policy, Reuse};

/// How many of the model's replies are cached.
const CACHED_REPLIES: usize = 256;

/// The part of the store that holds the evidence which threads share.
const SHARED: [&str; 2] = ["estate", "shared"];

/// The graph of the threads that fetch ahead.
const FETCH_AHEAD: &str = "estate-ahead";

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
        if settings.fetch_ahead && !settings.share_evidence {
            let message = "fetching ahead needs evidence to be shared between threads";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let checkpointer = Arc::new(checkpointer);
        let clock = settings
            .clock
            .unwrap_or_else(|| Arc::new(SystemClock::default()));
        let store = settings
            .store
            .unwrap_or_else(|| MemoryCheckpointer::new().store());
        let data = Data::open(
            settings.data,
            settings.encoding.as_deref(),
            settings.deals_api,
        );
        let sources = Arc::new(Sources {
            data: Arc::new(data.map_err(bad_data)?),
            offers_neighbours: settings.offer_neighbours,
            embedder: settings.embedder,
            store: store.clone(),
            latency: settings.source_latency,
            gazetteer: Default::default(),
        });

        let policy = settings.policy;
        let answer_timeout = policy.answer_timeout;
        // Answering a model call from the cache is reuse too.
        let cached_replies = if policy.enabled { CACHED_REPLIES } else { 0 };
        let model = settings.model.map(|model| model.cache(cached_replies));
        let mut reuse = reuse_for(&sources, policy, model.clone());
        if settings.share_evidence {
            reuse = reuse.share(store.within(&SHARED)?);
        }
        let mut engine = None;
        if settings.fetch_ahead {
            let engine = engine.insert(Engine::new(checkpointer.clone()).clock(clock.clone()));
            reuse = reuse.fetch_ahead(FETCH_AHEAD, engine)?;
        }
        let graph = graph::build(sources.clone(), reuse, model)?
            .with_checkpointer(checkpointer)
            .with_store(store)
            .with_clock(clock.clone());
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
        let thread = self.graph.thread(thread);
        let messages = [Message::user(message)];
        turn::checked(&messages, MAX_MESSAGE)?;
        let status = thread.status().await?;
        let user = turn::user(status.state().user(), user)?;
        self.check_data(message, &status.state().focus).await?;
        drop(status);
        let input = Conversation::update().messages(messages).user(user);
        self.finish(thread.start(input).discard_pending(), on_event)
            .await
    }

    /// Fails if none of the files that the message needs can be read, before the thread is changed.
    async fn check_data(&self, message: &str, earlier: &Focus) -> Result<()> {
        // The planner compiles its vocabulary on first use, which can overlap the reading of the files.
        let (places, _) = tokio::join!(
            self.sources.gazetteer(),
            tokio::task::spawn_blocking(understand::warm_up)
        );
        let gazetteer = places.unwrap_or_default();
        let setting = understand::Setting {
            gazetteer: &gazetteer,
            earlier,
            this_month: month_at(self.clock.now()),
        };
        let planned = understand::plan(message, setting, None);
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
        Ok(())
    }

    /// Finishes a turn that asked whether to reuse. After the deadline, it searches anew and says so.
    pub fn answer<'a>(&'a self, thread: &'a str, choice: Choice) -> Ask<'a, Reply> {
        Ask::new(move |options| self.resume(thread, choice, options))
    }

    async fn resume(&self, thread: &str, choice: Choice, options: Options<'_>) -> Result<Reply> {
        let Options { user, mut on_event } = options;
        let thread = self.graph.thread(thread);
        let status = thread.status().await?;
        turn::user(status.state().user(), user)?;
        let Ok(question) = status.question::<Confirm>() else {
            let message = format!("thread `{}` has no question to answer", thread.id());
            return Err(Error::new(ErrorKind::NotAsked, message));
        };
        let run = thread.resume(question.answer(choice));
        match self.finish(run, &mut on_event).await {
            Err(error) if error.kind() == ErrorKind::Expired => {
                let mut reply = self.finish(thread.proceed(), on_event).await?;
                let note = late_note(status.state().understanding.language);
                reply.text = format!("{note}\n\n{}", reply.text);
                Ok(reply)
            }
            result => result,
        }
    }

    /// The reuse metrics of one thread.
    pub async fn metrics(&self, thread: &str) -> Result<Metrics> {
        let status = self.graph.thread(thread).status().await?;
        Ok(*status.state().plan.metrics())
    }

    /// The graph, to serve it. Its input is `messages`, and optionally `user`.
    /// A turn fails if it names another user than its thread has had.
    pub fn graph(&self) -> Graph<impl State + use<>> {
        self.graph.clone()
    }

    async fn finish(
        &self,
        run: Run<Conversation>,
        mut on_event: impl FnMut(&str, &Json),
    ) -> Result<Reply> {
        let mut events = run.stream(&[Topic::Custom]);
        while let Some(event) = events.next().await {
            match event? {
                Event::Custom { name, data, .. } => on_event(&name, &data),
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

fn reuse_for(sources: &Arc<Sources>, policy: Policy, model: Option<Chat>) -> Reuse<Sources> {
    let mut reuse = Reuse::<Sources>::new(sources.clone()).policy(policy);
    if let Some(model) = model {
        reuse = reuse.judge(model);
    }
    if let Some((_, embedder)) = &sources.embedder {
        reuse = reuse.judge_by_embeddings(embedder.clone());
    }
    reuse
}

impl std::fmt::Debug for Assistant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assistant").finish_non_exhaustive()
    }
}
