//! The node that makes one of a reply's calls.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use stepgraph::{Context, Error, ErrorKind, NodeResult, Result};
use tokio::sync::Mutex;

use super::approval::{self, Verdict};
use super::unread::refuse_unread;
use crate::conversation::AgentState;
use crate::conversation::turn::{self, Round};
use crate::middleware::{LastToolStep, Layer, NextTool, ToolRequest};
use crate::model::{Guards, ToolCall};
use crate::tool::{Tool, ToolContext, ToolOutput};

/// The key of the tool's step.
const KEY: &str = "call";
/// Begins the scope of a call that middleware has changed between tries.
const VERSION: &str = "version";

/// The node `tool`, which runs once for each call of a reply.
///
/// It passes the call through the middleware, then the guards and the approval, and then to the tool.
/// It keeps nothing between calls, so the parallel calls of all threads share it.
pub(super) struct ToolNode<S: AgentState> {
    pub tools: BTreeMap<String, Tool<S>>,
    pub layers: Vec<Layer<S>>,
    /// The names of the routes to which a tool may hand over.
    pub exits: Vec<&'static str>,
}

impl<S: AgentState> ToolNode<S> {
    pub(super) async fn run(
        &self,
        state: Arc<S>,
        sent: ToolCall,
        ctx: Context,
    ) -> NodeResult<S::Update> {
        // The thread may have been edited since this task was made.
        let Some(call) = open_call(&*state, &sent.id) else {
            return Ok(S::Update::default());
        };
        let tool = self.tools.get(&call.name);
        let request = ToolRequest {
            call: call.clone(),
            needs_approval: tool.is_some_and(|tool| tool.needs_approval),
        };
        let attempt = CallAttempt {
            tools: &self.tools,
            state: &state,
            ctx: &ctx,
            versions: Mutex::default(),
        };
        let last: &LastToolStep<'_, S> = &|request, ctx| attempt.make_call(request, ctx).boxed();
        let chain = NextTool::new(&self.layers, &*state, ctx.clone(), last);
        let (result, mut update) = chain.run(request).await?.split(call);
        // A question that was asked after the tool had run is not noticed before it.
        let mut unread = ctx.unread_questions();
        unread.retain(|key| self.is_of_removed_middleware(key));
        refuse_unread(&unread)?;

        if let Some(route) = turn::handoff_of(&result)
            && !self.exits.contains(&route)
        {
            let message = format!(
                "`{}` hands over to `{route}` without `hands_over`",
                call.name
            );
            return Err(Error::new(ErrorKind::Usage, message).into());
        }
        S::add_message(&mut update, result);
        Ok(update)
    }

    /// Whether a question's key is in a scope that belongs neither to the call nor to any of the layers.
    fn is_of_removed_middleware(&self, key: &str) -> bool {
        let Some((scope, _)) = key.split_once(" > ") else {
            return false;
        };
        let owner = scope.split_once("/run/").map_or(scope, |(owner, _)| owner);
        let is_own = owner == KEY || owner.starts_with(&format!("{VERSION}/"));
        !is_own && self.layers.iter().all(|layer| layer.name != owner)
    }
}

/// The call with this id in the last round, if it has no result yet.
fn open_call<'a>(state: &'a impl AgentState, id: &str) -> Option<&'a ToolCall> {
    let round = Round::last(state.messages())?;
    round.open_calls().into_iter().find(|call| call.id == id)
}

/// One attempt at the node, in which middleware may make the call several times.
struct CallAttempt<'a, S: AgentState> {
    tools: &'a BTreeMap<String, Tool<S>>,
    state: &'a Arc<S>,
    /// The node's own context, outside any scope.
    ctx: &'a Context,
    /// The different calls that middleware has made of the model's one, in order.
    versions: Mutex<Vec<Version>>,
}

/// A tool with its arguments. However often it is tried, it has one approval and one idempotency key.
struct Version {
    call: ToolCall,
    verdict: Option<Verdict>,
    /// Whether admission by the guards is settled. They count a call, so they admit it only once.
    is_admission_settled: bool,
}

impl<S: AgentState> CallAttempt<'_, S> {
    async fn make_call(&self, request: ToolRequest, ctx: Context) -> NodeResult<ToolOutput<S>> {
        let Some(tool) = self.tools.get(&request.call.name) else {
            let name = &request.call.name;
            let known = self.tools.keys();
            return Ok(ToolOutput::error(format!(
                "Error: there is no tool `{name}`, only {known:?}"
            )));
        };
        let (verdict, idempotency_key) = self.decide(tool, &request, &Guards::of(&ctx)).await?;
        let mut call = request.call;
        let mut preface = String::new();
        match verdict {
            Verdict::Make => {}
            Verdict::MakeWith(args) => {
                preface = format!("A person changed the arguments to {args}.\n");
                call.args = args;
            }
            Verdict::Rejected(reason) => return Ok(ToolOutput::rejected(&reason)),
            Verdict::Refused(reason) => return Ok(ToolOutput::refused(reason)),
        }

        let state = self.state.clone();
        let call = ToolContext {
            state,
            ctx,
            call,
            idempotency_key,
        };
        let running = tool.run(KEY.into(), call, |inner| self.check_questions(inner));
        let mut output = match running.await {
            Ok(output) => output,
            Err(error) if fails_the_run(&error) => return Err(error.into()),
            Err(error) => ToolOutput::error(format!("Error: {error}")),
        };
        // A result that ends the turn is the answer, and no model reads on.
        if !output.is_final() {
            output.content.insert_str(0, &preface);
        }
        Ok(output)
    }

    /// Asks the guards, and a person if that is needed. Returns what to do, and the call's idempotency key.
    async fn decide(
        &self,
        tool: &Tool<S>,
        request: &ToolRequest,
        guards: &Guards,
    ) -> Result<(Verdict, String)> {
        let call = &request.call;
        let mut versions = self.versions.lock().await;
        let number = find_or_add_version(&mut versions, call);
        let ctx = match number {
            0 => self.ctx.clone(),
            _ => self.ctx.scope((VERSION, number)),
        };
        let version = &mut versions[number];

        if version.verdict.is_none() && (request.needs_approval || approval::has_been_asked(&ctx)) {
            // Nobody is asked about a call that would be refused anyway.
            version.verdict = Some(match guards.check_tool(call, &ctx).await? {
                Some(reason) => Verdict::Refused(reason),
                None => approval::ask(&ctx, call, tool.argument_problem).await?,
            });
        }

        if !version.is_admission_settled {
            version.is_admission_settled = true;
            if let Some(approved) = approved_call(call, version.verdict.as_ref())
                && let Some(reason) = guards.admit_tool(&approved, &ctx).await?
            {
                version.verdict = Some(Verdict::Refused(reason));
            }
        }

        let verdict = version.verdict.clone().unwrap_or(Verdict::Make);
        Ok((verdict, ctx.idempotency_key(KEY)))
    }

    /// Before the tool runs, every earlier question must have been read but those of the tool itself.
    fn check_questions(&self, tool_ctx: &Context) -> Result<()> {
        let mut unread = self.ctx.unread_questions();
        // Approvals that are left over were about arguments that have since been edited.
        unread.retain(|key| !approval::is_approval_key(key));
        if unread.len() > tool_ctx.unread_questions().len() {
            refuse_unread(&unread)?;
        }
        Ok(())
    }
}

/// Returns the position of the version with this call's tool and arguments, which is added if it is new.
fn find_or_add_version(versions: &mut Vec<Version>, call: &ToolCall) -> usize {
    let is_same =
        |version: &Version| version.call.name == call.name && version.call.args == call.args;
    if let Some(position) = versions.iter().position(is_same) {
        return position;
    }
    versions.push(Version {
        call: call.clone(),
        verdict: None,
        is_admission_settled: false,
    });
    versions.len() - 1
}

/// The call as it will be made, if it will be.
fn approved_call<'a>(call: &'a ToolCall, verdict: Option<&Verdict>) -> Option<Cow<'a, ToolCall>> {
    match verdict {
        None | Some(Verdict::Make) => Some(Cow::Borrowed(call)),
        Some(Verdict::MakeWith(args)) => {
            let mut edited = call.clone();
            edited.args = args.clone();
            Some(Cow::Owned(edited))
        }
        Some(Verdict::Rejected(_) | Verdict::Refused(_)) => None,
    }
}

/// Whether the fault is in the program or the database, where no other call by the model can mend it.
fn fails_the_run(error: &Error) -> bool {
    use ErrorKind::{
        Busy, Damaged, Diverged, Incompatible, InvalidGraph, NewerFormat, Storage, Undo, Usage,
    };
    matches!(
        error.kind(),
        Usage
            | InvalidGraph
            | Diverged
            | Incompatible
            | Undo
            | Storage
            | Busy
            | Damaged
            | NewerFormat
    )
}
