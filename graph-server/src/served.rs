//! A graph without its state's type: JSON in and JSON out.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::Value as Json;
use stepgraph::{
    Answer, CheckpointId, Control, Diagram, Error, ErrorKind, Event, Graph, PendingQuestion, Phase,
    Result, State, Status, Store, SubgraphStatus, TaskEnd, TaskInfo, Tip, Topic, Update,
    async_trait,
};

use crate::ledger::{Entry, Mark, Order};
use crate::objects::Object;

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

/// An [`Event`] as JSON. A node is its path.
pub(crate) enum Happening {
    /// `node` is that of a subgraph, or empty.
    Values {
        node: String,
        values: Json,
    },
    Update {
        node: String,
        update: Json,
    },
    Task {
        task: TaskInfo,
        end: Option<TaskEnd>,
    },
    Token {
        task: TaskInfo,
        message: String,
        text: String,
    },
    Custom {
        task: TaskInfo,
        name: String,
        data: Json,
    },
    Step,
    End(Box<Standing>),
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

#[async_trait]
pub(crate) trait Served: Send + Sync {
    fn diagram(&self) -> &Diagram;
    /// Each stored field with its default.
    fn defaults(&self) -> Result<Object>;
    fn has_field(&self, name: &str) -> bool;
    fn check(&self, update: Json) -> Result<()>;
    async fn standing(&self, thread: &str) -> Result<Standing>;
    async fn edit(
        &self,
        thread: &str,
        update: Json,
        node: Option<String>,
        at: Option<CheckpointId>,
    ) -> Result<Standing>;
    async fn cancel(&self, thread: &str) -> Result<bool>;
    async fn launch(&self, launch: Launch<'_>) -> Result<BoxStream<'static, Result<Happening>>>;
}

fn standing<S: State>(status: &Status<S>) -> Result<Standing> {
    let has_finished_tasks = status.unfinished().len() < status.next().len();
    Ok(Standing {
        values: if has_finished_tasks {
            status.preview()?.to_json()?
        } else {
            status.state().to_json()?
        },
        phase: status.phase(),
        checkpoint: status.checkpoint(),
        next: status.unfinished().into_iter().map(String::from).collect(),
        questions: status.questions(),
        subgraphs: status.subgraphs()?,
        error: status.error().map(String::from),
    })
}

fn happening<S: State>(event: Event<S>) -> Result<Option<Happening>> {
    Ok(Some(match event {
        Event::State { state, .. } => Happening::Values {
            node: String::new(),
            values: state.to_json()?,
        },
        Event::SubgraphState { node, values, .. } => Happening::Values {
            node,
            values: values.to_json(),
        },
        Event::Update { node, update, .. } => Happening::Update {
            node,
            update: update.to_json()?,
        },
        Event::SubgraphUpdate { node, update, .. } => Happening::Update { node, update },
        Event::TaskStarted { task, .. } => Happening::Task { task, end: None },
        Event::TaskEnded { task, end, .. } => Happening::Task {
            task,
            end: Some(end),
        },
        Event::Token {
            task,
            message,
            text,
            ..
        } => Happening::Token {
            task,
            message,
            text,
        },
        Event::Custom {
            task, name, data, ..
        } => Happening::Custom { task, name, data },
        Event::Checkpoint { .. } => Happening::Step,
        Event::End(outcome) => Happening::End(standing(outcome.status())?.into()),
        _ => return Ok(None),
    }))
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

#[async_trait]
impl<S: State> Served for Graph<S> {
    fn diagram(&self) -> &Diagram {
        self.diagram()
    }

    fn defaults(&self) -> Result<Object> {
        Ok(S::default()
            .to_json()?
            .as_object()
            .cloned()
            .unwrap_or_default())
    }

    fn has_field(&self, name: &str) -> bool {
        self.has_field(name)
    }

    fn check(&self, update: Json) -> Result<()> {
        S::Update::from_json(update).map(drop)
    }

    async fn standing(&self, thread: &str) -> Result<Standing> {
        standing(&self.thread(thread).status().await?)
    }

    async fn edit(
        &self,
        thread: &str,
        update: Json,
        node: Option<String>,
        at: Option<CheckpointId>,
    ) -> Result<Standing> {
        let edit = self.thread(thread).edit(S::Update::from_json(update)?);
        let edit = node.into_iter().fold(edit, |edit, node| edit.as_node(node));
        standing(&at.into_iter().fold(edit, |edit, id| edit.at(id)).await?)
    }

    async fn cancel(&self, thread: &str) -> Result<bool> {
        self.thread(thread).cancel().await
    }

    async fn launch(&self, launch: Launch<'_>) -> Result<BoxStream<'static, Result<Happening>>> {
        let Order {
            run: record,
            thread: id,
            entry,
            options,
        } = launch.order;
        let thread = self.thread(id.key());
        // Clients name the head too, whose questions and finished tasks must not be lost to a new branch.
        let mut at = options.checkpoint.filter(|_| !launch.is_recovery);
        if at.is_some() && at == thread.status().await?.checkpoint() {
            at = None;
        }
        let mut run = match entry {
            _ if launch.is_recovery => thread.recover(),
            Entry::Recover => thread.recover(),
            Entry::Large => {
                return Err(Error::new(ErrorKind::Damaged, "the run's input is missing"));
            }
            Entry::Wake => thread.wake(),
            Entry::Start(input) => thread
                .start(S::Update::from_json(input.clone())?)
                .discard_pending(),
            Entry::Proceed {
                resume,
                update,
                go_to,
            } => {
                let given = match resume.first() {
                    Some(_) if at.is_some() => {
                        return Err(Error::new(
                            ErrorKind::NotAsked,
                            "run from the earlier checkpoint first, then answer",
                        ));
                    }
                    Some(resume) => {
                        answers(resume, &thread.status().await?.questions(), options.strict)?
                    }
                    None => Vec::new(),
                };
                let run = if given.is_empty() {
                    thread.proceed()
                } else {
                    thread.resume_all(given)
                };
                let update = update.clone().map(S::Update::from_json).transpose()?;
                go_to
                    .iter()
                    .fold(
                        update.into_iter().fold(run, |run, update| run.edit(update)),
                        |run, node| run.go_to(node),
                    )
                    .pass_breakpoints()
            }
        };
        if !launch.is_recovery {
            let mark = Mark {
                run: record.run_id.clone(),
                owner: id.owner.clone(),
                before: launch.tip,
            };
            run = run.thread_metadata(Mark::KEY, &mark);
            run = record
                .metadata
                .iter()
                .fold(run, |run, (key, value)| run.metadata(key, value));
            run = run
                .metadata("run_id", &record.run_id)
                .durability(options.durability);
            run = options
                .before
                .iter()
                .fold(run, |run, node| run.pause_before(node));
            run = options
                .after
                .iter()
                .fold(run, |run, node| run.pause_after(node));
            run = at
                .into_iter()
                .fold(run.step_limit(launch.step_limit), |run, id| run.at(id));
        }
        if launch.take_over {
            run = run.take_over();
        }
        let call = Call {
            owner: id.owner.0.clone(),
            configurable: options.configurable.clone(),
            context: options.context.clone(),
        };
        let events = run
            .if_unchanged(launch.tip)
            .context(call)
            .store(launch.store)
            .control(launch.control)
            .stream(launch.topics);
        Ok(events
            .filter_map(|event| std::future::ready(event.and_then(happening).transpose()))
            .boxed())
    }
}
