//! Turns an accepted run into a run of its graph, and a thread's status into what clients see.

use serde_json::Value as Json;
use stepgraph::any::{AnyEvents, AnyRun, AnyStatus, AnyThread};
use stepgraph::{
    Answer, AnyGraph, CheckpointId, Control, Error, ErrorKind, PendingQuestion, Phase, Result,
    Store, SubgraphStatus, Tip, Topic,
};

use crate::ledger::{Entry, Mark, Order};

/// What a client sent with a run, for its nodes: `ctx.get::<Call>()`.
///
/// A run that a timer or a deadline begins has only the owner.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Call {
    /// Whose run it is; `None` on a server without keys.
    pub owner: Option<String>,
    /// The run's `config.configurable`.
    pub configurable: serde_json::Map<String, Json>,
    /// The run's `context`, or null.
    pub context: Json,
}

/// A thread as it stands.
pub(crate) struct Standing {
    pub values: Json,
    pub phase: Phase,
    pub checkpoint: Option<CheckpointId>,
    pub next: Vec<String>,
    pub questions: Vec<PendingQuestion>,
    pub subgraphs: Vec<SubgraphStatus>,
    pub error: Option<String>,
}

impl Standing {
    pub(crate) fn new(status: &AnyStatus) -> Result<Self> {
        Ok(Self {
            values: status.preview()?,
            phase: status.phase(),
            checkpoint: status.checkpoint(),
            next: status.unfinished().into_iter().map(String::from).collect(),
            questions: status.questions(),
            subgraphs: status.subgraphs()?,
            error: status.error().map(String::from),
        })
    }

    pub(crate) async fn read(graph: &AnyGraph, thread: &str) -> Result<Self> {
        Self::new(&graph.thread(thread).status().await?)
    }
}

/// How one attempt at an order begins.
pub(crate) struct Launch<'a> {
    pub order: &'a Order,
    /// The thread as it was just seen.
    pub tip: Option<Tip>,
    /// It has begun before, and this finishes it.
    pub is_recovery: bool,
    pub take_over: bool,
    pub step_limit: u64,
    pub topics: &'a [Topic],
    pub control: &'a Control,
    pub store: Store,
}

/// `resume` is one answer, or answers by id. Unless `strict`, those that nothing waits for are dropped.
fn answers(resume: &Json, pending: &[PendingQuestion], strict: bool) -> Result<Vec<Answer>> {
    let by_id = resume
        .as_object()
        .filter(|object| !object.is_empty())
        .and_then(|object| {
            object
                .iter()
                .map(|(id, answer)| Some((id.parse().ok()?, answer)))
                .collect::<Option<Vec<_>>>()
        });
    let given = match (by_id, pending) {
        (Some(given), _) => given,
        (None, [only]) => vec![(only.id(), resume)],
        (None, []) if strict => {
            return Err(Error::new(ErrorKind::NotAsked, "no interrupt is waiting"));
        }
        (None, []) => Vec::new(),
        (None, _) => {
            return Err(Error::new(
                ErrorKind::Usage,
                "several interrupts are waiting, so give each answer under its id",
            ));
        }
    };
    let is_wanted =
        |(id, _): &(_, &Json)| strict || pending.iter().any(|question| question.id() == *id);
    Ok(given
        .into_iter()
        .filter(is_wanted)
        .map(|(id, answer)| Answer::json(id, answer.clone()))
        .collect())
}

impl Launch<'_> {
    pub(crate) async fn stream(self, graph: &AnyGraph) -> Result<AnyEvents> {
        let Order {
            thread: id,
            options,
            ..
        } = self.order;
        let thread = graph.thread(id.key());
        let mut run = if self.is_recovery {
            thread.recover()
        } else {
            self.first_run(&thread).await?
        };
        if self.take_over {
            run = run.take_over();
        }
        let call = Call {
            owner: id.owner.0.clone(),
            configurable: options.configurable.clone(),
            context: options.context.clone(),
        };
        Ok(run
            .if_unchanged(self.tip)
            .context(call)
            .store(self.store)
            .control(self.control)
            .stream(self.topics))
    }

    /// The run that gives the order's input, with the settings that recovery finds in the thread.
    async fn first_run(&self, thread: &AnyThread) -> Result<AnyRun> {
        let Order {
            run: record,
            thread: id,
            options,
            ..
        } = self.order;
        // Clients name the head too, whose questions and finished tasks must not be lost to a new branch.
        let mut at = options.checkpoint;
        if at.is_some() && at == thread.status().await?.checkpoint() {
            at = None;
        }
        let mark = Mark {
            run: record.run_id.clone(),
            owner: id.owner.clone(),
            before: self.tip,
        };
        let mark = serde_json::to_value(mark)
            .map_err(|cause| Error::new(ErrorKind::InvalidValue, "the mark").caused_by(cause))?;
        let mut run = self.enter(thread, at.is_some()).await?;
        for (key, value) in &record.metadata {
            run = run.metadata(key, value.clone());
        }
        for node in &options.before {
            run = run.pause_before(node);
        }
        for node in &options.after {
            run = run.pause_after(node);
        }
        if let Some(checkpoint) = at {
            run = run.at(checkpoint);
        }
        Ok(run
            .thread_metadata(Mark::KEY, mark)
            .metadata("run_id", record.run_id.clone())
            .durability(options.durability)
            .step_limit(self.step_limit))
    }

    async fn enter(&self, thread: &AnyThread, is_fork: bool) -> Result<AnyRun> {
        let (resume, update, go_to) = match &self.order.entry {
            Entry::Recover => return Ok(thread.recover()),
            Entry::Wake => return Ok(thread.wake()),
            Entry::Start(input) => return Ok(thread.start(input.clone()).discard_pending()),
            Entry::Large => {
                return Err(Error::new(ErrorKind::Damaged, "the run's input is missing"));
            }
            Entry::Proceed {
                resume,
                update,
                go_to,
            } => (resume, update, go_to),
        };
        let given = match resume.first() {
            Some(_) if is_fork => {
                return Err(Error::new(
                    ErrorKind::NotAsked,
                    "run from the earlier checkpoint first, then answer",
                ));
            }
            Some(resume) => {
                let pending = thread.status().await?.questions();
                answers(resume, &pending, self.order.options.strict)?
            }
            None => Vec::new(),
        };
        let mut run = if given.is_empty() {
            thread.proceed()
        } else {
            thread.resume_all(given)
        };
        if let Some(update) = update {
            run = run.edit(update.clone());
        }
        for node in go_to {
            run = run.go_to(node);
        }
        Ok(run.pass_breakpoints())
    }
}
