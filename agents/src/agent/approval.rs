//! Asking a person whether a call may be made.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::{Context, Key, Question, Result};

use super::decisions::Approval;
use crate::model::ToolCall;

/// The key of the question.
const KEY: &str = "review";
/// Its key in format 1, where the question lacks LangChain's fields. A question that changes is asked
/// anew, so a thread that waits under this key is asked in that form.
const FORMAT_1_KEY: &str = "approve";

/// Asks whether a tool may be called.
///
/// Its JSON also has the `action_requests` and `review_configs` that LangChain's front ends show.
#[derive(Question, Clone, Debug, Serialize, Deserialize)]
#[question(answer = Approval)]
#[non_exhaustive]
pub struct ApproveCall {
    /// The id of the call in the model's message.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The model's arguments.
    pub args: Json,
    /// Why the last edit did not fit the tool, when the question is asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    action_requests: Vec<Json>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    review_configs: Vec<Json>,
}

impl ApproveCall {
    fn new(call: &ToolCall, problem: Option<String>) -> Self {
        Self {
            id: call.id.clone(),
            tool: call.name.clone(),
            args: call.args.clone(),
            problem,
            action_requests: Vec::new(),
            review_configs: Vec::new(),
        }
    }

    fn with_langchain_fields(mut self) -> Self {
        let mut action = json!({ "name": self.tool, "args": self.args });
        if let Some(problem) = &self.problem {
            action["description"] = format!("The edit does not fit: {problem}").into();
        }
        self.action_requests.push(action);
        let decisions = ["approve", "edit", "reject"];
        self.review_configs
            .push(json!({ "action_name": self.tool, "allowed_decisions": decisions }));
        self
    }
}

/// What is to be done with a call.
#[derive(Clone)]
pub(super) enum Verdict {
    Make,
    /// Make it with the arguments that a person has given.
    MakeWith(Json),
    /// A person has rejected it, for this reason.
    Rejected(String),
    /// A guard has refused it, for this reason.
    Refused(String),
}

/// Whether a person has been asked in this scope before. Their decision then holds, whatever the
/// agent's settings have become.
pub(super) fn has_been_asked(ctx: &Context) -> bool {
    let asked = ctx.unread_questions();
    asked.iter().any(|key| key == KEY || key == FORMAT_1_KEY)
}

/// Whether this is the key of an approval, or of its repeat after an edit that did not fit.
pub(super) fn is_approval_key(key: &str) -> bool {
    let first_part = key.split_once('/').map_or(key, |(first, _)| first);
    first_part == KEY || first_part == FORMAT_1_KEY
}

/// Asks a person about the call. After an edit that does not fit the tool, it asks again, so that
/// they can correct it.
pub(super) async fn ask(
    ctx: &Context,
    call: &ToolCall,
    argument_problem: fn(&Json) -> Option<String>,
) -> Result<Verdict> {
    let is_format_1 = ctx.unread_questions().iter().any(|key| key == FORMAT_1_KEY);
    let name = if is_format_1 { FORMAT_1_KEY } else { KEY };
    let mut key = Key::from(name);
    let mut problem = None;
    let mut edits = 0;
    loop {
        let mut question = ApproveCall::new(call, problem);
        if !is_format_1 {
            question = question.with_langchain_fields();
        }
        problem = match ctx.interrupt(key, question).await? {
            Approval::Approve => return Ok(Verdict::Make),
            Approval::Reject(reason) => return Ok(Verdict::Rejected(reason)),
            Approval::EditNamed { name, .. } if name != call.name => Some(format!(
                "only the arguments can be changed, and not the tool to `{name}`"
            )),
            Approval::Edit(args) | Approval::EditNamed { args, .. } => {
                match argument_problem(&args) {
                    None => return Ok(Verdict::MakeWith(args)),
                    problem => problem,
                }
            }
        };
        edits += 1;
        key = (name, edits).into();
    }
}
